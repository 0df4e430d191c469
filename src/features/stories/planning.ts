import { z } from "zod";
import { conflict, defineOperation, id, malformed, notFound, Refusal, type Tx } from "../../core/index.ts";
import { requireBacklogItem } from "../backlog/index.ts";
import { projectRef, requireProject } from "../projects/index.ts";
import { afterCriteriaChange, criteriaOf } from "./criteria.ts";
import { insertStories, storyColumns, sortKey, storyDrafter } from "./drafting.ts";
import { epicNumber, onStory, ORCHESTRATORS_UP, PLANNERS, storyFields, storyNumber } from "./fields.ts";
import { projectToPlan, requireEpic } from "./lookup.ts";
import { presentStory, storyResult } from "./record.ts";
import { changeStory, indexStories, recordStep, storyToChange, type Step } from "./saving.ts";
import { partyOf, refuseImplementer } from "./separation.ts";
import type { Changes } from "./state.ts";
import type { EpicRow, StoryRow } from "./tables.ts";

const epicChoice = {
  epic_id: id.optional(),
  epic_number: epicNumber.optional().describe("In place of epic_id."),
};

export function numberTaken(noun: string, number: string | number): Refusal {
  const message = `The project has ${noun} ${number} already. Choose another number.`;
  return new Refusal(422, "number_taken", message, { field: "number" });
}

async function epicToPlan(
  tx: Tx,
  input: { epic_id?: string; epic_number?: number; project_id?: string },
): Promise<EpicRow> {
  if (input.epic_id !== undefined) {
    const epic = await requireEpic(tx, input.epic_id);
    if ((await requireProject(tx, input.project_id ?? epic.project_id)).id !== epic.project_id) {
      throw malformed("epic_id", "belongs to another project.");
    }
    await projectToPlan(tx, epic.project_id);
    return epic;
  }
  if (input.epic_number === undefined) throw malformed("epic_id", "or epic_number is required. list_epics shows them.");
  const where = { project_id: (await projectToPlan(tx, input.project_id)).id, number: input.epic_number };
  const epic = await tx.db
    .selectFrom("epics")
    .selectAll()
    .where((eb) => eb.and(where))
    .executeTakeFirst();
  if (!epic) throw notFound("epic", "create_epic makes one.");
  return epic;
}

const HIGHEST_PART = 9_999;

/** The epic's number, a dot, and one more than the last in use. */
async function nextNumber({ db }: Tx, epic: EpicRow): Promise<string> {
  const major = Math.min(epic.number, HIGHEST_PART);
  const rows = await db
    .selectFrom("stories")
    .select("number")
    .where("project_id", "=", epic.project_id)
    // The numbers imply this, and it spares a reading of the whole project.
    .where("sort_key", ">=", sortKey(major, 0))
    .where("sort_key", "<=", sortKey(major, HIGHEST_PART))
    .where("number", ">", `${epic.number}.`)
    .where("number", "<", `${epic.number}/`)
    .execute();
  const number = `${epic.number}.${Math.max(0, ...rows.map((row) => Number(row.number.split(".")[1]))) + 1}`;
  if (!storyNumber.safeParse(number).success) throw malformed("number", "is required: this epic has no next number.");
  return number;
}

export async function addStory(tx: Tx, epic: EpicRow, given: string | undefined, columns: Changes): Promise<StoryRow> {
  const { project_id } = epic;
  const number = given ?? (await nextNumber(tx, epic));
  const same = tx.db
    .selectFrom("stories")
    .select("id")
    .where((eb) => eb.and({ project_id, number }));
  if (await same.executeTakeFirst()) throw numberTaken("a story", number);
  const draft = await storyDrafter(tx, project_id, { numbers: [number], epicIds: [epic.id] });
  const story = draft(epic.id, number, columns);
  await insertStories(tx, project_id, [story]);
  await recordStep(tx, story, { name: "created", detail: { title: story.title, criteria: criteriaOf(story) } });
  return story;
}

