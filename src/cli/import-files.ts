import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Input } from "../client/types.ts";
import { findCheckout } from "../kit/stored.ts";
import { usageError } from "./output.ts";

type ToolFile = Input<"import_tool_files">["files"][number];
type Format = ToolFile["format"];

/** The server takes a request of 8 MiB. */
const LARGEST_BYTES = 8_000_000;
const NOT_SEARCHED = /^(?:node_modules|vendor|\.(?!(?:beads|taskmaster|backlog|cursor|claude)$).*)$/;
const NUMBERED_DECISION = /^(?:adr[-_]?\d+|\d{1,4}(?![-_]\d\d[-_]\d\d))[-_].*\.md$/i;
const BACKLOG_FILE = /\/\.?backlog\/(?:archive\/)?(?:tasks|completed|drafts|decisions|docs|milestones)\/.*\.md$/;
const BACKLOG_NAME = /^[a-z]+-[\d.]+ - .*\.md$/i;
const TOOL_FOLDER =
  /\/(?:\.cursor(?:rules)?|\.claude|\.beads|\.taskmaster|tasks\/tasks\.json|\.?backlog|(?:docs?\/)?(?:adrs?|decisions?))(?:\/|$)/i;

const JSON_LINES = /\.jsonl$/i;

const slashed = (path: string): string => path.replaceAll(sep, "/");

function bytesOf(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

function jsonFormat(path: string): Format | undefined {
  const text = bytesOf(path)?.toString("utf8", 0, LARGEST_BYTES) ?? "";
  if (/"(?:entityType|relationType)"\s*:/.test(text) && /"type"\s*:\s*"(?:entity|relation)"/.test(text))
    return "server-memory";
  if (JSON_LINES.test(path)) return basename(path) === "memory.jsonl" ? "server-memory" : "beads";
  if (/^\s*\[/.test(text) && text.includes('"issue_type"')) return "beads";
  return /"tasks"\s*:\s*[[{]/.test(text) && !path.includes(".vscode") ? "task-master" : undefined;
}

/** What a file is, wherever it was found. */
function formatByPlace(path: string): Format | undefined {
  if (/\.mdc$|\/\.cursorrules$|\/\.cursor\/rules\/.*\.md$/i.test(path)) return "cursor-rules";
  if (/\/\.claude\/rules\/.*\.md$/.test(path)) return "claude-rules";
  if (BACKLOG_FILE.test(path)) return "backlog-md";
  return /\/(?:issues\.jsonl|beads\.jsonl|tasks\.json|memory\.jsonl?)$/.test(path) ? jsonFormat(path) : undefined;
}

/** What a file is when it, or its own folder, was named. */
function formatByLook(path: string): Format | undefined {
  if (/\.jsonl?$/i.test(path)) return jsonFormat(path);
  if (BACKLOG_NAME.test(basename(path))) return "backlog-md";
  if (NUMBERED_DECISION.test(basename(path))) return "adr";
  const head = path.endsWith(".md") ? bytesOf(path)?.toString("utf8", 0, 2_000) : undefined;
  return head && /^\ufeff?---\r?\n(?:(?!---).*\r?\n)*paths:/.test(head) ? "claude-rules" : undefined;
}

function search(folder: string, named: string): [string, Format][] {
  const entries = readdirSync(folder, { withFileTypes: true }).toSorted((one, other) =>
    one.name < other.name ? -1 : 1,
  );
  const isNamed = folder === named;
  const holdsDecisions =
    /^(?:adrs?|(?:architecture[-_])?decisions?(?:[-_]records)?)$/i.test(basename(folder)) ||
    (isNamed && entries.some(({ name }) => NUMBERED_DECISION.test(name)));
  return entries.flatMap((entry): [string, Format][] => {
    const path = slashed(join(folder, entry.name));
    if (entry.isDirectory())
      return NOT_SEARCHED.test(entry.name) || existsSync(join(path, ".git")) ? [] : search(path, named);
    // A link could lead out of the folder that was named.
    if (!entry.isFile()) return [];
    const isMarkdown = entry.name.endsWith(".md");
    const format =
      formatByPlace(path) ??
      (BACKLOG_NAME.test(entry.name) ? "backlog-md" : undefined) ??
      (isMarkdown && holdsDecisions ? "adr" : undefined) ??
      (isMarkdown && isNamed && basename(folder) === "rules" ? "claude-rules" : undefined) ??
      (isMarkdown && isNamed ? formatByLook(path) : undefined);
    return format ? [[path, format]] : [];
  });
}

/** A torn line of JSON Lines may end inside a character, which must not cost the other lines. */
function contentOf(path: string): string | undefined {
  const bytes = bytesOf(path);
  if (!bytes || isUtf8(bytes)) return bytes?.toString().replaceAll("\0", "\ufffd");
  if (!JSON_LINES.test(path) || bytes.includes(0)) return undefined;
  const lines = bytes
    .toString("latin1")
    .split("\n")
    .map((line) => Buffer.from(line, "latin1"));
  return lines.map((line) => (isUtf8(line) ? line.toString() : "(not UTF-8)")).join("\n");
}

function backlogConfigs(found: readonly [string, Format][]): [string, Format][] {
  const folders = new Set(found.flatMap(([path, format]) => (format === "backlog-md" ? dirname(path) : [])));
  const configs = [...folders].flatMap(
    (folder) => ["..", "../.."].map((up) => slashed(join(folder, up, "config.yml"))).find(existsSync) ?? [],
  );
  return [...new Set(configs)].map((path) => [path, "backlog-md"]);
}

/** In a repository of several packages, the folder of the one that holds this file. */
function packageOf(fromTop: string): string | undefined {
  const start = `/${fromTop}`.search(TOOL_FOLDER);
  return start > 0 ? fromTop.slice(0, start - 1) : undefined;
}

/** The files of other tools at a path. Undefined for anything else, which is then read as a markdown ledger. */
export function findToolFiles(given: string): ToolFile[] | undefined {
  const path = slashed(resolve(given));
  const kind = statSync(path, { throwIfNoEntry: false });
  if (!kind?.isFile() && !kind?.isDirectory()) return undefined;
  const format = kind.isFile() ? (formatByPlace(path) ?? formatByLook(path)) : undefined;
  if (kind.isFile() && !format && !/\.json$/i.test(path)) return undefined;
  const found: [string, Format][] = kind.isDirectory() ? search(path, path) : format ? [[path, format]] : [];
  if (found.length === 0) {
    const known = "Beads, Task Master, Backlog.md, ADRs, Cursor or Claude Code rules, or server-memory";
    throw usageError(`Nothing in ${given} is from ${known}. A markdown ledger is imported by naming its file.`);
  }
  const top = findCheckout(path)?.root;
  const above = dirname(dirname(kind.isFile() ? dirname(path) : path));
  let bytes = 0;
  return [...found, ...backlogConfigs(found)].map(([file, its]) => {
    const folder = top && packageOf(slashed(relative(top, file)));
    const toolFile = { path: slashed(relative(above, file)), folder, format: its, content: contentOf(file) };
    bytes += Buffer.byteLength(JSON.stringify(toolFile));
    if (bytes > LARGEST_BYTES) throw usageError(`${given} holds more than 8 MB to import. Import it in parts.`);
    return toolFile;
  });
}
