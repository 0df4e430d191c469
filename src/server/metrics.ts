import type { Server } from "node:http";
import { promisify } from "node:util";
import { collectDefaultMetrics, Counter, Gauge, Registry } from "@prometheus-io/client";
import { SECOND } from "../core/clock.ts";
import type { Admission } from "./admission.ts";
import type { Readiness } from "./readiness.ts";
import type { Runtime } from "./runtime.ts";
import type { Tally } from "./tally.ts";

interface Sources {
  readonly runtime: Runtime;
  readonly admission: Admission;
  readonly server: Server;
  readonly readiness: () => Promise<Readiness>;
}

function callMetrics({ byOperation }: Tally): Counter[] {
  return [
    new Counter<string>({
      name: "pmq_calls_total",
      help: "Calls that ended, by operation and HTTP status.",
      labelNames: ["operation", "status"],
      registers: [],
      collect(): void {
        this.reset();
        for (const [operation, { calls }] of byOperation) {
          for (const [status, count] of calls) this.inc({ operation, status }, count);
        }
      },
    }),
    new Counter<string>({
      name: "pmq_call_seconds_total",
      help: "Time that those calls took, with the waits of long polls.",
      labelNames: ["operation"],
      registers: [],
      collect(): void {
        this.reset();
        for (const [operation, { milliseconds }] of byOperation) this.inc({ operation }, milliseconds / SECOND);
      },
    }),
  ];
}

/** `read` gives a number, or one for each value of `label`. */
function gauge(name: string, help: string, read: () => Promise<number | object>, label?: string): Gauge {
  return new Gauge({
    name,
    help,
    labelNames: label ? [label] : [],
    registers: [],
    async collect(): Promise<void> {
      const reading = await read();
      this.reset();
      if (typeof reading === "number") this.set(reading);
      else for (const [key, value] of Object.entries(reading)) this.labels(key).set(Number(value));
    },
  });
}

async function jobDelays({ runtime: { operator }, readiness }: Sources): Promise<object> {
  // The other metrics matter most when the store is down.
  if (!(await readiness()).reads) return {};
  const { db, now } = operator;
  const oldest = await db.slow
    .selectFrom("jobs")
    .select((eb) => ["kind", eb.fn.min("run_at").as("run_at")])
    .where("leased_until", "<=", now)
    .groupBy("kind")
    .execute()
    .catch(() => []);
  return Object.fromEntries(oldest.map(({ kind, run_at }) => [kind, Math.max(0, now - run_at) / SECOND]));
}

/** No label names a workspace, an account or anything that a caller wrote. */
export function createMetrics(sources: Sources): Registry {
  const { admission, server, readiness } = sources;
  const register = new Registry();
  collectDefaultMetrics({ register });
  const own = [
    ...callMetrics(admission.tally),
    gauge("pmq_connections", "Open connections.", promisify(server.getConnections.bind(server))),
    gauge("pmq_in_flight_bytes", "Memory set aside for requests in progress.", async () => admission.budget.used),
    gauge("pmq_store_up", "Whether the store serves reads, and writes.", readiness, "for"),
    gauge("pmq_job_delay_seconds", "How long the oldest due job has waited.", () => jobDelays(sources), "kind"),
  ];
  for (const metric of own) register.registerMetric(metric);
  return register;
}
