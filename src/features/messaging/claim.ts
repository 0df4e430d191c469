import { newId, type Batch, type Tx } from "../../core/index.ts";
import { lease, stateOf, unlease } from "./lease.ts";
import { claimable, deliveriesById, inboxTopic, saveDeliveries, type Inbox } from "./queue.ts";
import { messagesById } from "./stored.ts";
import type { DeliveryRow, MessageRow } from "./tables.ts";

/** Roughly what an envelope and a lease add to a payload in a reply. */
const ENVELOPE_LENGTH = 1_000;

/** In characters, for all the polls of one commit. Past it, each takes one message. */
const LARGEST_ROUND = 16_000_000;

export interface Poll {
  readonly inbox: Inbox;
  /** Equal for polls that draw on the same messages. */
  readonly inboxKey: string;
  readonly max: number;
  /** In characters. The first message is taken whatever its size. */
  readonly budget: number;
  readonly leaseMs: number;
  readonly signal: AbortSignal;
}

export interface Claimed {
  readonly message: MessageRow;
  readonly delivery: DeliveryRow;
  readonly wasAvailableAt: number;
}

export interface Haul {
  readonly claimed: Claimed[];
  readonly more: boolean;
}

function shareOf(waiting: readonly DeliveryRow[], { max, budget, signal }: Poll, room: number): number {
  if (signal.aborted) return 0;
  let used = 0;
  const over = waiting.findIndex(
    (row, index) =>
      index >= max || ((used += row.payload_length + ENVELOPE_LENGTH) > Math.min(budget, room) && index > 0),
  );
  return over < 0 ? waiting.length : over;
}

export const claimAll: Batch<Poll, Haul> = async (calls, { db, now }) => {
  const shares = new Map<Tx, { leases: Omit<Claimed, "message">[]; more: boolean }>();
  let room = LARGEST_ROUND;
  for (const polls of Map.groupBy(calls, (call) => call.input.inboxKey).values()) {
    const wanted = polls.reduce((sum, poll) => sum + poll.input.max, 0);
    const waiting = polls[0] ? await claimable(db, polls[0].input.inbox, now, wanted + 1) : [];
    const leased: DeliveryRow[] = [];
    for (const { tx, input } of polls) {
      const leases = waiting.splice(0, shareOf(waiting, input, room)).map((row) => {
        const delivery = lease(row, newId(now), input.leaseMs, now);
        tx.audit("message.leased", { subject: row.id, facts: { attempt: delivery.attempts } });
        leased.push(delivery);
        room -= row.payload_length + ENVELOPE_LENGTH;
        return { delivery, wasAvailableAt: row.available_at };
      });
      shares.set(tx, { leases, more: waiting.length > 0 });
    }
    // Before the next inbox is read, because another filter may match the same messages.
    await saveDeliveries(db, leased);
  }

  const ids = [...shares.values()].flatMap(({ leases }) => leases.map(({ delivery }) => delivery.id));
  const messages = new Map((ids.length > 0 ? await messagesById(db, { ids }) : []).map((row) => [row.id, row]));
  return calls.map(({ tx }) => {
    const { leases = [], more = false } = shares.get(tx) ?? {};
    return { claimed: leases.map((one) => ({ ...one, message: messages.get(one.delivery.id) as MessageRow })), more };
  });
};

/** Gives back what was claimed for a poller that left during the commit, as though it had never been claimed. */
export async function giveBack(tx: Tx, claimed: readonly Claimed[]): Promise<void> {
  const current = await deliveriesById(
    tx.db,
    claimed.map(({ delivery }) => delivery.id),
  );
  const returned = claimed.flatMap(({ delivery, wasAvailableAt }) => {
    const row = current.get(delivery.id);
    if (row?.lease_id !== delivery.lease_id || stateOf(row, tx.now) !== "leased") return [];
    tx.audit("message.returned", { subject: row.id });
    return [unlease(row, wasAvailableAt)];
  });
  await saveDeliveries(tx.db, returned);
  tx.wake(inboxTopic(tx.caller.accountId));
}
