import type { Acting, Tx } from "../../core/index.ts";
import { anyOf, insertRows, updateRows } from "../../store/index.ts";
import { addRecords, indexRecords, removeRecords, restateRecords, type Searchable } from "../search/index.ts";
import { isLive, tagsOf } from "./lookup.ts";
import { reshelve } from "./shelving.ts";
import type { Article, ArticleRow } from "./tables.ts";

/** Every change to an article goes through here, which keeps its shelves, its search entry and the audit in step. */

function standingOf(row: ArticleRow): Pick<Searchable, "standing" | "status"> {
  if (isLive(row)) return { standing: "current", status: null };
  return { standing: "out", status: row.suppressed ? "suppressed" : row.status };
}

function searchable(article: Article): Searchable {
  const { id, title, body, project_id: projectId, owner_id: ownerId, updated_at: at } = article;
  return { kind: "article", id, title, body, tags: tagsOf(article), projectId, ownerId, at, ...standingOf(article) };
}

function audit(tx: Tx, event: `article.${string}`, row: ArticleRow, content?: unknown): void {
  const facts = { status: row.status, version: row.version };
  tx.audit(event, { subject: row.id, project: row.project_id, content, facts });
}

export async function insertArticles(tx: Tx, articles: readonly Article[]): Promise<void> {
  const rows = articles.map(({ body: _body, metadata: _metadata, ...row }) => row);
  const texts = articles.map(({ id, metadata, body }) => ({ id, metadata, body }));
  await insertRows(tx.db, "articles", rows);
  await insertRows(tx.db, "article_texts", texts);
  await reshelve(tx, [], rows);
  await addRecords(tx, articles.map(searchable));
  for (const article of articles) audit(tx, "article.created", article, { title: article.title, body: article.body });
}

/** Stores the next version of an article, and keeps the one that it replaces. */
export async function reviseArticle(tx: Tx, before: Article, change: Partial<Article>): Promise<Article> {
  const { id, workspace_id, version, title, category, tags, owner_id, sole_author_id } = before;
  const kept = { workspace_id, version, title, category, tags, owner_id, sole_author_id };
  const ending = { article_id: id, replaced_by: tx.caller.accountId, replaced_at: tx.now };
  await insertRows(tx.db, "article_revisions", [{ ...kept, ...ending, metadata: before.metadata, body: before.body }]);

  const after = { ...before, ...change, version: version + 1, updated_at: tx.now };
  const { body, metadata, id: _, ...row } = after;
  await tx.db.updateTable("articles").set(row).where("id", "=", id).execute();
  await updateRows(tx.db, "article_texts", ["metadata", "body"], [{ id, metadata, body }]);
  await reshelve(tx, [before], [after]);
  await indexRecords(tx, [searchable(after)]);
  audit(tx, "article.updated", after, { title: after.title, body });
  return after;
}

type Stateful = Extract<keyof ArticleRow, "status" | "curated_at" | `archived${string}` | `suppress${string}`>;
export type StateChange = Partial<Pick<ArticleRow, Stateful>>;

/** Changes the state of articles and leaves their text and version alone. */
export async function restateArticles(
  tx: Tx,
  event: `article.${string}`,
  before: readonly ArticleRow[],
  change: StateChange,
): Promise<void> {
  const after = before.map((row) => ({ ...row, ...change }));
  const ids = (rows: readonly ArticleRow[]): string[] => rows.map((row) => row.id);
  await tx.db
    .updateTable("articles")
    .set(change)
    .where(anyOf(tx.db, "id", ids(after)))
    .execute();
  await reshelve(tx, before, after);
  const alike = new Map(after.map((row) => [standingOf(row).status, standingOf(row)]));
  for (const [label, standing] of alike) {
    await restateRecords(tx, ids(after.filter((row) => standingOf(row).status === label)), standing);
  }
  for (const row of after) audit(tx, event, row);
}

/** Each article keeps the status that it had, so that undoing this publishes no draft. */
export async function archiveArticles(tx: Tx, rows: readonly ArticleRow[]): Promise<void> {
  for (const from of new Set(rows.map((row) => row.status))) {
    const change = { status: "archived", archived_from: from, archived_by: tx.caller.accountId } as const;
    const alike = rows.filter((row) => row.status === from);
    await restateArticles(tx, "article.archived", alike, change);
  }
}

/** Removes articles with their revisions, links and conflicts. */
export async function eraseArticles(tx: Tx, rows: readonly ArticleRow[]): Promise<void> {
  const { db } = tx;
  const ids = rows.map((row) => row.id);
  const holders = [
    ["articles", "id"],
    ["article_texts", "id"],
    ["article_revisions", "article_id"],
    ["article_links", "source_id"],
    ["article_links", "target_id"],
    ["article_conflicts", "source_id"],
    ["article_conflicts", "target_id"],
  ] as const;
  for (const [table, column] of holders)
    await db
      .deleteFrom(table)
      .where(anyOf(db, column, ids))
      .execute();
  await reshelve(tx, rows, []);
  await removeRecords(tx, ids);
  for (const row of rows) audit(tx, "article.deleted", row);
}

export const MOST_IN_BULK = 5_000;
const BATCH = 200;

/** Works through many articles in several short writes, so that no other caller waits long for the lock. */
export async function inBatches<Result>(
  acting: Acting,
  ids: readonly string[],
  work: (tx: Tx, ids: string[]) => Promise<Result>,
): Promise<Result[]> {
  const results = [];
  for (let start = 0; start < ids.length; start += BATCH) {
    results.push(await acting.write((tx) => work(tx, ids.slice(start, start + BATCH))));
  }
  return results;
}
