import { closeSync, openSync, readSync, statSync } from "node:fs";

const GZIP = "1f8b";

/** Tells `pmq export`'s and `pmq backup`'s files from others by their first bytes. */
export function kindOfArchive(path: string): "export" | "backup" | undefined {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const start = Buffer.alloc(4_096);
  const descriptor = openSync(path, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  if (start.toString("hex").startsWith(GZIP)) return "backup";
  // Also an export that a tool has reformatted, which must be refused rather than read, secrets and all, as a ledger.
  return /"format": ?"pmq-export\//.test(start.toString()) ? "export" : undefined;
}
