import { defineFeature } from "../../core/index.ts";
import { backfillStory, bulkMarkComplete, verifyAllInEpic } from "./bulk.ts";
import { claimStory, contractStory, forceUnclaimStory, releaseStory, renewStoryClaim } from "./claiming.ts";
import * as custody from "./custody.ts";
import * as deleting from "./deleting.ts";
import { addDependency, removeDependency } from "./dependencies.ts";
import { dispatch, listDispatches, revokeDispatch, revokeWithCredential } from "./dispatches.ts";
import * as epics from "./epics.ts";
import { exportStories } from "./exporting.ts";
import { importStories } from "./importing.ts";
import { listBoardLane } from "./board.ts";
import { listBlockedStories, listReadyStories, listStories, listWaitingStories } from "./listing.ts";
import { migrations } from "./migrations.ts";
import { claimNextStory } from "./next.ts";
import { createStory, promoteBacklogItem, updateStory } from "./planning.ts";
import { onActivity, sweepLapsedLeases } from "./presence.ts";
import { epicProgress, getProgress } from "./progress.ts";
import { followStory } from "./promotion.ts";
import * as reading from "./reading.ts";
import { escalateStory, resolveEscalation, storyStage } from "./stages.ts";
import * as working from "./working.ts";

export {
  custodyStepTaken,
  dispatchMinted,
  epicCompleted,
  storiesDeleting,
  storyChanged,
  storyClaiming,
} from "./events.ts";
export { eraseStories, eraseStory } from "./erasing.ts";
export { dispatchOf, lineageOf } from "./lineage.ts";
export { requireEpic, requireStory } from "./lookup.ts";
export { contactsFor } from "./notices.ts";
export type { StoryRow } from "./tables.ts";

// For the delivery loop, which moves stories by the same rules.
export { criterionSchema, presentCriteria } from "./criteria.ts";
export { mintDispatch, requireDispatch, revokeSubtree } from "./dispatches.ts";
export { storyColumns } from "./drafting.ts";
export { epochField, ORCHESTRATORS_UP, reasonField, storyFields } from "./fields.ts";
export { grantClaim, staleClaim } from "./holding.ts";
export { reject } from "./judging.ts";
export { addStory } from "./planning.ts";
export { changeStory, indexStories, recordStep, storyToChange } from "./saving.ts";
export { partyOf } from "./separation.ts";
export { escalate, presentStage, stageResult } from "./stages.ts";
export { isHeld, released } from "./state.ts";
export { STAGES, type Stage } from "./tables.ts";

export const stories = defineFeature({
  area: "stories",
  migrations,
  jobs: [sweepLapsedLeases],
  listeners: [revokeWithCredential, followStory],
  onActivity,
  operations: [
    ...Object.values(epics),
    createStory,
    updateStory,
    promoteBacklogItem,
    ...Object.values(deleting),
    addDependency,
    removeDependency,
    importStories,
    exportStories,
    ...Object.values(reading),
    listStories,
    listReadyStories,
    listBlockedStories,
    listWaitingStories,
    listBoardLane,
    getProgress,
    epicProgress,
    claimNextStory,
    contractStory,
    claimStory,
    renewStoryClaim,
    releaseStory,
    forceUnclaimStory,
    ...Object.values(working),
    ...Object.values(custody),
    verifyAllInEpic,
    backfillStory,
    bulkMarkComplete,
    escalateStory,
    storyStage,
    resolveEscalation,
    dispatch,
    revokeDispatch,
    listDispatches,
  ],
});
export { projectToPlan } from "./lookup.ts";
export { addPastDependencies, insertPastStories, type PastStory } from "./past.ts";
