import { once } from "node:events";
import { request } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { expect, test } from "vitest";
import { headersFor } from "../src/client/client.ts";
import { bodies, note } from "./support/mail.ts";
import { onBothEngines, onOneEngine } from "./support/world.ts";

const nested = (depth) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
const evidence = (item) => ({
  ...note("me"),
  template: "assessment",
  payload: { assessment_kind: "test_run", verdict: "pass", summary: "ok", evidence: [item] },
});

/** Sends headers that fetch would not, and by default no body. */
async function raw(caller, path, headers) {
  const outgoing = request(caller.url + path, {
    method: "POST",
    headers: { ...headersFor(caller.identity), ...headers },
  });
  if (headers["content-length"]) outgoing.flushHeaders();
  else outgoing.end();
  const [response] = await once(outgoing, "response");
  const { error } = JSON.parse(await readAll(response));
  outgoing.destroy();
  return { status: response.statusCode, error };
}

onBothEngines("text that a database could mangle", (world) => {
  test.for([
    [note("me", "a\0b"), "payload.body"],
    [note("me", "a\ud800b"), "payload.body"],
    [note("me\0"), "recipient.friendly_name"],
    [note("me", "x", { idempotency_key: "\udc00" }), "idempotency_key"],
    [note("me", "x", { payload: String.raw`{"body":"\u0000"}` }), "payload.body"],
    [evidence({ "k\0": 1 }), String.raw`payload.evidence[0].k\0`],
    [evidence(JSON.parse('{"__proto__":{}}')), "payload.evidence[0].__proto__"],
    [evidence(JSON.parse(nested(40))), "payload.evidence"],
  ])("case %# is refused by field on both interfaces", async ([args, field]) => {
    const { me } = await world.workspace({ me: "agent" });
    for (const via of ["mcp", "rest"]) {
      expect(await me.over(via).refusal("send", args)).toMatchObject({
        code: "POSTMQ_MALFORMED_REQUEST",
        details: { field },
      });
    }
    expect(await bodies(me)).toEqual([]);
  });

  test("a NUL in a path or a query is refused", async () => {
    const { me } = await world.workspace({ me: "agent" });
    expect((await me.over("rest").refusal("get_project", { project_id: "a\0" })).details.field).toBe("project_id");
    expect((await me.over("rest").refusal("resolve_project", { name: "\0" })).details.field).toBe("name");
  });
});

onOneEngine(
  "requests",
  (world) => {
    const agent = async () => (await world.workspace({ me: "agent" })).me;

    test("values that arrive as strings are read by schema, and text stays text", async () => {
      const me = await agent();
      await me.call("send", {
        ...note("me"),
        recipient: '{"friendly_name":"me"}',
        payload: '{"body":"[1]"}',
        subject: "true",
      });
      const { data } = await me.call("get_pending", { max: "1", filter: '{"priority":"Normal,LOW"}', wait: null });
      expect(data).toMatchObject([{ payload: { body: "[1]" }, envelope: { subject: "true" } }]);
    });

    test("an error names every problem, with code first", async () => {
      const error = await (await agent()).refusal("create_project", { description: "x".repeat(2_001), slug: 5 });
      expect(Object.keys(error)).toEqual(["code", "message", "details", "request_id"]);
      expect(error.message).toBe(
        "name is required; description must be at most 2000 characters; slug must be a string.",
      );
    });

    test("an unknown argument is refused with the nearest name", async () => {
      expect((await (await agent()).refusal("list_projects", { include_archive: true })).message).toContain(
        "Did you mean include_archived?",
      );
    });

    test.for(["/mcp", "/api/v1/messages"])("%s refuses bad bodies in the usual envelope", async (path) => {
      const me = await agent();
      for (const body of [
        nested(200_000),
        `[${"{},".repeat(600_000)}1]`,
        "[".repeat(4_000_000),
        "{",
        Buffer.from([0x22, 0xff, 0x22]),
      ]) {
        const response = await me.fetch(path, { method: "POST", body });
        expect([response.status, (await response.json()).error.details.field]).toEqual([400, "body"]);
      }
      expect(
        (await me.fetch(path, { method: "POST", body: "x", headers: { "content-type": "text/plain" } })).status,
      ).toBe(415);
    });

    test.for(["/mcp", "/api/v1/messages"])(
      "%s refuses a large body, or a stranger's, before it is sent",
      async (path) => {
        const me = await agent();
        expect(await raw(me, path, { "content-length": "9000000" })).toMatchObject({
          status: 413,
          error: { details: { limit: 8_388_608 } },
        });
        expect((await raw(me.with({ credential: "pmq_no" }), path, { "content-length": "1000" })).status).toBe(401);
      },
    );

    test("a foreign Host or Origin is refused, and our own are not", async () => {
      const me = await agent();
      const { port } = new URL(world.url);
      const outcome = async (headers) =>
        (await raw(me, "/api/v1/tools/get_tenant", headers)).error?.details.field ?? "served";
      for (const host of ["elsewhere.example", `localhost.elsewhere.example:${port}`])
        expect(await outcome({ host })).toBe("Host");
      for (const origin of ["https://elsewhere.example", "null", "http://localhost:1"])
        expect(await outcome({ origin })).toBe("Origin");
      for (const headers of [
        { host: `localhost:${port}` },
        { origin: `http://localhost:${port}` },
        { host: "pmq.example", origin: "https://pmq.example" },
      ]) {
        expect(await outcome(headers)).toBe("served");
      }
    });
  },
  { settings: { publicUrl: "https://pmq.example" } },
);
