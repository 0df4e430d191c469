import { newId, type Tx } from "../../core/index.ts";
import { anyOf, insertRows } from "../../store/index.ts";
import { readyTopic, refreshDependents } from "./blocking.ts";
import { criteriaColumns } from "./criteria.ts";
import type { EpicFields, StoryFields } from "./fields.ts";
import { USUAL_LEASE_MS } from "./holding.ts";
import { indexStories } from "./saving.ts";
import { isHeld, type Changes } from "./state.ts";
import type { EpicRow, StoryRow } from "./tables.ts";

/** The columns for those of the fields that were given. An empty string clears. */
function sharedColumns({
  title,
  description,
  metadata,
}: Partial<EpicFields | StoryFields>): Partial<Pick<EpicRow, "title" | "description" | "metadata">> {
  return {
    ...(title !== undefined && { title }),
    ...(description !== undefined && { description: description || null }),
    ...(metadata && { metadata: JSON.stringify(metadata) }),
  };
}

export function epicColumns(fields: Partial<EpicFields>): Partial<EpicRow> {
  const { phase, position } = fields;
  return {
    ...sharedColumns(fields),
    ...(phase !== undefined && { phase: phase || null }),
    ...(position !== undefined && { position }),
  };
}

/** `within` is the path to the fields, for naming a bad one. */
export function storyColumns(fields: Partial<StoryFields>, within = ""): Changes {
  const { acceptance_criteria, estimated_hours } = fields;
  return {
    ...sharedColumns(fields),
    ...(acceptance_criteria && criteriaColumns(acceptance_criteria, `${within}acceptance_criteria`)),
    ...(estimated_hours !== undefined && { estimated_hours }),
  };
}

export function sortKey(major: number, minor: number): number {
  return major * 10_000 + minor * 10;
}

export function draftEpic(tx: Tx, projectId: string, number: number, columns: Partial<EpicRow>): EpicRow {
  return {
    id: newId(tx.now),
    workspace_id: tx.caller.workspaceId,
    project_id: projectId,
    number,
    title: "",
    description: null,
    phase: null,
    position: 0,
    metadata: "{}",
    completed_at: null,
    created_at: tx.now,
    updated_at: tx.now,
    ...columns,
  };
}

/**
 * Returns the way to draft new stories with these numbers in these epics. A draft waits if its epic does, and
 * one with the number of a deleted story that was ever held has entered the lifecycle already.
 */
export async function storyDrafter(
  tx: Tx,
  projectId: string,
  { numbers, epicIds }: { numbers: readonly string[]; epicIds: readonly string[] },
): Promise<(epicId: string, number: string, columns: Changes) => StoryRow> {
  const { db, now } = tx;
  const holders = db.selectFrom("story_holders").select("number").where("project_id", "=", projectId);
  const held = new Set((await holders.where(anyOf(db, "number", numbers)).execute()).map((row) => row.number));
  const unmet = db.selectFrom("dependencies").select("dependent_id").where("met", "=", 0);
  const waiting = new Set(
    (await unmet.where(anyOf(db, "dependent_id", epicIds)).execute()).map((row) => row.dependent_id),
  );
  return (epicId, number, columns) => {
    const [major = 0, minor = 0] = number.split(".").map(Number);
    return {
      id: newId(now),
      workspace_id: tx.caller.workspaceId,
      project_id: projectId,
      epic_id: epicId,
      number,
      sort_key: sortKey(major, minor),
      title: columns.title ?? "",
      description: columns.description ?? null,
      criteria: columns.criteria ?? "[]",
      ac_count: columns.ac_count ?? 0,
      metadata: columns.metadata ?? "{}",
      estimated_hours: columns.estimated_hours ?? null,
      backlog_item_id: columns.backlog_item_id ?? null,
      blocked: waiting.has(epicId) ? 1 : 0,
      lifecycle_entered_at: held.has(number) ? now : null,
      created_at: now,
      updated_at: now,
      agent_status: "pending",
      verified_status: "unverified",
      verified_via: null,
      stage: columns.stage ?? null,
      in_loop: columns.in_loop ?? 0,
      free_at: isHeld({ stage: columns.stage ?? null }) ? null : 0,
      awaits: null,
      lock_version: 0,
      claim_epoch: 0,
      claimed_until: null,
      lease_ms: USUAL_LEASE_MS,
      claim_lease_cap: null,
      assigned_agent_id: null,
      assigned_session: null,
      implementer_dispatch_id: null,
      verifier_dispatch_id: null,
      reported_by_agent_id: null,
      contracted_at: null,
      assigned_at: null,
      review_requested_at: null,
      reported_done_at: null,
      reviewed_at: null,
      verified_at: null,
      criteria_changed_at: null,
      rejected_at: null,
      iteration_count: 0,
      rejection_reason: null,
      escalation_reason: null,
      escalation_answer: null,
      verdicts: "[]",
    };
  };
}

export async function insertStories(tx: Tx, projectId: string, stories: readonly StoryRow[]): Promise<void> {
  if (stories.length === 0) return;
  await insertRows(tx.db, "stories", stories);
  await indexStories(tx, stories);
  await refreshDependents(tx, projectId, { epicIds: [...new Set(stories.map((story) => story.epic_id))] });
  tx.wake(readyTopic(projectId));
}
