import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import type { Settings } from "../../core/settings.ts";
import { checkKnown } from "../../store/migrations.ts";
import { takeServerLock } from "../../store/sqlite.ts";
import { migrationsOf } from "../runtime.ts";
import { KEY_FILE, keyOpens } from "../secret-key.ts";
import { DATA_FILE, KEY_FILES, type Manifest } from "./backup.ts";
import { loadPostgres } from "./restore-postgres.ts";
import { flush, withStaging, type Progress } from "./staging.ts";
import { unpackBackup } from "./unpacking.ts";

export interface Restored {
  readonly manifest: Manifest;
  /** Where the files that were in the way are now. */
  readonly setAside: string | undefined;
}

const SQLITE_FILES = ["", "-wal", "-shm", "-journal"].map((ending) => DATA_FILE.sqlite + ending);

/** Where the backup's files are unpacked, and where they are going. */
interface Folders {
  readonly staging: string;
  readonly data: string;
}

function keyIn(folder: string): string | undefined {
  return existsSync(join(folder, KEY_FILE)) ? readFileSync(join(folder, KEY_FILE), "utf8") : undefined;
}

function checkFits(manifest: Manifest, file: string, settings: Settings, { staging }: Folders): void {
  if ((manifest.engine === "postgres") !== Boolean(settings.databaseUrl)) {
    const how = settings.databaseUrl ? "SQLite store: restore it without" : "PostgreSQL store: restore it with";
    throw new Error(`${file} holds a ${how} --database-url. To change engines, use \`pmq export\` and \`pmq import\`.`);
  }
  checkKnown(manifest.migrations, migrationsOf());
  if (!manifest.key_check || keyOpens(settings.secretKey ?? keyIn(staging) ?? "", manifest.key_check)) return;
  throw new Error(
    keyOpens(keyIn(staging) ?? "", manifest.key_check)
      ? `PMQ_SECRET_KEY is not this backup's key. Unset it, or set it to what \`tar -xOf ${file} ${KEY_FILE}\` prints.`
      : `${file} was made without its secret key. Set PMQ_SECRET_KEY to the key that the store had.`,
  );
}

/** The backup's keys that the data folder does not have already. One that the operator gives stays off the disk. */
function newKeys({ staging, data }: Folders, { secretKey }: Settings): string[] {
  const isThere = (name: string): boolean =>
    existsSync(join(data, name)) && readFileSync(join(data, name)).equals(readFileSync(join(staging, name)));
  return KEY_FILES.filter(
    (name) => existsSync(join(staging, name)) && !(secretKey && name === KEY_FILE) && !isThere(name),
  );
}

/** Folds the log into the database, which SQLite does only for its sole user. A damaged one is moved as it is. */
function checkUnused(file: string): void {
  if (!existsSync(file)) return;
  const database = new Database(file, { timeout: 0 });
  try {
    database.pragma("journal_mode = delete");
  } catch (error) {
    if ((error as { code?: string }).code?.startsWith("SQLITE_BUSY"))
      throw new Error(`Another program has ${file} open. Let it finish, or stop it.`, { cause: error });
  } finally {
    database.close();
  }
}

/** Moves `old` files into a folder of their own, which it returns, and `fresh` ones into their place. */
function swap({ staging, data }: Folders, old: readonly string[], fresh: readonly string[]): string | undefined {
  const present = old.filter((name) => existsSync(join(data, name)));
  let aside: string | undefined;
  for (const name of present) {
    mkdirSync(join(data, "backups"), { recursive: true, mode: 0o700 });
    aside ??= mkdtempSync(join(data, "backups", `replaced-${new Date().toISOString().slice(0, 10)}-`));
    renameSync(join(data, name), join(aside, name));
  }
  for (const name of fresh) renameSync(join(staging, name), join(data, name));
  return aside;
}

function checkReplaceable({ data }: Folders, names: readonly string[], replace: boolean): void {
  const present = names.find((name) => existsSync(join(data, name)));
  if (!present || replace) return;
  throw new Error(
    `${data} already holds a ${present}. Add --replace to move what is there into ${join(data, "backups")}, or choose another folder with --data.`,
  );
}

function installSqlite(folders: Folders, settings: Settings, replace: boolean): string | undefined {
  const lock = takeServerLock(folders.data);
  if (!lock) throw new Error(`A pmq server is using ${folders.data}. Stop it first.`);
  try {
    checkReplaceable(folders, [DATA_FILE.sqlite, ...newKeys(folders, settings)], replace);
    checkUnused(join(folders.data, DATA_FILE.sqlite));
    // The old store takes its keys along, so that its folder can be served as it is.
    const keys = KEY_FILES.filter(
      (name) => existsSync(join(folders.staging, name)) && !(settings.secretKey && name === KEY_FILE),
    );
    return swap(folders, [...new Set([...SQLITE_FILES, KEY_FILE, ...keys])], [...keys, DATA_FILE.sqlite]);
  } finally {
    lock.close();
  }
}

/** Checks the whole backup before it changes anything, and deletes nothing. */
export async function restoreBackup(
  file: string,
  settings: Settings,
  { replace = false, progress }: { replace?: boolean; progress: Progress },
): Promise<Restored> {
  const data = settings.dataFolder;
  mkdirSync(data, { recursive: true, mode: 0o700 });
  return withStaging(join(data, "restore"), async (staging) => {
    const folders = { staging, data };
    progress("Unpacking and checking");
    const manifest = await unpackBackup(file, staging);
    checkFits(manifest, file, settings, folders);
    let setAside: string | undefined;
    if (manifest.engine === "sqlite") setAside = installSqlite(folders, settings, replace);
    else {
      const keys = newKeys(folders, settings);
      if (keys.length > 0 && existsSync(join(data, DATA_FILE.sqlite)))
        throw new Error(`${data} holds a SQLite store, which needs its own keys. Choose another folder with --data.`);
      await loadPostgres(join(staging, DATA_FILE.postgres), manifest.migrations, settings, {
        progress,
        onceEmpty() {
          checkReplaceable(folders, keys, replace);
          setAside = swap(folders, keys, keys);
        },
      });
    }
    await flush(data, { isFolder: true });
    return { manifest, setAside };
  });
}
