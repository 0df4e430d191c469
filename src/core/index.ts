/** What features build with. The machinery that runs them is imported file by file, by `server/` alone. */
export { HOW_TO_ANCHOR, mayCall, needsAnchor } from "./access.ts";
export { advertisedUrl } from "./address.ts";
export {
  ACTOR_KINDS,
  internalCaller,
  reaches,
  ROLES,
  rolesFrom,
  SCOPES,
  scopesAllowedTo,
  visibleTo,
} from "./caller.ts";
export type { ActorKind, Caller, Role, Scope } from "./caller.ts";
export { openCheckpoint, signCheckpoint, verifierKeyOf } from "./checkpoint.ts";
export { DAY, HOUR, iso, MINUTE, SECOND } from "./clock.ts";
export type { Acting, Batch, Context, Reading, Services, Standing, Tx } from "./context.ts";
export { conflict, malformed, nearest, notFound, quote, rateLimited, Refusal } from "./errors.ts";
export { defineEvent } from "./events.ts";
export * from "./fields.ts";
export { newId, newSecret, sha256 } from "./ids.ts";
export { parseInput } from "./input.ts";
export { defineJob } from "./jobs.ts";
export { jsonSchemaOf } from "./json-schema.ts";
export * as lcp1 from "./lcp1.ts";
export { longPoll, waitField } from "./long-poll.ts";
export { consistencySpans, Frontier, inclusionSpans, leafHash, nodeHash, splitOf, type Span } from "./merkle.ts";
export { defineFeature, defineOperation, type Resource, type Shortcut } from "./operation.ts";
export { CursorPaging, fitList, LIST_BUDGET, listOf, NumberedPaging, OffsetPaging } from "./paging.ts";
export { defineRetention } from "./retention.ts";
export { sessionField, sessionOf } from "./session.ts";
export type { AuditRecord } from "./transaction.ts";
export { WriteBehind } from "./write-behind.ts";
export type { Journal } from "./writer.ts";
