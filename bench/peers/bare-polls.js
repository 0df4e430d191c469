// The least that holding long polls can cost on Node: its own HTTP server, which answers each poll when its wait ends.
import { createServer } from "node:http";

const EMPTY = JSON.stringify({ result: { structuredContent: { data: [] } } });

const http = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  let body = "";
  request.on("data", (chunk) => (body += chunk));
  request.on("end", () => setTimeout(() => response.end(EMPTY), 1_000 * Number(/PT(\d+)S/.exec(body)[1])));
}).listen(0, "127.0.0.1", () => console.log(http.address().port));
