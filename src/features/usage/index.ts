import { defineFeature } from "../../core/index.ts";
import { sessionMoved } from "../sessions/index.ts";
import { moveSessionUsage } from "./attribution.ts";
import { recordBuildSessionUsage } from "./record.ts";
import { getUsage } from "./roll-up.ts";
import { migrations } from "./tables.ts";

export { forgetStories, tieSession } from "./attribution.ts";
export { linesOf, replaceLines, usageChanged } from "./ledger.ts";
export * from "./lifetime.ts";
export { noMeasures, sumOf, totalTokens, type Measures } from "./measures.ts";
export { addSelfReport, removeSelfReport } from "./self-reports.ts";
export { PRICED_STORY, type LifetimeAxis, type LifetimeRow, type Line } from "./tables.ts";

export const usage = defineFeature({
  area: "usage",
  migrations,
  operations: [recordBuildSessionUsage, getUsage],
  listeners: [sessionMoved.on((tx, { sessionId, projectId }) => moveSessionUsage(tx, sessionId, projectId))],
});
