import { operations } from "../../test/support/http-caller.ts";
import { bothInterfaces } from "../support/callers.ts";
import { crowdedStage } from "../support/crowd/fill.ts";
import { RECORDS } from "../support/filling.ts";
import { percentile, timed } from "../support/measure.ts";

const GOAL_MS = 25;
const WARM_UP = 3;
/** The fewest of which the 95th percentile is not simply the slowest. */
const SAMPLES = 21;
/** An operation that has taken this long is not sampled further. */
const PATIENCE_MS = 1_000;
const WORST_SHOWN = 15;

/** These read or write a whole collection, or wait for a model. They are timed once, and have no goal. */
const BULK_AND_MODEL = new Set(
  `verify_audit_log export_stories knowledge_okf_export corpus_delete disable_account embedding_reembed detect_lesson_candidates
  enrich_rule`.split(/\s+/),
);

/** Each call starts from the same rows. */
async function sample(call, undo) {
  const times = [];
  for (let spent = 0; times.length < WARM_UP + SAMPLES && spent < PATIENCE_MS; spent += times.at(-1)) {
    times.push(await timed(call));
    await undo?.();
  }
  return percentile(times.slice(Math.min(WARM_UP, times.length - 1)), 0.95);
}

/** Milliseconds by interface. */
async function measure(stage, operation) {
  const { name, effect, mcp } = operation;
  const figures: Record<string, number> = {};
  for (const via of mcp === false ? ["REST"] : ["MCP", "REST"]) {
    await stage.play(operation, async ({ url, identity }, given, mark) => {
      const caller = new Map(bothInterfaces(url, identity.credential)).get(via);
      // The case's own webhook or corpus is new and empty.
      const owners = Object.entries(stage.owners).filter(([field]) => field in given && !("delivery_id" in given));
      const call = () => caller.call(name, { ...given, ...Object.fromEntries(owners) });
      figures[via] = BULK_AND_MODEL.has(name)
        ? await timed(call)
        : await sample(call, effect === "read" ? undefined : await mark());
    });
  }
  return figures;
}

export default async function run(bench) {
  for (const engine of bench.engines) {
    const stage = await crowdedStage(bench, engine);
    await stage.log.open();
    const slowest = [];
    for (const operation of operations.values()) {
      const exempt = BULK_AND_MODEL.has(operation.name);
      const figures = await measure(stage, operation).catch((error) => {
        // A bulk call may refuse a collection that is over its stated limit.
        if (!exempt || !/TOO_LARGE/.test(`${error.code} ${error.message}`)) throw error;
        console.log(`         ${operation.name} refuses this many records`);
        return {};
      });
      for (const [via, ours] of Object.entries<number>(figures)) {
        const call = `${operation.name} over ${via}`;
        const name = `${call}, ${RECORDS} records a table, ${exempt ? "bulk or model" : "p95"}, ${engine}`;
        bench.report({ name, unit: "ms", ours, under: exempt ? undefined : GOAL_MS });
        if (!exempt) slowest.push({ call, ours });
      }
    }
    const worst = slowest.toSorted((one, other) => other.ours - one.ours).slice(0, WORST_SHOWN);
    console.log(`  Slowest on ${engine}: ${worst.map(({ call, ours }) => `${call} ${ours.toFixed(1)} ms`).join(", ")}`);
    await bench.cleanUp();
  }
}
