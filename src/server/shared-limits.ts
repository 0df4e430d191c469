import type { Machinery } from "../core/actor.ts";
import type { Spending } from "../core/rate-limits.ts";

const REPORT_AFTER_MS = 100;
const MARK = "spent,";

/** Short enough for a topic, and rounded so that errors do not add up to more than was spent. */
function spell({ key, since, spentMs, fullAt }: Spending): string {
  return MARK + [key, since, Math.floor(spentMs * 1_000) / 1_000, Math.floor(fullAt)].join();
}

function read(topic: string): Spending {
  const [, key = "", since, spentMs, fullAt] = topic.split(",");
  return { key, since: Number(since), spentMs: Number(spentMs), fullAt: Number(fullAt) };
}

/**
 * Makes rate limits hold across nodes with no query on any call: a node that has spent something tells the others a
 * moment later, by the way that wake-ups travel. Returns the function that takes in their topics.
 */
export function shareLimits({ store, services }: Machinery): (topics: readonly string[]) => void {
  const { clock, limiter } = services;
  const untold = new Map<string, Spending>();
  let cancelTimer: (() => void) | undefined;
  let telling = Promise.resolve();

  async function tell(): Promise<void> {
    const topics = [...untold.values()].map(spell);
    untold.clear();
    cancelTimer = undefined;
    // A report that is lost is made up for by the next one, which carries the bucket's total.
    if (topics.length > 0) await store.transaction((db) => store.broadcast(db, topics)).catch(() => {});
  }

  limiter.onSpend((spending) => {
    const earlier = untold.get(spending.key);
    untold.set(
      spending.key,
      earlier ? { ...spending, since: earlier.since, spentMs: earlier.spentMs + spending.spentMs } : spending,
    );
    cancelTimer ??= clock.at(spending.since + REPORT_AFTER_MS, () => void (telling = telling.then(tell)));
  });
  services.beforeClose(() => {
    cancelTimer?.();
    return telling.then(tell);
  });

  return (topics) => {
    for (const topic of topics) if (topic.startsWith(MARK)) limiter.absorb(read(topic));
  };
}
