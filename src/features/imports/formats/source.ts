import { posix } from "node:path";
import { malformed } from "../../../core/index.ts";
import { MOST_ENTRIES, shorten, type Entry, type LeftOut, type When } from "../entry.ts";
import { findDate, settle, type DateOrder } from "../dates.ts";

export interface SourceFile {
  readonly path: string;
  /** Its package, in a repository of several. */
  readonly folder?: string;
  readonly content: string;
}

/** Each package of a repository numbers its own records. */
export function inPackage(folder: string | undefined, name: string): string {
  return folder ? `${folder}: ${name}` : name;
}

export interface Place {
  readonly file: string;
  readonly line: number;
}

export type Fields = Readonly<Record<string, unknown>>;

export interface ReadOptions {
  readonly dateOrder?: DateOrder;
  /** Whether the caller may import a story as complete. */
  readonly mayFinish: boolean;
  readonly now: number;
}

const LONGEST_NOTE = 500;

/** What the readers have found so far. */
export class Findings {
  readonly entries: Entry[] = [];
  readonly leftOut: LeftOut[] = [];
  readonly options: ReadOptions;
  #seen = 0;

  constructor(options: ReadOptions) {
    this.options = options;
  }

  /** Counts a record before any work is spent on it. */
  see(): void {
    if (++this.#seen > MOST_ENTRIES) throw malformed("files", `hold more than ${MOST_ENTRIES} records. Split them.`);
  }

  add(entry: Entry, warnings: readonly string[] = []): void {
    const note = warnings.length > 0 ? `${shorten(entry.title, 60)}: ${warnings.join(" ")}` : undefined;
    this.entries.push({ ...entry, warning: note && shorten(note, LONGEST_NOTE) });
  }

  fault(place: Place, excerpt: string, error: string): void {
    this.entries.push({ ...place, title: shorten(excerpt, 80), body: "", identity: "", error });
  }

  leaveOut(place: Place, excerpt: string, reason: string): void {
    this.leftOut.push({ ...place, end_line: place.line, reason, excerpt: shorten(excerpt, 80) });
  }
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A string or number as text that any store can hold, and anything else as nothing. */
export function textOf(value: unknown): string {
  if (typeof value !== "string" && typeof value !== "number") return "";
  return String(value)
    .replaceAll(/[\0\p{Surrogate}]/gu, "\ufffd")
    .trim();
}

export function listOf(value: unknown): unknown[] {
  return [value ?? []].flat();
}

export function textsOf(value: unknown): string[] {
  return listOf(value).map(textOf).filter(Boolean);
}

export function oneLine(value: unknown): string {
  return textOf(value).replaceAll(/\s+/g, " ");
}

export function stemOf(path: string): string {
  return posix.parse(path).name;
}

export function slugOf(text: string, longest: number): string {
  return text
    .slice(0, longest)
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N}]+/gu, "-")
    .replaceAll(/^-|-$/g, "");
}

/** Markdown with a heading for each part that has text. */
export function sections(opening: unknown, parts: Readonly<Record<string, unknown>>): string {
  const headed = Object.entries(parts).map(([name, part]) => [name, textsOf(part).join("\n\n")]);
  const rest = headed.flatMap(([name, text]) => (text ? `## ${name}\n\n${text}` : []));
  return [textOf(opening), ...rest].filter(Boolean).join("\n\n");
}

/** A time without a zone is UTC. What cannot be read is added to `warnings`. */
export function whenOf(value: unknown, warnings: string[], order?: DateOrder): When | undefined {
  const text = textOf(value);
  // Go writes the year 1 for a time that was never set.
  if (text === "" || text.startsWith("0001-")) return undefined;
  const written = findDate(text);
  const when = written && settle(written, order);
  if (typeof when === "object") {
    const exact = /^[\d-]{10}T[\d:.]+(?:Z|[+-]\d\d:\d\d)$/.test(text) && Date.parse(text);
    return { day: when.day, at: exact || when.at };
  }
  warnings.push(when ?? `The date "${shorten(text, 40)}" could not be read.`);
  return undefined;
}

/** Visits each object of a JSON Lines file, and reports each other line. An array's items count as lines. */
export function eachRecord(
  { path, content }: SourceFile,
  findings: Findings,
  visit: (record: Fields, place: Place) => void,
): void {
  const whole = content.trimStart().startsWith("[") ? parseJson(content) : undefined;
  const lines = Array.isArray(whole) ? whole.map((record) => JSON.stringify(record)) : content.split("\n");
  lines.forEach((text, index) => {
    if (text.trim() === "") return;
    findings.see();
    const [record, place] = [parseJson(text), { file: path, line: index + 1 }];
    if (isFields(record)) visit(record, place);
    else findings.fault(place, textOf(text), "This line is not a whole JSON object. Mend it, or export again.");
  });
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
