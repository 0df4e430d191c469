import type { JSONRPCMessage, JSONRPCRequest, RequestId, Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Dispatcher } from "../../core/dispatcher.ts";
import { createProtocolServer, type McpVisit } from "./protocol.ts";

interface Line extends McpVisit {
  answer(response: JSONRPCMessage): void;
}

/**
 * Puts the HTTP requests of revisions before 2026-07-28 through one long-lived SDK server, under ids of our own.
 * The SDK's usual way, a server and a web Request for each call, costs several times the call itself.
 */
export class Switchboard implements Transport {
  onmessage?: Transport["onmessage"];
  readonly #lines = new Map<RequestId | undefined, Line>();
  #lastId = 0;

  constructor(dispatcher: Dispatcher) {
    // Despite its name, this serves any single connection, in the era of its first message.
    serveStdio(() => createProtocolServer(dispatcher, (id) => this.#lines.get(id) as Line), { transport: this });
  }

  exchange(request: JSONRPCRequest, { visit, toolset }: McpVisit): Promise<object> {
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      this.#lines.set(id, { visit, toolset, answer: (response) => resolve({ ...response, id: request.id }) });
      this.onmessage?.({ ...request, id });
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message) return;
    this.#lines.get(message.id)?.answer(message);
    this.#lines.delete(message.id);
  }

  async start(): Promise<void> {}

  async close(): Promise<void> {}
}
