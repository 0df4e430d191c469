import { sql, type RawBuilder, type SqlBool } from "kysely";
import type { CatalogueTable } from "../../features/transfer/index.ts";
import type { Db } from "../../store/index.ts";
import type { Row, Snapshot } from "../../store/snapshot.ts";
import type { Section, TableHeading } from "./row-file.ts";

type Column = CatalogueTable["columns"][number];

/** Changes a column's values on their way to or from a file. Nulls pass it by. */
export type Conversion = (table: string, column: string) => ((value: string) => string) | undefined;

/** Bytes and vectors are both base64, as SQLite has them, so that the engines write the same file. */
function written(value: unknown): unknown {
  if (Array.isArray(value)) return Buffer.from(Float32Array.from(value).buffer).toString("base64");
  return Buffer.isBuffer(value) ? value.toString("base64") : value;
}

function stored({ engine }: Db, { type }: Column): ((text: string) => unknown) | undefined {
  if (type === "floats") return (text) => [...new Float32Array(Uint8Array.from(Buffer.from(text, "base64")).buffer)];
  if (type !== "bytes") return undefined;
  return (text) =>
    engine === "sqlite" ? Buffer.from(text, "base64") : `\\x${Buffer.from(text, "base64").toString("hex")}`;
}

/** A table's rows for a file. They are in the order of its key when `where` chooses some, and otherwise in none. */
export function sectionOf(
  snapshot: Snapshot,
  table: CatalogueTable,
  { where, convert }: { where?: RawBuilder<SqlBool>; convert?: Conversion } = {},
): Section {
  const columns = table.columns.map(({ name }) => name);
  const list = (names: readonly string[]): RawBuilder<unknown> => sql.join(names.map((name) => sql.id(name)));
  const choice = where ? sql`where ${where} order by ${list(table.key)}` : sql``;
  const readers = columns.map((column) => {
    const change = convert?.(table.name, column);
    return ({ [column]: value }: Row): unknown =>
      change && typeof value === "string" ? change(value) : written(value);
  });
  async function* rows(): AsyncGenerator<unknown[][]> {
    for await (const some of snapshot.rows(sql`select ${list(columns)} from ${sql.id(table.name)} ${choice}`)) {
      yield some.map((row) => readers.map((read) => read(row)));
    }
  }
  return { table: table.name, columns, rows: rows() };
}

/** The table that a file's heading names, which must have exactly its columns. */
export function tableFor(tables: readonly CatalogueTable[], heading: TableHeading): CatalogueTable {
  const table = tables.find(({ name }) => name === heading.table);
  if (table?.columns.map(({ name }) => name).join() === heading.columns.join()) return table;
  throw new Error(`The file's table ${heading.table} is not as this pmq has it. Use the pmq that wrote the file.`);
}

/** A file's lines as rows for `insertRows`. */
export function rowsOf(db: Db, table: CatalogueTable, lines: readonly string[], convert?: Conversion): Row[] {
  const writers = table.columns.map((column) => ({
    name: column.name,
    change: convert?.(table.name, column.name) ?? stored(db, column),
  }));
  return lines.map((line) => {
    const values = JSON.parse(line) as unknown[];
    const row: Row = {};
    for (const [index, { name, change }] of writers.entries()) {
      const value = values[index];
      row[name] = change && typeof value === "string" ? change(value) : value;
    }
    return row;
  });
}
