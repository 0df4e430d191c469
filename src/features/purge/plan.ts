import { sql } from "kysely";
import type { Reading } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { ownedBy, type Catalogue, type CatalogueTable } from "../transfer/index.ts";
import { has, holdsRecords, LASTING, parentColumns } from "./layout.ts";
import { from, rowsOf, within, type Selection } from "./rows.ts";

/** A column in which some rows name a record that is to go. */
export interface Place {
  readonly table: CatalogueTable;
  readonly column: string;
}

export interface Plan {
  /** The records, each after the one that it is part of. */
  readonly ids: readonly string[];
  /** In the catalogue's order. */
  readonly places: readonly Place[];
}

const IDS_PER_READ = 5_000;

export const ID = /\b[0-7][0-9A-HJKMNP-TV-Z]{25}\b/g;

export function naming(reading: Reading, { table, column }: Place, ids: readonly string[]): Selection {
  return within(reading, table, anyOf(reading.db, column, ids));
}

function isRecordTable(table: CatalogueTable): boolean {
  return table.key.join() === "id";
}

function placesIn(catalogue: Catalogue): Place[] {
  return catalogue
    .filter(holdsRecords)
    .flatMap((table) =>
      [...(has(table, "id") ? ["id"] : []), ...parentColumns(table)].map((column) => ({ table, column })),
    );
}

/** Finds the records with all that is part of them, to any depth. It also finds the parts of a record that has gone. */
export async function planFor(reading: Reading, catalogue: Catalogue, roots: readonly string[]): Promise<Plan> {
  const [ids, all, used] = [new Set(roots), placesIn(catalogue), new Set<number>()];
  const queue = [...ids];
  while (queue.length > 0) {
    const some = queue.splice(0, IDS_PER_READ);
    const searches = all.map((place, index) => {
      const column = sql.id(isRecordTable(place.table) ? "id" : place.column);
      return sql`select distinct ${sql.lit(index)} as place, ${column} as id ${from(naming(reading, place, some))}`;
    });
    const { rows } = await sql<{ place: number; id: string }>`${sql.join(searches, sql` union all `)}`.execute(
      reading.db,
    );
    for (const { place, id } of rows) {
      used.add(place);
      if (!ids.has(id)) queue.push(id);
      ids.add(id);
    }
  }
  return { ids: [...ids], places: all.filter((_, index) => used.has(index)) };
}

/** The webhook deliveries whose bodies tell of any of the records, and so may quote them. */
export async function deliveriesAbout(
  reading: Reading,
  catalogue: Catalogue,
  ids: readonly string[],
): Promise<string[]> {
  const wanted = new Set(ids);
  const table = tableNamed(catalogue, "webhook_deliveries");
  const rows = await rowsOf(reading.db, within(reading, table, sql`data is not null`));
  return rows
    .filter((row) =>
      String(row.data)
        .match(ID)
        ?.some((id) => wanted.has(id)),
    )
    .map((row) => String(row.id));
}

export function tableNamed(catalogue: Catalogue, name: string): CatalogueTable {
  const table = catalogue.find((candidate) => candidate.name === name);
  if (!table) throw new Error(`There is no table ${name}`);
  return table;
}

export interface Found {
  readonly id: string;
  readonly table: string;
  readonly title?: string;
}

/** Those of the ids that name a record of the caller's workspace, in the order given. */
export async function recordsNamed(reading: Reading, catalogue: Catalogue, ids: readonly string[]): Promise<Found[]> {
  const { db, caller } = reading;
  const found = new Map<string, Found>();
  // A record's id is also that of some of its parts, and the table named first is the record's own.
  const rank = (table: CatalogueTable): number => Number(!has(table, "created_at"));
  const tables = catalogue.filter((table) => has(table, "id") && (holdsRecords(table) || table.name in LASTING));
  for (const table of tables.toSorted((one, other) => rank(one) - rank(other))) {
    const owned = ownedBy(catalogue, table, { workspaceId: caller.workspaceId }) ?? sql`1 = 0`;
    const label = ["title", "subject", "name"].find((column) => has(table, column));
    const query = sql<{ id: string; title: string | null }>`select id, ${label ? sql.id(label) : sql`null`} as title
      from ${sql.id(table.name)} where ${anyOf(db, "id", ids)} and ${owned}`;
    for (const { id, title } of (await query.execute(db)).rows)
      if (!found.has(id) || table.name in LASTING) found.set(id, { id, table: table.name, title: title ?? undefined });
  }
  return ids.flatMap((id) => found.get(id) ?? []);
}
