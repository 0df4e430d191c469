import { newId, type Tx } from "../../core/index.ts";
import { anyOf, insertRows } from "../../store/index.ts";
import { indexRecords, restateRecords, type Searchable } from "../search/index.ts";
import {
  actorKeyOf,
  addToTallies,
  authoredBy,
  coauthoredBy,
  differences,
  pastId,
  type ClientInput,
} from "../sessions/index.ts";
import { isClosed, presentItem, type ItemResult } from "./record.ts";
import { PRIORITIES, type BacklogPriority, type BacklogRow, type BacklogStatus, type TallyRow } from "./tables.ts";

/** What `file_backlog_item` takes, less the links, and already within its limits. */
interface ItemDraft extends ClientInput {
  readonly title: string;
  readonly body_markdown: string;
  readonly priority: BacklogPriority;
  readonly category: string;
  readonly estimated_hours_min?: number;
  readonly estimated_hours_max?: number;
  readonly source_pr_url?: string;
  readonly source_commit_sha?: string;
}

const INDEXED_TEXT: (keyof BacklogRow)[] = ["title", "body_markdown", "category"];
const OTHERS_MAY_WRITE: (keyof BacklogRow)[] = ["triage_notes_markdown", "closing_notes_markdown", "closing_pr_url"];

export function boardRank(item: Pick<BacklogRow, "status" | "priority">): number {
  return (isClosed(item) ? PRIORITIES.length : 0) + PRIORITIES.indexOf(item.priority);
}

export function newItem(tx: Tx, projectId: string, draft: ItemDraft): BacklogRow {
  return {
    id: newId(tx.now),
    workspace_id: tx.caller.workspaceId,
    project_id: projectId,
    ...authoredBy(tx.caller, draft),
    status: "open",
    priority: draft.priority,
    board_rank: boardRank({ status: "open", priority: draft.priority }),
    category: draft.category,
    assignee_key: "",
    parent_id: null,
    build_session_id: null,
    created_at: tx.now,
    updated_at: tx.now,
    reviewed_at: tx.now,
    closed_at: null,
    closed_by_key: null,
    estimated_hours_min: draft.estimated_hours_min ?? null,
    estimated_hours_max: draft.estimated_hours_max ?? null,
    title: draft.title,
    source_pr_url: draft.source_pr_url ?? null,
    source_commit_sha: draft.source_commit_sha ?? null,
    closing_pr_url: null,
    closing_commit_sha: null,
    decision_ids: "[]",
    triage_notes_markdown: null,
    closing_notes_markdown: null,
    body_markdown: draft.body_markdown,
  };
}

function placement(item: BacklogRow): Pick<Searchable, "projectId" | "standing" | "status"> {
  return { projectId: item.project_id, standing: isClosed(item) ? "lowered" : "current", status: item.status };
}

function searchable(item: BacklogRow): Searchable {
  const { id, created_at: at, title, body_markdown: body } = item;
  return { kind: "backlog", id, at, title, body, tags: [item.category], ...placement(item) };
}

function tally(item: BacklogRow, total: number): TallyRow {
  const { workspace_id, project_id, status, board_rank, author_key, assignee_key } = item;
  return { workspace_id, project_id, status, board_rank, author_key, assignee_key, total };
}

export async function insertItems(tx: Tx, items: readonly BacklogRow[]): Promise<void> {
  await insertRows(tx.db, "backlog_items", items);
  await indexRecords(tx, items.map(searchable));
  const tallies = items.map((item) => tally(item, 1));
  await addToTallies(tx.db, "backlog_tallies", tallies);
}

/** Before items are erased: takes them out of the counts, and leaves their children without a parent. */
export async function releaseItems({ db }: Tx, items: readonly BacklogRow[]): Promise<void> {
  const tallies = items.map((item) => tally(item, -1));
  await addToTallies(db, "backlog_tallies", tallies);
  const ids = items.map((item) => item.id);
  await db
    .updateTable("backlog_items")
    .set({ parent_id: null })
    .where(anyOf(db, "parent_id", ids))
    .execute();
}

/** Saves, indexes and audits the changes, unless they change nothing. Work on a live item counts as a review of it. */
export async function changeItem(
  tx: Tx,
  item: BacklogRow,
  event: string,
  wanted: Partial<BacklogRow>,
): Promise<ItemResult> {
  const content = differences(item, wanted);
  if (!content) return presentItem(tx.caller, item);
  const touches = (columns: readonly string[]): boolean => columns.some((column) => column in content);
  const changes = {
    ...content,
    ...(touches(OTHERS_MAY_WRITE) && coauthoredBy(tx.caller, item)),
    ...(!isClosed(item) && !content.project_id && { reviewed_at: tx.now }),
    board_rank: boardRank({ ...item, ...content }),
    updated_at: tx.now,
  };
  const changed = { ...item, ...changes };
  await tx.db.updateTable("backlog_items").set(changes).where("id", "=", item.id).execute();
  await addToTallies(tx.db, "backlog_tallies", [tally(item, -1), tally(changed, 1)]);
  if (touches(INDEXED_TEXT)) await indexRecords(tx, [searchable(changed)]);
  else if (touches(["project_id", "status"])) await restateRecords(tx, [item.id], placement(changed));
  const facts = { status: changed.status, priority: changed.priority };
  tx.audit(event, { subject: item.id, project: changed.project_id, content, facts });
  return presentItem(tx.caller, changed);
}

/** An item from before pmq. A closed one needs no closing evidence. */
export interface PastItem extends ItemDraft {
  readonly status: BacklogStatus;
  /** Now by default. */
  readonly createdAt?: number;
  /** For a closed item. `createdAt` by default. */
  readonly closedAt?: number;
  /** An index in the same list, or the id of a stored item. */
  readonly parent?: number | string;
  readonly closing_notes_markdown?: string;
}

/** Adds items under their own dates and returns their ids, in order. Whoever calls it audits the whole. */
export async function insertPastItems(
  tx: Tx,
  projectId: string,
  past: readonly PastItem[],
  client: ClientInput = {},
): Promise<string[]> {
  const ids = past.map(({ createdAt = tx.now }) => pastId(createdAt, tx.now));
  const items = past.map(({ createdAt = tx.now, closedAt = createdAt, parent, ...item }, index): BacklogRow => ({
    ...newItem(tx, projectId, { ...client, ...item }),
    ...(isClosed(item) && { closed_at: closedAt, closed_by_key: actorKeyOf(tx.caller) }),
    id: ids[index] as string,
    status: item.status,
    board_rank: boardRank(item),
    parent_id: (typeof parent === "number" ? ids[parent] : parent) ?? null,
    created_at: createdAt,
    reviewed_at: createdAt,
    closing_notes_markdown: item.closing_notes_markdown ?? null,
  }));
  await insertItems(tx, items);
  return ids;
}
