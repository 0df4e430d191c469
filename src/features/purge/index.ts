export { purgeOfProject, purgeOfWorkspace } from "./owners.ts";
export { purgeOfRecords, type Purge } from "./records.ts";
export type { Progress } from "./rows.ts";
export { purgeOfText } from "./text.ts";
