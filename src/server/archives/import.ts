import { sql } from "kysely";
import { internalCaller, type Tx } from "../../core/index.ts";
import { checkSlug, findWorkspace } from "../../features/identity/index.ts";
import { adoptRecords } from "../../features/search/index.ts";
import { ownedBy, readCatalogue } from "../../features/transfer/index.ts";
import type { Db } from "../../store/index.ts";
import { appliedMigrations, migrationNames } from "../../store/migrations.ts";
import { allowLongWork } from "../../store/snapshot.ts";
import { migrationsOf, type Runtime } from "../runtime.ts";
import { exportedTables, exportHeader, onSecrets, SEARCH_RECORDS, type ExportHeader } from "./export-format.ts";
import { headerOf, readRowFile, totalOf, type RowCounts } from "./row-file.ts";
import type { Progress } from "./staging.ts";
import { rowsOf, tableFor } from "./table-rows.ts";

/** A file that was found whole, and the slug that its workspace is to have. */
export interface Arrival {
  readonly file: string;
  readonly workspace: ExportHeader["workspace"];
  readonly counts: RowCounts;
}

/** What SQLite imports well within the time that a server's writes wait for it. A search record costs several rows. */
const BESIDE_A_SERVER = { rows: 50_000, searchRecords: 2_000 };

/** Reads the whole file, and touches no store. */
export async function inspectExport(file: string, slug: string | undefined, progress: Progress): Promise<Arrival> {
  const header = exportHeader.safeParse(await headerOf(file)).data;
  if (!header) throw new Error(`${file} is damaged, or was written by a newer pmq: its first line cannot be read.`);
  if (header.migrations.join() !== migrationNames(migrationsOf()).join()) {
    throw new Error(
      `${file} was written by a pmq with another schema. Import it with that pmq and upgrade, or upgrade its source and export again.`,
    );
  }
  const workspace = { id: header.workspace.id, slug: checkSlug(slug ?? header.workspace.slug) };
  const counts: RowCounts = {};
  for await (const { table, lines } of readRowFile(file)) {
    counts[table] = (counts[table] ?? 0) + lines.length;
    progress("Checking the file", totalOf(counts));
  }
  return { file, workspace, counts };
}

/** Refuses if the store cannot take the workspace. Returns the id of an unused one that must give up the slug. */
export async function checkRoom(db: Db, { id, slug }: Arrival["workspace"]): Promise<string | undefined> {
  if ((await appliedMigrations(db)).length === 0) return undefined;
  const same = await db.selectFrom("workspaces").select("slug").where("id", "=", id).executeTakeFirst();
  if (same)
    throw new Error(
      `This store already holds that workspace or its audit chain, as ${same.slug}. Import it into another store.`,
    );
  const holder = await findWorkspace(db, slug);
  if (!holder) return undefined;
  // Every server makes `default` at its first start, which is that workspace's first audit entry.
  const head = await db.selectFrom("audit_heads").select("sequence").where("id", "=", holder.id).executeTakeFirst();
  if (head?.sequence === 1) return holder.id;
  throw new Error(`Another workspace is named ${slug} here. Give this one a new slug with --workspace.`);
}

async function makeRoom(db: Db, workspace: Arrival["workspace"]): Promise<void> {
  const workspaceId = await checkRoom(db, workspace);
  if (workspaceId === undefined) return;
  // Takes that workspace's write lock, and looks again under it.
  await sql`update audit_heads set hash = hash where id = ${workspaceId}`.execute(db);
  await checkRoom(db, workspace);
  const catalogue = await readCatalogue(db);
  for (const table of catalogue.toReversed()) {
    const owned = ownedBy(catalogue, table, { workspaceId });
    if (owned) await sql`delete from ${sql.id(table.name)} where ${owned}`.execute(db);
  }
}

async function load(tx: Tx, { file, workspace, counts }: Arrival, progress: Progress): Promise<void> {
  const { db } = tx;
  const tables = await exportedTables(db);
  const convert = onSecrets((secret) => tx.services.vault.encrypt(secret));
  let done = 0;
  for await (const some of readRowFile(file)) {
    const rows = rowsOf(db, tableFor(tables, some), some.lines, convert);
    if (some.table === "workspaces") for (const row of rows) row.slug = workspace.slug;
    await (some.table === SEARCH_RECORDS
      ? adoptRecords(tx, rows as never)
      : db.raw.insertRows(some.table, some.columns, rows));
    progress(`Importing ${some.table}`, (done += rows.length), totalOf(counts));
  }
}

/** Every row of the file must have joined its workspace, and so no other. */
async function checkOwnership(db: Db, { file, workspace, counts }: Arrival): Promise<void> {
  const catalogue = await readCatalogue(db);
  for (const table of catalogue.filter(({ name }) => name in counts)) {
    const owned = ownedBy(catalogue, table, { workspaceId: workspace.id });
    const counting = sql<{ total: number }>`select count(*) as total from ${sql.id(table.name)} where ${owned}`;
    const total = (await counting.execute(db)).rows[0]?.total ?? 0;
    if (total < (counts[table.name] ?? 0))
      throw new Error(`${file} has rows of ${table.name} that are not its workspace's`);
  }
}

/** One transaction, so that an interruption of any kind leaves nothing behind. It adds nothing to the audit chain. */
export async function importWorkspace(runtime: Runtime, arrival: Arrival, progress: Progress): Promise<void> {
  const { store, operator } = runtime;
  const { workspace, counts } = arrival;
  const run = (): Promise<void> =>
    operator.as(internalCaller("operator", workspace.id)).write(async (tx) => {
      try {
        await allowLongWork(tx.db);
        await makeRoom(tx.db, workspace);
        await load(tx, arrival, progress);
        progress("Checking and committing");
        await checkOwnership(tx.db, arrival);
      } catch (error) {
        if (store.describeOutage(error)) throw error;
        throw new Error(`Nothing was imported: ${(error as Error).message}`, { cause: error });
      }
    });
  const isSmall =
    totalOf(counts) <= BESIDE_A_SERVER.rows && (counts[SEARCH_RECORDS] ?? 0) <= BESIDE_A_SERVER.searchRecords;
  if (store.parallelWriters || isSmall) return run();
  if (await store.withoutServers(run)) return;
  throw new Error("SQLite has one writer, and an import this large would hold up the running server. Stop it first.");
}
