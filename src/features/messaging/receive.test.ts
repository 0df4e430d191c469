import { expect, test, vi } from "vitest";
import { bodies, held, note, post, progress, take } from "../../../test/support/mail.ts";
import { until } from "../../../test/support/system.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { SECOND } from "../../core/index.ts";

const PAIR = { alice: "agent", bob: "agent" };
const WAIT = { wait: "PT19S" };
const WAIT_MS = 19 * SECOND;

onBothEngines("receiving", (world) => {
  test("the most urgent comes first, then the oldest", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    for (const body of ["low 1", "normal 1", "high 1", "normal 2", "high 2"])
      await post(alice, bob, body, { priority: body.split(" ")[0] });
    expect(await bodies(bob, { max: 3 })).toEqual(["high 1", "high 2", "normal 1"]);
    expect(await bodies(bob)).toEqual(["normal 2", "low 1"]);
  });

  test("a filter takes only what matches", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    await post(alice, bob, "plain");
    await post(alice, bob, "low", { priority: "low" });
    await post(alice, bob, "grouped", { correlation_id: "job-1" });
    expect(await bodies(bob, { filter: { template: ["directive"] } })).toEqual([]);
    expect(await bodies(bob, { filter: { correlation_id: "job-1", template: ["freeform_note"] } })).toEqual([
      "grouped",
    ]);
    expect(await bodies(bob, { filter: { priority: ["low", "high"] } })).toEqual(["low"]);
    expect(await bodies(bob, { filter: { template: null } })).toEqual(["plain"]);
  });

  test("by default it leases only what fits a short reply", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    for (let count = 0; count < 5; count++) await post(alice, bob, "x".repeat(10_000));
    expect((await bob.call("get_pending")).meta).toMatchObject({ count: 2, has_more: true });
    expect((await bob.call("get_pending", { max: 10 })).meta).toMatchObject({ count: 3, has_more: false });
  });

  test.for([
    { wait: 20 },
    { wait: "20" },
    { wait: "PT21S" },
    { wait_seconds: 5 },
    { max: 0 },
    { max: 101 },
    { visibility_timeout: "-PT1S" },
  ])("%j is refused by name", async (args) => {
    const { bob } = await world.workspace(PAIR);
    expect((await bob.refusal("get_pending", args)).details.field).toBe(Object.keys(args)[0]);
  });

  test("a long poll is woken by a send, and ends empty when its time is up", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    const polls = [bodies(bob, WAIT), bodies(bob, WAIT)];
    await world.clock.sleepers(2, WAIT_MS);
    await post(alice, bob, "wake up");
    expect(await Promise.race(polls)).toEqual(["wake up"]);
    await world.clock.sleepers(1, WAIT_MS);
    world.clock.advance(WAIT_MS);
    expect((await Promise.all(polls)).flat()).toEqual(["wake up"]);
  });

  test("a long poll is woken by a lease running out, and by a delay running out", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    await post(alice, bob);
    await take(bob, { visibility_timeout: "PT11S" });
    const afterLease = bob.call("get_pending", WAIT);
    await world.clock.sleepers(1, 11 * SECOND);
    world.clock.advance(11 * SECOND);
    const [again] = (await afterLease).data;

    const afterDelay = bob.call("get_pending", WAIT);
    await world.clock.sleepers(1, WAIT_MS);
    await bob.call("nack", { ...held(again), reason: "Later", redeliver_after: "PT7S" });
    await world.clock.sleepers(1, 7 * SECOND);
    world.clock.advance(7 * SECOND);
    expect((await afterDelay).data).toMatchObject([{ envelope: { retry_count: 2, nack_reason: "Later" } }]);
  });

  test.for(["mcp", "rest"])("a poller that disconnects from %s takes nothing with it", async (via) => {
    const { alice, bob } = await world.workspace(PAIR);
    const leaving = new AbortController();
    const poll = bob
      .over(via)
      .attempt("get_pending", WAIT, { signal: leaving.signal })
      .catch(() => "left");
    await world.clock.sleepers(1, WAIT_MS);
    leaving.abort();
    await world.clock.sleepers(0, WAIT_MS);
    expect(await poll).toBe("left");
    expect(await progress(alice, await post(alice, bob))).toMatchObject({ state: "pending", delivery_count: 0 });
  });

  test("a poller that leaves during its own commit gives the message back, in its place", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    const first = await post(alice, bob, "first");
    await post(alice, bob, "second");
    const { dispatcher, store } = world.server.runtime;
    const leaving = new AbortController();
    const { broadcast } = store;
    // The last step of a commit.
    store.broadcast = (db, topics) => (leaving.abort(), broadcast(db, topics));
    const visit = {
      caller: await dispatcher.authenticate(bob.identity.credential),
      hints: {},
      signal: () => leaving.signal,
    };
    const outcome = await dispatcher.dispatch(visit, "get_pending", { max: 1 });
    store.broadcast = broadcast;

    expect(outcome.body.data).toEqual([]);
    expect((await alice.call("browse_audit_log", { envelope_id: first })).data[0].event_type).toBe("message.returned");
    expect((await bob.call("get_pending")).data).toMatchObject([
      { payload: { body: "first" }, envelope: { retry_count: 0 } },
      {},
    ]);
  });

  test("an older client's cancellation ends its poll", async () => {
    const { bob } = await world.workspace(PAIR);
    const poll = bob.rpc("tools/call", { name: "get_pending", arguments: WAIT }, { id: "poll" });
    await world.clock.sleepers(1, WAIT_MS);
    const body = JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: "poll" } });
    expect((await bob.fetch("/mcp", { method: "POST", body })).status).toBe(202);
    expect((await poll).result.structuredContent.data).toEqual([]);
  });

  test("a credential revoked during its poll receives nothing", async () => {
    const { alice, bob, workspace } = await world.workspace(PAIR);
    const poll = bob.refusal("get_pending", WAIT);
    await world.clock.sleepers(1, WAIT_MS);
    await workspace.operator("revoke_credential", { credential_id: bob.credentialId });
    const sent = await post(alice, bob);
    expect([(await poll).code, (await progress(alice, sent)).state]).toEqual(["POSTMQ_UNAUTHENTICATED", "pending"]);
  });

  test("a parked poll is served by the send's own commit, if its filter allows", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    const polls = ["low", "normal"].map((name) => bob.call("get_pending", { ...WAIT, filter: { priority: [name] } }));
    await world.clock.sleepers(2, WAIT_MS);
    const commits = vi.spyOn(world.server.runtime.store, "transaction");
    await post(alice, bob);
    expect([(await polls[1]).data.length, commits.mock.calls.length]).toEqual([1, 1]);
    commits.mockRestore();
    await alice.call("send", { ...note("bob"), priority: "low" });
    expect((await polls[0]).data).toMatchObject([{ envelope: { priority: "low", retry_count: 0 } }]);
  });

  test("simultaneous polls share a limit on their replies, and each still gets a message", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    const messages = Array.from({ length: 30 }, () => ({ ...note("bob"), payload: { body: "x".repeat(200_000) } }));
    for (let batch = 0; batch < 4; batch++) await alice.call("send_batch", { messages });
    const { dispatcher } = world.server.runtime;
    const visit = {
      caller: await dispatcher.authenticate(bob.identity.credential),
      hints: {},
      signal: () => new AbortController().signal,
    };
    const polls = Array.from({ length: 6 }, () => dispatcher.dispatch(visit, "get_pending", { max: 100 }));
    expect((await Promise.all(polls)).map(({ body }) => body.data.length)).toEqual([19, 19, 19, 19, 3, 1]);
  });

  test("an empty poll takes no lock", async () => {
    const { bob } = await world.workspace(PAIR);
    const polled = await world.tamper(async (db) => {
      await db
        .updateTable("audit_heads")
        .set((eb) => ({ hash: eb.ref("hash") }))
        .execute();
      return bodies(bob);
    });
    expect(polled).toEqual([]);
  });

  test("50 consumers never hold one message at once", async () => {
    const { alice, bob } = await world.workspace(PAIR);
    const nodes = world.engine === "postgres" ? [world.url, (await world.addNode()).url] : [world.url];
    for (let batch = 0; batch < 2; batch++)
      await alice.call("send_batch", { messages: Array.from({ length: 100 }, () => note("bob")) });
    const holding = new Set();
    const doubles = [];
    let acked = 0;
    const consume = async (consumer, filter) => {
      const { data } = await consumer.call("get_pending", { max: 2, filter });
      for (const { envelope } of data)
        if (holding.size === holding.add(envelope.message_id).size) doubles.push(envelope);
      for (const message of data) {
        const giveUp = message.envelope.retry_count === 0;
        if (giveUp) holding.delete(message.envelope.message_id);
        await consumer.call(giveUp ? "nack" : "ack", { ...held(message), ...(giveUp && { reason: "Again" }) });
        if (!giveUp) acked++;
      }
      return acked >= 200;
    };
    const filters = [undefined, { priority: ["normal"] }, { template: ["freeform_note"] }];
    await Promise.all(
      Array.from({ length: 50 }, (_, index) =>
        until(() => consume(bob.at(nodes[index % nodes.length]), filters[index % 3])),
      ),
    );
    expect([doubles, acked, holding.size]).toEqual([[], 200, 200]);
  });
});
