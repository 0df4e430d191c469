import * as fc from "fast-check";
import { expect, test } from "vitest";
import { bodies, held, post, progress, take } from "../../../test/support/mail.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { DAY, MINUTE, SECOND } from "../../core/index.ts";

const PAIR = { alice: "agent", bob: "agent" };
const TRIES = { high: 10, normal: 5, low: 3 };

/** The documented rules, restated by stepping time forward instead of deciding on read. */
class Model {
  messages = [];

  catchUp(now) {
    for (const message of this.messages) {
      if (message.state === "leased" && message.until <= now && message.until < message.expires) {
        message.state = message.tries >= TRIES[message.priority] ? "dead_letter" : "pending";
      }
      if (["pending", "leased"].includes(message.state) && message.expires <= now) message.state = "expired";
    }
  }

  next(now) {
    const rank = (message) => Object.keys(TRIES).indexOf(message.priority);
    const ready = this.messages.filter((message) => message.state === "pending" && message.until <= now);
    return ready.toSorted((one, other) => rank(one) - rank(other) || one.until - other.until)[0];
  }
}

const anyLease = fc.nat(3);
const step = fc.oneof(
  fc.record({
    do: fc.constant("send"),
    priority: fc.constantFrom("low", "low", "normal", "high"),
    life: fc.constantFrom(45, 400, 9_000),
  }),
  { weight: 4, arbitrary: fc.record({ do: fc.constant("pull"), seconds: fc.constantFrom(1, 30, 700) }) },
  fc.record({ do: fc.constant("ack"), lease: anyLease }),
  {
    weight: 2,
    arbitrary: fc.record({
      do: fc.constant("nack"),
      lease: anyLease,
      delay: fc.constantFrom(0, 0, 20),
      terminate: fc.constantFrom(false, false, true),
    }),
  },
  fc.record({ do: fc.constant("extend_lease"), lease: anyLease, seconds: fc.constantFrom(0, 25, 900) }),
  { weight: 3, arbitrary: fc.record({ do: fc.constant("wait"), seconds: fc.constantFrom(5, 10, 10, 30, 61) }) },
  fc.record({ do: fc.constant("requeue"), lease: anyLease }),
);

const within = (seconds) => Math.min(Math.max(seconds, 10), 600) * SECOND;

async function playLeaseStep(move, { message, args }, bob, now) {
  const holds = message.lease === args.lease_id && message.state === "leased";
  const extra = {
    nack: { reason: "No", redeliver_after: `PT${move.delay}S`, terminate: move.terminate },
    extend_lease: { additional_seconds: move.seconds },
  }[move.do];
  const { ok } = await bob.attempt(move.do, { ...args, ...extra });
  if (move.do === "ack") {
    expect(ok).toBe(holds || (message.state === "acked" && message.lease === args.lease_id));
    if (holds) message.state = "acked";
  } else if (move.do === "nack") {
    expect(ok).toBe(holds);
    const dead = move.terminate || message.tries >= TRIES[message.priority];
    if (holds) Object.assign(message, { state: dead ? "dead_letter" : "pending", until: now + move.delay * SECOND });
  } else {
    const limit = Math.min(message.expires, message.leasedAt + 60 * MINUTE);
    expect(ok).toBe(holds && message.until < limit && now - message.extendedAt >= 10 * SECOND);
    if (ok) Object.assign(message, { until: Math.min(message.until + within(move.seconds), limit), extendedAt: now });
  }
}

