import { createReadStream, existsSync } from "node:fs";
import { chmod, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar";
import { checksumOf, DATA_FILE, KEY_FILES, MANIFEST, manifestSchema, type Manifest } from "./backup.ts";
import { flush } from "./staging.ts";

const MEMBERS = [MANIFEST, ...Object.values(DATA_FILE), ...KEY_FILES];

async function extractChecked(file: string, folder: string): Promise<Manifest> {
  await pipeline(createReadStream(file), createGunzip(), async (bytes) => {
    await extract({
      input: (bytes as Readable).iterator({ destroyOnReturn: false }),
      cwd: folder,
      strict: true,
      preserveOwner: false,
      filter: (path, entry): boolean => MEMBERS.includes(path) && entry.type === "File",
    });
    // tar stops at its own end mark, and gzip's checksum comes after that.
    await finished((bytes as Readable).resume());
  });
  if (!existsSync(join(folder, MANIFEST))) throw new Error(`it has no ${MANIFEST}`);
  const manifest = manifestSchema.safeParse(JSON.parse(await readFile(join(folder, MANIFEST), "utf8"))).data;
  if (!manifest) throw new Error(`its ${MANIFEST} is of another format`);

  const expected = new Set([DATA_FILE[manifest.engine], ...Object.keys(manifest.sha256)]);
  const found = (await readdir(folder)).filter((name) => name !== MANIFEST);
  for (const name of new Set([...expected, ...found])) {
    const path = join(folder, name);
    if (!found.includes(name) || (await checksumOf(path)) !== manifest.sha256[name])
      throw new Error(`${name} does not match its checksum`);
    await chmod(path, 0o600);
    await flush(path);
  }
  return manifest;
}

/** Unpacks a backup into an empty folder, and checks every byte of it. */
export function unpackBackup(file: string, folder: string): Promise<Manifest> {
  return extractChecked(file, folder).catch((error: NodeJS.ErrnoException) => {
    const what = error.syscall ? "could not be unpacked" : "is damaged, or was not written by `pmq backup`";
    throw new Error(`${file} ${what}: ${error.message}. Nothing was changed.`);
  });
}
