import type Database from "better-sqlite3";
import type { QueryResult } from "kysely";
import type { Connection } from "./db.ts";

export const CACHED_STATEMENTS = 1_000;

/** SQLite has no arrays, so they travel as JSON. */
export function sqliteValues(parameters: readonly unknown[]): unknown[] {
  return parameters.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));
}

/** SQLite compiles a statement anew for each run if its limit is a bare parameter, which costs more than most queries. */
export function compiledOnce(text: string): string {
  return text.replaceAll("limit ?", "limit 0 + ?");
}

export class SqliteConnection implements Connection {
  readonly engine = "sqlite";
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();

  constructor(database: Database.Database) {
    this.#database = database;
  }

  async query<Row>(text: string, parameters: readonly unknown[]): Promise<QueryResult<Row>> {
    const statement = this.#prepare(text);
    const values = sqliteValues(parameters);
    if (statement.reader) return { rows: statement.all(values) as Row[] };
    return { rows: [], numAffectedRows: BigInt(statement.run(values).changes) };
  }

  async script(text: string): Promise<void> {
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
    const statement = this.#prepare(text);
    for (const row of rows) statement.run(...columns.map((column) => row[column as keyof object]));
  }

  #prepare(text: string): Database.Statement {
    if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
    return this.#statements.getOrInsertComputed(text, () => this.#database.prepare(compiledOnce(text)));
  }
}
