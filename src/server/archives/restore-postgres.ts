import type { Settings } from "../../core/settings.ts";
import { readCatalogue } from "../../features/transfer/index.ts";
import { openStore, type Db } from "../../store/index.ts";
import { appliedMigrations, applyMigrations } from "../../store/migrations.ts";
import { migrationsOf } from "../runtime.ts";
import { headerOf, readRowFile } from "./row-file.ts";
import type { Progress } from "./staging.ts";
import { rowsOf, tableFor } from "./table-rows.ts";

async function load(db: Db, file: string, migrations: readonly string[], progress: Progress): Promise<void> {
  // The schema as it was. The next start upgrades it like any other.
  await applyMigrations(
    db,
    migrationsOf().filter(({ name }) => migrations.includes(name)),
  );
  const tables = (await readCatalogue(db)).filter(({ name }) => name !== "migrations");
  // Whatever a migration inserts is in the backup too.
  await db.raw.script(`truncate ${tables.map(({ name }) => name).join()}`);
  let done = 0;
  for await (const some of readRowFile(file)) {
    await db.raw.insertRows(some.table, some.columns, rowsOf(db, tableFor(tables, some), some.lines));
    progress(`Restoring ${some.table}`, (done += some.lines.length));
  }
  const { sequences } = (await headerOf(file)) as { sequences: object[] };
  await db.raw.query(
    `select setval(quote_ident(name), value) from json_to_recordset($1) as saved (name text, value bigint)
     join pg_sequences on sequencename = name and schemaname = current_schema() and last_value is null`,
    [JSON.stringify(sequences)],
  );
}

/** Fills a database that holds no pmq store, in one transaction. `onceEmpty` runs when that has been checked. */
export async function loadPostgres(
  file: string,
  migrations: readonly string[],
  settings: Settings,
  { progress, onceEmpty }: { progress: Progress; onceEmpty(this: void): void },
): Promise<void> {
  const store = await openStore(settings);
  const ran = await store
    .withoutServers(async () => {
      if ((await appliedMigrations(store.reader)).length > 0) {
        throw new Error(
          "That database already holds a pmq store, which restore never overwrites. Create an empty one, and give it as --database-url.",
        );
      }
      onceEmpty();
      await store.transaction((db) => load(db, file, migrations, progress));
    })
    .finally(() => store.close());
  if (!ran) throw new Error("A pmq server is using that database. Restore into an empty one.");
}
