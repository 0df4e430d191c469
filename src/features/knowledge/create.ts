import { z } from "zod";
import { defineOperation, type Acting, type Tx } from "../../core/index.ts";
import { refuseCredentials } from "../secrets/index.ts";
import { countCapture } from "./capture.ts";
import { articleInput, draftArticle, type ArticleInput } from "./draft.ts";
import { checkReservedTags, unprocessable } from "./fields.ts";
import { findArticles, isLive, requireArticle } from "./lookup.ts";
import { compareLater, neighboursOf, recordNeighbours, THRESHOLDS } from "./neighbours.ts";
import { presentStub, presentSummary, stubSchema, summarySchema } from "./record.ts";
import { similarityMethod, type Neighbours } from "./retrieval.ts";
import { insertArticles } from "./storage.ts";
import type { Article } from "./tables.ts";
import { keyTwin, titleConflict, titleTwin } from "./twins.ts";

const verdictSchema = z.enum(["created", "duplicate", "gated_to_draft", "skipped_low_novelty"]);
type Verdict = z.output<typeof verdictSchema>;

export const creationSchema = z.object({
  data: summarySchema.nullable().describe("Null when it was skipped."),
  created: z.boolean(),
  deduplicated: z.boolean(),
  content_drift: z.boolean().optional().describe("The body sent differs from the stored one, and was dropped."),
  title_drift: z.boolean().optional(),
  gate: z
    .object({
      verdict: verdictSchema,
      method: similarityMethod,
      similarity: z.number().optional(),
      nearest: stubSchema.optional(),
      flagged: z.boolean().describe("The pair is now in knowledge_conflicts."),
    })
    .optional(),
  note: z.string(),
});
type Creation = z.output<typeof creationSchema>;

function repeated(tx: Tx, sent: Article, stored: Article, why: string): Creation {
  const drift = { content_drift: sent.body !== stored.body, title_drift: sent.title !== stored.title };
  const advice =
    drift.content_drift || drift.title_drift
      ? " What you sent differs from it: read it before you use knowledge_update."
      : "";
  const note = `Nothing was stored: ${why}${advice}`;
  return { data: presentSummary(tx.caller, stored), created: false, deduplicated: true, ...drift, note };
}

async function exactRepeat(tx: Tx, article: Article): Promise<Creation | undefined> {
  const byKey = await keyTwin(tx, article);
  if (byKey) return repeated(tx, article, await requireArticle(tx, byKey.id), "this article has that idempotency_key.");
  const byTitle = await titleTwin(tx, article);
  if (!byTitle) return undefined;
  const stored = await requireArticle(tx, byTitle.id);
  if (stored.body !== article.body) throw titleConflict(stored);
  return repeated(tx, article, stored, "this article has the same title and body.");
}

/** Shared words are too weak a sign to drop or hold back a write, so only likeness of meaning does. */
function judge(method: Neighbours["method"], similarity: number, input: ArticleInput): Verdict {
  if (method === "terms" || similarity < THRESHOLDS.overlap.semantic) return "created";
  if (similarity >= THRESHOLDS.duplicate) return "duplicate";
  return input.skip_low_novelty ? "skipped_low_novelty" : "gated_to_draft";
}

async function store(tx: Tx, article: Article, remark = ""): Promise<Creation> {
  await insertArticles(tx, [article]);
  const state = article.status === "draft" ? "Saved as a draft, for knowledge_publish" : "Published";
  const audience =
    article.owner_id === null
      ? "Every agent can see it."
      : 'Other agents cannot see it; metadata {"visibility": "shared"} lets them.';
  const note = `${state}. ${audience}${remark}`;
  return { data: presentSummary(tx.caller, article), created: true, deduplicated: false, note };
}

async function passGate(tx: Tx, article: Article, input: ArticleInput, neighbours: Neighbours): Promise<Creation> {
  const { method, hits } = neighbours;
  const [nearest] = hits[0] ? (await findArticles(tx, [hits[0].row.id])).filter(isLive) : [];
  const similarity = nearest && hits[0]?.similarity;
  const verdict = judge(method, similarity ?? 0, input);
  const overlaps = (similarity ?? 0) >= THRESHOLDS.overlap[method];
  const flagged = overlaps && verdict === "created" && isLive(article);
  const gate = { verdict, method, similarity, nearest: nearest && presentStub(tx.caller, nearest), flagged };
  if (nearest && verdict === "duplicate") {
    const why = "this article says the same. To keep yours too, send it under another title with force.";
    return { ...repeated(tx, article, nearest, why), gate };
  }
  if (verdict === "skipped_low_novelty") {
    const note = "Nothing was stored: it adds little to gate.nearest.";
    return { data: null, created: false, deduplicated: false, gate, note };
  }
  const kept: Article = verdict === "gated_to_draft" ? { ...article, status: "draft" } : article;
  const creation = await store(tx, kept, overlaps ? " It overlaps gate.nearest." : "");
  if (isLive(kept)) await recordNeighbours(tx, kept, neighbours);
  return { ...creation, gate };
}

/** Creates an article behind every guard. It may call the embedder, so never use it inside a write. */
export async function createArticle(acting: Acting, input: ArticleInput): Promise<Creation> {
  const { title, body, tags, metadata, source_id, force } = input;
  if (force && input.skip_low_novelty) throw unprocessable("skip_low_novelty", "cannot be combined with force.");
  checkReservedTags(tags);
  await refuseCredentials({ title, body, tags, metadata, source_id });
  const article = await draftArticle(acting, input);
  const neighbours = force ? undefined : await neighboursOf(acting, article);
  return acting.write(async (tx) => {
    const repeat = await exactRepeat(tx, article);
    if (repeat) return repeat;
    if (neighbours) return passGate(tx, article, input, neighbours);
    if (isLive(article)) await compareLater(tx, article.id);
    return store(tx, article);
  });
}

export const knowledgeCreate = defineOperation({
  name: "knowledge_create",
  description:
    "Write a wiki article: a finding, pattern or playbook worth keeping. Searchable at once. An agent's article is its own unless metadata or the project shares it.",
  effect: "write",
  access: { scope: "write_knowledge" },
  route: "POST /articles",
  origin: ["loopctl"],
  input: articleInput,
  output: creationSchema,
  created: (result) => result.created,
  run: (input, context) => countCapture(context, input.source_type, createArticle(context, input)),
});
