import { setTimeout as pause } from "node:timers/promises";
import { sql, type Expression, type RawBuilder, type SqlBool } from "kysely";
import type { Acting, Reading } from "../../core/index.ts";
import type { Db } from "../../store/index.ts";
import type { CatalogueTable } from "../transfer/index.ts";
import { has } from "./layout.ts";

export type Row = Record<string, unknown>;
export type Condition = Expression<SqlBool>;

/** Some rows of a table. */
export interface Selection {
  readonly table: CatalogueTable;
  readonly where: Condition;
}

/** Told of each short write: what it erased from, and how many rows so far. */
export type Progress = (table: string, rows: number) => void;

/** SQLite takes at most 1,000 alternatives in one condition. */
const ROWS_PER_WRITE = 500;

/** Keeps to the caller's workspace, where the table says whose a row is. Callers choose some of the ids that link rows. */
export function within({ caller }: Reading, table: CatalogueTable, where: Condition): Selection {
  return { table, where: has(table, "workspace_id") ? sql`workspace_id = ${caller.workspaceId} and ${where}` : where };
}

export function from({ table, where }: Selection): RawBuilder<unknown> {
  return sql`from ${sql.id(table.name)} where ${where}`;
}

export async function rowsOf(db: Db, selection: Selection): Promise<Row[]> {
  return (await sql<Row>`select * ${from(selection)}`.execute(db)).rows;
}

export async function valuesOf(db: Db, selection: Selection, column: string): Promise<string[]> {
  const query = sql<{ value: string | null }>`select distinct ${sql.id(column)} as value ${from(selection)}`;
  return (await query.execute(db)).rows.flatMap(({ value }) => value ?? []);
}

export async function countOf(db: Db, selection: Selection): Promise<number> {
  return (await sql<{ total: number }>`select count(*) as total ${from(selection)}`.execute(db)).rows[0]?.total ?? 0;
}

export async function deleteRows(db: Db, selection: Selection): Promise<void> {
  await sql`delete ${from(selection)}`.execute(db);
}

/** A write after which other processes get their turn: on SQLite they only try the lock every few milliseconds. */
export async function shortWrite(acting: Acting, work: Parameters<Acting["write"]>[0]): Promise<void> {
  const started = performance.now();
  await acting.write(work);
  await pause(Math.min((performance.now() - started) / 2, 50));
}

/** Deletes any number of rows. Each write's keys are looked for before it, so that no scan holds the lock. */
export async function deleteInTurns(acting: Acting, selection: Selection, progress: Progress): Promise<number> {
  const { table } = selection;
  const key = sql.join(table.key.map((column) => sql.id(column)));
  for (let deleted = 0; ;) {
    const { rows } = await sql<Row>`select ${key} ${from(selection)} limit ${ROWS_PER_WRITE}`.execute(acting.db);
    if (rows.length === 0) return deleted;
    const each = rows.map((row) => sql`(${key}) = (${sql.join(Object.values(row))})`);
    await shortWrite(acting, ({ db }) => deleteRows(db, { table, where: sql`${sql.join(each, sql` or `)}` }));
    progress(table.name, (deleted += rows.length));
  }
}

/** Rows by table, for the tables that have any. */
export async function tally(db: Db, selections: readonly Selection[]): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const table of new Set(selections.map((selection) => selection.table))) {
    const ways = selections.filter((selection) => selection.table === table).map(({ where }) => sql`(${where})`);
    const count = await countOf(db, { table, where: sql.join(ways, sql` or `) as Condition });
    if (count > 0) counts[table.name] = count;
  }
  return counts;
}

/** The condition that a column holds `text`, in any ASCII letter case, with either line end, as it is or inside JSON. */
export function holding(db: Db, column: string, text: string): Condition {
  const inJson = (plain: string): string => JSON.stringify(plain).slice(1, -1);
  const lowered = text.replaceAll(/[A-Z]/g, (letter) => letter.toLowerCase());
  const find = sql.raw(db.engine === "sqlite" ? "instr" : "strpos");
  const plain = [lowered, ...["\n", "\r\n"].map((end) => lowered.replaceAll(/\r?\n/g, end))];
  const spellings = [...new Set(plain.flatMap((one) => [one, inJson(one), inJson(inJson(one))]))];
  const tests = spellings.map((spelling) => sql`${find}(lower(${sql.id(column)}), ${spelling}) > 0`);
  return sql`(${sql.join(tests, sql` or `)})`;
}
