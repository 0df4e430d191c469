import { once } from "node:events";
import { Agent, createServer, request } from "node:http";

const PROBE_EVERY_MS = 200;
const PROBE_PATIENCE_MS = 1_000;

/** Deals requests in turn to the nodes whose /readyz answers 200, or to all if none does. It never retries. */
export async function startProxy(urls) {
  const agent = new Agent({ keepAlive: true });
  const nodes = urls.map((url) => ({ url, ready: true, served: 0 }));
  let turn = 0;

  const probing = setInterval(() => {
    for (const node of nodes) {
      void fetch(`${node.url}/readyz`, { signal: AbortSignal.timeout(PROBE_PATIENCE_MS) })
        .then((response) => response.json())
        .catch(() => ({}))
        .then(({ status }: any) => (node.ready = status === "ok"));
    }
  }, PROBE_EVERY_MS);

  const server = createServer((incoming, response) => {
    const ready = nodes.some((node) => node.ready) ? nodes.filter((node) => node.ready) : nodes;
    const node = ready[turn++ % ready.length];
    const { method, headers } = incoming;
    const outgoing = request(node.url + incoming.url, { method, headers, agent }, (reply) => {
      node.served++;
      reply.on("error", () => response.destroy()).pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    outgoing.on("error", () => response.destroy());
    // The node's side stays open when a client gives up, so a thawed node still carries out what it was sent.
    incoming.pipe(outgoing);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    nodes,
    close() {
      clearInterval(probing);
      agent.destroy();
      server.close().closeAllConnections();
    },
  };
}
