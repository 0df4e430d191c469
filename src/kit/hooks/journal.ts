import { fileName } from "../conversation.ts";
import { readText, type ClientName } from "../stored.ts";

const { appendFileSync, mkdirSync, renameSync, rmSync, writeFileSync } = process.getBuiltinModule("fs");
const { join } = process.getBuiltinModule("path");

/** The last that was heard of a conversation. It is removed once the server has everything up to then. */
export interface Unsent {
  readonly client: ClientName;
  readonly root: string;
  readonly transcript?: string;
  /** The client's process. */
  readonly pid: number;
  readonly at: number;
  readonly state: "running" | "paused" | "ended";
  readonly refusals?: number;
}

interface Records {
  unsent: Unsent;
  start: { readonly at: number; readonly head?: string; readonly hasPast: boolean };
  /** Fixed for good: a transcript reported under a second build session would be counted twice. */
  buildSession: string;
  wake: { readonly count: number; readonly listener?: number; readonly awaitsPrompt?: boolean };
}

type List = "shown" | "files";

export function journalsFolder(linkFolder: string): string {
  return join(linkFolder, "conversations");
}

/** What the hooks of one conversation remember. They may run at once, so files are appended to or replaced whole. */
export class Journal {
  readonly folder: string;

  constructor(linkFolder: string, conversation: string) {
    this.folder = join(journalsFolder(linkFolder), fileName(conversation));
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
  }

  read<Name extends keyof Records>(name: Name): Records[Name] | undefined {
    const text = readText(join(this.folder, name));
    return text ? (JSON.parse(text) as Records[Name]) : undefined;
  }

  write<Name extends keyof Records>(name: Name, value: Records[Name]): void {
    const draft = join(this.folder, `${name}.${process.pid}`);
    writeFileSync(draft, JSON.stringify(value));
    renameSync(draft, join(this.folder, name));
  }

  list(name: List): Set<string> {
    return new Set(readText(join(this.folder, name))?.split("\0").filter(Boolean));
  }

  add(name: List, items: readonly string[]): void {
    if (items.length > 0) appendFileSync(join(this.folder, name), `${items.join("\0")}\0`);
  }

  remove(name: List | keyof Records): void {
    rmSync(join(this.folder, name), { force: true });
  }
}