onBothEngines("leases", (world) => {
  const secondsLeft = (lease) => (Date.parse(lease.expires_at) - world.clock.now()) / SECOND;

  async function holding(sendExtra?, pullExtra?) {
    const callers = await world.workspace({ ...PAIR, owner: "user" });
    const id = await post(callers.alice, callers.bob, "work", sendExtra);
    const lease = await take(callers.bob, pullExtra);
    const extend = (additional_seconds) => callers.bob.attempt("extend_lease", { ...lease, additional_seconds });
    return { ...callers, id, lease, extend };
  }

  test("random histories agree with a model of the rules", async () => {
    const reached = new Set();
    const play = async (moves) => {
      const { alice, bob, owner } = await world.workspace({ ...PAIR, owner: "user" });
      const model = new Model();
      const leases = [];
      for (const move of [{ do: "send", priority: "low", life: 9_000 }, ...moves]) {
        const now = world.clock.now();
        const target = leases.at(-1 - (move.lease % leases.length));
        if (move.do === "wait") await world.runJobs(move.seconds * SECOND);
        else if (move.do === "send") {
          const id = await post(alice, bob, "work", { priority: move.priority, expires_in: `PT${move.life}S` });
          model.messages.push({
            ...move,
            id,
            state: "pending",
            tries: 0,
            until: now,
            expires: now + move.life * SECOND,
          });
        } else if (move.do === "pull") {
          const [pulled] = (await bob.call("get_pending", { max: 1, visibility_timeout: `PT${move.seconds}S` })).data;
          const message = model.next(now);
          expect(pulled?.envelope.message_id).toBe(message?.id);
          if (!message) continue;
          const until = Math.min(now + within(move.seconds), message.expires);
          Object.assign(message, {
            state: "leased",
            tries: message.tries + 1,
            until,
            leasedAt: now,
            extendedAt: 0,
            lease: pulled.lease.lease_id,
          });
          leases.push({ message, args: held(pulled) });
        } else if (target && move.do === "requeue") {
          const { message } = target;
          const { ok } = await owner.attempt("requeue_message", { message_id: message.id });
          expect(ok).toBe(["dead_letter", "expired"].includes(message.state));
          if (ok)
            Object.assign(message, { state: "pending", tries: 0, until: now, expires: now + message.life * SECOND });
        } else if (target) await playLeaseStep(move, target, bob, now);

        model.catchUp(world.clock.now());
        const stored = (await alice.call("list_sent_messages", { limit: 100 })).data.toReversed();
        expect(stored.map((row) => [row.state, row.delivery_count])).toEqual(
          model.messages.map((row) => [row.state, row.tries]),
        );
        for (const row of stored) reached.add(row.dead_letter_cause ?? row.state);
      }
    };
    await fc.assert(fc.property(fc.array(step, { minLength: 40, maxLength: 40 }), play), {
      seed: 7467,
      numRuns: 8,
    });
    expect([...reached].toSorted()).toEqual([
      "acked",
      "expired",
      "leased",
      "pending",
      "retries_exhausted",
      "terminated",
    ]);
  });

  test.for([
    [undefined, 120],
    ["PT1S", 10],
    ["PT1H", 600],
  ])("a lease asked for %s lasts %i s", async ([visibility_timeout, seconds]) => {
    const { alice, bob } = await world.workspace(PAIR);
    await post(alice, bob);
    expect(secondsLeft((await bob.call("get_pending", { visibility_timeout })).data[0].lease)).toBe(seconds);
  });

  test("a lapsed lease is expired until the message is taken again, and then not held", async () => {
    const { alice, bob, lease } = await holding();
    expect((await alice.refusal("ack", lease)).code).toBe("POSTMQ_NOT_FOUND");
    world.clock.advance(2 * MINUTE);
    expect((await bob.refusal("ack", lease)).code).toBe("POSTMQ_LEASE_EXPIRED");
    await take(bob);
    expect((await bob.refusal("ack", lease)).code).toBe("POSTMQ_LEASE_NOT_HELD");
  });

  test.for(Object.entries(TRIES))("a %s message is delivered %i times", async ([priority, tries]) => {
    const { alice, bob } = await world.workspace(PAIR);
    const id = await post(alice, bob, "work", { priority });
    for (let attempt = 0; attempt < tries; attempt++)
      await bob.call("nack", { ...(await take(bob)), reason: "Broken" });
    expect(await bodies(bob)).toEqual([]);
    expect(await progress(alice, id)).toMatchObject({
      state: "dead_letter",
      dead_letter_cause: "retries_exhausted",
      nack_reason: "Broken",
    });
  });

  test("a lease extends once in 10 s, and 30 times", async () => {
    const { extend } = await holding();
    expect(secondsLeft((await extend(1)).body.lease)).toBe(130);
    expect((await extend(10)).body.error).toMatchObject({
      code: "POSTMQ_RATE_LIMITED",
      details: { retry_after_seconds: 10 },
    });
    for (let count = 2; count <= 30; count++) {
      world.clock.advance(10 * SECOND);
      expect((await extend(10)).body.lease.extensions).toBe(count);
    }
    world.clock.advance(10 * SECOND);
    expect((await extend(10)).body.error.code).toBe("POSTMQ_LEASE_EXTENSION_LIMIT_EXCEEDED");
  });

  test("a lease lasts an hour at most", async () => {
    const { extend } = await holding();
    const ends = [];
    for (let count = 0; count < 7; count++, world.clock.advance(10 * SECOND)) {
      const { body } = await extend(5_000);
      ends.push(body.error?.code ?? secondsLeft(body.lease) + count * 10);
    }
    expect(ends).toEqual([720, 1_320, 1_920, 2_520, 3_120, 3_600, "POSTMQ_LEASE_AT_CUMULATIVE_CEILING"]);
  });

  test("a lease never outlasts its message", async () => {
    const { extend } = await holding({ expires_in: "PT3M" });
    expect(secondsLeft((await extend(600)).body.lease)).toBe(180);
    expect((await extend(600)).body.error.code).toBe("POSTMQ_LEASE_AT_TTL_CEILING");
  });

  test.for([
    ["ack", { outcome_summary: "x".repeat(501) }],
    ["nack", { reason: "x".repeat(501) }],
    ["nack", { reason: "" }],
    ["nack", { redeliver_after: "PT61M", reason: "x" }],
  ])("%s refuses bad input %# and keeps the lease", async ([tool, args]) => {
    const { bob, lease, id } = await holding();
    expect((await bob.refusal(tool, { ...lease, ...args })).details.field).toBe(Object.keys(args)[0]);
    expect((await progress(bob, id)).state).toBe("leased");
  });

  test("expiry shows at once, and the sweep then audits it", async () => {
    const { alice, bob, owner } = await world.workspace({ ...PAIR, owner: "user" });
    const id = await post(alice, bob);
    await world.server.jobs.stop();
    world.clock.advance(14 * DAY);
    expect([await bodies(bob), (await bob.call("list_inbox")).data]).toEqual([[], []]);
    expect((await owner.call("list_messages", { state: "expired" })).data).toMatchObject([{ message_id: id }]);
    await world.restart();
    await world.runJobs();
    const [last] = (await owner.call("browse_audit_log", { envelope_id: id })).data;
    expect(last).toMatchObject({ event_type: "message.expired", actor_kind: "sweep" });
  });
});
