import { sql } from "kysely";
import { defineRetention } from "../../core/index.ts";

export const forgetOldPushes = defineRetention({
  table: "webhook_deliveries",
  finishedBefore: (cutoff) => sql`next_attempt_at is null and coalesce(last_attempt_at, created_at) < ${cutoff}`,
});
