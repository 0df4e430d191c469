import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BuiltPmq } from "../support/built.ts";
import { SECRET_KEY } from "../support/engines.ts";
import { HttpCaller } from "../support/http-caller.ts";
import { held } from "../support/mail.ts";
import { createDatabase, findPostgres, sql, startCluster } from "../support/postgres.ts";
import { plan } from "../support/stories.ts";
import { until } from "../support/system.ts";
import { check } from "./checker.ts";
import { startProxy } from "./proxy.ts";
import { isUnknown, Workload } from "./workload.ts";

/** Each round kills two nodes, freezes one and stops PostgreSQL twice. */
const ROUNDS = Number(process.env.PMQ_TEST_FAULT_ROUNDS ?? 1);
const WRITES = ["send", "ack", "release_story", "channel_unlock", "append_decision_log"];
const BLOCKED = `select 1 from pg_stat_activity where wait_event_type = 'Lock' and state_change < now() - interval '150 ms'`;

describe.skipIf(!findPostgres())("three nodes behind a proxy", () => {
  let postgres, databaseUrl, proxy, load, lead, stored, firstHead, workspaceId;
  let nodes = [];

  /** Waits for every kind of write to succeed some more times, each call begun after now. */
  async function progress(times = 5) {
    const [start, from] = [Date.now(), load.history.length];
    const done = (tool) =>
      load.history.slice(from).filter((call) => call.tool === tool && call.result && call.start > start);
    await until(() => WRITES.every((tool) => done(tool).length >= times));
  }

  const readiness = (ready) => until(() => proxy.nodes.every((node) => node.ready === ready));

  async function kill(node) {
    await node.stop("SIGKILL");
    await progress();
    await node.serve([], "ignore");
  }

  /** At the worst moment: while it holds the workspace's lock. The others must go on before it thaws. */
  async function freeze({ process: child }) {
    await until(async () => {
      child.kill("SIGSTOP");
      await pause(250);
      if ((await sql(databaseUrl, BLOCKED)).length > 0) return true;
      child.kill("SIGCONT");
      await pause(20 + 50 * Math.random());
      return false;
    }, 60_000);
    await progress();
    child.kill("SIGCONT");
  }

  async function restartPostgres(signal) {
    await postgres.halt(signal);
    if (signal === "SIGINT") await readiness(false);
    await postgres.start();
  }

  async function readStore() {
    const messages = await sql(
      databaseUrl,
      "select id, payload::json->>'body' as body, status from messages join deliveries using (id)",
    );
    const entries = await sql(databaseUrl, "select to_json(entry) as row from audit_entries entry order by sequence");
    return {
      messages,
      decisions: await sql(databaseUrl, "select id, title from decisions"),
      entries: entries.map(({ row }) => row),
    };
  }

  const signedHead = async (caller) =>
    (await caller.over("rest").call("get_signed_tree_head", { tenant_id: workspaceId })).data;

  beforeAll(
    async () => {
      postgres = await startCluster(findPostgres(), { durable: true });
      databaseUrl = await createDatabase(postgres.url);
      nodes = await Promise.all([1, 2, 3].map(() => BuiltPmq.create({ databaseUrl, secretKey: SECRET_KEY })));
      await Promise.all(nodes.map((node) => node.serve([], "ignore")));
      proxy = await startProxy(nodes.map((node) => node.url));
      const admin = new HttpCaller(proxy.url, { credential: await nodes[0].credential("pat", "user") });
      const account = async (name, role = "agent") => (await admin.call("create_account", { name, role })).credential;
      lead = admin.with({ credential: await account("lead", "orchestrator") });
      await admin.call("create_project", { name: "Main" });
      // A claim whose answer is lost keeps its story, so there are some to spare.
      await plan(
        lead,
        Array.from({ length: 20 + 10 * ROUNDS }, (_, index) => `1.${index + 1}`),
      );
      [{ id: workspaceId }] = await sql(databaseUrl, "select id from workspaces");
      firstHead = await signedHead(lead);

      load = new Workload(proxy.url, { alice: await account("alice"), bob: await account("bob") });
      const running = load.run();
      for (let round = 0; round < ROUNDS; round++) {
        const [first, second, third] = [0, 1, 2].map((offset) => nodes[(round + offset) % 3]);
        const faults = [
          () => kill(first),
          () => restartPostgres("SIGQUIT"),
          () => freeze(second),
          () => kill(third),
          () => restartPostgres("SIGINT"),
        ];
        for (const fault of faults) {
          await readiness(true);
          await progress();
          await fault();
        }
      }
      await readiness(true);
      await progress();
      load.running = false;
      await running;

      // Mail that was leased to a lost reply comes back when its lease ends.
      const call = load.caller("bob", "last");
      await until(async () => {
        const { result } = await call("get_pending", { max: 100 });
        await Promise.all(result.data.map((message) => call("ack", held(message))));
        return (await sql(databaseUrl, "select 1 from deliveries where status = 'open' limit 1")).length === 0;
      });
      stored = await readStore();
    },
    120_000 + ROUNDS * 180_000,
  );

  afterAll(async () => {
    if (load) load.running = false;
    proxy?.close();
    await Promise.all(nodes.map((node) => node.stop("SIGKILL")));
    await postgres?.remove();
  });

  test("lose no acknowledged write, grant nothing twice and keep the chain whole", async ({ annotate }) => {
    const { history } = load;
    const cutOff = history.filter(isUnknown).length;
    await annotate(`${history.length} calls, ${cutOff} of them cut off; ${stored.entries.length} audit entries`);
    expect(check(history, stored)).toEqual([]);
    expect((await nodes[0].json(["audit", "verify"])).workspaces).toMatchObject([{ intact: true }]);
    // The faults were felt, locks were fought over, and every node took part.
    expect(history.map(({ code }) => code)).toEqual(
      expect.arrayContaining(["POSTMQ_UNAVAILABLE", "POSTMQ_CONNECTION_LOST", "lock_conflict"]),
    );
    expect(Math.min(...proxy.nodes.map((node) => node.served))).toBeGreaterThan(50);
  });

  test("sign with the key that they began with", async () => {
    for (const [index, { url }] of nodes.entries()) {
      // A new entry, so that this node has to sign.
      await lead.at(url).call("create_project", { name: `After ${index}` });
      const head = await signedHead(lead.at(url));
      expect(head.chain_position).toBeGreaterThan(stored.entries.length + index);
      expect(head.verifier_key).toBe(firstHead.verifier_key);
    }
  });

  const first = (history, tool, holds = (_) => true) =>
    history.find((call) => call.tool === tool && call.result && holds(call.result));
  const aPull = (history) => first(history, "get_pending", ({ data }) => data.length > 0);
  const aClaim = (history) => first(history, "claim_next_story", ({ story }) => story);
  const drop = (rows, matches) => rows.splice(rows.findIndex(matches), 1);
  const sentId = (history) => first(history, "send").result.message.message_id;
  const rival = (call, changes = {}) => ({
    ...call,
    who: "rival",
    end: call.end + 1,
    result: { ...call.result, ...changes },
  });

  test.for<[string, (history, store) => unknown]>([
    ["lost message", (history, { messages }) => drop(messages, ({ id }) => id === sentId(history))],
    [
      "lost ack",
      (history, { messages }) =>
        (messages.find(({ id }) => id === first(history, "ack").args.message_id).status = "open"),
    ],
    [
      "lost decision",
      (history, { decisions }) =>
        drop(decisions, ({ title }) => title === first(history, "append_decision_log").args.title),
    ],
    ["stored 2 times", (_, { messages }) => messages.push({ ...messages[0], id: "again" })],
    ["never accepted", (_, { decisions }) => decisions.push({ id: "stray", title: "Stray" })],
    ["double lease", (history) => history.push(rival(aPull(history)))],
    ["after its ack", (history) => history.push({ ...aPull(history), start: Infinity, end: Infinity })],
    ["double claim", (history) => history.push(rival(aClaim(history), { claim_epoch: -1 }))],
    ["granted twice", (history) => history.push({ ...aClaim(history), end: Infinity })],
    ["double lock", (history) => history.push(rival(first(history, "channel_lock")))],
    ["broken at 10", (_, { entries }) => entries.splice(9, 1)],
    ["broken at 20", (_, { entries }) => (entries[19].actor_id = "other")],
    ["chain lacks", (_, { entries }) => entries.splice(entries.length / 2)],
    ["answered 500", (history) => history.push({ tool: "send", args: {}, status: 500 })],
  ])("the checker finds a planted fault: %s", ([complaint, plant]) => {
    const [history, store] = structuredClone([load.history, stored]);
    plant(history, store);
    expect(check(history, store)).toContainEqual(expect.stringContaining(complaint));
  });
});
