import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** A loopback webhook receiver. `answer(request)` gives a status or `[status, headers, body]`, or a promise of one. */
export async function startReceiver(answer: any = () => 204) {
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const request = { headers: incoming.headers, body, id: incoming.headers["webhook-id"], event: JSON.parse(body) };
    receiver.requests.push(request);
    const [status, headers, reply] = [await receiver.answer(request)].flat();
    response.writeHead(status, headers).end(reply);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const receiver = {
    url: `http://127.0.0.1:${(server.address() as any).port}/hook`,
    requests: [] as any[],
    answer,
    close: () => (server.closeAllConnections(), void server.close()),
  };
  return receiver;
}

/** A receiver with a webhook that points at it. */
export async function hookUp(world, user, args = {}, answer?) {
  const receiver = world.admit("webhooks", await startReceiver(answer));
  const { webhook, secret } = await user.call("create_webhook", { url: receiver.url, ...args });
  return { receiver, secret, hook: { webhook_id: webhook.webhook_id } };
}
