import { latencies } from "./measure.ts";

const WARM_UP = { calls: 500, ms: 2_000 };

/** Like `latencies`, once the code has been compiled: by default after 500 calls or two seconds. No index comes twice. */
export async function warmLatencies(work, count = 200, { calls, ms } = WARM_UP) {
  const end = performance.now() + ms;
  let warmed = 0;
  while (warmed < calls && performance.now() < end) await work(warmed++);
  return latencies((index) => work(warmed + index), count);
}
