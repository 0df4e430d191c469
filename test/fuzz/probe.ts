import { operations } from "../support/http-caller.ts";

/** A long poll ends when its caller leaves. */
const PATIENCE_MS = 10;
/** Of processor time, which a busy machine does not stretch. */
const HANG_MS = 2_000;

export function brief(input) {
  const shorten = (_, value) =>
    typeof value === "string" && value.length > 400
      ? value.replaceAll(/(.{1,8}?)\1{20,}/gs, (run, unit) => `<${unit} × ${run.length / unit.length}>`).slice(0, 900)
      : value;
  return JSON.stringify(input, shorten)?.slice(0, 1_500);
}

/** Returns a function that says whether the work since has taken too long. */
export function stopwatch() {
  const started = process.cpuUsage();
  return () => process.cpuUsage(started).user / 1_000 > HANG_MS && "took too long";
}

export const topOf = (error) => String(error.stack).split("\n").slice(0, 4).join("\n");

/** Calls as `caller`, and notes whatever is not an answer of the declared form or a refusal. */
export async function prober(world, caller, findings) {
  const { dispatcher } = world.server.runtime;
  const visitor = await dispatcher.authenticate(caller.identity.credential);
  return async (name, args) => {
    const { input, output } = operations.get(name);
    const leaving = new AbortController();
    if ("wait" in input.shape) setTimeout(() => leaving.abort(), PATIENCE_MS);
    const visit = { caller: visitor, hints: caller.identity, signal: () => leaving.signal };
    const overran = stopwatch();
    const { ok, body } = await dispatcher.dispatch(visit, name, JSON.parse(JSON.stringify(args)));
    const sent = JSON.parse(JSON.stringify(body));
    const problems = [...world.faults.splice(0).map(topOf), ok && output.safeParse(sent).error?.message, overran()];
    findings.push(...problems.filter(Boolean).map((problem) => `${name}: ${problem}\n${brief(args)}`));
    return ok ? sent : undefined;
  };
}
