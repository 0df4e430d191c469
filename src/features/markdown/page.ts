import { slugOf } from "../ingest/index.ts";

/** One record as a file. */
export interface Page {
  readonly id: string;
  /** Starts the file's name, so that a folder lists in order of time. */
  readonly date?: string;
  readonly title: string;
  /** For the front matter. Those that are null or empty are left out. */
  readonly facts: Readonly<Record<string, unknown>>;
  readonly body?: string | null;
  /** Heading and Markdown. Empty ones are left out. */
  readonly sections?: readonly (readonly [string, string | null])[];
}

/** Enough of an id's random end to tell apart the records that share a title. */
const ID_CHARACTERS = 10;

export function nameOf({ id, date, title }: Page): string {
  return `${[date, slugOf(title), id.slice(-ID_CHARACTERS).toLowerCase()].filter(Boolean).join("-")}.md`;
}

/** One line that Markdown shows as it was typed. */
function plain(text: string): string {
  return text.replaceAll(/[\s\p{Cc}]+/gu, " ").replaceAll(/[\\`*_[\]<>&#~|$]/g, "\\$&");
}

export function render(yaml: typeof import("yaml"), { id, title, facts, body, sections = [] }: Page): string {
  const given = Object.entries<unknown>({ id, title, ...facts }).filter(
    ([, value]) => value !== null && !(Array.isArray(value) && value.length === 0),
  );
  const parts = [
    `---\n${yaml.stringify(Object.fromEntries(given), { lineWidth: 0, blockQuote: false })}---`,
    `# ${plain(title)}`,
    body?.trimEnd(),
    ...sections.map(([heading, text]) => text && `## ${plain(heading)}\n\n${text.trimEnd()}`),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
