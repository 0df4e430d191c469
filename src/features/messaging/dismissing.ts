import { z } from "zod";
import { conflict, defineOperation, id, notFound } from "../../core/index.ts";
import { recordEndings } from "./dead-letters.ts";
import { asOf, stateOf } from "./lease.ts";
import { deliveriesById, saveDeliveries } from "./queue.ts";
import { presentProgress, progressSchema } from "./record.ts";
import { OVERSEE_MESSAGES } from "./tracking.ts";

const common = {
  effect: "write",
  mcp: false,
  input: z.object({ message_id: id }),
  output: z.object({ message: progressSchema }),
} as const;

export const markMessageDone = defineOperation({
  ...common,
  name: "mark_message_done",
  description:
    "Ack one message that waits in your inbox, without taking a lease. For a person, who reads in any order.",
  idempotent: true,
  access: { scope: "get_pending" },
  route: "POST /messages/:message_id/done",
  async write({ message_id }, tx) {
    const row = (await deliveriesById(tx.db, [message_id])).get(message_id);
    if (row?.recipient_id !== tx.caller.accountId) throw notFound("message", "list_inbox shows yours.");
    const state = stateOf(row, tx.now);
    if (state === "acked") return { message: presentProgress(row, tx.now) };
    if (state !== "pending")
      throw conflict(`The message is ${state}. Only a pending one can be marked done.`, { state });
    const done = { ...row, status: "acked", lease_id: null, outcome: null, settled_at: tx.now } as const;
    await saveDeliveries(tx.db, [done]);
    tx.audit("message.acked", { subject: message_id });
    return { message: presentProgress(done, tx.now) };
  },
});

export const discardDeadLetter = defineOperation({
  ...common,
  name: "discard_dead_letter",
  description: "Give up on a dead letter. It becomes expired, so it can still be read and requeued.",
  access: OVERSEE_MESSAGES,
  route: "POST /messages/:message_id/discard",
  async write({ message_id }, tx) {
    const row = (await deliveriesById(tx.db, [message_id])).get(message_id);
    if (row?.workspace_id !== tx.caller.workspaceId) throw notFound("message", "list_messages shows the ids.");
    const state = stateOf(row, tx.now);
    if (state !== "dead_letter") throw conflict(`The message is ${state}, not a dead letter.`, { state });
    await recordEndings(tx, [row]);
    const discarded = { ...asOf(row, tx.now), status: "expired", settled_at: tx.now } as const;
    await saveDeliveries(tx.db, [discarded]);
    tx.audit("message.discarded", { subject: message_id });
    return { message: presentProgress(discarded, tx.now) };
  },
});