const numberField = storyNumber.optional().describe('Such as "2.3". By default, the next in the epic.');

export const createStory = defineOperation({
  name: "create_story",
  description:
    "Add one story to an epic. Give it acceptance criteria that someone else can check. Agents may only where the project allows it.",
  effect: "write",
  access: PLANNERS,
  route: "POST /stories",
  origin: ["loopctl"],
  input: z.object({
    story: z.object({ number: numberField, ...storyFields }),
    project_id: projectRef.optional(),
    ...epicChoice,
  }),
  output: storyResult,
  created: () => true,
  async write({ story, ...place }, tx) {
    return {
      story: presentStory(await addStory(tx, await epicToPlan(tx, place), story.number, storyColumns(story, "story."))),
    };
  },
});

export const promoteBacklogItem = defineOperation({
  name: "promote_backlog_item",
  description:
    "Turn an open backlog item into a story with the same title and text, in an epic of its project. The item is then in progress, until the story is verified.",
  effect: "write",
  access: PLANNERS,
  route: "POST /stories/from-backlog",
  input: z.object({
    backlog_item_id: id,
    ...epicChoice,
    number: numberField,
    acceptance_criteria: storyFields.acceptance_criteria,
  }),
  output: storyResult,
  created: () => true,
  async write({ backlog_item_id, number, acceptance_criteria, ...place }, tx) {
    const item = await requireBacklogItem(tx, backlog_item_id);
    const epic = await epicToPlan(tx, { ...place, project_id: item.project_id });
    const made = await tx.db
      .selectFrom("stories")
      .select(["id", "number"])
      .where("backlog_item_id", "=", item.id)
      .executeTakeFirst();
    if (made) throw conflict(`That item is story ${made.number} already.`, { story_id: made.id });
    if (item.closed_at !== null) throw conflict(`That item is ${item.status}. Use create_story instead.`);
    const estimated_hours = item.estimated_hours_max ?? item.estimated_hours_min ?? undefined;
    const columns = storyColumns({
      title: item.title,
      description: item.body_markdown,
      estimated_hours,
      acceptance_criteria,
    });
    return { story: presentStory(await addStory(tx, epic, number, { ...columns, backlog_item_id: item.id })) };
  },
});

/** An edit with all that follows from it. `step` is there when it changes the criteria, which no implementer may. */
export function planEdit(story: StoryRow, columns: Changes, now: number): { changes: Changes; step?: Step } {
  const next = { ...story, ...columns };
  const consequences = afterCriteriaChange(story, next, now);
  if (!consequences) return { changes: columns };
  const detail = { before: criteriaOf(story), after: criteriaOf(next) };
  return { changes: { ...columns, ...consequences }, step: { name: "criteria_changed", detail } };
}

export const updateStory = defineOperation({
  name: "update_story",
  description:
    "Correct a story. acceptance_criteria and metadata are each replaced whole. New criteria void a review, are flagged on verified work, and are refused from its implementer.",
  effect: "write",
  idempotent: true,
  access: ORCHESTRATORS_UP,
  route: "PATCH /stories/:story_id",
  origin: ["loopctl"],
  input: z.object({ ...onStory, ...storyFields, title: storyFields.title.optional() }),
  output: storyResult,
  async write({ story_id, session_id, ...fields }, tx) {
    const story = await storyToChange(tx, story_id);
    if (Object.keys(fields).length === 0) throw malformed("title", "or another field to change is required.");
    const { changes, step } = planEdit(story, storyColumns(fields), tx.now);
    const refusal = step && (await refuseImplementer(tx, story, await partyOf(tx, session_id), "update_story"));
    if (refusal) return refusal;
    const edited = await changeStory(tx, story, changes, step);
    tx.audit("story.updated", { subject: story.id, project: story.project_id, content: fields });
    await indexStories(tx, [edited]);
    return { story: presentStory(edited) };
  },
});
