import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply } from "fastify";
import { malformed, quote, Refusal } from "../core/errors.ts";
import { Admission } from "./admission.ts";
import { addBrowserRoutes } from "./browser-routes.ts";
import { isForDashboard, serveDashboard } from "./dashboard.ts";
import { createHostGuard } from "./host-guard.ts";
import { addIntakeRoutes } from "./intake-routes.ts";
import { LARGEST_BODY_BYTES, parseJsonBody } from "./json-body.ts";
import { addMcpRoutes } from "./mcp/routes.ts";
import { addMonitoringRoutes } from "./monitoring-routes.ts";
import { addOauthRoutes, challengeFor } from "./oauth-routes.ts";
import { addRestRoutes } from "./rest/routes.ts";
import type { Runtime } from "./runtime.ts";
import { Tally } from "./tally.ts";
import { answer, headerObserver, Visits } from "./visits.ts";
import { exchangeWitnessHeaders, wantsWitnessHeader } from "./witness-headers.ts";

/** Beyond this a connection is closed unanswered. It is well above what the budget for requests admits. */
const MOST_CONNECTIONS = 20_000;

/** Puts the framework's own complaints about a request in our words. */
function translate(error: FastifyError, bodyLimit: number): unknown {
  if (error instanceof Refusal || (error.statusCode ?? 500) >= 500) return error;
  if (error.statusCode === 413) {
    const details = { field: "body", limit: bodyLimit };
    return new Refusal(413, "POSTMQ_PAYLOAD_TOO_LARGE", `body is over the limit of ${bodyLimit} bytes.`, details);
  }
  if (error.statusCode === 415) {
    return new Refusal(415, "POSTMQ_MALFORMED_REQUEST", "Content-Type must be application/json.", {
      field: "Content-Type",
    });
  }
  return malformed("request", `could not be read: ${error.message}`);
}

export function createHttp(runtime: Runtime): FastifyInstance {
  const { dispatcher, services, store } = runtime;
  const admission = new Admission(new Tally(services.registry));
  const refuse = (reply: FastifyReply, error: unknown): FastifyReply => {
    const outcome = dispatcher.refuse(error, headerObserver(reply.raw));
    admission.tally.count("none", outcome.status);
    if (outcome.status === 401)
      reply.header("www-authenticate", challengeFor(reply.request, services.settings.publicUrl));
    return answer(reply, outcome);
  };
  const app = Fastify({
    bodyLimit: LARGEST_BODY_BYTES,
    requestTimeout: 120_000,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 500 },
    return503OnClosing: false,
    frameworkErrors: (error, _, reply) => void refuse(reply, translate(error, LARGEST_BODY_BYTES)),
  });
  const visits = new Visits(dispatcher);
  const guardHost = createHostGuard(services.settings);

  app.server.maxConnections = MOST_CONNECTIONS;
  app.decorateRequest("visit");
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, async (_: unknown, body: Buffer) =>
    parseJsonBody(body),
  );
  app.setErrorHandler((error: FastifyError, request, reply) =>
    refuse(reply, translate(error, request.routeOptions.bodyLimit)),
  );
  app.addHook("onRequest", ({ raw, is404, method, url }, reply, done) => {
    guardHost(raw);
    if (!is404) return done();
    // oxlint-disable-next-line no-callback-in-promise -- an async hook would cost every request a promise
    if (isForDashboard(raw)) return void serveDashboard(reply).catch(done);
    const message = `Nothing answers ${method} ${quote(url.split("?")[0] ?? "")}. MCP is at /mcp; /api/v1/openapi.json lists the rest.`;
    throw new Refusal(404, "POSTMQ_NOT_FOUND", message);
  });
  app.addHook("preParsing", (request, reply, body, done) =>
    // A GET without a visit is for a probe or a fixed document, which must answer under any load.
    done(null, request.visit || request.method !== "GET" ? admission.admit(request, reply, body) : body),
  );
  app.addHook("preHandler", (request, reply, done) => {
    // oxlint-disable-next-line no-callback-in-promise -- as above
    if (wantsWitnessHeader(request)) exchangeWitnessHeaders(store.reader, request, reply).then(() => done(), done);
    else done();
  });
  app.addHook("preClose", async () => visits.endWaits());

  addMonitoringRoutes(app, runtime, admission);
  // The profile is each workspace's choice, so without a credential only the default can be told.
  app.get("/.well-known/loopctl", { onRequest: visits.admit({ optional: true }) }, async ({ visit }, reply) =>
    visit.token === undefined
      ? { custody_profile: "bearer", workspace_profile_url: "/api/v1/tenants/me/custody-profile" }
      : answer(reply, await dispatcher.dispatch(visit, "get_custody_profile", {})),
  );
  addRestRoutes(app, dispatcher, visits);
  addBrowserRoutes(app, dispatcher, visits, services.settings);
  addOauthRoutes(app, runtime);
  addIntakeRoutes(app, runtime);
  addMcpRoutes(app, dispatcher, visits);
  return app;
}
