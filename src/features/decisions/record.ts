import { z } from "zod";
import { id, iso, notFound, readAs, time, type Caller, type Reading } from "../../core/index.ts";
import { anyOf, precompile } from "../../store/index.ts";
import { ifVisible, inOrderOf, trustField, trustMark } from "../sessions/index.ts";
import type { DecisionRow } from "./tables.ts";

export const calendarDate = readAs("a date such as 2026-01-31", (text) => {
  if (!/^\d{4}-\d\d-\d\d$/.test(text)) throw new RangeError("not yyyy-MM-dd");
  return Temporal.PlainDate.from(text).toString();
});

/** The day in UTC. */
export function dateOf(milliseconds: number): string {
  return iso(milliseconds).slice(0, "yyyy-MM-dd".length);
}

export const entryInput = z.object({ decision_log_entry_id: id });

export const listedEntrySchema = z.object({
  decision_log_entry_id: z.string(),
  project_id: z.string(),
  title: z.string(),
  entry_date: z.string(),
  author_name: z.string(),
  has_public_contract_impact: z.boolean(),
  corrects_entry_id: z.string().nullable(),
  superseded_by_entry_id: z.string().nullable().describe("When set, this entry no longer holds: read that one."),
  created_at: time,
  ...trustField,
});

export const entrySummarySchema = listedEntrySchema.extend({
  author_actor_key: z.string(),
  is_backfilled: z.boolean().describe("It was written after its entry_date."),
  files_touched_count: z.int(),
  source_pr_url: z.string().nullable(),
  source_commit_sha: z.string().nullable(),
  related_build_session_id: z.string().nullable(),
  client_name: z.string().nullable(),
  client_version: z.string().nullable(),
});

export const entryResult = z.object({ decision_log_entry: entrySummarySchema.extend({ body_markdown: z.string() }) });
export type EntryResult = z.output<typeof entryResult>;
type ListedEntry = z.output<typeof listedEntrySchema>;

export const LISTED_COLUMNS = [
  "id",
  "workspace_id",
  "project_id",
  "title",
  "entry_date",
  "author_key",
  "author_name",
  "has_other_authors",
  "has_public_contract_impact",
  "corrects_id",
  "superseded_by",
  "created_at",
] as const;

export function listEntry(caller: Caller, row: Pick<DecisionRow, (typeof LISTED_COLUMNS)[number]>): ListedEntry {
  return {
    decision_log_entry_id: row.id,
    project_id: row.project_id,
    title: row.title,
    entry_date: row.entry_date,
    author_name: row.author_name,
    has_public_contract_impact: row.has_public_contract_impact === 1,
    corrects_entry_id: row.corrects_id,
    superseded_by_entry_id: row.superseded_by,
    created_at: iso(row.created_at),
    ...trustMark(caller, row),
  };
}

export function summariseEntry(caller: Caller, row: DecisionRow): z.output<typeof entrySummarySchema> {
  return {
    ...listEntry(caller, row),
    author_actor_key: row.author_key,
    is_backfilled: row.entry_date < dateOf(row.created_at),
    files_touched_count: row.files_touched_count,
    source_pr_url: row.source_pr_url,
    source_commit_sha: row.source_commit_sha,
    related_build_session_id: row.build_session_id,
    client_name: row.client_name,
    client_version: row.client_version,
  };
}

export function presentEntry(caller: Caller, row: DecisionRow): EntryResult {
  return { decision_log_entry: { ...summariseEntry(caller, row), body_markdown: row.body_markdown } };
}

const byId = precompile((db, key: { id: string }) => db.selectFrom("decisions").selectAll().where("id", "=", key.id));

export async function requireDecision(reading: Reading, entryId: string): Promise<DecisionRow> {
  const entry = ifVisible(reading, (await byId(reading.db, { id: entryId }))[0]);
  if (!entry) throw notFound("decision", "list_decision_log and query_decisions show the ids.");
  return entry;
}

const byIds = precompile((db, { ids }: { ids: string[] }) =>
  db
    .selectFrom("decisions")
    .select(LISTED_COLUMNS)
    .where(anyOf(db, "id", ids)),
);

/** Those that exist and are visible, in the order given. */
export async function decisionsWithIds(reading: Reading, ids: string[]): Promise<ListedEntry[]> {
  return inOrderOf(reading, ids, await byIds(reading.db, { ids })).map((row) => listEntry(reading.caller, row));
}
