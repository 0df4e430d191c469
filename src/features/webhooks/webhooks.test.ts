import * as fc from "fast-check";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { BuiltPmq } from "../../../test/support/built.ts";
import { emptyStore, forEachEngine } from "../../../test/support/engines.ts";
import { HttpCaller } from "../../../test/support/http-caller.ts";
import { note, post } from "../../../test/support/mail.ts";
import { sdkOverHttp } from "../../../test/support/mcp-clients.ts";
import { sql } from "../../../test/support/postgres.ts";
import { hookUp, startReceiver } from "../../../test/support/receiver.ts";
import { until } from "../../../test/support/system.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { DAY, HOUR, SECOND } from "../../core/index.ts";

function verifies(secret, { body, headers }) {
  // The library holds the timestamp to the real clock.
  const now = vi.spyOn(Date, "now").mockReturnValue(Number(headers["webhook-timestamp"]) * SECOND);
  try {
    return Boolean(new Webhook(secret).verify(body, headers));
  } catch {
    return false;
  } finally {
    now.mockRestore();
  }
}

onBothEngines("webhooks", (world) => {
  async function hooked(args?, answer?) {
    const callers = await world.workspace({ owner: "user", ann: "agent", bob: "agent" });
    const { hook, ...rest } = await hookUp(world, callers.owner, args, answer);
    const send = async (to = callers.bob) => [await post(callers.ann, to, "Grüße"), await world.runJobs()][0];
    const deliveries = async (filter?) =>
      (await callers.owner.call("list_webhook_deliveries", { ...hook, ...filter })).data;
    const webhook = async () => (await callers.owner.call("get_webhook", hook)).webhook;
    return { ...callers, ...rest, hook, send, deliveries, webhook };
  }

  test("every delivery verifies across a key rotation, and the old key then stops", async () => {
    const { owner, receiver, secret, hook, send } = await hooked();
    const message_id = await send();
    const next = (await owner.call("rotate_webhook_key", hook)).secret;
    await send();
    world.clock.advance(DAY);
    await send();
    expect(receiver.requests.map((request) => [verifies(secret, request), verifies(next, request)])).toEqual([
      [true, false],
      [true, true],
      [false, true],
    ]);
    expect(receiver.requests[0].event).toMatchObject({
      type: "message.accepted",
      data: { envelope: { message_id }, payload: { body: "Grüße" } },
    });
  });

  test("a person checks a webhook through a real MCP client", async () => {
    const { owner, ann, send } = await hooked({ ai_account_id: "bob" });
    const [, message_id] = [await send(ann), await send()];
    const client = await sdkOverHttp("1.x", `${world.url}/mcp`, owner.identity.credential);
    onTestFinished(client.close);
    const [{ webhook_id }] = (await client.call("list_webhooks", { ai_account_id: "bob" })).data;
    expect((await client.call("get_webhook", { webhook_id })).webhook).toMatchObject({
      health: { state: "active" },
      outbox: { delivered: 1 },
    });
    expect((await client.call("list_webhook_deliveries", { webhook_id, message_id })).data).toMatchObject([
      { last_response_status: 204 },
    ]);
  });

  test("a failure is retried under one id for about three days, then dead until replayed", async () => {
    const { owner, receiver, hook, send, deliveries, webhook } = await hooked({}, () => [500, {}, "Oops\0"]);
    await send();
    const start = world.clock.now();
    for (let retry; (retry = (await deliveries())[0].next_retry_at);)
      await world.runJobs(Date.parse(retry) - world.clock.now());
    expect([receiver.requests.length, Math.round((world.clock.now() - start) / DAY) > 1]).toEqual([11, true]);
    expect(await webhook()).toMatchObject({
      health: { state: "failing", consecutive_failures: 11 },
      dead_deliveries: [
        { state: "exhausted", last_response_excerpt: "Oops", exhaustion_reason: expect.stringContaining("500") },
      ],
    });
    receiver.answer = () => 200;
    await owner.call("replay_webhook", hook);
    await world.runJobs();
    expect([new Set(receiver.requests.map(({ id }) => id)).size, (await webhook()).health.state]).toEqual([
      1,
      "active",
    ]);
  });

  test("Retry-After is honoured, a redirect is not followed, and 410 disables", async () => {
    const { receiver, send, deliveries, webhook } = await hooked({}, () => [429, { "retry-after": "3600" }]);
    await send();
    expect(Date.parse((await deliveries())[0].next_retry_at) - world.clock.now()).toBe(HOUR);
    receiver.answer = () => [503, { "retry-after": new Date(world.clock.now() + 2 * HOUR).toUTCString() }];
    await send();
    expect(Date.parse((await deliveries())[0].next_retry_at) - world.clock.now()).toBeGreaterThan(2 * HOUR - SECOND);
    receiver.answer = () => [307, { location: receiver.url }];
    await send();
    receiver.answer = () => 410;
    await send();
    await send();
    expect([receiver.requests.length, (await webhook()).health.state]).toEqual([4, "disabled"]);
    expect((await deliveries()).map((row) => row.state)).toEqual(["failed", "cancelled", "cancelled", "cancelled"]);
  });

  test("a destination that hangs delays no other, and times out", async () => {
    const { owner, ann, bob, receiver, deliveries } = await hooked({}, () => new Promise(() => {}));
    const quick = (await hookUp(world, owner)).receiver;
    for (const count of [1, 2]) {
      await post(ann, bob);
      await until(() => quick.requests.length === count && receiver.requests.length === 1);
    }
    expect((await deliveries()).map((row) => row.state)).toEqual(["pending", "in_flight"]);
    receiver.answer = () => 200;
    await world.runJobs(15 * SECOND);
    expect(await deliveries({ state: "pending_retry" })).toMatchObject([
      { last_error: expect.stringContaining("15 s") },
    ]);
  });

  test("subscriptions choose story, escalation and budget events", async () => {
    const { owner, ann, receiver } = await hooked({ events: ["escalation", "budget"] });
    const stories = (await hookUp(world, owner, { events: ["story"] })).receiver;
    await owner.call("create_project", { name: "Shop" });
    await owner.call("import_stories", {
      payload: { epics: [{ number: 1, title: "Cart", stories: [{ number: "1.1", title: "Add" }] }] },
    });
    const { id: story_id, claim_epoch } = (await ann.call("claim_next_story")).story;
    await owner.call("set_token_budget", { scope_type: "story", scope_id: story_id, budget_millicents: 100 });
    await ann.call("report_token_usage", {
      story_id,
      input_tokens: 1,
      output_tokens: 1,
      model_name: "m",
      cost_millicents: 90,
    });
    await ann.call("escalate_story", { story_id, claim_epoch, reason: "Unclear" });
    await world.runJobs();
    const types = ({ requests }) => requests.map(({ event }) => event.type).toSorted();
    expect(types(receiver)).toEqual(["story.escalated", "token.budget_warning"]);
    expect(receiver.requests.find(({ event }) => event.data.story).event.data.story).toMatchObject({
      story_id,
      title: "Add",
      escalation_reason: "Unclear",
    });
    expect(types(stories)).toEqual(expect.arrayContaining(["story.claimed", "story.escalated"]));
  });

  test("a webhook carries no mail that its maker could not read, and their number is capped", async () => {
    const { owner, workspace, receiver, hook } = await hooked();
    const { url } = receiver;
    const narrow = await workspace.credential(owner, { scopes: ["manage_webhooks", "get_pending"] });
    const choices = [{}, { ai_account_id: "bob" }, { ai_account_id: "owner" }, { events: ["story"] }];
    const statuses = choices.map(async (choice) => (await narrow.attempt("create_webhook", { url, ...choice })).status);
    expect(await Promise.all(statuses)).toEqual([403, 403, 201, 201]);
    await owner.call("disable_webhook", hook);
    await Promise.all(Array.from({ length: 98 }, () => workspace.operator("create_webhook", { url })));
    const refusals = [await owner.refusal("create_webhook", { url }), await owner.refusal("enable_webhook", hook)];
    expect(refusals.map(({ details }) => details.limit)).toEqual([100, 100]);
  });

  test("a destination that the operator has not allowed is refused", async () => {
    const { owner } = await world.workspace({ owner: "user" });
    expect((await owner.refusal("create_webhook", { url: `${world.url}/hook` })).details.field).toBe("url");
  });
});

