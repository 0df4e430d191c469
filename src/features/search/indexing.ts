import type { Tx } from "../../core/index.ts";
import { anyOf, insertRows, precompile, type Db } from "../../store/index.ts";
import { termsOf } from "./analyser.ts";
import { tokensOf } from "./candidates.ts";
import type { Placement, Searchable } from "./record.ts";
import { recount, tally } from "./statistics.ts";
import { trigramIndex, wordIndex, type RecordRow } from "./tables.ts";
import { foldedText, scheduleSplitting } from "./trigrams.ts";
import { followRecords } from "./vectors/following.ts";

type Draft = Omit<RecordRow, "num" | "unsplit">;

const stored = precompile((db, { workspaceId, ids }: { workspaceId: string; ids: readonly string[] }) =>
  db
    .selectFrom("search_records")
    .selectAll()
    .where("workspace_id", "=", workspaceId)
    .where(anyOf(db, "id", ids)),
);

function storedRows({ db, caller }: Tx, ids: readonly string[]): Promise<RecordRow[]> {
  return stored(db, { workspaceId: caller.workspaceId, ids });
}

async function numbered(db: Db, drafts: readonly Draft[]): Promise<RecordRow[]> {
  const next =
    db.engine === "sqlite"
      ? "select (select coalesce(max(num), 0) from search_records) + key + 1 as num from json_each(?)"
      : "select nextval('search_numbers') as num from unnest($1::int[])";
  const { rows } = await db.raw.query<{ num: number }>(next, [drafts.map(() => 0)], true);
  return drafts.map((draft, index) => ({
    ...draft,
    num: rows[index]?.num ?? 0,
    unsplit: draft.folded === null ? 0 : 1,
  }));
}

async function replace(tx: Tx, old: readonly RecordRow[], drafts: readonly Draft[]): Promise<void> {
  const { db } = tx;
  if (old.length + drafts.length === 0) return;
  const rows = await numbered(db, drafts);
  if (old.length > 0) {
    const nums = old.map((row) => row.num);
    await db
      .deleteFrom("search_records")
      .where(anyOf(db, "num", nums))
      .execute();
    await wordIndex.remove(db, nums);
    await trigramIndex.remove(
      db,
      old.filter((row) => row.folded !== null && !row.unsplit).map((row) => row.num),
    );
  }
  // PostgreSQL stores the rows while this process counts their terms.
  const storing = insertRows(db, "search_records", rows);
  const added = rows.map(tally);
  const entries = added.map((record) => ({ num: record.row.num, tokens: tokensOf(record) }));
  await storing;
  await recount(db, added, old.map(tally));
  await wordIndex.add(db, entries);
  await scheduleSplitting(tx, rows);
  await followRecords(tx, old, rows);
}

function draftOf(tx: Tx, record: Searchable): Draft {
  return {
    id: record.id,
    workspace_id: tx.caller.workspaceId,
    kind: record.kind,
    project_id: record.projectId,
    owner_id: record.ownerId ?? null,
    standing: record.standing ?? "current",
    status: record.status ?? null,
    at: record.at,
    folded: foldedText(record),
    title_terms: termsOf([record.title, ...(record.tags ?? [])].join("\n")),
    body_terms: termsOf(record.body),
    title: record.title,
    body: record.body,
  };
}

/** Adds records to the index, in place of any with the same ids. Pass all of a write's records in one call. */
export async function indexRecords(tx: Tx, records: readonly Searchable[]): Promise<void> {
  if (records.length === 0) return;
  const drafts = new Map(records.map((record) => [record.id, draftOf(tx, record)]));
  await replace(tx, await storedRows(tx, [...drafts.keys()]), [...drafts.values()]);
}

/** The same for records whose ids are new, which spares a look for the old ones. */
export function addRecords(tx: Tx, records: readonly Searchable[]): Promise<void> {
  return replace(
    tx,
    [],
    records.map((record) => draftOf(tx, record)),
  );
}

/** Changes the given facts of indexed records, and keeps their text. */
export async function restateRecords(tx: Tx, ids: readonly string[], change: Partial<Placement>): Promise<void> {
  const { projectId: project_id, ownerId: owner_id, standing, status, at } = change;
  const given = Object.entries({ project_id, owner_id, standing, status, at }).filter(
    ([, value]) => value !== undefined,
  );
  const old = await storedRows(tx, ids);
  await replace(
    tx,
    old,
    old.map((row) => ({ ...row, ...Object.fromEntries(given) })),
  );
}

export async function removeRecords(tx: Tx, ids: readonly string[]): Promise<void> {
  await replace(tx, await storedRows(tx, ids), []);
}

/** Indexes records that another store's index held, as they were analysed there. */
export function adoptRecords(tx: Tx, drafts: readonly Draft[]): Promise<void> {
  return replace(tx, [], drafts);
}
