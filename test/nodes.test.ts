import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { defineFeature, defineJob, MINUTE } from "../src/core/index.ts";
import { features } from "../src/features/index.ts";
import { startServer } from "../src/server/server.ts";
import { bodies, note, post } from "./support/mail.ts";
import { sql } from "./support/postgres.ts";
import { until } from "./support/system.ts";
import { onBothEngines } from "./support/world.ts";

/** Each run of the job lasts until the test ends it. */
const runs = [];
const slowJob = defineJob({ name: "slow", leaseMs: MINUTE, run: () => new Promise<void>((end) => runs.push(end)) });
const all = [...features, defineFeature({ area: "slow", operations: [], jobs: [slowJob] })];

onBothEngines(
  "two nodes",
  (world) => {
    async function parkedElsewhere() {
      const { alice, bob } = await world.workspace({ alice: "agent", bob: "agent" });
      const poll = bodies(bob.at((await world.addNode()).url), { wait: "PT19S" });
      await world.clock.sleepers(1, 19_000);
      return { poll, send: () => post(alice, bob) };
    }

    test("a send on one wakes a poll on the other", async () => {
      const { poll, send } = await parkedElsewhere();
      await send();
      expect(await poll).toEqual(["Hello"]);
    });

    test("a send made while the link was down is found on reconnecting", async () => {
      const { poll, send } = await parkedElsewhere();
      const listeners =
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and query like '%listen pmq'";
      expect((await sql(world.settings.databaseUrl, listeners)).length).toBeGreaterThan(1);
      await send();
      expect(await poll).toEqual(["Hello"]);
    });

    test("a revocation on one reaches the other without time passing", async () => {
      const { alice, workspace } = await world.workspace({ alice: "agent" });
      const there = alice.at((await world.addNode()).url);
      await there.call("get_tenant");
      await workspace.operator("revoke_credential", { credential_id: alice.credentialId });
      expect(await until(async () => (await there.attempt("get_tenant")).body.error?.code)).toBe(
        "POSTMQ_UNAUTHENTICATED",
      );
    });

    test("one workspace's lock holds up no other", async () => {
      const [held, free] = [await world.workspace({ me: "agent" }), await world.workspace({ me: "agent" })];
      let waiting: Promise<unknown>;
      await world.tamper(async (db) => {
        await db.selectFrom("audit_heads").selectAll().where("id", "=", held.workspace.id).forUpdate().execute();
        waiting = post(held.me, held.me);
        await post(free.me, free.me);
        expect(await bodies(held.me)).toEqual([]);
      });
      await waiting;
      expect(await bodies(held.me)).toEqual(["Hello"]);
    });

    test("a node that stalls halfway through a statement loses the workspace's lock", async () => {
      const { me, workspace } = await world.workspace({ me: "agent" });
      const options = encodeURIComponent("-c lock_timeout=200ms -c idle_in_transaction_session_timeout=2s");
      const databaseUrl = `${world.settings.databaseUrl}?options=${options}`;
      const node = await startServer(
        { ...world.settings, databaseUrl },
        { features: all, clock: world.clock, log: { error() {} } },
      );
      onTestFinished(() => node.close());
      const stalled: any = new pg.Client({ connectionString: world.settings.databaseUrl, application_name: "pmq" });
      await stalled.on("error", () => {}).connect();
      await stalled.query(`begin; select from audit_heads where id = '${workspace.id}' for update`);
      stalled.connection.parse({ text: "select 1" });
      const send = () => me.at(node.url).attempt("send", note("me"));
      expect((await send()).body.error.code).toBe("POSTMQ_UNAVAILABLE");
      await until(async () => (await send()).ok);
      expect(await bodies(me)).toEqual(["Hello"]);
    });
  },
  { engines: ["postgres"], features: all },
);

onBothEngines(
  "two nodes with limits and jobs",
  (world) => {
    let other;
    beforeAll(async () => void (other = await world.addNode()));

    test("spend one allowance, and what they overdraw together is paid back", async () => {
      const { me } = await world.workspace({ me: "agent" });
      const there = me.at(other.url);
      const accepted = async (caller, count) =>
        (await caller.call("send_batch", { messages: Array.from({ length: count }, () => note("me")) })).meta.succeeded;
      const wait = async (caller) =>
        (await caller.attempt("validate", note("me"))).body.error?.details.retry_after_seconds;
      // Before either has heard from the other, each admits from the whole burst of 20.
      expect([await accepted(me, 15), await accepted(there, 15)]).toEqual([15, 15]);
      world.clock.advance(100);
      // Ten over, at six seconds each, and one more to be able to send.
      await until(async () => (await wait(me)) === 66 && (await wait(there)) === 66);
      world.clock.advance(2 * MINUTE);
      expect(await accepted(me, 30)).toBe(10);
      world.clock.advance(100);
      await until(() => wait(there));
      expect(await accepted(there, 30)).toBe(0);
    });

    test("run a job on one at a time, even when a stalled node ends it late", async () => {
      const jobs = () =>
        sql(
          world.settings.databaseUrl,
          "select attempts::int, leased_until > 0 as leased from jobs where kind = 'slow'",
        );
      await world.server.runtime.operator.write((tx) => tx.enqueue(slowJob, null));
      await until(() => runs.length > 0);
      expect(await jobs()).toEqual([{ attempts: 1, leased: true }]);
      world.clock.advance(MINUTE);
      await until(() => {
        for (const { runtime } of [world.server, other]) runtime.services.signals.raiseAll();
        return runs.length > 1;
      });
      onTestFinished(() => runs.forEach((end) => end()));
      runs[0]();
      // The stalled node is idle once it has saved its late result.
      await Promise.race([world.server.jobs.settle(), other.jobs.settle()]);
      expect([runs.length, await jobs()]).toEqual([2, [{ attempts: 2, leased: true }]]);
      runs[1]();
      await until(async () => (await jobs()).length === 0);
    });
  },
  { engines: ["postgres"], features: all, settings: { rateLimits: { send: 10, validate: 1e6, workspace: 1e6 } } },
);
