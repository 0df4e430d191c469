import { defineJob, newId, type Acting, type Tx } from "../../core/index.ts";
import { insertLink } from "./links.ts";
import { audienceOf, findArticles, findRows, isLive } from "./lookup.ts";
import { similarArticles, textOf, type Neighbours } from "./retrieval.ts";
import type { Article, ArticleRow, ConflictRow } from "./tables.ts";

/** Similarities from which two articles are taken to be the same, to overlap, and to be related. */
export const THRESHOLDS = { duplicate: 0.97, overlap: { semantic: 0.88, terms: 0.8 }, related: 0.6 };
const MOST_NEIGHBOURS = 5;

/** The live articles closest to this one, among those that its own audience sees. */
export function neighboursOf(acting: Acting, article: Article): Promise<Neighbours> {
  const audience = acting.as(audienceOf(acting.caller, article.owner_id));
  const filter = { projectId: article.project_id ?? undefined, withWorkspaceWide: true };
  const wanted = { limit: MOST_NEIGHBOURS, threshold: THRESHOLDS.related, exceptIds: [article.id], copiesOnly: true };
  return similarArticles(audience, filter, { ...textOf(article), ...wanted });
}

/** A pair has one row, whichever way round it is named. */
export function pairOf(one: string, other: string): Pick<ConflictRow, "source_id" | "target_id"> {
  return one < other ? { source_id: one, target_id: other } : { source_id: other, target_id: one };
}

export function newConflict(tx: Tx, one: string, other: string): ConflictRow {
  const blank = { similarity: null, method: null, asserted_by: null, claim: null, verdict: null };
  const place = { id: newId(tx.now), workspace_id: tx.caller.workspaceId, created_at: tx.now };
  return { ...place, ...pairOf(one, other), ...blank, origin: "system", open: 1 };
}

/** Flags the neighbours that overlap an article. Those that are merely close in meaning are linked to it. */
export async function recordNeighbours(tx: Tx, article: ArticleRow, { method, hits }: Neighbours): Promise<void> {
  const close = hits.filter(({ similarity }) => method === "semantic" || similarity >= THRESHOLDS.overlap.terms);
  if (close.length === 0) return;
  // Any of them may have been deleted since they were compared.
  const present = new Set((await findRows(tx, [article.id, ...close.map(({ row }) => row.id)])).map(({ id }) => id));
  const flags = [];
  for (const { row, similarity } of close.filter((hit) => present.has(article.id) && present.has(hit.row.id))) {
    if (similarity >= THRESHOLDS.overlap[method])
      flags.push({ ...newConflict(tx, article.id, row.id), similarity, method });
    else await insertLink(tx, article, row, "relates_to", similarity);
  }
  if (flags.length === 0) return;
  const flagged = await tx.db
    .insertInto("article_conflicts")
    .values(flags)
    .onConflict((clash) => clash.doNothing())
    .returning("id")
    .execute();
  if (flagged.length > 0) tx.audit("article.conflict_flagged", { subject: article.id, project: article.project_id });
}

export const compareArticle = defineJob<string>({
  name: "compare_article",
  async run(id, context) {
    const [article] = await findArticles(context, [id]);
    if (!article || !isLive(article)) return;
    const neighbours = await neighboursOf(context, article);
    if (neighbours.hits.length > 0) await context.write((tx) => recordNeighbours(tx, article, neighbours));
  },
});

/** For an article that goes live, or changes, without passing the novelty gate. */
export function compareLater(tx: Tx, id: string): Promise<void> {
  return tx.enqueue(compareArticle, id, { key: id });
}
