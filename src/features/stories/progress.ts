import { sql } from "kysely";
import { z } from "zod";
import { defineOperation, id, type Reading } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { chooseProject, projectRef } from "../projects/index.ts";
import { costOfProject, costSchema } from "../usage/index.ts";
import { requireEpic } from "./lookup.ts";
import { statusAt } from "./state.ts";
import { AGENT_STATUSES, VERIFIED_STATUSES, type StoryRow } from "./tables.ts";

type Tally = Pick<StoryRow, "agent_status" | "verified_status" | "verified_via"> & { total: number };

const progressSchema = z.object({
  total_stories: z.int(),
  stories_by_agent_status: z.record(z.enum(AGENT_STATUSES), z.int()),
  stories_by_verified_status: z.record(z.enum(VERIFIED_STATUSES), z.int()),
  backfilled: z.int().describe("Verified stories that nobody reviewed here."),
  completion_percentage: z.number(),
});

/** Each epic's stories, counted by state. */
export async function talliesOf({ db, now }: Reading, epicIds: readonly string[]): Promise<Map<string, Tally[]>> {
  const rows = await db
    .selectFrom("stories")
    .select(["epic_id", statusAt(now).as("agent_status"), "verified_status", "verified_via"])
    .select((eb) => eb.fn.countAll<number>().as("total"))
    .where(anyOf(db, "epic_id", epicIds))
    .groupBy(sql`1, 2, 3, 4`)
    .execute();
  const tallies = new Map(epicIds.map((epicId) => [epicId, [] as Tally[]]));
  for (const row of rows) tallies.get(row.epic_id)?.push(row);
  return tallies;
}

/** Counts by stored state, which an index holds in order, and then moves the few lapsed claims back to pending. */
async function projectTallies({ db, now }: Reading, projectId: string): Promise<Tally[]> {
  const state = ["verified_status", "agent_status", "verified_via"] as const;
  const counts = db
    .selectFrom("stories")
    .select(state)
    .select(sql<number>`count(*)`.as("total"));
  const stored = counts.where("project_id", "=", projectId).groupBy(state);
  // Appending "" keeps the planner on the index of leases.
  const lapsed = counts
    .where(sql`project_id || ''`, "=", projectId)
    .where("claimed_until", "<=", now)
    .groupBy(state);
  const rows = await stored
    .select(sql.lit(0).as("lapsed"))
    .unionAll(lapsed.select(sql.lit(1).as("lapsed")))
    .execute();
  return rows.flatMap((row): Tally[] =>
    row.lapsed
      ? [
          { ...row, total: -row.total },
          { ...row, agent_status: "pending" },
        ]
      : [row],
  );
}

function countEpics({ db }: Reading, projectId: string): Promise<{ total_epics: number; epics_completed: number }> {
  const stories = sql`select 1 from stories where epic_id = epics.id`;
  const complete = sql`not exists (${stories} and verified_status <> 'verified') and exists (${stories})`;
  return db
    .selectFrom("epics")
    .select(sql<number>`count(*)`.as("total_epics"))
    .select(sql<number>`count(*) filter (where ${complete})`.as("epics_completed"))
    .where("project_id", "=", projectId)
    .executeTakeFirstOrThrow();
}

export function progressOf(tallies: readonly Tally[]): z.output<typeof progressSchema> {
  const count = (matches: (tally: Tally) => boolean): number =>
    tallies.filter(matches).reduce((sum, { total }) => sum + total, 0);
  const countBy = <Value extends string>(column: keyof Tally, values: readonly Value[]): Record<Value, number> =>
    Object.fromEntries(values.map((value) => [value, count((tally) => tally[column] === value)])) as Record<
      Value,
      number
    >;
  const total = count(() => true);
  const verdicts = countBy("verified_status", VERIFIED_STATUSES);
  return {
    total_stories: total,
    stories_by_agent_status: countBy("agent_status", AGENT_STATUSES),
    stories_by_verified_status: verdicts,
    backfilled: count((tally) => tally.verified_via === "backfill"),
    // Rounded down, so that 100 means all.
    completion_percentage: total && Math.floor((verdicts.verified * 1_000) / total) / 10,
  };
}

export const epicProgress = defineOperation({
  name: "epic_progress",
  description: "Count an epic's stories by status.",
  effect: "read",
  access: {},
  route: "GET /epics/:epic_id/progress",
  origin: ["loopctl"],
  input: z.object({ epic_id: id }),
  output: z.object({ progress: progressSchema.extend({ epic_id: z.string() }) }),
  async run({ epic_id }, context) {
    await requireEpic(context, epic_id);
    return { progress: { epic_id, ...progressOf((await talliesOf(context, [epic_id])).get(epic_id) ?? []) } };
  },
});

export const getProgress = defineOperation({
  name: "get_progress",
  description: "Count a project's stories by status, and its finished epics.",
  effect: "read",
  access: {},
  route: "GET /projects/:project_id/progress",
  origin: ["loopctl"],
  input: z.object({ project_id: projectRef.optional(), include_cost: z.boolean().optional() }),
  output: z.object({
    progress: progressSchema.extend({
      project_id: z.string(),
      total_epics: z.int(),
      epics_completed: z.int(),
      cost: costSchema.optional(),
    }),
  }),
  async run(input, context) {
    const project = await chooseProject(context, input.project_id);
    const [tallies, epics] = await Promise.all([projectTallies(context, project.id), countEpics(context, project.id)]);
    const progress = {
      project_id: project.id,
      ...progressOf(tallies),
      ...epics,
      cost: input.include_cost ? await costOfProject(context, project.id) : undefined,
    };
    return { progress };
  },
});
