import type { FastifyInstance } from "fastify";
import type { Registry } from "@prometheus-io/client";
import { Refusal } from "../core/errors.ts";
import { sha256 } from "../core/ids.ts";
import { VERSION } from "../core/version.ts";
import type { Admission } from "./admission.ts";
import { createReadiness } from "./readiness.ts";
import type { Runtime } from "./runtime.ts";

/** Metrics span every workspace, so no workspace's credential opens them. */
function checkMetricsToken(token: string | undefined, authorization = ""): void {
  if (!token) throw new Refusal(404, "POSTMQ_NOT_FOUND", "Metrics are off. The operator can set PMQ_METRICS_TOKEN.");
  // Comparing hashes keeps the time taken from telling how much of a guess was right.
  if (sha256(authorization.replace(/^bearer +/i, "")) === sha256(token)) return;
  throw new Refusal(401, "POSTMQ_UNAUTHENTICATED", "Send PMQ_METRICS_TOKEN as `Authorization: Bearer …`.");
}

export function addMonitoringRoutes(app: FastifyInstance, runtime: Runtime, admission: Admission): void {
  const readiness = createReadiness(runtime, admission.tally);
  let metrics: Promise<Registry> | undefined;

  app.get("/healthz", async () => ({ status: "ok", version: VERSION }));
  app.get("/readyz", async (_, reply) => {
    const { reads, writes } = await readiness();
    const ready = reads && writes;
    return reply.code(ready ? 200 : 503).send({ status: ready ? "ok" : "unavailable", reads, writes });
  });
  app.get("/metrics", async ({ headers }, reply) => {
    checkMetricsToken(runtime.services.settings.metricsToken, headers.authorization);
    metrics ??= import("./metrics.ts").then(({ createMetrics }) =>
      createMetrics({ runtime, admission, readiness, server: app.server }),
    );
    const registry = await metrics;
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
