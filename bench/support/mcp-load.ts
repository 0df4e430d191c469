import autocannon from "autocannon";
import { note } from "../../test/support/mail.ts";
import { mcpHeaders } from "./callers.ts";

export const MESSAGE = note("bob", "x".repeat(1_024));
const MODERN = "2026-07-28";
export const REVISIONS = {
  "2025-11-25": {},
  [MODERN]: {
    headers: { "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": "send" },
    meta: { "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} },
  },
};

/** Successful calls a second from 64 connections. Any other answer ends the run. */
export async function sendRate(url, credential, { headers, meta }: any, seconds) {
  const result = await autocannon({
    url: `${url}/mcp`,
    method: "POST",
    connections: 64,
    duration: seconds,
    headers: { ...mcpHeaders(credential), ...headers },
    body: JSON.stringify({
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "send", arguments: MESSAGE, _meta: meta },
    }),
    verifyBody: (body) => body.includes("structuredContent"),
  });
  if (result.errors + result.non2xx + result.mismatches > 0) throw new Error(`${url} refused some sends`);
  return result["2xx"] / result.duration;
}
