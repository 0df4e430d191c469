import type { ClientRequest, IncomingMessage, RequestOptions } from "node:http";
import type { Transport } from "./transport.ts";

const LOOPBACK = /^http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$)/i;

const pinned = new Map<string, string>();

/** From now on, the server at `url` is trusted if it presents this certificate, whatever names it bears. @internal */
export function trustCertificate(url: string, certificate: string): void {
  pinned.set(new URL(url).origin, certificate);
}

/** Starts a request. Throws rather than send a credential across a network in clear text. @internal */
export function openRequest(
  url: string,
  options: RequestOptions,
  onResponse?: (response: IncomingMessage) => void,
): ClientRequest {
  if (url.startsWith("https:")) {
    const ca = pinned.get(new URL(url).origin);
    const trust = ca === undefined ? {} : { ca, checkServerIdentity: (): undefined => undefined };
    return process.getBuiltinModule("https").request(url, { ...options, ...trust }, onResponse);
  }
  if (!LOOPBACK.test(url) && process.env.PMQ_CLEARTEXT !== "allow") {
    throw Object.assign(new Error("plain HTTP to another machine"), { code: "POSTMQ_CLEARTEXT" });
  }
  return process.getBuiltinModule("http").request(url, options, onResponse);
}

/** Node's own HTTP client, which loads and runs several times faster than its `fetch`. */
export const nodeTransport: Transport = ({ url, headers, body, signal }, onText) =>
  new Promise((resolve, reject) => {
    const outgoing = openRequest(url, { method: "POST", headers, signal }, (response) => {
      const status = response.statusCode ?? 0;
      response.setEncoding("utf8");
      response.on("data", (text: string) => onText(text, status));
      response.on("end", () => resolve(status)).on("error", reject);
    });
    outgoing.on("error", reject).end(body);
  });