forEachEngine("webhooks through a crash", (engine) => {
  test("each message arrives at least once, under an unchanged id", async () => {
    const luck = await fc.sample(fc.constantFrom(200, 200, 500), { seed: 7467, numRuns: 40 });
    // Leaves the first round hanging for the crash to cut off, then fails at random, then recovers.
    const receiver = await startReceiver(() => new Promise(() => {}));
    const store = await emptyStore(engine);
    const pmq = await BuiltPmq.create(store, {
      PMQ_ALLOW_OUTBOUND: `listed-only,webhooks=${new URL(receiver.url).host}`,
    });
    onTestFinished(() => pmq.stop().finally(receiver.close));
    const me = new HttpCaller(pmq.url, { credential: await pmq.credential("me", "user") });
    const { webhook, secret } = await pmq.json(["webhook", "create", receiver.url]);
    await pmq.serve();
    await me.call("send_batch", { messages: Array.from({ length: 80 }, () => note("me")) });
    await until(() => receiver.requests.length >= 20);
    await pmq.stop("SIGKILL");
    receiver.answer = () => luck.pop() ?? 200;
    // A dead node's lease, and then each retry's delay, would otherwise have to be waited out.
    if (engine === "postgres") await sql(store.databaseUrl, "update jobs set leased_until = 0");
    await pmq.serve();
    const { webhook_id } = webhook;
    await until(async () => {
      for (const { delivery_id } of (await me.call("list_webhook_deliveries", { webhook_id, state: "pending_retry" }))
        .data) {
        await me.call("replay_webhook", { webhook_id, delivery_id });
      }
      return (await me.call("get_webhook", { webhook_id })).webhook.outbox.delivered === 80;
    });
    const pairs = new Set(receiver.requests.map(({ id, event }) => [id, event.data.envelope.message_id].join()));
    expect([
      pairs.size,
      receiver.requests.length > 100,
      receiver.requests.every((request) => verifies(secret, request)),
    ]).toEqual([80, true, true]);
  });
});
