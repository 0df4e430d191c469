import { z } from "zod";
import {
  conflict,
  defineOperation,
  id,
  malformed,
  newId,
  notFound,
  Refusal,
  type Reading,
  type Tx,
} from "../../core/index.ts";
import { anyOf, insertRows, precompile } from "../../store/index.ts";
import { reblock, unfinished } from "./blocking.ts";
import { findCycle, type Edge } from "./cycles.ts";
import { ORCHESTRATORS_UP, PLANNERS } from "./fields.ts";
import { projectToPlan, requireEpic, requireStory } from "./lookup.ts";
import type { DependencyRow, StoryRow } from "./tables.ts";

const MOST_SHOWN = 50;

export const dependencySchema = z.object({
  kind: z.enum(["story", "epic"]).describe("An epic is one that the story's own epic depends on."),
  id: z.string(),
  number: z.string(),
  title: z.string(),
  met: z.boolean(),
});

type Dependency = z.output<typeof dependencySchema>;

// Subqueries rather than joins, so that no planner can choose to read every story.
const prerequisitesOf = precompile((db, { ids }: { ids: string[] }) =>
  db
    .selectFrom("dependencies")
    .select(["kind", "dependent_id", "prerequisite_id", "met"])
    .select((eb) => {
      const story = eb.selectFrom("stories").whereRef("stories.id", "=", "prerequisite_id");
      const epic = eb.selectFrom("epics").whereRef("epics.id", "=", "prerequisite_id");
      return [
        eb.fn
          .coalesce(
            story.select("number"),
            epic.select((inner) => inner.cast<string>("number", "text").as("number")),
          )
          .as("number"),
        eb.fn.coalesce(story.select("title"), epic.select("title")).as("title"),
      ];
    })
    .where(anyOf(db, "dependent_id", ids))
    .orderBy("met")
    .orderBy("prerequisite_id"),
);

type Placed = Pick<StoryRow, "id" | "epic_id">;

/** Reads what these stories depend on, and returns the way to pick each one's share, unmet first. */
export async function dependenciesOf(
  { db }: Reading,
  stories: readonly Placed[],
): Promise<(story: Placed) => Dependency[]> {
  const byDependent = new Map(
    stories.flatMap((story) => [story.id, story.epic_id]).map((key) => [key, [] as Dependency[]]),
  );
  for (const row of await prerequisitesOf(db, { ids: [...byDependent.keys()] })) {
    const { kind, prerequisite_id, number, title, met } = row;
    byDependent
      .get(row.dependent_id)
      ?.push({ kind, id: prerequisite_id, number: number ?? "", title: title ?? "", met: met === 1 });
  }
  return (story) => [story.id, story.epic_id].flatMap((key) => byDependent.get(key)?.slice(0, MOST_SHOWN) ?? []);
}

const EDGE = ["kind", "dependent_id", "dependent_epic_id", "prerequisite_id", "prerequisite_epic_id"] as const;

export function edgesOf({ db }: Reading, projectId: string): Promise<Edge[]> {
  return db.selectFrom("dependencies").select(EDGE).where("project_id", "=", projectId).execute();
}

/** The edges that leave the given edges' epics, or any epic that those lead to. No other can be on a cycle with them. */
function edgesBeyond({ db }: Reading, edges: readonly Edge[]): Promise<Edge[]> {
  const epicIds = [...new Set(edges.flatMap((edge) => [edge.dependent_epic_id, edge.prerequisite_epic_id]))];
  return db
    .withRecursive("reached(epic)", (query) =>
      query
        .selectFrom("epics")
        .select("id as epic")
        .where(anyOf(db, "id", epicIds))
        .union(
          query
            .selectFrom("reached")
            .innerJoin("dependencies", "dependent_epic_id", "epic")
            .select("prerequisite_epic_id as epic"),
        ),
    )
    .selectFrom("dependencies")
    .select(EDGE)
    .where("dependent_epic_id", "in", (eb) => eb.selectFrom("reached").select("epic"))
    .execute();
}

/** A story or an epic, as one end of a dependency. */
export interface End {
  readonly id: string;
  readonly epic_id?: string;
}

export function edgeBetween(dependent: End, prerequisite: End): Edge {
  return {
    kind: dependent.epic_id ? "story" : "epic",
    dependent_id: dependent.id,
    dependent_epic_id: dependent.epic_id ?? dependent.id,
    prerequisite_id: prerequisite.id,
    prerequisite_epic_id: prerequisite.epic_id ?? prerequisite.id,
  };
}

