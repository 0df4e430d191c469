import { z } from "zod";
import {
  defineOperation,
  duration,
  jsonObject,
  LIST_BUDGET,
  longPoll,
  waitField,
  MINUTE,
  untrusted,
  UNTRUSTED_NOTICE,
  type Context,
  type Standing,
} from "../../core/index.ts";
import { claimAll, giveBack, type Claimed, type Haul, type Poll } from "./claim.ts";
import { EVERY_RANK, inboxTopic, nextAvailableAt, type Inbox } from "./queue.ts";
import { envelopeSchema, leaseSchema, presentEnvelope, presentLease } from "./record.ts";
import { PRIORITIES } from "./tables.ts";
import { TEMPLATES } from "./templates.ts";

/** For a caller that names `max`, and so is ready for more than fits a model's context. */
const LARGEST_REPLY = 4_000_000;

const filterSchema = z.object({
  template: z
    .array(z.enum(TEMPLATES.map((template) => template.name)))
    .max(10)
    .optional(),
  priority: z.array(z.enum(PRIORITIES)).max(10).optional(),
  correlation_id: z.string().max(64).optional(),
});

const pulledSchema = z.object({
  envelope: envelopeSchema.extend({ retry_count: z.int(), nack_reason: z.string().optional() }),
  payload: jsonObject,
  lease: leaseSchema,
  untrusted,
});

function inboxOf(
  recipientId: string,
  { template, priority, correlation_id }: z.output<typeof filterSchema> = {},
): Inbox {
  return {
    recipientId,
    ranks: priority?.length
      ? EVERY_RANK.filter((rank) => priority.some((name) => name === PRIORITIES[rank]))
      : EVERY_RANK,
    templates: template?.length ? template : undefined,
    correlationId: correlation_id || undefined,
  };
}

function present({ message, delivery }: Claimed): z.output<typeof pulledSchema> {
  return {
    envelope: {
      ...presentEnvelope(message, delivery.expires_at),
      retry_count: delivery.attempts - 1,
      nack_reason: delivery.outcome ?? undefined,
    },
    payload: JSON.parse(message.payload) as Record<string, unknown>,
    lease: presentLease(delivery),
    untrusted: true,
  };
}

const plannedLooks = (): Map<string, Promise<number>> => new Map();

/** Pollers of one inbox wake together, and share one look. None joins a look that has begun, which could be stale. */
function look(context: Context, { inbox, inboxKey }: Poll): Promise<number> {
  const planned = context.services.shared(plannedLooks);
  let result = planned.get(inboxKey);
  if (!result) {
    result = new Promise((resolve) => process.nextTick(resolve)).then(() => {
      planned.delete(inboxKey);
      return nextAvailableAt(context.db, inbox, context.now);
    });
    planned.set(inboxKey, result);
  }
  return result;
}

async function receive(context: Context, poll: Poll, waitMs: number): Promise<Haul | undefined> {
  const topic = inboxTopic(poll.inbox.recipientId);
  // Each correlation id would cost every send to this inbox a query under the lock.
  const standsBy = waitMs > 0 && poll.inbox.correlationId === undefined;
  let standing: Standing<Haul> | undefined;
  let haul: Haul | undefined;
  try {
    haul = await longPoll<Haul>(context, { topic, waitMs }, async () => {
      const handed = standing && (await standing());
      if (handed?.claimed.length) return { found: handed };
      // Looking first keeps an empty poll away from the write lock.
      const lookAgainAt = await look(context, poll);
      const found = lookAgainAt > context.now ? undefined : await context.batch(claimAll, poll);
      standing = standsBy && !found?.claimed.length ? context.standBy(topic, claimAll, poll) : undefined;
      return found?.claimed.length ? { found } : { lookAgainAt };
    });
    return context.signal.aborted ? undefined : haul;
  } finally {
    // Whoever left, or lost their credential, takes nothing with them.
    const unsent = haul ? (context.signal.aborted ? haul : undefined) : await standing?.();
    if (unsent?.claimed.length) await context.write((tx) => giveBack(tx, unsent.claimed));
  }
}

export const getPending = defineOperation({
  name: "get_pending",
  description:
    "Take your waiting messages, most urgent first, each under a lease. Ack or nack each before its lease ends, or it is delivered again. Set wait to block until one arrives.",
  effect: "write",
  idempotent: true,
  access: { scope: "get_pending" },
  route: "POST /messages/get-pending",
  origin: ["postmq"],
  input: z.object({
    max: z.int().min(1).max(100).optional().describe("1-100. By default up to 10, as many as fit a short reply."),
    visibility_timeout: duration
      .optional()
      .describe("Lease length as an ISO 8601 duration, PT10S to PT10M, default PT2M."),
    wait: waitField,
    filter: filterSchema.optional(),
  }),
  output: z.object({
    data: z.array(pulledSchema),
    meta: z.object({ count: z.int(), has_more: z.boolean(), notice: z.string().optional() }),
  }),
  async run(input, context) {
    const inbox = inboxOf(context.caller.accountId, input.filter);
    const poll: Poll = {
      inbox,
      inboxKey: JSON.stringify(inbox),
      max: input.max ?? 10,
      budget: input.max === undefined ? LIST_BUDGET : LARGEST_REPLY,
      leaseMs: input.visibility_timeout ?? 2 * MINUTE,
      signal: context.signal,
    };
    const haul = await receive(context, poll, input.wait ?? 0);
    if (!haul) return { data: [], meta: { count: 0, has_more: false } };
    const meta = { count: haul.claimed.length, has_more: haul.more, notice: UNTRUSTED_NOTICE };
    return { data: haul.claimed.map(present), meta };
  },
});
