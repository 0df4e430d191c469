import type { Db, Engine } from "./db.ts";
import { allowLongWork } from "./snapshot.ts";
import { StartupError, type Store } from "./store.ts";

/** The few words of DDL that differ by engine. */
export interface Ddl {
  readonly engine: Engine;
  /** Follows `create table (…)`: stores narrow rows inside their primary key where the engine can. */
  readonly clustered: string;
  readonly bytes: string;
}

/**
 * One step of the schema, in SQL that both engines run. Text columns are `ctext`, which compares and sorts
 * bytewise on both; times are `bigint` milliseconds; flags are `integer`; JSON is `ctext`.
 */
export interface Migration {
  readonly name: string;
  sql(ddl: Ddl): string;
}

const DDL: Record<Engine, Ddl> = {
  sqlite: { engine: "sqlite", clustered: "without rowid", bytes: "blob" },
  postgres: { engine: "postgres", clustered: "", bytes: "bytea" },
};

const LEDGER_EXISTS: Record<Engine, string> = {
  sqlite: "select 1 from sqlite_schema where name = 'migrations'",
  postgres: "select 1 where to_regclass('migrations') is not null",
};

const LEDGER: Migration = {
  name: "store-1",
  sql: ({ engine }) => `
    ${engine === "postgres" ? `create domain ctext as text collate "C";` : ""}
    create table migrations (name ctext primary key)`,
};

/** Sorted by name, and none in a database that holds no store. */
export async function appliedMigrations(db: Db): Promise<string[]> {
  if ((await db.raw.query(LEDGER_EXISTS[db.engine], [])).rows.length === 0) return [];
  return (await db.selectFrom("migrations").select("name").orderBy("name").execute()).map((row) => row.name);
}

/** What `appliedMigrations` gives once all of these have run. */
export function migrationNames(migrations: readonly Migration[]): string[] {
  return [LEDGER, ...migrations].map(({ name }) => name).toSorted();
}

export function checkKnown(applied: readonly string[], migrations: readonly Migration[]): void {
  const known = migrationNames(migrations);
  const foreign = applied.find((name) => !known.includes(name));
  if (foreign) {
    throw new StartupError(`This database was written by a newer pmq (it has migration ${foreign}). Upgrade pmq.`);
  }
}

async function pendingOf(db: Db, migrations: readonly Migration[]): Promise<Migration[]> {
  const applied = await appliedMigrations(db);
  checkKnown(applied, migrations);
  return [LEDGER, ...migrations].filter((migration) => !applied.includes(migration.name));
}

/** Runs those that are pending, in `db`'s transaction. */
export async function applyMigrations(db: Db, migrations: readonly Migration[]): Promise<void> {
  await allowLongWork(db);
  for (const migration of await pendingOf(db, migrations)) {
    await db.raw.script(migration.sql(DDL[db.engine]));
    await db.insertInto("migrations").values({ name: migration.name }).execute();
  }
}

/**
 * Brings the schema up to date, all at once or not at all, and never beside a running server. Unless the store is new,
 * `backUp` runs first, with the name of the first pending migration.
 */
export async function migrate(
  store: Store,
  migrations: readonly Migration[],
  backUp?: (migration: string) => Promise<void>,
): Promise<void> {
  const isCurrent = async (): Promise<boolean> => (await pendingOf(store.reader, migrations)).length === 0;
  if (await isCurrent()) return;
  const ran = await store.withoutServers(async () => {
    const [first] = await pendingOf(store.reader, migrations);
    if (first && first !== LEDGER) await backUp?.(first.name);
    await store.transaction((db) => applyMigrations(db, migrations));
  });
  // A server that started at the same moment may have done the work.
  if (!ran && !(await isCurrent())) {
    throw new StartupError(
      "The database needs an upgrade, but an older pmq server is using it. Stop that server first.",
    );
  }
}
