import { closeSync, openSync, readSync, statSync } from "node:fs";

const GZIP = "1f8b";

/** Tells `pmq export`'s and `pmq backup`'s files from others by their first bytes. */
export function kindOfArchive(path: string): "export" | "backup" | undefined {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const start = Buffer.alloc(64);
  const descriptor = openSync(path, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  if (start.toString("hex").startsWith(GZIP)) return "backup";
  return /^\s*\{\s*"format":\s*"pmq-export\//.test(start.toString()) ? "export" : undefined;
}
