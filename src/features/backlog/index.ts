import { defineFeature } from "../../core/index.ts";
import * as filing from "./filing.ts";
import * as reading from "./reading.ts";
import { migrations } from "./tables.ts";
import * as triage from "./triage.ts";

export { recentlyResolved, requireBacklogItem } from "./lookup.ts";
export { changeItem, insertPastItems, releaseItems } from "./saving.ts";
export type { BacklogRow } from "./tables.ts";

export const backlog = defineFeature({
  area: "backlog",
  migrations,
  operations: [...Object.values(filing), ...Object.values(triage), ...Object.values(reading)],
});
