import type Database from "better-sqlite3";
import type { QueryResult } from "kysely";
import type { Connection } from "./db.ts";

export const CACHED_STATEMENTS = 1_000;

interface Prepared {
  readonly statement: Database.Statement;
  /** Absent for a statement that returns no rows. */
  readonly columns?: readonly string[];
}

/** SQLite has no arrays, so they travel as JSON. */
export function sqliteValues(parameters: readonly unknown[]): unknown[] {
  return parameters.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));
}

/** The driver takes twice as long to make these objects itself. */
export function namedRows<Row>(columns: readonly string[], rows: readonly unknown[][]): Row[] {
  return rows.map((values) => {
    const row: Record<string, unknown> = {};
    for (let at = 0; at < columns.length; at++) row[columns[at] as string] = values[at];
    return row as Row;
  });
}

/** SQLite compiles a statement anew for each run if its limit is a bare parameter, which costs more than most queries. */
export function compiledOnce(text: string): string {
  return text.replaceAll("limit ?", "limit 0 + ?");
}

export class SqliteConnection implements Connection {
  readonly engine = "sqlite";
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Prepared>();

  constructor(database: Database.Database) {
    this.#database = database;
  }

  async query<Row>(text: string, parameters: readonly unknown[]): Promise<QueryResult<Row>> {
    const { statement, columns } = this.#prepare(text);
    const values = sqliteValues(parameters);
    if (columns) return { rows: namedRows(columns, statement.all(values) as unknown[][]) };
    return { rows: [], numAffectedRows: BigInt(statement.run(values).changes) };
  }

  async script(text: string): Promise<void> {
    // It may change which columns a table has.
    this.#statements.clear();
    this.#database.exec(text);
  }

  // In-process, a prepared statement per row is cheaper than packing the rows into one parameter.
  async insertRows(table: string, columns: readonly string[], rows: readonly object[], onConflict = ""): Promise<void> {
    const marks = columns.map(() => "?");
    this.#runEach(`insert into ${table} (${columns.join()}) values (${marks.join()}) ${onConflict}`, columns, rows);
  }

  async updateRows(table: string, columns: readonly string[], rows: readonly object[]): Promise<void> {
    const assignments = columns.map((column) => `${column} = ?`);
    this.#runEach(`update ${table} set ${assignments.join()} where id = ?`, [...columns, "id"], rows);
  }

  #runEach(text: string, columns: readonly string[], rows: readonly object[]): void {
    const { statement } = this.#prepare(text);
    for (const row of rows) statement.run(...columns.map((column) => row[column as keyof object]));
  }

  #prepare(text: string): Prepared {
    let prepared = this.#statements.get(text);
    if (!prepared) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
      const statement = this.#database.prepare(compiledOnce(text));
      const columns = statement.reader ? statement.raw().columns() : undefined;
      this.#statements.set(text, (prepared = { statement, columns: columns?.map((column) => column.name) }));
    }
    return prepared;
  }
}
