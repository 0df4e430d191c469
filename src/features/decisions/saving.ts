import { newId, type Tx } from "../../core/index.ts";
import { insertRows } from "../../store/index.ts";
import { indexRecords, type Searchable } from "../search/index.ts";
import { addToTallies, authoredBy, type ClientInput } from "../sessions/index.ts";
import { dateOf } from "./record.ts";
import type { DecisionRow } from "./tables.ts";

/** What `append_decision_log` takes, and already within its limits. */
export interface DecisionDraft extends ClientInput {
  readonly title: string;
  readonly body_markdown: string;
  /** yyyy-MM-dd. Today by default. */
  readonly entry_date?: string;
  readonly has_public_contract_impact?: boolean;
  readonly files_touched_count?: number;
  readonly source_pr_url?: string;
  readonly source_commit_sha?: string;
}

export const SUPERSEDED = { standing: "lowered", status: "superseded" } as const;

export function newDecision(tx: Tx, projectId: string, draft: DecisionDraft): DecisionRow {
  return {
    id: newId(tx.now),
    workspace_id: tx.caller.workspaceId,
    project_id: projectId,
    ...authoredBy(tx.caller, draft),
    entry_date: draft.entry_date ?? dateOf(tx.now),
    created_at: tx.now,
    has_public_contract_impact: draft.has_public_contract_impact ? 1 : 0,
    files_touched_count: draft.files_touched_count ?? 0,
    source_pr_url: draft.source_pr_url ?? null,
    source_commit_sha: draft.source_commit_sha ?? null,
    build_session_id: null,
    corrects_id: null,
    original_id: null,
    superseded_by: null,
    title: draft.title,
    body_markdown: draft.body_markdown,
  };
}

function searchable(row: DecisionRow): Searchable {
  const at = row.entry_date === dateOf(row.created_at) ? row.created_at : Date.parse(row.entry_date);
  return { kind: "decision", id: row.id, projectId: row.project_id, at, title: row.title, body: row.body_markdown };
}

export async function insertDecisions(tx: Tx, rows: readonly DecisionRow[]): Promise<void> {
  await insertRows(tx.db, "decisions", rows);
  await indexRecords(tx, rows.map(searchable));
  await countDecisions(tx, rows, 1);
}

export async function countDecisions(tx: Tx, rows: readonly DecisionRow[], total: 1 | -1): Promise<void> {
  const tallies = rows.map(({ workspace_id, entry_date, project_id, author_key, author_name }) => ({
    workspace_id,
    entry_date,
    project_id,
    author_key,
    author_name,
    total,
  }));
  await addToTallies(tx.db, "decision_tallies", tallies);
}

/** Adds decisions under their own dates and returns their ids, in order. Whoever calls it audits the whole. */
export async function insertPastDecisions(
  tx: Tx,
  projectId: string,
  drafts: readonly DecisionDraft[],
  client: ClientInput = {},
): Promise<string[]> {
  const rows = drafts.map((draft) => newDecision(tx, projectId, { ...client, ...draft }));
  await insertDecisions(tx, rows);
  return rows.map((row) => row.id);
}
