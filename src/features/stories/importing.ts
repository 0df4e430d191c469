import { z } from "zod";
import { conflict, defineOperation, jsonObject, malformed, Refusal, sessionField, type Tx } from "../../core/index.ts";
import { anyOf, insertRows, updateRows } from "../../store/index.ts";
import { projectRef } from "../projects/index.ts";
import { backfilled } from "./bulk.ts";
import { addEdges, edgeBetween, type End } from "./dependencies.ts";
import { draftEpic, insertStories, storyDrafter } from "./drafting.ts";
import { PLANNERS } from "./fields.ts";
import { needsOrchestrator, projectToPlan } from "./lookup.ts";
import { badImport, readPlan, type Plan, type PlannedStory } from "./payload.ts";
import { planEdit } from "./planning.ts";
import { indexStories, recordStep, stepRow } from "./saving.ts";
import { partyOf, refuseImplementer } from "./separation.ts";
import { applied } from "./state.ts";
import type { EpicRow, StoryRow } from "./tables.ts";

const MOST_LISTED = 200;
const PROVENANCE = { reason: "Imported as complete." };
const EDITED = ["title", "description", "metadata", "updated_at"] as const;
const STORY_EDITED = [
  ...EDITED,
  "criteria",
  "ac_count",
  "estimated_hours",
  "verdicts",
  "reviewed_at",
  "criteria_changed_at",
  "lock_version",
] as const;

const importInput = z.object({
  project_id: projectRef.optional(),
  payload: jsonObject
    .optional()
    .describe(
      '{epics: [{number, title, stories: [{number: "1.1", title, description, acceptance_criteria: [{description}]}]}], story_dependencies: [{story, depends_on}], epic_dependencies: [{epic, depends_on}]}',
    ),
  merge: z.boolean().optional().describe("Update those whose numbers exist, instead of refusing. Removes nothing."),
  report_orphans: z
    .boolean()
    .optional()
    .describe("With merge: list the project's stories that the payload leaves out."),
  session_id: sessionField,
});

const importSchema = z.object({
  epics_created: z.int(),
  stories_created: z.int(),
  stories_backfilled: z.int(),
  dependencies_created: z.int(),
  epics_updated: z.int().optional(),
  stories_updated: z.int().optional(),
  dependencies_existing: z.int().optional(),
  stories_orphaned: z.array(z.object({ number: z.string(), title: z.string() })).optional(),
  ignored_fields: z.array(z.string()).optional(),
});

/** Those of the project's epics and stories that the plan names, by number. New ones join as they are made. */
interface Known {
  readonly projectId: string;
  readonly epics: Map<number, EpicRow>;
  readonly stories: Map<string, StoryRow>;
}

async function knownTo({ db }: Tx, projectId: string, plan: Plan): Promise<Known> {
  const ends = plan.edges.flatMap((edge) => (edge.kind === "story" ? edge.ends : []));
  const numbers = [...new Set([...plan.stories.map((story) => story.number), ...ends])];
  const epicEnds = plan.edges.flatMap((edge) => (edge.kind === "epic" ? edge.ends.map(Number) : []));
  const epics = await db
    .selectFrom("epics")
    .selectAll()
    .where("project_id", "=", projectId)
    .where(anyOf(db, "number", [...plan.epics.map((epic) => epic.number), ...epicEnds]))
    .execute();
  const stories = await db
    .selectFrom("stories")
    .selectAll()
    .where("project_id", "=", projectId)
    .where(anyOf(db, "number", numbers))
    .execute();
  return {
    projectId,
    epics: new Map(epics.map((row) => [row.number, row])),
    stories: new Map(stories.map((row) => [row.number, row])),
  };
}

function refuseDuplicates(plan: Plan, known: Known): void {
  const epics = plan.epics.map((epic) => epic.number).filter((number) => known.epics.has(number));
  const stories = plan.stories.map((story) => story.number).filter((number) => known.stories.has(number));
  if (epics.length + stories.length === 0) return;
  throw conflict(
    `${epics.length} of these epics and ${stories.length} of these stories exist already. Set merge to update them.`,
    {
      duplicate_epic_numbers: epics.slice(0, MOST_LISTED),
      duplicate_story_numbers: stories.slice(0, MOST_LISTED),
    },
  );
}

/** Returns how many stories were matched. It refuses before its first change, so a refusal commits only its own record. */
async function mergeStories(tx: Tx, plan: Plan, known: Known, session: string | undefined): Promise<number | Refusal> {
  const edits = plan.stories.flatMap(({ number, epicNumber, columns }) => {
    const story = known.stories.get(number);
    if (story && story.epic_id !== known.epics.get(epicNumber)?.id) {
      throw badImport("payload", `puts story ${number} in epic ${epicNumber}, but a story never changes epic.`);
    }
    return story ? [{ story, ...planEdit(story, columns, tx.now) }] : [];
  });
  const party = await partyOf(tx, session);
  for (const { story, step } of edits) {
    const refusal = step && (await refuseImplementer(tx, story, party, "update_story"));
    if (refusal) return refusal;
  }
  const edited: StoryRow[] = [];
  for (const { story, changes, step } of edits) {
    if (Object.entries(changes).every(([column, value]) => story[column as keyof StoryRow] === value)) continue;
    const next = { ...story, ...changes, updated_at: tx.now, lock_version: story.lock_version + 1 };
    if (step) await recordStep(tx, next, step);
    edited.push(next);
  }
  await updateRows(tx.db, "stories", STORY_EDITED, edited);
  await indexStories(tx, edited);
  return edits.length;
}

