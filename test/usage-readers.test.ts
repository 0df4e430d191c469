import { once } from "node:events";
import { utimesSync } from "node:fs";
import { createServer, request } from "node:http";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { rateLimited } from "../src/core/errors.ts";
import { BuiltPmq } from "./support/built.ts";
import { scratchFolder } from "./support/system.ts";
import { at, claudeTurn, codexLines, writeFiles } from "./support/transcripts.ts";

let pmq, env, home;
beforeAll(async () => {
  pmq = await BuiltPmq.create();
  await pmq.serve();
  env = { POSTMQ_CREDENTIAL: await pmq.credential("ada") };
  home = pmq.env.HOME;
});
afterAll(() => pmq.stop());

function post(path, body) {
  const headers = {
    authorization: `Bearer ${env.POSTMQ_CREDENTIAL}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  return fetch(pmq.url + path, { method: "POST", headers, body: JSON.stringify(body) });
}

async function newSession(branch) {
  const response = await post("/api/v1/build-sessions", { computer: "desk", branch });
  return (await response.json()).build_session.build_session_id;
}

it("backfills this project's conversations once, each message once, under their own dates", async () => {
  const turn = (id, second = 0) => claudeTurn(id, {}, { cwd: home, second });
  const older = writeFiles(home, {
    ".claude/projects/p/old.jsonl": [turn("a")],
    ".claude/projects/p/resumed.jsonl": [turn("a"), turn("b", 86_400)],
    ".claude/projects/q/away.jsonl": [claudeTurn("c", {}, { cwd: "/elsewhere" })],
    ".codex/sessions/2026/r.jsonl": [codexLines.meta("r", { cwd: home }), codexLines.count(1, 5)],
  });
  utimesSync(older, 1, 1);
  const hooked = writeFiles(home, { ".claude/projects/p/hooked.jsonl": [turn("d")] });
  await pmq.json(["usage", "report", hooked, "--client", "claude-code", "--build-session", await newSession("a")], {
    env,
  });

  expect((await pmq.run(["usage", "backfill"], { env })).stdout).toContain("claude-code 1/4");
  expect(await pmq.json(["usage", "backfill"], { env })).toMatchObject({
    found: 5,
    sent: 3,
    reported_before: 1,
    elsewhere: 1,
  });
  const { data } = await pmq.json(["call", "get_usage", "--group_by", "day", "--to", at(200_000)], { env });
  expect(data.map(({ output_tokens }) => output_tokens)).toEqual([90, 140]);
});

it("backfills past a refused conversation and a rate limit, and stops at a wrong project", async () => {
  const HOME = scratchFolder();
  const thread = (id) => [codexLines.meta(id), codexLines.count(1, 500_000)];
  const refused = writeFiles(HOME, {
    ".codex/sessions/a.jsonl": thread("x".repeat(200)),
    ".codex/sessions/b.jsonl": thread("sound"),
  });
  utimesSync(refused, 1, 1);
  const limits = [rateLimited("Too fast.", 0).body("r")];
  const front = createServer((incoming, reply) => {
    if (limits.length > 0) return void reply.writeHead(429).end(JSON.stringify(limits.pop()));
    const onward = request(pmq.url + incoming.url, { method: "POST", headers: incoming.headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode)),
    );
    incoming.pipe(onward);
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void front.close());
  const options = { env: { ...env, HOME, PMQ_URL: `http://127.0.0.1:${(front.address() as any).port}` } };

  const { code, stdout } = await pmq.run(["usage", "backfill", "--all", "--json"], options);
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { sent: 1, errors: [{ file: refused }] }]);
  expect((await pmq.run(["usage", "backfill", "--all", "--project", "none"], options)).stderr).toContain("project");
});

it("scans without a server, and refuses another client's file", async () => {
  const file = writeFiles(home, { "s.jsonl": [claudeTurn("a")] });
  expect(await pmq.json(["usage", "scan", file, "--client", "claude-code"])).toMatchObject({
    output_tokens: 90,
    turns: 1,
  });
  expect(await pmq.run(["usage", "scan", file, "--client", "codex"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--client"),
  });
});

it("answers the exchange of PostMQ's reporter, over MCP and REST", async () => {
  const rpc = (method, params, id?) => post("/mcp", { jsonrpc: "2.0", id, method, params });
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "reporter", version: "1" } };
  expect((await rpc("initialize", hello, 1)).headers.get("content-type")).toContain("application/json");
  expect((await rpc("notifications/initialized", {})).ok).toBe(true);
  const counts = {
    input_tokens: 1,
    cache_write_5m_tokens: 2,
    cache_write_1h_tokens: 3,
    cache_read_tokens: 4,
    output_tokens: 5,
  };
  const report = {
    ...counts,
    build_session_id: await newSession("b"),
    turns: 1,
    sidechain_turns: 0,
    models: [],
    agent: "codex",
    reporter_version: "1.5.0",
    window_start: null,
    window_end: at(9),
  };
  const call = async (given) => {
    const response = await rpc("tools/call", { name: "record_build_session_usage", arguments: given }, 2);
    return JSON.parse((await response.json()).result.content[0].text);
  };
  expect(await call({ ...report, claude_session_id: "t" })).toMatchObject({ created: true, applied: true });
  const stamp = {
    kit_version: "1.8",
    install_id: "abcd_123",
    components: "wake:1.6.0",
    install_route: "plugin",
    origin_hash: "a".repeat(64),
    partial: false,
    project_hint: "shop",
  };
  const stamped = { ...report, ...stamp, client_session_id: "t" };
  expect(await call({ ...stamped, window_end: at(1) })).toMatchObject({ created: false, applied: false });
  expect((await call({ ...stamped, install_id: "x" })).error.code).toBe("POSTMQ_MALFORMED_REQUEST");
  expect(await (await post("/api/v1/usage", { ...stamped, window_end: null })).json()).toMatchObject({
    created: false,
    applied: true,
  });
});
