import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { held, note } from "../../test/support/mail.ts";
import { mcpCaller, restCaller } from "../support/callers.ts";
import { inParallel, percentile, timed } from "../support/measure.ts";

const AGENTS = 2_000;
const WAIT_MS = 20_000;
const WAKES = 1_000;

/** User and system time, which Linux counts in hundredths of a second. */
function cpuMilliseconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ");
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

const peakMegabytes = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** Each agent has its own account and connection, and polls again whenever the longest wait ends. */
async function startAgents(url, enrol) {
  const agents = [];
  await inParallel(AGENTS, 100, async (index) => {
    const { credential } = await enrol({ name: `agent-${index}` });
    agents[index] = { caller: mcpCaller(url, credential), onMessage() {} };
  });
  const loops = agents.map(async (agent, index) => {
    // The first waits differ, so that the polls end evenly over time, as a fleet's do.
    await pause(index);
    for (let wait = `PT${1 + (index % 20)}S`; ; wait = "PT20S") {
      for (const message of (await agent.caller.call("get_pending", { wait })).data) {
        agent.onMessage();
        await agent.caller.call("ack", held(message));
      }
    }
  });
  const ended = Promise.any(loops.map((loop) => loop.catch((error) => error)));
  const unlessFailed = (work) => Promise.race([work, ended.then((error) => Promise.reject(error))]);
  await unlessFailed(pause(4_000));
  return { agents, unlessFailed };
}

async function idleCpu({ pid }, unlessFailed) {
  const before = cpuMilliseconds(pid);
  const idleMs = await timed(() => unlessFailed(pause(WAIT_MS)));
  return (100 * (cpuMilliseconds(pid) - before)) / idleMs;
}

async function idleCpuOfBareNode(bench) {
  const bare = await bench.peer("bare-polls.js");
  const { unlessFailed } = await startAgents(bare.url, () => ({}));
  await pause(WAIT_MS / 2);
  return idleCpu(bare.process, unlessFailed).finally(() => bare.process.kill());
}

export default async function run(bench) {
  const peer = await idleCpuOfBareNode(bench);
  for (const engine of bench.engines) {
    const pmq = await bench.pmq(engine);
    const credential = await pmq.credential("owner", "user");
    const owner = restCaller(pmq.url, credential);
    const { agents, unlessFailed } = await startAgents(pmq.url, (account) => owner.call("create_account", account));

    const sender = mcpCaller(pmq.url, credential);
    const times = [];
    for (let round = 0; round < 1.5 * WAKES; round++) {
      const index = (round * 7_919) % AGENTS;
      const woken = new Promise((resolve) => (agents[index].onMessage = resolve));
      const message = note(`agent-${index}`, "x".repeat(1_024));
      times.push(
        await timed(() => unlessFailed(Promise.race([woken, sender.call("send", message).then(() => woken)]))),
      );
      await pause(10);
    }

    const cpu = await idleCpu(pmq.process, unlessFailed);
    const among = `${AGENTS.toLocaleString("en")} agents long-polling over MCP, ${engine}`;
    bench.report({ name: `wake, p99, ${among}`, unit: "ms", ours: percentile(times.slice(-WAKES), 0.99), under: 10 });
    bench.report({ name: `peak memory, ${among}`, unit: "MB", ours: peakMegabytes(pmq.process.pid), under: 300 });
    bench.report({ name: `idle CPU, ${among}, beside bare Node`, unit: "% of a core", ours: cpu, peer, under: 2 });
    await pmq.stop();
  }
}