async function refuseCycle({ db }: Tx, cycle: readonly string[]): Promise<Refusal> {
  const shown = cycle.slice(0, 20);
  const names = new Map<string, string>();
  for (const [table, noun] of [
    ["stories", "story"],
    ["epics", "epic"],
  ] as const) {
    const rows = await db
      .selectFrom(table)
      .select(["id", "number"])
      .where(anyOf(db, "id", shown))
      .execute();
    for (const row of rows) names.set(row.id, `${noun} ${row.number}`);
  }
  const path = [...shown.map((key) => names.get(key)), cycle.length > shown.length ? "…" : names.get(shown[0] ?? "")];
  const message = `These would wait for each other in a cycle: ${path.join(" → ")}. Leave one dependency out.`;
  return new Refusal(422, "dependency_cycle", message, { cycle: path });
}

/** Stores those of the edges that are new, and returns how many were. A cycle is refused. */
export async function addEdges(tx: Tx, projectId: string, edges: readonly Edge[]): Promise<number> {
  if (edges.length === 0) return 0;
  const keyOf = (edge: Edge): string => edge.dependent_id + edge.prerequisite_id;
  const existing = await edgesBeyond(tx, edges);
  const known = new Set(existing.map(keyOf));
  const fresh = edges.filter((edge) => !known.has(keyOf(edge)) && known.add(keyOf(edge)));
  const cycle = findCycle([...fresh, ...existing]);
  if (cycle) throw await refuseCycle(tx, cycle);
  const open = await unfinished(tx, [...new Set(fresh.map((edge) => edge.prerequisite_id))]);
  const place = { workspace_id: tx.caller.workspaceId, project_id: projectId };
  const rows = fresh.map((edge): DependencyRow => ({
    id: newId(tx.now),
    ...place,
    ...edge,
    met: open.has(edge.prerequisite_id) ? 0 : 1,
  }));
  await insertRows(tx.db, "dependencies", rows);
  await reblock(tx, projectId, [...new Set(rows.filter((row) => !row.met).map((row) => row.dependent_id))]);
  return rows.length;
}

const endsInput = z.object({
  story_id: id.optional(),
  depends_on_story_id: id.optional(),
  epic_id: id.optional(),
  depends_on_epic_id: id.optional(),
});

type Ends = z.output<typeof endsInput>;

async function edgeNamed(tx: Tx, ends: Ends): Promise<{ edge: Edge; projectId: string }> {
  const ofEpics = ends.story_id === undefined && ends.depends_on_story_id === undefined;
  const [from, to] = ofEpics ? [ends.epic_id, ends.depends_on_epic_id] : [ends.story_id, ends.depends_on_story_id];
  if (from === undefined || to === undefined || Object.keys(ends).length > 2) {
    throw malformed("story_id", "and depends_on_story_id are needed, or else epic_id and depends_on_epic_id.");
  }
  const find = ofEpics ? requireEpic : requireStory;
  const [dependent, prerequisite] = [await find(tx, from), await find(tx, to)];
  if (dependent.project_id !== prerequisite.project_id) {
    throw new Refusal(422, "cross_project_dependency", "A dependency must stay within one project.");
  }
  return { edge: edgeBetween(dependent, prerequisite), projectId: dependent.project_id };
}

function auditEdge(tx: Tx, change: string, edge: Edge, project: string): void {
  tx.audit(`${edge.kind}.dependency_${change}`, {
    subject: edge.dependent_id,
    project,
    facts: { depends_on: edge.prerequisite_id },
  });
}

const onEdge = { input: endsInput, output: z.object({ dependency: endsInput }) };

export const addDependency = defineOperation({
  ...onEdge,
  name: "add_dependency",
  description:
    "Make a story wait until another is verified, or an epic's stories wait for all of another epic's. Cycles are refused.",
  effect: "write",
  access: PLANNERS,
  route: "POST /dependencies",
  created: () => true,
  async write(input, tx) {
    const { edge, projectId } = await edgeNamed(tx, input);
    await projectToPlan(tx, projectId);
    if ((await addEdges(tx, projectId, [edge])) === 0) throw conflict("That dependency exists already.");
    auditEdge(tx, "added", edge, projectId);
    return { dependency: input };
  },
});

export const removeDependency = defineOperation({
  ...onEdge,
  name: "remove_dependency",
  description: "Stop a story waiting for another story, or an epic for another epic.",
  effect: "destructive",
  access: ORCHESTRATORS_UP,
  route: "DELETE /dependencies",
  async write(input, tx) {
    const { edge, projectId } = await edgeNamed(tx, input);
    const { dependent_id, prerequisite_id } = edge;
    const removal = tx.db.deleteFrom("dependencies").where((eb) => eb.and({ dependent_id, prerequisite_id }));
    if (!(await removal.returning("id").executeTakeFirst())) throw notFound("dependency", "get_story shows a story's.");
    await reblock(tx, projectId, [dependent_id]);
    auditEdge(tx, "removed", edge, projectId);
    return { dependency: input };
  },
});
