import { sql } from "kysely";
import { defineRetention } from "../../core/index.ts";

/** A dead letter is kept until a person has dealt with it. */
export const forgetOldMessages = defineRetention({
  table: "deliveries",
  companion: "messages",
  finishedBefore: (cutoff) => sql`status in ('acked', 'expired') and settled_at < ${cutoff}`,
});
