import { closeSync, openSync, readSync, statSync } from "node:fs";
import { constants, gunzipSync } from "node:zlib";

const GZIP = "1f8b";

function startsWithManifest(start: Buffer): boolean {
  try {
    return /^manifest\.json\0[^]*"engine"/.test(gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH }).toString());
  } catch {
    return false;
  }
}

/** Tells `pmq export`'s and `pmq backup`'s files from others by their first bytes. */
export function kindOfArchive(path: string): "export" | "backup" | "compressed" | undefined {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const start = Buffer.alloc(4_096);
  const descriptor = openSync(path, "r");
  const length = readSync(descriptor, start);
  closeSync(descriptor);
  if (start.toString("hex").startsWith(GZIP))
    return startsWithManifest(start.subarray(0, length)) ? "backup" : "compressed";
  // Also an export that a tool has reformatted, which must be refused rather than read, secrets and all, as a ledger.
  return /"format": ?"pmq-export\//.test(start.toString()) ? "export" : undefined;
}
