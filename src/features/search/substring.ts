import { sql, type Expression, type RawBuilder, type SqlBool } from "kysely";
import type { Reading } from "../../core/index.ts";
import { precompile } from "../../store/index.ts";
import { foldCase } from "./fold.ts";
import { SUBSTRING_KINDS, type Kind } from "./record.ts";
import { findableIn } from "./shelves.ts";
import { trigramIndex } from "./tables.ts";
import { mayHold } from "./trigrams.ts";

export interface SubstringQuery {
  readonly kind: Kind;
  /** Not empty. */
  readonly text: string;
  /** Every project in reach when left out. */
  readonly projectId?: string;
}

/**
 * How many of the newest records are read first, and how many next if matches came fast enough to fill the page from
 * those. Any other string is rare enough for the index, whose cost grows with its matches.
 */
const NEWEST_READ = { first: 1_024, further: 8_192 };
/** This much analysed text is read sooner than another thread could be asked to. */
const FEW_CHARACTERS = 500_000;
const COLUMNS = sql.raw("id, at, workspace_id, kind, project_id, owner_id, folded");

/** The ids of those of `records` that match. */
function matches(reading: Reading, query: SubstringQuery, records: RawBuilder<unknown>): RawBuilder<{ id: string }> {
  if (!SUBSTRING_KINDS.includes(query.kind)) throw new Error(`Substring search does not cover ${query.kind}`);
  const position = sql.raw(reading.db.engine === "sqlite" ? "instr" : "strpos");
  return sql`select record.id from (${records}) record
    where ${findableIn(reading, "record")} and record.kind = ${query.kind}
      ${query.projectId === undefined ? sql`` : sql`and record.project_id = ${query.projectId}`}
      and ${position}(record.folded, ${foldCase(query.text)}) > 0`;
}

/** Every record that could match: those that the trigram index offers, and those that it has yet to take in. */
function suspects({ db, caller }: Reading, { kind, text, projectId }: SubstringQuery): RawBuilder<unknown> {
  const place = [caller.workspaceId, kind, ...(projectId === undefined ? [] : [projectId])];
  const offered = sql`select num from ${trigramIndex.matching(db, mayHold(place, foldCase(text)))} offered
    union all select num from search_records where workspace_id = ${caller.workspaceId} and unsplit = 1`;
  // The closing clause keeps the planner from walking every record of the kind by time instead.
  return db.engine === "sqlite"
    ? sql`select ${COLUMNS} from search_records not indexed where num in (${offered})`
    : sql`select ${COLUMNS} from search_records where num = any(array(${offered})) offset 0`;
}

/** It covers what the caller cannot see, so it may choose the way to search and nothing else. */
const sizeOf = precompile((db, { workspaceId, kind }: { workspaceId: string; kind: Kind }) =>
  db
    .selectFrom("search_shelves")
    .select(({ fn }) => [fn.sum<number>("records").as("records"), fn.sum<number>("length").as("length")])
    .where("workspace_id", "=", workspaceId)
    .where("kind", "=", kind)
    .groupBy("kind"),
);

/** The ids of the newest visible records, of any standing, whose title or body holds the text in any letter case. */
export async function findSubstring(reading: Reading, query: SubstringQuery & { limit: number }): Promise<string[]> {
  const [size = { records: 0, length: 0 }] = await sizeOf(reading.db, { ...reading.caller, kind: query.kind });
  const db = size.length > FEW_CHARACTERS ? reading.db.slow : reading.db;
  const newestAmong = async (records: RawBuilder<unknown>): Promise<string[]> => {
    const page = sql<{
      id: string;
    }>`${matches(reading, query, records)} order by at desc, id desc limit ${query.limit}`;
    return (await page.execute(db)).rows.map((row) => row.id);
  };
  const newestFirst = sql`from search_records
    where workspace_id = ${reading.caller.workspaceId} and kind = ${query.kind} and folded is not null
    order by at desc, id desc`;
  const amongNewest = (count: number): Promise<string[]> =>
    newestAmong(sql`select ${COLUMNS} ${newestFirst} limit ${count}`);
  let recent = await amongNewest(NEWEST_READ.first);
  if (recent.length === query.limit || size.records <= NEWEST_READ.first) return recent;
  if (recent.length * NEWEST_READ.further > query.limit * NEWEST_READ.first) {
    recent = await amongNewest(NEWEST_READ.further);
  }
  return recent.length === query.limit ? recent : newestAmong(suspects(reading, query));
}

/** The same test as a condition on `idColumn`, for a list that has its own order, filters and total. */
export function hasSubstring(reading: Reading, idColumn: string, query: SubstringQuery): Expression<SqlBool> {
  return sql<SqlBool>`${sql.ref(idColumn)} in (${matches(reading, query, suspects(reading, query))})`;
}
