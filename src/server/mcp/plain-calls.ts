import type { IncomingHttpHeaders } from "node:http";
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import type { Outcome } from "../../core/context.ts";
import { SERVER_INFO } from "../../core/mcp-identity.ts";
import { isRecord } from "../../core/plain-data.ts";

/**
 * A well-formed call of a tool is nearly all of MCP's traffic, and the SDK's handling of one costs as much as a durable
 * write. These are read and answered here, as the SDK would. Anything in doubt is left to it.
 */

const MODERN_REVISION = "2026-07-28";
const MODERN_MEMBERS = `,"resultType":"complete","_meta":${JSON.stringify({ [SERVER_INFO_META_KEY]: SERVER_INFO })}`;

export interface PlainCall {
  readonly id: string | number;
  readonly name: string;
  readonly given: object | undefined;
  readonly modern: boolean;
}

function isId(id: unknown): id is PlainCall["id"] {
  return typeof id === "string" || Number.isSafeInteger(id);
}

/** Of the members that the SDK checks, only those that clients usually send, in their usual form. */
function isPlainMeta(meta: Record<string, unknown>): boolean {
  return Object.entries(meta).every(([key, value]) => {
    if (key === "progressToken") return isId(value);
    if (key === CLIENT_CAPABILITIES_META_KEY) return isRecord(value) && Object.values(value).every(isRecord);
    if (key === CLIENT_INFO_META_KEY)
      return isRecord(value) && typeof value.name === "string" && typeof value.version === "string";
    return key === PROTOCOL_VERSION_META_KEY || !key.startsWith("io.modelcontextprotocol/");
  });
}

export function readPlainCall(headers: IncomingHttpHeaders, body: unknown): PlainCall | undefined {
  if (!isRecord(body)) return undefined;
  const { jsonrpc, id, method, params } = body;
  if (jsonrpc !== "2.0" || method !== "tools/call" || !isId(id) || !isRecord(params)) return undefined;
  const { name, arguments: given, _meta: meta = {} } = params;
  if (typeof name !== "string" || !isRecord(meta) || (given !== undefined && !isRecord(given))) return undefined;
  const known = 1 + Number("arguments" in params) + Number("_meta" in params);
  if (Object.keys(body).length > 4 || Object.keys(params).length > known || !isPlainMeta(meta)) return undefined;

  const version = headers["mcp-protocol-version"] as string | undefined;
  const modern = version === MODERN_REVISION;
  const agrees = modern
    ? meta[PROTOCOL_VERSION_META_KEY] === version &&
      isRecord(meta[CLIENT_CAPABILITIES_META_KEY]) &&
      headers["mcp-method"] === method &&
      headers["mcp-name"] === name
    : !(PROTOCOL_VERSION_META_KEY in meta) && (!version || SUPPORTED_PROTOCOL_VERSIONS.includes(version));
  return agrees ? { id, name, given, modern } : undefined;
}

/** `toolResult` as a whole response, with the body serialised once for its two places. */
export function plainResponse({ id, modern }: PlainCall, { ok, body }: Outcome): string {
  const text = JSON.stringify(body);
  const content = `"content":[{"type":"text","text":${JSON.stringify(text)}}]`;
  const result = `${content},${ok ? `"structuredContent":${text}` : '"isError":true'}${modern ? MODERN_MEMBERS : ""}`;
  return `{"result":{${result}},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`;
}
