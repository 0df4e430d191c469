import type { Tx } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { removeRecords } from "../search/index.ts";
import { reblock, refreshDependents } from "./blocking.ts";
import { storiesDeleting } from "./events.ts";
import type { StoryRow } from "./tables.ts";

/** Holders stay: see `HolderRow`. */
export async function eraseStories(
  tx: Tx,
  projectId: string,
  stories: readonly StoryRow[],
  epicId?: string,
): Promise<void> {
  const { db } = tx;
  const storyIds = stories.map((story) => story.id);
  await tx.emit(storiesDeleting, { storyIds, epicId });
  const ends = epicId ? [...storyIds, epicId] : storyIds;
  await db
    .deleteFrom("dependencies")
    .where(anyOf(db, "dependent_id", ends))
    .execute();
  const freed = await db
    .deleteFrom("dependencies")
    .where(anyOf(db, "prerequisite_id", ends))
    .returning("dependent_id")
    .execute();
  await db
    .deleteFrom("story_steps")
    .where(anyOf(db, "story_id", storyIds))
    .execute();
  await db
    .deleteFrom("stories")
    .where(anyOf(db, "id", storyIds))
    .execute();
  await removeRecords(tx, storyIds);
  await reblock(
    tx,
    projectId,
    freed.map((row) => row.dependent_id),
  );
  for (const story of stories) tx.audit("story.deleted", { subject: story.id, project: projectId });
}

export async function eraseStory(tx: Tx, story: StoryRow): Promise<void> {
  await eraseStories(tx, story.project_id, [story]);
  await refreshDependents(tx, story.project_id, { epicIds: [story.epic_id] });
}
