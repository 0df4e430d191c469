import type { Tx } from "../../core/index.ts";
import { draftArticle, type ArticleInput } from "./draft.ts";
import { insertArticles } from "./storage.ts";
import { titleTwin } from "./twins.ts";

/**
 * Adds an article from another tool, already checked for form and for credentials, and returns its id. It passes no
 * novelty gate, and takes a number after its title when that is in use.
 */
export async function insertPastArticle(tx: Tx, input: ArticleInput, createdAt = tx.now): Promise<string> {
  const article = { ...(await draftArticle(tx, input)), created_at: createdAt };
  for (let copy = 2; await titleTwin(tx, article); copy++) article.title = `${input.title} (${copy})`;
  await insertArticles(tx, [article]);
  return article.id;
}
