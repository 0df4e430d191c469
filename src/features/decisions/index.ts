import { defineFeature } from "../../core/index.ts";
import * as reading from "./reading.ts";
import * as rollUps from "./roll-ups.ts";
import { migrations } from "./tables.ts";
import * as writing from "./writing.ts";

export { decisionsWithIds } from "./record.ts";
export { countDecisions, insertPastDecisions } from "./saving.ts";

export const decisions = defineFeature({
  area: "decisions",
  migrations,
  operations: [...Object.values(writing), ...Object.values(reading), ...Object.values(rollUps)],
});
export { supersedePastDecisions } from "./past.ts";
