import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import Database from "better-sqlite3";
import { Db } from "./db.ts";
import { Checkpoints, RESTART_AFTER } from "./sqlite-checkpoints.ts";
import { SqliteConnection } from "./sqlite-connection.ts";
import { SqliteThread } from "./sqlite-thread.ts";
import { StartupError, type Store } from "./store.ts";

const WRITE_LOCK_WAIT_MS = 5_000;
const WRITE_LOCK_RETRY_MS = 5;
/** Long enough for an operator command to finish creating the database, short enough to feel immediate. */
const SERVER_LOCK_WAIT_MS = 1_500;

const OUTAGES: Record<string, string> = {
  SQLITE_FULL: "the disk is full",
  SQLITE_IOERR: "the disk could not be read or written",
  SQLITE_BUSY: "another process is holding the database",
  SQLITE_READONLY: "the database is not writable",
  SQLITE_CANTOPEN: "the database could not be opened",
  SQLITE_CORRUPT: "the database is damaged",
  SQLITE_NOTADB: "the database is damaged",
};

function describeOutage(error: unknown): string | undefined {
  return error instanceof Database.SqliteError ? OUTAGES[error.code.split("_", 2).join("_")] : undefined;
}

function isBusy(error: unknown): boolean {
  return error instanceof Database.SqliteError && error.code.startsWith("SQLITE_BUSY");
}

/** Waits for another process's write between turns. SQLite's own wait would stop every request with it. */
async function begin(writer: Db): Promise<unknown> {
  const deadline = performance.now() + WRITE_LOCK_WAIT_MS;
  for (;;) {
    try {
      return await writer.raw.query("begin immediate", []);
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      await pause(WRITE_LOCK_RETRY_MS);
    }
  }
}

/** An exclusive lock on a file of its own, which the system releases however the process ends. */
export function takeServerLock(folder: string): Database.Database | undefined {
  const lock = new Database(join(folder, "server.lock"), { timeout: SERVER_LOCK_WAIT_MS });
  try {
    lock.pragma("journal_mode = memory");
    return lock.exec("begin exclusive");
  } catch (error) {
    lock.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}

function openFiles(file: string): { writing: Database.Database; reading: Database.Database } {
  // SQLite gives its side files the mode of this one, whatever the folder allows.
  if (!existsSync(file)) writeFileSync(file, "", { flag: "a", mode: 0o600 });
  try {
    const writing = new Database(file, { timeout: WRITE_LOCK_WAIT_MS });
    writing.exec(`
      pragma journal_mode = wal;
      pragma synchronous = full;
      pragma fullfsync = on;
      pragma foreign_keys = on;
      pragma temp_store = memory;
      pragma wal_autocheckpoint = ${RESTART_AFTER};
      pragma journal_size_limit = 67108864;
      pragma busy_timeout = 0`);
    return { writing, reading: new Database(file, { readonly: true, timeout: WRITE_LOCK_WAIT_MS }) };
  } catch (error) {
    const outage = describeOutage(error);
    if (!outage) throw error;
    throw new StartupError(
      `Cannot use ${file}: ${outage}. Repair or restore it, or choose another folder with --data.`,
    );
  }
}

export function openSqlite(folder: string): Store {
  const file = join(folder, "pmq.db");
  const { writing, reading } = openFiles(file);
  const thread = new SqliteThread({ file, timeout: WRITE_LOCK_WAIT_MS, readonly: true });
  const checkpoints = new Checkpoints(writing, WRITE_LOCK_WAIT_MS);
  const writer = new Db(new SqliteConnection(writing));
  let serverLock: Database.Database | undefined;

  return {
    reader: new Db(new SqliteConnection(reading), new Db(thread)),
    parallelWriters: false,
    describeOutage,

    async transaction<Result>(work: (db: Db) => Promise<Result>): Promise<Result> {
      await begin(writer);
      try {
        const result = await work(writer);
        await writer.raw.query("commit", []);
        checkpoints.afterCommit();
        return result;
      } finally {
        if (writing.inTransaction) writing.exec("rollback");
      }
    },

    // One server per file, so there is nobody else to tell.
    broadcast: () => Promise.resolve(),

    async serve(): Promise<void> {
      serverLock = takeServerLock(folder);
      if (!serverLock) {
        throw new StartupError(`Another pmq server is using ${folder}. Stop it, or choose another folder with --data.`);
      }
    },

    async withoutServers(work): Promise<boolean> {
      const lock = takeServerLock(folder);
      if (!lock) return false;
      await work().finally(() => lock.close());
      return true;
    },

    async close(): Promise<void> {
      await Promise.all([thread.close(), checkpoints.close()]);
      reading.close();
      writing.close();
      serverLock?.close();
    },
  };
}
