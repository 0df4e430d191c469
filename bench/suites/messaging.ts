import { setTimeout as pause } from "node:timers/promises";
import { BuiltPmq } from "../../test/support/built.ts";
import { held } from "../../test/support/mail.ts";
import { bothInterfaces, mcpCaller } from "../support/callers.ts";
import { MESSAGE, REVISIONS, sendRate } from "../support/mcp-load.ts";
import { median, percentile, residentMegabytes, timed } from "../support/measure.ts";

/** Until then the compiler and the first full collections are still at work. */
const WARM_UP = 1_500;

async function measureThroughput(bench, engine, peerUrl) {
  const pmq = await bench.pmq(engine);
  const [alice] = [await pmq.credential("alice"), await pmq.credential("bob")];
  for (const [revision, form] of Object.entries(REVISIONS)) {
    const [ours, peer] = [[], []];
    // The two take turns, and the first turn only warms up.
    for (let turn = 0; turn < 4; turn++) {
      ours.push(await sendRate(pmq.url, alice, form, 2));
      peer.push(await sendRate(peerUrl, alice, form, 2));
    }
    const name = `send over MCP ${revision}, 64 connections, ${engine}`;
    bench.report({
      name,
      unit: "calls/s",
      ours: median(ours.slice(1)),
      peer: median(peer.slice(1)),
      times: 3,
    });
  }
  await pmq.stop();
}

/** From just before the send until the parked recipient holds the message. */
async function measureWake(bench, engine) {
  const pmq = await bench.pmq(engine);
  const senders = new Map(bothInterfaces(pmq.url, await pmq.credential("alice")));
  for (const [via, bob] of bothInterfaces(pmq.url, await pmq.credential("bob"))) {
    const times = [];
    for (let round = 0; round < WARM_UP + 1_500; round++) {
      const polling = bob.call("get_pending", { wait: "PT20S" });
      await pause(2);
      let sending: Promise<unknown>;
      times.push(await timed(() => ((sending = senders.get(via).call("send", MESSAGE)), polling)));
      await sending;
      await bob.call("ack", held((await polling).data[0]));
    }
    const ours = percentile(times.slice(WARM_UP), 0.99);
    bench.report({
      name: `send to wake over ${via}, p99, ${engine}`,
      unit: "ms",
      ours,
      under: engine === "sqlite" && 5,
    });
  }
  await pmq.stop();
}

async function measureStart(bench) {
  const [times, sizes, used] = [[], [], []];
  for (let start = 0; start < 3; start++) {
    const pmq = await BuiltPmq.create();
    bench.defer(() => pmq.stop());
    times.push(await timed(() => pmq.serve()));
    await fetch(`${pmq.url}/healthz`);
    await pause(1_000);
    sizes.push(residentMegabytes(pmq.process.pid));
    await mcpCaller(pmq.url, await pmq.credential("alice")).call("get_pending");
    await pause(1_000);
    used.push(residentMegabytes(pmq.process.pid));
    await pmq.stop();
  }
  bench.report({ name: "ready on a new SQLite store", unit: "ms", ours: median(times), under: 1_000 });
  bench.report({ name: "resident memory when idle", unit: "MB", ours: median(sizes), under: 120 });
  bench.report({ name: "the same after a first MCP call", unit: "MB", ours: median(used) });
}

export default async function run(bench) {
  await measureStart(bench);
  const { url: peerUrl } = await bench.peer("sdk-noop.js");
  for (const engine of bench.engines) {
    await measureWake(bench, engine);
    await measureThroughput(bench, engine, peerUrl);
  }
}
