import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import Database from "better-sqlite3";

const LONGEST_WAIT_MS = 60_000;
const RETRY_MS = 5;

/** Repeats a step for as long as another connection stands in its way. False if that lasted too long. */
async function inTurn(step: () => boolean): Promise<boolean> {
  for (const deadline = performance.now() + LONGEST_WAIT_MS; performance.now() < deadline; await pause(RETRY_MS)) {
    try {
      if (step()) return true;
    } catch (error) {
      if (!(error instanceof Database.SqliteError && error.code.startsWith("SQLITE_BUSY"))) throw error;
    }
  }
  return false;
}

/**
 * Rids the files of what was deleted. FTS5 only marks a row as gone, SQLite leaves old bytes in free pages and between
 * cells, and the log holds earlier versions of pages. False if other connections left no chance to finish.
 */
export async function scrubSqlite(folder: string): Promise<boolean> {
  // A connection of its own, whose copy of the database goes to disk and not to memory.
  const database = new Database(join(folder, "pmq.db"), { fileMustExist: true, timeout: 100 });
  try {
    database.exec("pragma synchronous = full; pragma temp_store = file");
    const indexes = database.prepare<[], string>("select name from pragma_table_list where type = 'virtual'").pluck();
    const merges = indexes.all().map((name) => `insert into ${name} (${name}) values ('optimize')`);
    for (const statement of [...merges, "vacuum"]) if (!(await inTurn(() => !!database.exec(statement)))) return false;
    return await inTurn(() => database.pragma("wal_checkpoint(truncate)", { simple: true }) === 0);
  } finally {
    database.close();
  }
}
