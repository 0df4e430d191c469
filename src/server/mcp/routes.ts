import type { FastifyInstance } from "fastify";
import type { Dispatcher } from "../../core/dispatcher.ts";
import { Refusal } from "../../core/errors.ts";
import type { Visits } from "../visits.ts";
import type { McpEndpoint, McpRequest } from "./endpoint.ts";

export function addMcpRoutes(app: FastifyInstance, dispatcher: Dispatcher, visits: Visits): void {
  // Loading the SDK would slow the server's start, so it waits for its first client.
  let endpoint: Promise<McpEndpoint> | undefined;
  const load = async (): Promise<McpEndpoint> => new (await import("./endpoint.ts")).McpEndpoint(dispatcher);
  const route = { url: "/mcp/:toolset?", onRequest: visits.admit() };
  app.route({
    ...route,
    method: "POST",
    handler: async (request, reply) => (await (endpoint ??= load())).serve(request as McpRequest, reply),
  });
  app.route({
    ...route,
    method: ["GET", "DELETE"],
    async handler(_, reply) {
      reply.raw.setHeader("allow", "POST");
      throw new Refusal(405, "POSTMQ_METHOD_NOT_ALLOWED", "This MCP endpoint keeps no sessions or streams. Use POST.");
    },
  });
  app.addHook("preClose", async () => (await endpoint)?.close());
}
