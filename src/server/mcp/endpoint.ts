import {
  classifyInboundRequest,
  createMcpHandler,
  ProtocolErrorCode,
  SUPPORTED_PROTOCOL_VERSIONS,
  type JSONRPCMessage,
} from "@modelcontextprotocol/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Outcome } from "../../core/context.ts";
import type { Dispatcher, Visit } from "../../core/dispatcher.ts";
import { Cancellations } from "./cancellation.ts";
import { toolsetNamed } from "./listing.ts";
import { plainResponse, readPlainCall, type PlainCall } from "./plain-calls.ts";
import { createProtocolServer, type McpVisit } from "./protocol.ts";
import { Switchboard } from "./switchboard.ts";
import { isTool, outcomeOfTool } from "./tools.ts";

const LARGEST_BATCH = 100;

export type McpRequest = FastifyRequest<{ Params: { toolset?: string } }>;

function badRequest(reply: FastifyReply, message: string): FastifyReply {
  return reply.code(400).send({ jsonrpc: "2.0", id: null, error: { code: ProtocolErrorCode.InvalidRequest, message } });
}

/** Stateless Streamable HTTP for every revision, answering in plain JSON. */
export class McpEndpoint {
  readonly #dispatcher: Dispatcher;
  readonly #legacy: Switchboard;
  readonly #cancellations = new Cancellations();
  readonly #general: ReturnType<typeof createMcpHandler>;

  constructor(dispatcher: Dispatcher) {
    this.#dispatcher = dispatcher;
    this.#legacy = new Switchboard(dispatcher);
    this.#general = createMcpHandler(({ authInfo }) =>
      createProtocolServer(dispatcher, () => authInfo?.extra?.sender as McpVisit),
    );
  }

  async serve(request: McpRequest, reply: FastifyReply): Promise<FastifyReply> {
    const sender = { visit: request.visit, toolset: toolsetNamed(this.#dispatcher.registry, request.params.toolset) };
    const headers = request.headers as Record<string, string | undefined>;
    const call = readPlainCall(headers, request.body);
    if (call && isTool(this.#dispatcher.registry, call.name)) return this.#servePlain(call, request.visit, reply);

    const version = headers["mcp-protocol-version"];
    const route = classifyInboundRequest({
      httpMethod: "POST",
      protocolVersionHeader: version,
      mcpMethodHeader: headers["mcp-method"],
      mcpNameHeader: headers["mcp-name"],
      body: request.body,
    });

    if (route.kind === "legacy") {
      if (route.reason === "initialize" || !version || SUPPORTED_PROTOCOL_VERSIONS.includes(version)) {
        return this.#serveLegacy(request.body as JSONRPCMessage | JSONRPCMessage[], sender, reply);
      }
      return badRequest(
        reply,
        `Unsupported MCP-Protocol-Version. Use one of: ${SUPPORTED_PROTOCOL_VERSIONS.join(", ")}.`,
      );
    }
    // Everything else has an HTTP status or a stream of its own, which the SDK's handler knows best.
    const raw = Object.assign(request.raw, { auth: { token: "", clientId: "", scopes: [], extra: { sender } } });
    const { toNodeHandler } = await import("@modelcontextprotocol/node");
    await toNodeHandler(this.#general)(raw, reply.hijack().raw, request.body ?? null);
    return reply;
  }

  close(): Promise<void> {
    return this.#general.close();
  }

  async #servePlain(call: PlainCall, visit: Visit, reply: FastifyReply): Promise<FastifyReply> {
    const run = (own: Visit): Promise<Outcome> => outcomeOfTool(this.#dispatcher, own, call.name, call.given);
    const outcome = await (call.modern ? run(visit) : this.#cancellations.during(visit, call.id, run));
    return reply.type("application/json; charset=utf-8").send(plainResponse(call, outcome));
  }

  async #serveLegacy(
    body: JSONRPCMessage | JSONRPCMessage[],
    sender: McpVisit,
    reply: FastifyReply,
  ): Promise<FastifyReply> {
    if (!Array.isArray(body)) {
      const response = await this.#answerLegacy(body, sender);
      return response ? reply.send(response) : reply.code(202).send();
    }
    if (body.length > LARGEST_BATCH) return badRequest(reply, `A batch holds at most ${LARGEST_BATCH} messages.`);
    const responses = (await Promise.all(body.map(async (message) => this.#answerLegacy(message, sender)))).filter(
      Boolean,
    );
    return responses.length > 0 ? reply.send(responses) : reply.code(202).send();
  }

  #answerLegacy(message: JSONRPCMessage, { visit, toolset }: McpVisit): Promise<object> | undefined {
    if (!("method" in message)) return undefined;
    if ("id" in message) {
      return this.#cancellations.during(visit, message.id, (own) =>
        this.#legacy.exchange(message, { visit: own, toolset }),
      );
    }
    if (message.method === "notifications/cancelled") this.#cancellations.cancel(visit, message.params?.requestId);
    return undefined;
  }
}
