import { expect, test } from "vitest";
import { stage } from "../support/staging.ts";
import { onBothEngines } from "../support/world.ts";
import { Dice, ROUNDS, THOROUGH } from "./dice.ts";
import { brief, topOf } from "./probe.ts";

const TRIES = ROUNDS * (THOROUGH ? 300 : 10);
const REDIRECT = "https://client.example/back";

const rpc = (method, params) => ({ path: "/mcp", json: { jsonrpc: "2.0", id: 1, method, params } });

/** What is read before any operation's schema is: MCP's envelope, headers, paths, query strings and OAuth's forms. */
const REQUESTS = {
  initialize: rpc("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "a", version: "1" },
  }),
  "a tool call": rpc("tools/call", { name: "list_projects", arguments: {}, _meta: { progressToken: 1 } }),
  "a call through read_tool": rpc("tools/call", {
    name: "read_tool",
    arguments: { name: "list_projects", arguments: {} },
  }),
  find_tools: rpc("tools/call", { name: "find_tools", arguments: { query: "send mail" } }),
  "a tool list": rpc("tools/list", { cursor: "a" }),
  "a resource": rpc("resources/read", { uri: "postmq://templates" }),
  "a batch": {
    path: "/mcp",
    json: [rpc("ping", {}).json, { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } }],
  },
  "a client's registration": {
    path: "/oauth/register",
    json: { client_name: "a", redirect_uris: [REDIRECT], scope: "a" },
  },
  "a token request": {
    path: "/oauth/token",
    form: {
      grant_type: "authorization_code",
      code: "a",
      client_id: "a",
      code_verifier: "a".repeat(43),
      redirect_uri: REDIRECT,
    },
  },
  "a query string": { path: "/api/v1/projects", query: "include_archived=true&page=1&page_size=5" },
  "an authorization request": {
    path: "/oauth/authorize",
    query: `response_type=code&client_id=a&redirect_uri=${REDIRECT}&state=a`,
  },
  "a path": { path: "/api/v1/projects/", tail: "main" },
  "a signed intake's path": { path: "/api/v1/intake/github/", tail: "0".repeat(26), json: {} },
  headers: {
    ...rpc("tools/call", { name: "briefing" }),
    headers: {
      "pmq-session": "s",
      "pmq-project": "git@example.com:a/b.git",
      "pmq-host": "desk",
      "mcp-protocol-version": "2025-11-25",
    },
  },
};

const ascii = (text) =>
  text
    .toWellFormed()
    .replaceAll(/[^!-~]/gu, encodeURIComponent)
    .slice(0, 3_000);

function damagedRequest(dice, { path, json, form, query, tail, headers }: any) {
  const fields = (given) =>
    Object.entries<any>(given).map(([key, value]) => [key, dice.oneIn(3) ? dice.damageText(value) : value]);
  const body = form
    ? new URLSearchParams(fields(form)).toString()
    : json && JSON.stringify(headers ? json : dice.damage(json));
  return {
    path: path + (tail ? ascii(dice.damageText(tail)) : "") + (query ? `?${ascii(dice.damageText(query))}` : ""),
    method: body ? "POST" : "GET",
    body,
    headers: {
      ...(form && { "content-type": "application/x-www-form-urlencoded" }),
      ...Object.fromEntries(fields(headers ?? {}).map(([key, value]) => [key, ascii(value)])),
    },
  };
}

onBothEngines("a damaged request gets no server error", (world) => {
  test.for(Object.keys(REQUESTS))("%s", { timeout: ROUNDS * 60_000 }, async (name) => {
    const [dice, findings] = [new Dice(`${name} ${world.engine}`), []];
    const { me } = (await stage(world, "agent", "rest")).scene;
    for (let attempt = 0; attempt < TRIES && findings.length < 3; attempt++) {
      const { path, ...request } = damagedRequest(dice, REQUESTS[name]);
      const response = await me.fetch(path, { ...request, redirect: "manual", signal: AbortSignal.timeout(20_000) });
      const text = await response.text();
      const failed = response.status >= 500 || text.includes('"code":-32603');
      const problems = [...world.faults.splice(0).map(topOf), failed && text.slice(0, 200)];
      findings.push(...problems.filter(Boolean).map((problem) => `${problem}\n${brief({ path, ...request })}`));
    }
    expect(findings.join("\n\n")).toBe("");
  });
});
