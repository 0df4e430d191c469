import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { headersFor } from "../src/client/client.ts";
import { Client, nodeTransport } from "../src/client/index.ts";
import { defineFeature, defineOperation } from "../src/core/index.ts";
import { features } from "../src/features/index.ts";
import { post } from "./support/mail.ts";
import { until } from "./support/system.ts";
import { onBothEngines, onOneEngine } from "./support/world.ts";

const MIB = 1024 * 1024;
/** The order in which calls were carried out, by account name. */
const served = [];
let gate: Promise<unknown>;

function closeGate() {
  let open;
  gate = new Promise((resolve) => (open = resolve));
  onTestFinished(() => open());
  return open;
}

const common = {
  description: "",
  access: {},
  input: z.object({ size: z.int().optional(), text: z.string().optional() }),
};
const output = z.object({ text: z.string() });
async function serve({ size = 0 }, { caller }) {
  served.push(caller.accountName);
  await gate;
  return { text: "x".repeat(size) };
}
const options = {
  settings: { metricsToken: "token" },
  features: [
    ...features,
    defineFeature({
      area: "gated",
      operations: [
        defineOperation({
          ...common,
          output,
          name: "gated_write",
          effect: "write",
          route: "POST /gated",
          write: serve,
        }),
        defineOperation({ ...common, output, name: "gated_read", effect: "read", route: "GET /gated", run: serve }),
      ],
    }),
  ],
};

async function inFlight(world) {
  const response = await fetch(`${world.url}/metrics`, { headers: { authorization: "Bearer token" } });
  return Number(/^pmq_in_flight_bytes (\d+)/m.exec(await response.text())[1]);
}

const clientOf = ({ url, identity }): any => new Client({ url, ...identity, transport: nodeTransport });
const many = (count, make) => Array.from({ length: count }, make);

function start({ url, identity }, path, headers = {}) {
  const outgoing = request(`${url}/api/v1${path}`, {
    method: "POST",
    agent: false,
    headers: { ...headersFor(identity), ...headers },
  });
  onTestFinished(() => void outgoing.destroy());
  return outgoing.on("error", () => {});
}

/** A connection that sends these requests at once, and reads nothing. */
function pipeline({ url, identity }, path, bodies) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1")
    .pause()
    .on("error", () => {});
  const head = `POST /api/v1${path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\nauthorization: Bearer ${identity.credential}`;
  for (const body of bodies.map((each) => JSON.stringify(each)))
    socket.write(`${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
  return socket;
}

onOneEngine(
  "overload",
  (world) => {
    const emptied = () => until(async () => (await inFlight(world)) === 0);
    const pair = async () => [
      (await world.workspace({ busy: "agent" })).busy,
      (await world.workspace({ quiet: "agent" })).quiet,
    ];

    test("large bodies are refused unread once a workspace has its share, and others are still served", async () => {
      const [busy, quiet] = await pair();
      const replies = [];
      const uploads = many(20, () =>
        start(busy, "/gated", { "content-length": 8 * MIB }).on("response", (reply) => replies.push(reply)),
      );
      for (const upload of uploads) upload.flushHeaders();
      await until(() => replies.length === 15);
      expect([replies[0].statusCode, replies[0].headers["retry-after"]]).toEqual([503, "1"]);
      expect(JSON.parse(await text(replies[0])).error.code).toBe("POSTMQ_UNAVAILABLE");
      await post(quiet, quiet);
      expect((await fetch(`${world.url}/readyz`)).status).toBe(200);
      for (const upload of uploads) upload.destroy();
      await emptied();
    });

    test("bodies of unknown length count as they come, and until their calls end even if the client leaves", async () => {
      const [busy] = await pair();
      const open = closeGate();
      const body = JSON.stringify({ text: "x".repeat(7 * MIB) });
      const uploads = [];
      for (let count = 1; count <= 7; count++) {
        uploads.push(start(busy, "/gated", { "transfer-encoding": "chunked" }).end(body));
        if (count < 7) await until(async () => (await inFlight(world)) >= count * (4 * body.length + 24 * 1024));
      }
      expect((await once(uploads[6], "response"))[0].statusCode).toBe(503);
      for (const upload of uploads) upload.destroy();
      await busy.call("get_tenant");
      expect(await inFlight(world)).toBeGreaterThan(6 * 28 * MIB);
      open();
      await emptied();
    });

    test("a stranger holds nothing by announcing a body", async () => {
      start({ url: world.url, identity: {} }, "/intake/github/any", { "content-length": 8 * MIB }).flushHeaders();
      expect(await until(() => inFlight(world))).toBeLessThan(MIB);
    });

    test("replies that nobody reads count too, and stop the rest of their batches", async () => {
      const [busy, quiet] = await pair();
      served.length = 0;
      const calls = many(200, () => ({ tool: "gated_read", arguments: { size: 2 * MIB } }));
      const socket = pipeline(busy, "/batch", [{ calls }, { calls }]);
      await until(async () => (await busy.fetch("/api/v1/gated")).status === 503);
      await post(quiet, quiet);
      expect(await inFlight(world)).toBeLessThan(256 * MIB);
      socket.destroy();
      await emptied();
      expect(served.length).toBeLessThan(150);
    });

    test("2,000 long polls can park, and hold up no read", async () => {
      const [busy] = await pair();
      const { cursor } = await busy.call("watch_inbox");
      const sockets = many(2_000, () => pipeline(busy, "/tools/watch_inbox", [{ cursor, wait_seconds: 19 }]));
      await world.clock.sleepers(2_000, 19_000);
      expect(await busy.call("gated_read")).toEqual({ text: "" });
      for (const socket of sockets) socket.destroy();
      await emptied();
    });
  },
  options,
);

onBothEngines(
  "a busy workspace",
  (world) => {
    test.for([
      ["gated_write", 2_000],
      ["gated_read", 1_000],
    ])("does not make another wait for its backlog of %s", async ([tool, backlog]: any) => {
      const { busy } = await world.workspace({ busy: "agent" });
      const { quiet } = await world.workspace({ quiet: "agent" });
      const open = closeGate();
      served.length = 0;
      const client = clientOf(busy);
      const calls = many(backlog, () => client.call(tool));
      const before = await until(async () => {
        const bytes = await inFlight(world);
        return bytes >= backlog * 8 * 1024 && bytes;
      });
      calls.push(quiet.call(tool));
      await until(async () => (await inFlight(world)) >= before + 24 * 1024);
      open();
      await Promise.all(calls);
      expect(served.indexOf("quiet")).toBeLessThan(backlog / 2);
    });
  },
  options,
);
