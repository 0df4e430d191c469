import { sql as query } from "kysely";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineFeature, defineOperation, SECOND } from "../src/core/index.ts";
import { features } from "../src/features/index.ts";
import { createLog } from "../src/server/log.ts";
import { post } from "./support/mail.ts";
import { sql } from "./support/postgres.ts";
import { onBothEngines, onOneEngine } from "./support/world.ts";

const TOKEN = "for-prometheus";
const SECRET = "hunter2";

const FAILURES = {
  repeated: ({ db }, text) => query`insert into words values (${text}, 1), (${text}, 1)`.execute(db),
  incomplete: ({ db }, text) => query`insert into words values (${text}, null)`.execute(db),
  mistyped: ({ db }, text) => db.raw.insertRows("words", ["word", "count"], [{ word: text, count: `"${text}` }]),
  unparsed: (_, text) => JSON.parse(text),
  wrapped: (_, text) => Promise.reject(new Error(`Odd:\n    at ${text}`, { cause: new Error(text) })),
};

const failing = defineFeature({
  area: "failing",
  migrations: [
    {
      name: "failing-1",
      sql: () => "create table words (word ctext unique, count integer not null check (count < 9))",
    },
  ],
  operations: [
    defineOperation({
      name: "fail",
      description: "",
      effect: "write",
      access: {},
      route: "POST /fail",
      input: z.object({ how: z.string(), text: z.string() }),
      output: z.object({}),
      write: ({ how, text }, tx) => FAILURES[how](tx, text),
    }),
  ],
});

onBothEngines(
  "monitoring",
  (world) => {
    const scrape = (token) => fetch(`${world.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });

    /** Sends the server's log through the real formatter, into the returned list. */
    function captureLog({ onTestFinished }) {
      const lines = [];
      const { services, store } = world.server.runtime;
      const { error } = services.log;
      services.log.error = createLog(store, world.clock, { write: (line) => lines.push(line) }).error;
      onTestFinished(() => void (services.log.error = error));
      return lines;
    }

    test("metrics count calls, open only to their own token, and name no workspace", async () => {
      const { pat, workspace } = await world.workspace({ pat: "user" });
      await post(pat, pat);
      await post(pat.over("rest"), pat);
      await pat.refusal("send");
      await pat.fetch("/api/v1/tools/made_up", { method: "POST" });
      expect([(await scrape("")).status, (await scrape(pat.identity.credential)).status]).toEqual([401, 401]);
      await scrape(TOKEN);
      const text = await (await scrape(TOKEN)).text();
      expect(text.split("\n")).toEqual(
        expect.arrayContaining([
          'pmq_calls_total{operation="send",status="201"} 2',
          'pmq_calls_total{operation="send",status="400"} 1',
          'pmq_calls_total{operation="none",status="401"} 2',
          'pmq_calls_total{operation="none",status="404"} 1',
          'pmq_store_up{for="writes"} 1',
          'pmq_job_delay_seconds{kind="sign_tree_heads"} 0',
          "pmq_in_flight_bytes 0",
          expect.stringMatching(/^process_resident_memory_bytes \d+/),
        ]),
      );
      for (const name of [workspace.id, pat.id, "made_up"]) expect(text).not.toContain(name);
    });

    test("a fault is logged under the request id that the caller got, without what the caller sent", async (context) => {
      const lines = captureLog(context);
      const { me } = await world.workspace({ me: "agent" });
      for (const how of Object.keys(FAILURES)) {
        const error = await me.refusal("fail", { how, text: SECRET });
        const [line] = lines.splice(0);
        expect(JSON.parse(line)).toMatchObject({
          request_id: error.request_id,
          operation: "fail",
          err: {
            type: expect.stringMatching(/Error$/),
            stack: expect.arrayContaining([expect.stringMatching(/:\d+/)]),
          },
        });
        expect(line + JSON.stringify(error)).not.toContain(SECRET);
      }
    });

    test.runIf(world.engine === "postgres")(
      "a database that takes no writes is not ready, and logs a line a second",
      async (context) => {
        const lines = captureLog(context);
        const { me } = await world.workspace({ me: "agent" });
        const ready = async () => {
          world.clock.advance(SECOND);
          const response = await fetch(`${world.url}/readyz`);
          return [response.status, await response.json()];
        };
        await sql(
          world.settings.databaseUrl,
          `create function refuse() returns trigger language plpgsql as 'begin raise disk_full; end';
         create trigger refusing before insert on installation execute function refuse();
         create trigger refusing before insert on messages execute function refuse()`,
        );
        for (let call = 0; call < 3; call++) await expect(post(me, me)).rejects.toThrow("POSTMQ_UNAVAILABLE");
        expect(await ready()).toEqual([503, { status: "unavailable", reads: true, writes: false }]);
        await expect(post(me, me)).rejects.toThrow("POSTMQ_UNAVAILABLE");
        expect(lines.map((line) => JSON.parse(line).unlogged)).toEqual([0, 2]);
        await sql(world.settings.databaseUrl, "drop function refuse cascade");
        expect(await ready()).toEqual([200, { status: "ok", reads: true, writes: true }]);
      },
    );
  },
  { settings: { metricsToken: TOKEN }, features: [...features, failing] },
);

onOneEngine("with no metrics token", (world) => {
  test("there are no metrics", async () => {
    expect((await fetch(`${world.url}/metrics`, { headers: { authorization: "Bearer undefined" } })).status).toBe(404);
  });
});
