import { join } from "node:path";
import type { RawBuilder } from "kysely";
import type { Db } from "./db.ts";
import type { Store } from "./store.ts";

export type Row = Record<string, unknown>;

/** The store as it was at one moment, however long the reading takes. Writers do not wait for it. */
export interface Snapshot {
  /** For reading the schema. */
  readonly db: Db;
  /** A query's rows, a few at a time. Finish one query before starting the next. */
  rows(query: RawBuilder<unknown>): AsyncIterable<Row[]>;
}

type Work<Result> = (snapshot: Snapshot) => Promise<Result>;

const ROWS_AT_ONCE = 200;

/** Lifts PostgreSQL's limits that suit short calls, for the rest of the transaction. */
export async function allowLongWork(db: Db): Promise<void> {
  if (db.engine === "sqlite") return;
  await db.raw.script(`
    set local idle_in_transaction_session_timeout = 0;
    set local statement_timeout = 0;
    set local enable_seqscan = on`);
}

function onPostgres<Result>(store: Store, work: Work<Result>): Promise<Result> {
  return store.transaction(async (db) => {
    await db.raw.script("set transaction isolation level repeatable read, read only");
    await allowLongWork(db);
    return work({
      db,
      async *rows(query) {
        const { sql, parameters } = query.compile(db);
        await db.raw.query(`declare reading no scroll cursor for ${sql}`, parameters);
        for (let full = true; full;) {
          const { rows } = await db.raw.query<Row>(`fetch ${ROWS_AT_ONCE} from reading`, []);
          full = rows.length === ROWS_AT_ONCE;
          yield rows;
        }
        await db.raw.script("close reading");
      },
    });
  });
}

async function onSqlite<Result>({ reader: db }: Store, folder: string, work: Work<Result>): Promise<Result> {
  const { default: Database } = await import("better-sqlite3");
  const connection = new Database(join(folder, "pmq.db"), { readonly: true }).exec("begin");
  return work({
    db,
    async *rows(query) {
      const { sql, parameters } = query.compile(db);
      let rows: Row[] = [];
      for (const row of connection.prepare<unknown[], Row>(sql).iterate(...parameters)) {
        if (rows.push(row) < ROWS_AT_ONCE) continue;
        yield rows;
        rows = [];
      }
      yield rows;
    },
  }).finally(() => connection.close());
}

export function withSnapshot<Result>(store: Store, dataFolder: string, work: Work<Result>): Promise<Result> {
  return store.reader.engine === "sqlite" ? onSqlite(store, dataFolder, work) : onPostgres(store, work);
}
