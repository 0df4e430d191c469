import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { scratchFolder } from "../../test/support/system.ts";
import { mcpCaller, restCaller } from "../support/callers.ts";
import { commonWord, ledgerText, marker } from "../support/ledger-text.ts";
import { inParallel } from "../support/measure.ts";
import { warmLatencies } from "../support/warm.ts";

const ITEMS = 1_000;
const CALLS = 40;
/** The same time for both sides, however many calls each fits into it. */
const WARM_UP = { calls: Infinity, ms: 3_000 };
const BACKLOG = fileURLToPath(new URL("../node_modules/.bin/backlog", import.meta.url));

const QUERIES = { "one item's text": (turn) => marker((turn * 37) % ITEMS), "a common word": commonWord };

/** A task as Backlog.md itself writes it. Filing a thousand through its server would take minutes. */
function taskFile(index) {
  const { title, body_markdown: body } = ledgerText(index);
  const header = `id: TASK-${index + 1}\ntitle: ${title}\nstatus: To Do\nassignee: []\ncreated_date: '2026-01-02 09:00'
labels:\n  - bug\ndependencies: []\npriority: medium\nordinal: ${(index + 1) * 1_000}`;
  return {
    name: `task-${index + 1} - ${title.replaceAll(" ", "-")}.md`,
    text: `---\n${header}\n---\n\n## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n${body}\n<!-- SECTION:DESCRIPTION:END -->\n`,
  };
}

async function startPeer() {
  const cwd = scratchFolder();
  const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd } };
  const quietly = (command, ...args) => execFileSync(command, args, { ...options, stdio: "ignore" });
  quietly("git", "init");
  quietly(BACKLOG, "init", "bench", "--defaults", "--integration-mode", "none");
  quietly(BACKLOG, "config", "set", "remoteOperations", "false");
  for (const { name, text } of Array.from({ length: ITEMS }, (_, index) => taskFile(index))) {
    writeFileSync(join(cwd, "backlog", "tasks", name), text);
  }
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: BACKLOG, args: ["mcp", "start"], ...options }));
  async function call(name, args, expected) {
    const { content } = await client.callTool({ name, arguments: args });
    if (!expected.test(JSON.stringify(content))) throw new Error(`${name} answered ${JSON.stringify(content)}`);
  }
  return {
    file({ title, body_markdown: description }) {
      return call("task_create", { title, description, priority: "medium", labels: ["bug"] }, /TASK-1\d{3}/);
    },
    search: (query) => call("task_search", { query, limit: 50 }, /TASK-\d/),
    stop: () => client.close(),
  };
}

async function startOurs(bench, engine) {
  const pmq = await bench.pmq(engine);
  const credential = await pmq.credential("ann");
  const [rest, mcp] = [restCaller(pmq.url, credential), mcpCaller(pmq.url, credential)];
  await mcp.call("start_build_session", { computer: "bench", branch: "main" });
  const file = (caller, text) => caller.call("file_backlog_item", { ...text, priority: "medium", category: "bug" });
  await inParallel(ITEMS, 20, (index) => file(rest, ledgerText(index)));
  return {
    file: (text) => file(mcp, text),
    async search(q) {
      if ((await mcp.call("query_backlog", { q, limit: 50 })).data.length === 0) throw new Error(`${q} was not found`);
    },
    stop: () => pmq.stop(),
  };
}

async function medians(server) {
  const figures = {};
  try {
    for (const [kind, query] of Object.entries(QUERIES)) {
      figures[`query_backlog for ${kind}`] = (
        await warmLatencies((turn) => server.search(query(turn)), CALLS, WARM_UP)
      ).p50;
    }
    const filing = await warmLatencies((turn) => server.file(ledgerText(ITEMS + turn)), CALLS, WARM_UP);
    return { ...figures, file_backlog_item: filing.p50 };
  } finally {
    await server.stop();
  }
}

export default async function run(bench) {
  const peer = await medians(await startPeer());
  for (const engine of bench.engines) {
    for (const [call, ours] of Object.entries(await medians(await startOurs(bench, engine)))) {
      const name = `${call} over MCP beside Backlog.md, ${ITEMS} items, median, ${engine}`;
      bench.report({ name, unit: "ms", ours, peer: peer[call], times: 50 });
    }
  }
}
