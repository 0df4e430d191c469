import { internalCaller } from "../../src/core/index.ts";
import { ensureWorkspace } from "../../src/features/identity/index.ts";
import { splitSome } from "../../src/features/search/trigrams.ts";
import { openRuntime } from "../../src/server/runtime.ts";
import { BuiltPmq } from "../../test/support/built.ts";
import { scratchFolder } from "../../test/support/system.ts";

export const RECORDS = Number(process.env.PMQ_BENCH_RECORDS ?? 100_000);
const BATCH = 2_500;
const SECRET_KEY = Buffer.alloc(32, 1).toString("base64");

/** Opens an empty store in this process, to fill it in bulk before a server runs on it. */
export async function emptyStore(bench, engine, allowOutbound?) {
  const database = engine === "postgres" ? { databaseUrl: await bench.database(), secretKey: SECRET_KEY } : {};
  const settings = { dataFolder: scratchFolder(), ...database };
  const runtime = await openRuntime({ host: "127.0.0.1", port: 0, rateLimits: "off", allowOutbound, ...settings });
  bench.defer(() => runtime.close());
  const workspace = await ensureWorkspace(runtime.operator, "default");
  const acting = runtime.operator.as(internalCaller("system", workspace.id));
  return {
    runtime,
    acting,
    /** Calls `write(tx, indexes)` for every index below `count`, many to a write. */
    async fill(write, count = RECORDS) {
      for (let start = 0; start < count; start += BATCH) {
        const indexes = Array.from({ length: Math.min(BATCH, count - start) }, (_, offset) => start + offset);
        await acting.write(async (tx) => {
          // On a busy machine, making up a batch can take longer than a transaction may stand idle.
          if (engine === "postgres") await tx.db.raw.script("set local idle_in_transaction_session_timeout = 0");
          await write(tx, indexes);
        });
      }
    },
    async serve() {
      const pmq = await BuiltPmq.create(settings, allowOutbound ? { PMQ_ALLOW_OUTBOUND: allowOutbound.join() } : {});
      bench.defer(() => pmq.stop());
      await pmq.serve();
      return pmq;
    },
  };
}

/** Does at once what the server's background job would do in small steps, so that the figures are for a store at rest. */
export async function splitAll(tx) {
  while (await splitSome(tx, { records: BATCH, characters: Infinity }));
}
