import { newId } from "../../src/core/index.ts";
import { draftArticle } from "../../src/features/knowledge/draft.ts";
import { insertArticles } from "../../src/features/knowledge/storage.ts";
import { RECORDS } from "../support/filling.ts";
import { pick } from "../support/ledger-text.ts";

export const CATEGORIES = ["finding", "pattern", "decision", "reference", "playbook"];
/** For every ten articles that an agent finds, there is one more: a draft, or another agent's own. */
export const STORED = RECORDS + Math.floor(RECORDS / 10);
export const isHidden = (index) => index % 11 === 10;

export const area = (index) => `area-${index % 7}`;
export const topic = (index) => `topic-${index % 101}`;
export const tagsOf = (index) => [area(index), topic(index), `ticket-${index % 997}`];

function factsOf(index) {
  const hidden = index % 4 === 0 ? { status: "draft" } : { owner_id: `agent-${index % 4}`, visibility: "owner" };
  return {
    category: pick(CATEGORIES, index),
    tags: JSON.stringify(tagsOf(index)),
    source_id: `source-${index % 5_000}`,
    idempotency_key: `key-${index}`,
    ...(isHidden(index) && hidden),
  };
}

/** Stores articles of 1 KB, and returns their ids. */
export async function fillArticles(store, prose) {
  const usual = await draftArticle(store.acting, { title: "", body: "" });
  const ids = [];
  await store.fill((tx, indexes) => {
    const articles = indexes.map((index) => ({
      ...usual,
      ...prose.record(index, 1_000),
      ...factsOf(index),
      id: (ids[index] = newId(tx.now)),
    }));
    return insertArticles(tx, articles);
  }, STORED);
  return ids;
}
