import { mcpCaller } from "../support/callers.ts";
import { pick } from "../support/ledger-text.ts";
import { latencies } from "../support/measure.ts";
import { warmLatencies } from "../support/warm.ts";
import { area, CATEGORIES, topic } from "./articles.ts";

const READS: [string, string, (index: number) => object][] = [
  ["knowledge_list", "no filter", () => ({})],
  ["knowledge_list", "drafts of a category", (index) => ({ status: "draft", category: pick(CATEGORIES, index) })],
  ["knowledge_list", "a tag on 14%", (index) => ({ tags: [area(index)] })],
  ["knowledge_list", "all of two tags", (index) => ({ tags: [area(index), topic(index)], match: "all" })],
  ["knowledge_list", "any of two tags", (index) => ({ tags: [area(index), topic(index)] })],
  ["knowledge_list", "one key", (index) => ({ idempotency_key: `key-${index}` })],
  ["knowledge_list", "one source", (index) => ({ source_id: `source-${index}` })],
  ["knowledge_index", "100 rows", () => ({ limit: 100 })],
  ["knowledge_count", "no filter", () => ({})],
  ["knowledge_stats", "no filter", () => ({})],
  ["knowledge_facets", "no filter", () => ({})],
  ["knowledge_facets", "a category", (index) => ({ category: pick(CATEGORIES, index) })],
  ["knowledge_facets", "within a tag on 1%", (index) => ({ tags: [topic(index)] })],
  ["knowledge_facets", "within a tag on 14%", (index) => ({ tags: [area(index)] })],
];

export async function measureCatalogue({ pmq, credential, report }) {
  const caller = mcpCaller(pmq.url, credential);
  await warmLatencies(() => caller.call("knowledge_count"), 1);
  for (const [tool, shape, input] of READS) {
    const { p95 } = await latencies((index) => caller.call(tool, input(index)), 30);
    report(`${tool} p95, ${shape}`, { ours: p95, under: 25 });
  }
}