/** Returns how many are new. */
async function saveEpics(tx: Tx, plan: Plan, known: Known): Promise<number> {
  const [fresh, edited]: [EpicRow[], EpicRow[]] = [[], []];
  for (const { number, index, columns } of plan.epics) {
    const epic = known.epics.get(number);
    if (epic) edited.push({ ...epic, ...columns, updated_at: tx.now });
    else fresh.push(draftEpic(tx, known.projectId, number, { position: index, ...columns }));
  }
  await insertRows(tx.db, "epics", fresh);
  await updateRows(tx.db, "epics", [...EDITED, "phase", "position"], edited);
  for (const epic of fresh) known.epics.set(epic.number, epic);
  return fresh.length;
}

function completed(tx: Tx, story: StoryRow, completion: PlannedStory["completion"]): StoryRow {
  if (!completion) return story;
  if (story.lifecycle_entered_at !== null) {
    throw badImport(
      "payload",
      `marks story ${story.number} complete, but a story of that number has been worked on here.`,
    );
  }
  return applied(story, backfilled(tx, story, PROVENANCE, { verified: completion === "verified" }));
}

async function createStories(
  tx: Tx,
  plan: Plan,
  known: Known,
): Promise<{ stories_created: number; stories_backfilled: number }> {
  const planned = plan.stories.filter((story) => !known.stories.has(story.number));
  const epicIds = [...known.epics.values()].map((epic) => epic.id);
  const draft = await storyDrafter(tx, known.projectId, { numbers: planned.map((story) => story.number), epicIds });
  const stories = planned.map(({ number, epicNumber, columns, completion }) =>
    completed(tx, draft(known.epics.get(epicNumber)?.id ?? "", number, columns), completion),
  );
  await insertStories(tx, known.projectId, stories);
  for (const story of stories) known.stories.set(story.number, story);
  const done = stories.filter((story) => story.agent_status === "reported_done");
  await insertRows(
    tx.db,
    "story_steps",
    done.map((story) => stepRow(tx, story, { name: "backfilled", detail: PROVENANCE })),
  );
  for (const story of done) tx.audit("story.backfilled", { subject: story.id, project: known.projectId });
  return { stories_created: stories.length, stories_backfilled: done.length };
}

function link(tx: Tx, plan: Plan, known: Known): Promise<number> {
  const edges = plan.edges.map(({ kind, field, ends: [from, to] }) => {
    const find = (number: string | number | undefined): End => {
      const end = kind === "story" ? known.stories.get(String(number)) : known.epics.get(Number(number));
      if (!end) throw badImport(field, `names ${kind} ${number}, which is in neither the payload nor the project.`);
      return end;
    };
    return edgeBetween(find(from), find(to));
  });
  return addEdges(tx, known.projectId, edges);
}

async function orphansOf({ db }: Tx, plan: Plan, projectId: string): Promise<{ number: string; title: string }[]> {
  const named = new Set(plan.stories.map((story) => story.number));
  const all = db.selectFrom("stories").select(["number", "title"]).where("project_id", "=", projectId);
  return (await all.orderBy("sort_key").execute()).filter((story) => !named.has(story.number));
}

async function applyPlan(
  tx: Tx,
  plan: Plan,
  input: z.output<typeof importInput>,
): Promise<z.output<typeof importSchema> | Refusal> {
  const project = await projectToPlan(tx, input.project_id);
  if (tx.caller.role === "agent" && (input.merge || plan.stories.some((story) => story.completion))) {
    throw needsOrchestrator(
      "An agent may import only new, unfinished work. An orchestrator or a person must merge, or import completions.",
    );
  }
  const known = await knownTo(tx, project.id, plan);
  if (!input.merge) refuseDuplicates(plan, known);
  const stories_updated = await mergeStories(tx, plan, known, input.session_id);
  if (stories_updated instanceof Refusal) return stories_updated;
  const epics_created = await saveEpics(tx, plan, known);
  const created = {
    epics_created,
    ...(await createStories(tx, plan, known)),
    dependencies_created: await link(tx, plan, known),
  };
  const merged = {
    epics_updated: plan.epics.length - epics_created,
    stories_updated,
    dependencies_existing: plan.edges.length - created.dependencies_created,
  };
  tx.audit("story.imported", {
    subject: project.id,
    project: project.id,
    content: input.payload,
    facts: { ...created, ...merged },
  });
  return {
    ...created,
    ...(input.merge && merged),
    ...(input.merge && input.report_orphans && { stories_orphaned: await orphansOf(tx, plan, project.id) }),
    ...(plan.ignored.length > 0 && { ignored_fields: plan.ignored }),
  };
}

export const importStories = defineOperation({
  name: "import_stories",
  description:
    "Add up to 500 epics and 5,000 stories with their dependencies, all or nothing. Stories imported as complete are marked as backfill.",
  effect: "write",
  access: PLANNERS,
  route: "POST /projects/:project_id/import",
  origin: ["loopctl"],
  input: importInput,
  output: z.object({ import: importSchema }),
  created: (result) => result.import.stories_updated === undefined,
  async run(input, context) {
    if (!input.payload) throw malformed("payload", "is required. The stdio bridge also takes payload_path.");
    const plan = readPlan(input.payload);
    return { import: await context.write((tx) => applyPlan(tx, plan, input)) };
  },
});
