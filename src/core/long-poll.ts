import { SECOND } from "./clock.ts";
import type { Context } from "./context.ts";
import { duration } from "./fields.ts";
import { Watch } from "./signals.ts";

/** Inside the shortest time that MCP clients allow a call. */
const LONGEST_WAIT_MS = 20 * SECOND;

export const waitField = duration
  .refine((length) => length <= LONGEST_WAIT_MS, "must be at most PT20S")
  .optional()
  .describe("ISO 8601 duration, at most PT20S. By default it returns at once.");

/** Either the result, or when looking again could help even if the topic stays quiet. */
export type Attempt<Result> = { readonly found: Result } | { readonly lookAgainAt: number };

/** Repeats `attempt` whenever `topic` is raised, until it finds something, the wait ends or the caller leaves. */
export async function longPoll<Result>(
  context: Context,
  { topic, waitMs }: { topic: string; waitMs: number },
  attempt: () => Promise<Attempt<Result>>,
): Promise<Result | undefined> {
  const deadline = context.now + waitMs;
  const watch = new Watch(context.services, topic);
  try {
    for (;;) {
      const outcome = await attempt();
      if ("found" in outcome) return outcome.found;
      if (context.now >= deadline) return undefined;
      const { lookAgainAt } = outcome;
      const raised = lookAgainAt > context.now && (await watch.sleep(Math.min(lookAgainAt, deadline), context.signal));
      if (context.signal.aborted) return undefined;
      await context.reauthenticate();
      if (!raised && lookAgainAt > deadline) return undefined;
    }
  } finally {
    watch.stop();
  }
}
