import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import type { Agent } from "undici";
import type { Services } from "../../core/index.ts";
import { isListed, isPublicAddress, notAllowed, obstacleTo, type Purpose } from "./rules.ts";

export type OutboundFault = "blocked" | "redirected" | "too_large" | "timed_out" | "unreachable";

/** A request that got no usable reply. The message names the host at most, so a caller may see it. */
export class OutboundError extends Error {
  readonly fault: OutboundFault;

  constructor(fault: OutboundFault, message: string) {
    super(message);
    this.fault = fault;
  }
}

export interface OutboundRequest {
  readonly purpose: Purpose;
  readonly url: URL;
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: string;
  /** For the whole exchange, from the name look-up to the last byte. */
  readonly timeoutMs: number;
  readonly maxBytes: number;
  readonly signal?: AbortSignal;
}

export interface OutboundReply {
  readonly status: number;
  readonly headers: NodeJS.Dict<string | string[]>;
  readonly body: Buffer<ArrayBuffer>;
}

class PrivateAddress extends Error {}

/** The socket connects to the very addresses checked here, so a name cannot change its answer in between. */
const publicLookup: LookupFunction = (hostname, options, done) => {
  lookup(hostname, options, (error, found, family) => {
    if (error) return done(error, found, family);
    const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address);
    done(addresses.every(isPublicAddress) ? null : new PrivateAddress(), found, family);
  });
};

/** Two pools, so that a connection opened for a listed host is never reused for a purpose that does not list it. */
async function openPools(): Promise<{ listed: Agent; open: Agent }> {
  const { Agent } = await import("undici");
  // Over HTTP/2 a time-out leaves the connection in the pool, where a dead one fails every call for minutes.
  const allowH2 = false;
  return { listed: new Agent({ allowH2 }), open: new Agent({ allowH2, connect: { lookup: publicLookup } }) };
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

async function exchange(services: Services, request: OutboundRequest, signal: AbortSignal): Promise<OutboundReply> {
  const { purpose, url, method = "GET", headers, body, maxBytes } = request;
  const pools = await services.shared(openPools);
  const pool = isListed(purpose, url, services.settings.allowOutbound) ? pools.listed : pools.open;
  const reply = await pool.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers,
    body,
    signal,
  });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply.body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw new OutboundError("too_large", `${url.host} sent more than ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  if (REDIRECTS.has(reply.statusCode)) {
    throw new OutboundError(
      "redirected",
      `${url.host} answered with a redirect, and pmq follows none. Give the final URL.`,
    );
  }
  return { status: reply.statusCode, headers: reply.headers, body: Buffer.concat(chunks) };
}

/**
 * Makes one request and reads all of the reply, whatever its status. Nothing is decompressed.
 * Throws an `OutboundError`, or the reason of the caller's own signal.
 */
export async function requestOutbound(services: Services, request: OutboundRequest): Promise<OutboundReply> {
  const { purpose, url, timeoutMs, signal } = request;
  const obstacle = obstacleTo(purpose, url, services.settings.allowOutbound);
  if (obstacle) throw new OutboundError("blocked", obstacle);
  signal?.throwIfAborted();

  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const cancelTimer = services.clock.at(services.clock.now() + timeoutMs, abort);
  signal?.addEventListener("abort", abort);
  try {
    return await exchange(services, request, stop.signal);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof OutboundError) throw error;
    if (error instanceof PrivateAddress) {
      throw new OutboundError("blocked", notAllowed(purpose, url, "leads to an address that is not public"));
    }
    if (stop.signal.aborted) throw new OutboundError("timed_out", `${url.host} took over ${timeoutMs / 1_000} s.`);
    const { code = "a broken reply" } = error as { code?: string };
    throw new OutboundError("unreachable", `The call to ${url.host} failed (${code}).`);
  } finally {
    cancelTimer();
    signal?.removeEventListener("abort", abort);
  }
}

/** The same, in the form that `fetch` gives. That costs as much again as the request. */
export async function sendOutbound(services: Services, request: OutboundRequest): Promise<Response> {
  const { status, headers, body } = await requestOutbound(services, request);
  return new Response(body.length > 0 ? body : null, {
    status,
    headers: Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]),
  });
}
