import type { Tx } from "../../core/index.ts";
import { addCounts, anyOf, insertRows } from "../../store/index.ts";
import { tagsOf } from "./lookup.ts";
import type { ArticleRow, Shelf, TallyRow } from "./tables.ts";

/** Tag rows and tallies answer counts and facets without a scan of the articles. They change with every article. */

export const EVERY_TAG = "";

function shelfOf(row: ArticleRow): Shelf {
  const { workspace_id, project_id, owner_id, category, source_type, status, suppressed } = row;
  return { workspace_id, project_id, owner_id, category, source_type, status, suppressed };
}

function* talliesOf(row: ArticleRow): Generator<Omit<TallyRow, "articles">> {
  const detail = { ...shelfOf(row), detailed: 1 as const };
  for (const facts of [detail, { ...detail, detailed: 0 as const, category: null, source_type: null }]) {
    const { project_id, owner_id, category, status, suppressed, source_type } = facts;
    const shelf = [project_id, owner_id, category, status, suppressed, source_type].join();
    for (const tag of [EVERY_TAG, ...tagsOf(row)]) yield { ...facts, tag, shelf };
  }
}

function tallyChanges(removed: readonly ArticleRow[], added: readonly ArticleRow[]): TallyRow[] {
  const changes = new Map<string, TallyRow>();
  const count = (rows: readonly ArticleRow[], step: number): void => {
    for (const tally of rows.flatMap((row) => [...talliesOf(row)])) {
      const key = `${tally.tag} ${tally.shelf}`;
      changes.set(key, { ...tally, articles: (changes.get(key)?.articles ?? 0) + step });
    }
  };
  count(removed, -1);
  count(added, 1);
  return [...changes.values()].filter((change) => change.articles !== 0);
}

async function applyTallies({ db, caller }: Tx, changes: TallyRow[]): Promise<void> {
  await addCounts(
    db,
    "article_tallies",
    { key: ["workspace_id", "detailed", "tag", "shelf"], counts: ["articles"] },
    changes,
  );
  const lowered = changes.filter((change) => change.articles < 0).map((change) => change.tag);
  if (lowered.length === 0) return;
  await db
    .deleteFrom("article_tallies")
    .where("workspace_id", "=", caller.workspaceId)
    .where("detailed", "in", [0, 1])
    .where(anyOf(db, "tag", lowered))
    .where("articles", "=", 0)
    .execute();
}

async function removeTagRows({ db, caller }: Tx, rows: readonly ArticleRow[]): Promise<void> {
  const idsByTag = new Map<string, string[]>();
  for (const row of rows) {
    for (const tag of tagsOf(row)) if (!idsByTag.get(tag)?.push(row.id)) idsByTag.set(tag, [row.id]);
  }
  const tagRows = db.deleteFrom("article_tags").where("workspace_id", "=", caller.workspaceId);
  for (const [tag, ids] of idsByTag)
    await tagRows
      .where("tag", "=", tag)
      .where(anyOf(db, "id", ids))
      .execute();
}

/** Takes articles off their shelves as they were, and puts them back as they now are. */
export async function reshelve(tx: Tx, before: readonly ArticleRow[], after: readonly ArticleRow[]): Promise<void> {
  await removeTagRows(tx, before);
  const tagRows = after.flatMap((row) => tagsOf(row).map((tag) => ({ ...shelfOf(row), tag, id: row.id })));
  await insertRows(tx.db, "article_tags", tagRows);
  await applyTallies(tx, tallyChanges(before, after));
}
