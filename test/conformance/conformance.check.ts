import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BuiltPmq } from "../support/built.ts";
import { scratchFolder } from "../support/system.ts";

const SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12";
const BOTH_ERAS = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"];
const SCENARIOS = {
  "2025-11-25": [...BOTH_ERAS, "server-initialize", "ping"],
  "2026-07-28": [
    ...BOTH_ERAS,
    "caching",
    "http-header-validation",
    "sep-2164-resource-not-found",
    "server-sse-multiple-streams",
    "server-stateless",
  ],
};

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
let pmq;
let proxy;

// The suite cannot send a credential, so a proxy adds one and leaves Host and Origin as they are.
beforeAll(async () => {
  pmq = await BuiltPmq.create();
  const authorization = `Bearer ${await pmq.credential("suite")}`;
  await pmq.serve();
  proxy = createServer((incoming, outgoing) => {
    const onward = request(pmq.url + incoming.url, {
      method: incoming.method,
      headers: { ...incoming.headers, authorization },
    });
    onward
      .on("response", (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)))
      .on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
});

afterAll(async () => {
  proxy.close();
  await pmq.stop();
});

test.for(Object.entries(SCENARIOS).flatMap(([revision, names]) => names.map((name) => [name, revision])))(
  "%s passes on %s",
  { timeout: 300_000 },
  async ([scenario, revision]) => {
    const target = [
      "--url",
      `http://127.0.0.1:${proxy.address().port}/mcp`,
      "--scenario",
      scenario,
      "--spec-version",
      revision,
    ];
    const args = [
      "--yes",
      "--prefer-offline",
      SUITE,
      "server",
      ...target,
      "--expected-failures",
      beside("expected-failures.yml"),
    ];
    const options = { cwd: scratchFolder() };
    const [error, output]: any = await new Promise((resolve) =>
      execFile("npx", args, options, (...ended) => resolve(ended)),
    );
    expect(error, output).toBeNull();
    expect(output).toMatch(/Passed: [1-9]/);
  },
);
