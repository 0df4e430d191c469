import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { chmod, copyFile, mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { create } from "tar";
import { z } from "zod";
import type { Settings } from "../../core/settings.ts";
import { VERSION } from "../../core/version.ts";
import { readCatalogue } from "../../features/transfer/index.ts";
import { StartupError, type Store } from "../../store/index.ts";
import { appliedMigrations } from "../../store/migrations.ts";
import { withSnapshot } from "../../store/snapshot.ts";
import { KEY_FILE, storedCheck } from "../secret-key.ts";
import { writeRowFile } from "./row-file.ts";
import { writeWhole, type Progress } from "./staging.ts";
import { sectionOf } from "./table-rows.ts";

export const MANIFEST = "manifest.json";
export const DATA_FILE = { sqlite: "pmq.db", postgres: "rows.jsonl" };
/** Other machines pin the generated certificate, so it is part of the store. */
export const KEY_FILES = [KEY_FILE, "lan.crt", "lan.key"];

export const manifestSchema = z.object({
  format: z.literal("pmq-backup/1"),
  pmq_version: z.string(),
  created_at: z.iso.datetime(),
  engine: z.enum(["sqlite", "postgres"]),
  migrations: z.array(z.string()),
  /** Opens only with the store's key. */
  key_check: z.string().optional(),
  sha256: z.record(z.string(), z.string()),
});
export type Manifest = z.infer<typeof manifestSchema>;

export async function checksumOf(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

/** Needs nothing of the features, so that it can also save a schema that is older than this pmq's. */
async function copyData(store: Store, settings: Settings, file: string, progress: Progress): Promise<void> {
  progress("Copying the database");
  if (store.reader.engine === "sqlite") {
    await store.reader.raw.query("vacuum into ?", [file]);
    return;
  }
  await withSnapshot(store, settings.dataFolder, async (snapshot) => {
    const tables = (await readCatalogue(snapshot.db)).filter(({ name }) => name !== "migrations");
    // Read after the snapshot began, so no number in it is higher.
    const { rows: sequences } = await snapshot.db.raw.query(
      "select sequencename as name, last_value as value from pg_sequences where schemaname = current_schema()",
      [],
    );
    const sections = tables.map((table) => sectionOf(snapshot, table));
    await writeRowFile(file, { sequences }, sections, progress);
  });
}

/** A gzipped tar of the store at one moment, with the keys in the data folder and any that `settings` gives. */
export function writeBackup(store: Store, settings: Settings, file: string, progress: Progress): Promise<Manifest> {
  const { reader } = store;
  return writeWhole(file, async (draft) => {
    const folder = dirname(draft);
    const created_at = new Date().toISOString();
    await copyData(store, settings, join(folder, DATA_FILE[reader.engine]), progress);
    for (const name of KEY_FILES.filter((key) => existsSync(join(settings.dataFolder, key)))) {
      await copyFile(join(settings.dataFolder, name), join(folder, name));
    }
    if (settings.secretKey) await writeFile(join(folder, KEY_FILE), `${settings.secretKey}\n`);

    progress("Compressing");
    const manifest: Manifest = {
      format: "pmq-backup/1",
      pmq_version: VERSION,
      created_at,
      engine: reader.engine,
      migrations: await appliedMigrations(reader),
      key_check: await storedCheck(reader),
      sha256: {},
    };
    const names = await readdir(folder);
    for (const name of names) {
      await chmod(join(folder, name), 0o600);
      manifest.sha256[name] = await checksumOf(join(folder, name));
    }
    await writeFile(join(folder, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
    await create({ file: draft, mode: 0o600, gzip: { level: 1 }, cwd: folder, portable: true, strict: true }, [
      MANIFEST,
      ...names,
    ]);
    return manifest;
  });
}

/** Named after the first pending migration, so that trying again makes no second file. */
export async function backUpBefore(migration: string, store: Store, settings: Settings): Promise<void> {
  const file = join(settings.dataFolder, "backups", `before-${migration}.tar.gz`);
  process.stderr.write(`pmq: the database needs an upgrade. Backing it up to ${file} first.\n`);
  try {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    // A key that the operator keeps off this disk stays off it.
    await writeBackup(store, { ...settings, secretKey: undefined }, file, () => {});
  } catch (error) {
    throw new StartupError(
      `The backup before the upgrade failed, so nothing was changed: ${(error as Error).message}. Make room in ${settings.dataFolder}, or make a backup of your own and start with --upgrade-backup off.`,
    );
  }
}
