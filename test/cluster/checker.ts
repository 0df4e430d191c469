import { createHash } from "node:crypto";
import { isUnknown } from "./workload.ts";

/**
 * Judges what callers were told against what the store holds at the end. Each check returns its complaints.
 *
 * `history` is a Workload's. `stored` has the rows of `messages` (`id`, `body`, `status`), `decisions` (`id`, `title`)
 * and `entries` (the audit chain). All times come from one machine's clock.
 */

const successes = (history, tool) => history.filter((call) => call.tool === tool && call.result);
const pulls = (history) =>
  successes(history, "get_pending").flatMap((call) => call.result.data.map((message) => ({ call, ...message })));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items)
    groups
      .set(keyOf(item), groups.get(keyOf(item)) ?? [])
      .get(keyOf(item))
      .push(item);
  return groups;
}

function lostWrites(history, { messages, decisions }) {
  const byId = new Map<string, any>([...messages, ...decisions].map((row) => [row.id, row]));
  return [
    ...successes(history, "send")
      .filter(({ args, result }) => byId.get(result.message.message_id)?.body !== args.payload.body)
      .map(({ args }) => `lost message ${args.payload.body}`),
    ...successes(history, "ack")
      .filter(({ args }) => byId.get(args.message_id)?.status !== "acked")
      .map(({ args }) => `lost ack of ${args.message_id}`),
    ...successes(history, "append_decision_log")
      .filter(({ args, result }) => byId.get(result.decision_log_entry.decision_log_entry_id)?.title !== args.title)
      .map(({ args }) => `lost decision ${args.title}`),
  ];
}

/** Each body and title is used once, or repeated only under its idempotency key. */
function strayWrites(history, { messages, decisions }) {
  const possible = history.filter((call) => call.result || isUnknown(call));
  const sent = new Set(possible.map(({ args }) => args.payload?.body ?? args.title));
  return [...groupBy([...messages, ...decisions], (row) => row.body ?? row.title)].flatMap(([text, rows]) =>
    rows.length > 1
      ? [`${text} was stored ${rows.length} times`]
      : sent.has(text)
        ? []
        : [`${text} was never accepted`],
  );
}

/** `holds` are `{ thing, who, from, until }`: times during which `who` was certainly entitled to `thing` alone. */
function overlaps(noun, holds) {
  const real = holds.filter(({ from, until }) => from < until).toSorted((one, other) => one.from - other.from);
  return [...groupBy(real, (hold) => hold.thing)].flatMap(([thing, all]) =>
    all.flatMap((hold, index) => (all[index + 1]?.from < hold.until ? [`double ${noun} on ${thing}`] : [])),
  );
}

function doubleLeases(history) {
  const acks = new Map(successes(history, "ack").map((call) => [call.args.message_id, call]));
  const leases = pulls(history).map(({ call, envelope, lease }) => ({
    thing: envelope.message_id,
    asked: call.start,
    from: call.end,
    until: Date.parse(lease.expires_at),
  }));
  const afterAck = leases.filter(({ thing, asked }) => asked > (acks.get(thing) as any)?.end);
  return [...overlaps("lease", leases), ...afterAck.map(({ thing }) => `${thing} was delivered after its ack`)];
}

function doubleClaims(history) {
  const claims = successes(history, "claim_next_story").filter(({ result }) => result.story);
  const releases = groupBy(
    history.filter(({ tool }) => tool === "release_story"),
    ({ args }) => `${args.story_id} ${args.claim_epoch}`,
  );
  const epochOf = ({ result }) => `${result.story.id} ${result.claim_epoch}`;
  const holds = claims.map((call) => ({
    thing: call.result.story.id,
    from: call.end,
    until: Math.min(
      Date.parse(call.result.claimed_until),
      ...(releases.get(epochOf(call)) ?? []).map(({ start }) => start),
    ),
  }));
  const repeated = [...groupBy(claims, epochOf)].filter(([, same]) => same.length > 1);
  return [...overlaps("claim", holds), ...repeated.map(([epoch]) => `claim ${epoch} was granted twice`)];
}

