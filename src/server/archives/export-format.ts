import { z } from "zod";
import { readCatalogue, type CatalogueTable } from "../../features/transfer/index.ts";
import type { Db } from "../../store/index.ts";
import type { Conversion } from "./table-rows.ts";

export const EXPORT_FORMAT = "pmq-export/1";

/** Nothing about when or where it was made, so that equal workspaces give equal files. */
export const exportHeader = z.object({
  format: z.literal(EXPORT_FORMAT),
  workspace: z.object({ id: z.string(), slug: z.string() }),
  migrations: z.array(z.string()),
});
export type ExportHeader = z.infer<typeof exportHeader>;

export const SEARCH_RECORDS = "search_records";
/** A record's place in one store's index. */
const INDEX_COLUMNS = new Set(["num", "unsplit"]);

/**
 * The tables that an export holds. The search records go first: indexing them while no vector space exists yet queues
 * none to be embedded a second time.
 */
export async function exportedTables(db: Db): Promise<CatalogueTable[]> {
  const tables = (await readCatalogue(db)).filter((table) => table.holds === "records");
  const search = tables
    .filter(({ name }) => name === SEARCH_RECORDS)
    .map((table) => ({ ...table, columns: table.columns.filter(({ name }) => !INDEX_COLUMNS.has(name)) }));
  return [...search, ...tables.filter(({ name }) => name !== SEARCH_RECORDS)];
}

/** Applies `change` to every secret that the vault guards: each `sealed_*` column, and the model keys inside their JSON. */
export function onSecrets(change: (secret: string) => string): Conversion {
  const inJson = (json: string): string =>
    JSON.stringify(JSON.parse(json, (key, value: unknown) => (key === "sealed" ? change(String(value)) : value)));
  return (table, column) => {
    if (column.startsWith("sealed_")) return change;
    return table === "model_configs" && column === "config" ? inJson : undefined;
  };
}
