import { z } from "zod";
import { defineOperation, id, Refusal, sessionField, type Tx } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { eraseStories, eraseStory } from "./erasing.ts";
import { onStory, USERS } from "./fields.ts";
import { requireEpic, requireStory } from "./lookup.ts";
import { partyOf, refuseImplementer } from "./separation.ts";
import type { StoryRow } from "./tables.ts";

/** Verdicts and dispatches are the evidence that custody rests on, so their stories stay. */
async function refuseDeletion(
  tx: Tx,
  stories: readonly StoryRow[],
  session: string | undefined,
): Promise<Refusal | undefined> {
  const party = await partyOf(tx, session);
  const named = anyOf(
    tx.db,
    "story_id",
    stories.map((story) => story.id),
  );
  const dispatched = await tx.db.selectFrom("dispatches").select("story_id").where(named).limit(1).executeTakeFirst();
  for (const story of stories) {
    const own = await refuseImplementer(tx, story, party, "delete_story");
    if (own) return own;
    const checked = story.verified_via !== null && story.verified_via !== "backfill";
    if (checked || story.implementer_dispatch_id !== null || story.id === dispatched?.story_id) {
      const message = `Story ${story.number} was ${checked ? "verified" : "dispatched"}, and is kept as the record of that.`;
      return new Refusal(422, "story_referenced", message, { story_id: story.id });
    }
  }
  return undefined;
}

const common = {
  effect: "destructive",
  access: USERS,
  origin: ["loopctl"],
  output: z.object({ ok: z.literal(true) }),
} as const;

export const deleteStory = defineOperation({
  ...common,
  name: "delete_story",
  description:
    "Erase a story with its history and dependencies, for good. One that was dispatched, or verified other than by backfill, is kept.",
  route: "DELETE /stories/:story_id",
  input: z.object(onStory),
  async write(input, tx) {
    const story = await requireStory(tx, input.story_id);
    const refusal = await refuseDeletion(tx, [story], input.session_id);
    if (refusal) return refusal;
    await eraseStory(tx, story);
    return { ok: true as const };
  },
});

export const deleteEpic = defineOperation({
  ...common,
  name: "delete_epic",
  description: "Erase an epic and every story in it, for good. Refused if delete_story would refuse any of them.",
  route: "DELETE /epics/:epic_id",
  input: z.object({ epic_id: id, session_id: sessionField }),
  async write(input, tx) {
    const epic = await requireEpic(tx, input.epic_id);
    const stories = await tx.db.selectFrom("stories").selectAll().where("epic_id", "=", epic.id).execute();
    const refusal = await refuseDeletion(tx, stories, input.session_id);
    if (refusal) return refusal;
    await eraseStories(tx, epic.project_id, stories, epic.id);
    await tx.db.deleteFrom("epics").where("id", "=", epic.id).execute();
    tx.audit("epic.deleted", { subject: epic.id, project: epic.project_id, facts: { stories: stories.length } });
    return { ok: true as const };
  },
});