/**
 * An unlock names no lock, so one that got no answer may yet end a later lock of the same session. The chain says
 * when each lock really ended; a holder is entitled to it until then, or until it asks to unlock.
 */
function doubleLocks(history, { entries }) {
  const ends = new Map(
    entries
      .filter((entry) => entry.event_type === "lock.released")
      .map((entry) => [entry.subject_id, entry.occurred_at]),
  );
  const calls = groupBy(
    history.filter(({ tool }) => tool === "channel_lock" || tool === "channel_unlock"),
    ({ who, args }) => `${who} ${args.target}`,
  );
  const holds = [...calls.values()].flatMap((own) => {
    const firstInDoubt = own.findIndex((call) => call.tool === "channel_unlock" && isUnknown(call));
    return own.flatMap(({ tool, args, result, end }, index) => {
      if (tool !== "channel_lock" || !result) return [];
      const strayUnlock = firstInDoubt >= 0 && firstInDoubt < index ? (ends.get(result.lock.id) as number) : undefined;
      const until = Math.min(
        Date.parse(result.lock.expires_at),
        own[index + 1]?.start ?? Infinity,
        strayUnlock ?? Infinity,
      );
      return [{ thing: args.target, from: end, until }];
    });
  });
  return overlaps("lock", holds);
}

/** In the order of docs/audit.md. The hash is worked out here again, so that the check does not rest on pmq's own. */
const HASHED =
  `workspace_id sequence occurred_at event_type actor_kind actor_id credential_id subject_id project_id facts
  content_hash`.split(/\s+/);

function brokenChain(_, { entries }) {
  const broken = entries.findIndex((entry, index) => {
    const text = JSON.stringify([entries[index - 1]?.hash ?? "0".repeat(64), ...HASHED.map((field) => entry[field])]);
    return entry.sequence !== index + 1 || entry.hash !== createHash("sha256").update(text).digest("hex");
  });
  return broken < 0 ? [] : [`the chain is broken at ${broken + 1}`];
}

function unauditedWrites(history, { entries }) {
  const audited = new Set(
    entries.map((entry) => `${entry.event_type} ${entry.subject_id} ${JSON.parse(entry.facts)?.attempt ?? ""}`.trim()),
  );
  const expected = [
    ...successes(history, "send").map(({ result }) => `message.accepted ${result.message.message_id}`),
    ...pulls(history).map(({ envelope }) => `message.leased ${envelope.message_id} ${envelope.retry_count + 1}`),
    ...successes(history, "ack").map(({ args }) => `message.acked ${args.message_id}`),
    ...successes(history, "channel_lock").map(({ result }) => `lock.taken ${result.lock.id}`),
    ...successes(history, "channel_unlock").map(({ result }) => `lock.released ${result.lock.id}`),
  ];
  const claims = groupBy(
    entries.filter((entry) => entry.event_type === "story.claimed"),
    (entry) => entry.subject_id,
  );
  const granted = groupBy(
    successes(history, "claim_next_story").filter(({ result }) => result.story),
    ({ result }) => result.story.id,
  );
  return [
    ...expected.filter((entry) => !audited.has(entry)),
    ...[...granted]
      .filter(([id, told]) => told.length > (claims.get(id)?.length ?? 0))
      .map(([id]) => `story.claimed ${id}`),
  ].map((entry) => `the chain lacks ${entry}`);
}

/** A node that cannot do something says 503. */
function faults(history) {
  return history.filter(({ status }) => status === 500).map(({ tool }) => `${tool} answered 500`);
}

export function check(history, stored) {
  const checks = [
    lostWrites,
    strayWrites,
    doubleLeases,
    doubleClaims,
    doubleLocks,
    brokenChain,
    unauditedWrites,
    faults,
  ];
  return checks.flatMap((each) => each(history, stored));
}
