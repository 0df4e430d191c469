import { setTimeout as pause } from "node:timers/promises";
import { BuiltPmq } from "../../test/support/built.ts";
import { held, note } from "../../test/support/mail.ts";
import { restCaller } from "../support/callers.ts";
import { BODY, WIDTH } from "../support/cycles.ts";
import { median, timed } from "../support/measure.ts";

const WORKSPACES = 4;
const WARM_UP_MS = 1_000;
const MEASURED_MS = 2_500;
/** Far more calls at once than a server can work off in one commit. */
const FLOOD_WIDTH = 4_000;
const MESSAGE = note("me", BODY);

/** Repeats each of `steps` in a loop of its own, and returns those that ended a second, after a warm-up. */
async function rateOf(steps, onMeasured = (_milliseconds, _index) => {}) {
  // Opens the connections, which a server takes in the order in which they came.
  await Promise.all(steps.map((step) => step()));
  const state = { open: true, measuring: false, done: 0 };
  const loops = steps.map(async (step, index) => {
    while (state.open) {
      const milliseconds = await timed(step);
      if (!state.measuring) continue;
      state.done++;
      onMeasured(milliseconds, index);
    }
  });
  await pause(WARM_UP_MS);
  state.measuring = true;
  const elapsed = await timed(() => pause(MEASURED_MS));
  const rate = (1_000 * state.done) / elapsed;
  state.open = false;
  await Promise.all(loops);
  return rate;
}

/** Sends a message, then takes and acks one. Every taker has sent first, so there is always one to take. */
function cycle(caller) {
  return async () => {
    await caller.call("send", MESSAGE);
    await caller.call("ack", held((await caller.call("get_pending", { max: 1, wait: "PT5S" })).data[0]));
  };
}

/** 64 callers in all, dealt evenly over the nodes and the workspaces. */
function cycleRate(urls, credentials) {
  const callers = urls.flatMap((url) => credentials.map((credential) => restCaller(url, credential)));
  return rateOf(Array.from({ length: 2 * WIDTH }, (_, index) => cycle(callers[index % callers.length])));
}

async function quietLatency(url, [busy, quiet]) {
  const [flooder, bystander] = [restCaller(url, busy), restCaller(url, quiet)];
  const [own, others] = [[], []];
  const flood = Array.from({ length: FLOOD_WIDTH }, () => () => flooder.call("send", MESSAGE));
  await rateOf([() => bystander.call("send", MESSAGE), ...flood], (time, index) => (index ? others : own).push(time));
  return { quiet: median(own), busy: median(others) };
}

async function addNode(bench, { env }) {
  const node = await BuiltPmq.create({ databaseUrl: env.PMQ_DATABASE_URL, secretKey: env.PMQ_SECRET_KEY });
  bench.defer(() => node.stop());
  await node.serve();
  return node.url;
}

export default async function run(bench) {
  for (const engine of bench.engines) {
    const pmq = await bench.pmq(engine);
    const credentials = [];
    for (let index = 0; index < WORKSPACES; index++) {
      credentials.push((await pmq.json(["account", "create", "me", "--workspace", `team-${index}`])).credential);
    }
    const measure = async (nodes, urls) => {
      for (const count of [1, WORKSPACES]) {
        const name = `send, receive and ack, ${nodes}, ${count} of ${WORKSPACES} workspaces busy, ${engine}`;
        bench.report({ name, unit: "cycles/s", ours: await cycleRate(urls, credentials.slice(0, count)) });
      }
    };
    await measure("one node", [pmq.url]);
    if (engine === "postgres") await measure("two nodes", [pmq.url, await addNode(bench, pmq)]);

    const { quiet, busy } = await quietLatency(pmq.url, credentials);
    bench.report({ name: `send from a workspace with 4,000 in flight, median, ${engine}`, unit: "ms", ours: busy });
    bench.report({ name: `send from another workspace meanwhile, median, ${engine}`, unit: "ms", ours: quiet });
    await pmq.stop();
  }
}
