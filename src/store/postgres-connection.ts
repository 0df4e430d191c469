import type { QueryResult } from "kysely";
import type pg from "pg";
import type { Connection } from "./db.ts";

const statementNames = new Map<string, string>();

function nameOf(text: string): string {
  return statementNames.getOrInsertComputed(text, () => `pmq${statementNames.size}`);
}

/** Rows travel as one JSON parameter, which the table's own row type turns back into columns. */
function rowsOf(table: string): string {
  return `json_populate_recordset(null::${table}, $1)`;
}

export class PostgresConnection implements Connection {
  readonly engine = "postgres";
  readonly #client: pg.Pool | pg.PoolClient;

  constructor(client: pg.Pool | pg.PoolClient) {
    this.#client = client;
  }

  async query<Row>(text: string, parameters: readonly unknown[], reusable = false): Promise<QueryResult<Row>> {
    const { rows, rowCount } = await this.#client.query({
      name: reusable ? nameOf(text) : undefined,
      text,
      values: parameters as unknown[],
    });
    return { rows: rows as Row[], numAffectedRows: BigInt(rowCount ?? 0) };
  }

  async script(text: string): Promise<void> {
    await this.#client.query(text);
  }

  async insertRows(table: string, columns: readonly string[], rows: readonly object[], onConflict = ""): Promise<void> {
    const list = columns.join();
    await this.query(
      `insert into ${table} (${list}) select ${list} from ${rowsOf(table)} ${onConflict}`,
      [JSON.stringify(rows)],
      true,
    );
  }

  async updateRows(table: string, columns: readonly string[], rows: readonly object[]): Promise<void> {
    const assignments = columns.map((column) => `${column} = fresh.${column}`);
    await this.query(
      `update ${table} set ${assignments.join()} from ${rowsOf(table)} fresh
       where ${table}.id = fresh.id and ${table}.id = any($2)`,
      [JSON.stringify(rows, ["id", ...columns]), rows.map((row) => (row as { id: string }).id)],
      true,
    );
  }
}
