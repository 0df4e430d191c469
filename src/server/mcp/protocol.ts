import { Server, type RequestId } from "@modelcontextprotocol/server";
import type { Dispatcher, Visit } from "../../core/dispatcher.ts";
import { INSTRUCTIONS, SERVER_INFO } from "../../core/mcp-identity.ts";
import type { Toolset } from "./listing.ts";
import { listResources, readResource, RESOURCE_TEMPLATES } from "./resources.ts";
import { listTools, outcomeOfTool, toolResult } from "./tools.ts";

export interface McpVisit {
  readonly visit: Visit;
  readonly toolset: Toolset;
}

/** An SDK server that keeps nothing about its clients: `visitOf` says who sent each request. */
export function createProtocolServer(dispatcher: Dispatcher, visitOf: (id: RequestId) => McpVisit): Server {
  const { registry } = dispatcher;
  const server = new Server(SERVER_INFO, {
    capabilities: { tools: {}, resources: {}, prompts: {} },
    instructions: INSTRUCTIONS,
  });
  server.setRequestHandler("tools/list", async (_, { mcpReq }) => {
    const { visit, toolset } = visitOf(mcpReq.id);
    return { tools: await listTools(dispatcher, visit, toolset) };
  });
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) =>
    outcomeOfTool(dispatcher, visitOf(mcpReq.id).visit, params.name, params.arguments).then(toolResult),
  );
  server.setRequestHandler("resources/list", (_, { mcpReq }) => ({
    resources: listResources(registry, visitOf(mcpReq.id).visit.caller),
  }));
  server.setRequestHandler("resources/read", ({ params }, { mcpReq }) =>
    readResource(dispatcher, visitOf(mcpReq.id).visit, params.uri),
  );
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: RESOURCE_TEMPLATES }));
  // Some clients ask for prompts whatever the capabilities say, and show an error if refused.
  server.setRequestHandler("prompts/list", () => ({ prompts: [] }));
  return server;
}
