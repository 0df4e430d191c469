import Database from "better-sqlite3";
import { coreMigrations } from "../../../src/core/tables.ts";
import { features } from "../../../src/features/index.ts";

/** Only the product's own code can keep the audit chain and the search index whole. */
const SEALED = /^(audit|search|vector)_/;

function readSchema() {
  const database = new Database(":memory:");
  for (const migration of [...coreMigrations, ...features.flatMap((feature) => feature.migrations ?? [])]) {
    database.exec(migration.sql({ engine: "sqlite", clustered: "without rowid", bytes: "blob" }));
  }
  const names = (source, value) => database.prepare(`select name from ${source}`).pluck().all(value) as string[];
  return names("sqlite_schema where type = ? order by rowid", "table")
    .filter((name) => !SEALED.test(name))
    .map((name) => ({
      name,
      columns: names("pragma_table_info(?)", name),
      keys: names(`pragma_index_list(?) where "unique" order by origin = 'pk' desc, partial`, name).map((index) =>
        names("pragma_index_info(?)", index),
      ),
    }));
}

/** The tables in the order of their creation, each with its `columns` and its unique `keys`, the primary one first. */
export const TABLES = readSchema();

export const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));
