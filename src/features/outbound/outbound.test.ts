import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../test/support/clock.ts";
import { checkAllowOutbound, obstacleTo, sendOutbound } from "./index.ts";
import { isPublicAddress } from "./rules.ts";

describe("the rules, which call nothing", () => {
  test("only addresses on the open internet are public", () => {
    const closed =
      `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 192.168.1.1
      198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 2002:a00:1::
      2001::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 localhost 2130706433`.split(/\s+/);
    expect(closed.filter(isPublicAddress)).toEqual([]);
    expect(["11.0.0.1", "172.15.255.255", "172.32.0.1", "100.128.0.1", "2600::1"].every(isPublicAddress)).toBe(true);
  });

  test.for<[string, string, string[], string?]>([
    ["models", "https://models.example/v1", []],
    ["ingest", "http://pages.example", []],
    ["models", "http://models.example", [], "without https"],
    ["ingest", "ftp://pages.example", [], "Only http"],
    ["ingest", "https://me:secret@pages.example", [], "password"],
    ["ingest", "http://0x7f.1:81", [], "ingest=127.0.0.1:81"],
    ["ingest", "https://[::1]", [], "ingest=[::1]:443"],
    ["models", "http://LOCALHOST", ["Models=LocalHost:80"]],
    ["models", "http://[::1]:11434", ["models=[0:0::1]:11434"]],
    ["models", "https://10.0.0.5", ["models=10.0.0.5:80"], "not a public"],
    ["webhooks", "https://10.0.0.5", ["models=10.0.0.5:443"], "not a public"],
    ["models", "https://models.example", ["listed-only"], "not among"],
    ["models", "https://models.example", ["listed-only", "models=models.example:443"]],
  ])("%s to %s with %j", ([purpose, url, entries, expected]) => {
    expect(obstacleTo(purpose as any, new URL(url), entries)).toEqual(expected && expect.stringContaining(expected));
  });

  test("a malformed entry stops the start, by name", () => {
    checkAllowOutbound(["listed-only", "models=localhost:11434", "github=[::1]:443"]);
    for (const entry of [
      "localhost:1",
      "model=a:1",
      "models=a",
      "models=http://a:1",
      "models=a:99999",
      "models=*:80",
    ]) {
      expect(() => checkAllowOutbound([entry])).toThrow(entry);
    }
  });
});

/** A loopback server of the test's own, which only `models` may call. */
async function setUp(handle) {
  const seen = { connections: 0, requests: 0 };
  const server = createServer((request, response) => (seen.requests++, handle(request, response)));
  await once(server.on("connection", () => seen.connections++).listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as any;
  const made = new Map();
  const services: any = {
    clock: new ManualClock(),
    settings: { allowOutbound: [`models=localhost:${port}`] },
    shared: (create) => made.get(create) ?? made.set(create, create()).get(create),
  };
  const send = (changes = {}) =>
    sendOutbound(services, {
      purpose: "models",
      url: new URL(`http://localhost:${port}/a?b`),
      timeoutMs: 1_000,
      maxBytes: 100,
      ...changes,
    });
  return { seen, port, server, send, clock: services.clock };
}

describe("requests", () => {
  test("a listed host is called, but not for another purpose, by name or by address", async () => {
    const { send, seen, port } = await setUp((request, response) =>
      response.writeHead(418, { etag: "x" }).end(request.url),
    );
    const reply = await send();
    expect([reply.status, reply.headers.get("etag"), await reply.text()]).toEqual([418, "x", "/a?b"]);

    await expect(send({ purpose: "ingest" })).rejects.toMatchObject({
      fault: "blocked",
      message: expect.stringContaining("leads to"),
    });
    await expect(send({ purpose: "ingest", url: new URL(`http://127.0.0.1:${port}`) })).rejects.toMatchObject({
      fault: "blocked",
    });
    expect(seen).toEqual({ connections: 1, requests: 1 });
  });

  test("TLS is offered HTTP/1.1 alone", async () => {
    const { send, port, server } = await setUp(() => {});
    const failing = send({ url: new URL(`https://localhost:${port}`) }).catch(() => {});
    const [{ rawPacket: hello }, socket] = await once(server, "clientError");
    socket.destroy();
    await failing;
    // The list of protocols, after its length.
    expect(hello.includes("\0\x09\x08http/1.1")).toBe(true);
  });

  test("a redirect is not followed", async () => {
    const { send, seen } = await setUp((_, response) => response.writeHead(302, { location: "/next" }).end());
    await expect(send()).rejects.toMatchObject({ fault: "redirected" });
    expect(seen.requests).toBe(1);
  });

  test("a reply is dropped once it passes the size limit, without waiting for its end", async () => {
    const { send } = await setUp((_, response) => response.write("x".repeat(101)));
    await expect(send()).rejects.toMatchObject({ fault: "too_large" });
  });

  test("the time limit covers the body", async () => {
    const { send, clock } = await setUp((_, response) => response.write("x", () => clock.advance(1_000)));
    await expect(send()).rejects.toMatchObject({ fault: "timed_out" });
  });

  test("a caller can give up", async () => {
    const stop = new AbortController();
    const { send } = await setUp(() => stop.abort(new Error("gone")));
    await expect(send({ signal: stop.signal })).rejects.toThrow("gone");
  });
});
