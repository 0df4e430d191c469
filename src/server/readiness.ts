import { randomBytes } from "node:crypto";
import { newId } from "../core/ids.ts";
import type { Runtime } from "./runtime.ts";
import type { Tally } from "./tally.ts";

/** Anyone may ask, so an answer is reused for this long. */
const FRESH_MS = 1_000;
const PATIENCE_MS = 2_000;
const LARGE_PROBE_BYTES = 256 * 1024;

export interface Readiness {
  readonly reads: boolean;
  readonly writes: boolean;
}

/** Whether `attempt` succeeds in time. One that hangs is waited for again, so that they cannot pile up. */
function probe(attempt: () => Promise<unknown>): () => Promise<boolean> {
  let running: Promise<boolean> | undefined;
  return () => {
    running ??= attempt()
      .then(
        () => true,
        () => false,
      )
      .finally(() => (running = undefined));
    return Promise.race([running, new Promise<false>((resolve) => setTimeout(resolve, PATIENCE_MS, false).unref())]);
  };
}

/** Tries a read and a real commit, since a full disk answers the first and not the second. */
export function createReadiness(
  { operator, store, services: { clock } }: Runtime,
  tally: Tally,
): () => Promise<Readiness> {
  const canRead = probe(() => store.reader.selectFrom("installation").select("name").limit(1).execute());
  let accountedFor = 0;
  const canWrite = probe(async () => {
    // A full disk often has room left for a tiny row, so once calls have been refused, only a large one clears it.
    const { unavailable } = tally;
    const value = unavailable > accountedFor ? randomBytes(LARGE_PROBE_BYTES / 2).toString("hex") : "";
    await operator.write(async ({ db, now }) => {
      // A row of its own, which no frozen node can be holding.
      const name = `probe ${newId(now)}`;
      await db.insertInto("installation").values({ name, value }).execute();
      await db.deleteFrom("installation").where("name", "=", name).execute();
    });
    accountedFor = unavailable;
  });
  let last: { answer: Promise<Readiness>; at: number } | undefined;
  return () => {
    if (!last || Math.abs(clock.now() - last.at) >= FRESH_MS) {
      const answer = Promise.all([canRead(), canWrite()]).then(([reads, writes]) => ({ reads, writes }));
      last = { answer, at: clock.now() };
    }
    return last.answer;
  };
}
