import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { Client } from "../../client/client.ts";
import { PmqError } from "../../client/error.ts";
import { nodeTransport, openRequest } from "../../client/node-transport.ts";
import type { Output } from "../../client/types.ts";
import type { OperatorCall } from "../operator.ts";

const PATIENCE_MS = 5_000;

export type Account = Output<"get_tenant">["account"];

export function callerAt(url: string, credential: string): OperatorCall {
  const client = new Client({ url, credential, transport: nodeTransport });
  return ((name: "get_tenant", input: Record<string, never>) =>
    client.call(name, input, { signal: AbortSignal.timeout(PATIENCE_MS) })) as OperatorCall;
}

/** Undefined when the server refuses with one of these statuses. */
export async function unless<Result>(statuses: number[], call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof PmqError && statuses.includes(error.status)) return undefined;
    throw error;
  }
}

/** Undefined when the server does not know the credential. */
export async function accountOf(url: string, credential: string): Promise<Account | undefined> {
  return (await unless([401], callerAt(url, credential)("get_tenant")))?.account;
}

/** Undefined when no pmq answers there. */
export async function versionAt(url: string): Promise<string | undefined> {
  try {
    const request = openRequest(`${url}/healthz`, { signal: AbortSignal.timeout(PATIENCE_MS) }).end();
    const [reply] = (await once(request, "response")) as [IncomingMessage];
    const { status, version } = (await json(reply)) as { status?: string; version?: string };
    return status === "ok" ? version : undefined;
  } catch {
    return undefined;
  }
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}
