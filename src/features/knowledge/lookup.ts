import { sql, type RawBuilder, type SqlBool } from "kysely";
import { notFound, reaches, Refusal, visibleTo, type Caller, type Reading } from "../../core/index.ts";
import { anyOf, precompile } from "../../store/index.ts";
import type { Article, ArticleRow, Shelf } from "./tables.ts";

/** Agents see shared articles and their own. Higher roles see them all. */
export function maySee(caller: Caller, row: Pick<Shelf, "workspace_id" | "project_id" | "owner_id">): boolean {
  const mayOpen = caller.role !== "agent" || row.owner_id === null || row.owner_id === caller.accountId;
  return mayOpen && row.workspace_id === caller.workspaceId && reaches(caller, row.project_id);
}

/** `maySee` in SQL, for any table that carries a shelf. */
export function seenBy(reading: Reading, table: string): RawBuilder<SqlBool> {
  const { role, accountId } = reading.caller;
  if (role !== "agent") return visibleTo(reading, table);
  const owner = sql.ref(`${table}.owner_id`);
  return sql<SqlBool>`${visibleTo(reading, table)} and (${owner} is null or ${owner} = ${accountId})`;
}

/** Published and not suppressed: what search, the graph and the indexes serve. */
export function isLive(row: Pick<Shelf, "status" | "suppressed">): boolean {
  return row.status === "published" && !row.suppressed;
}

export function liveFor(reading: Reading, table: string): RawBuilder<SqlBool> {
  return sql<SqlBool>`${seenBy(reading, table)}
    and ${sql.ref(`${table}.status`)} = 'published' and ${sql.ref(`${table}.suppressed`)} = 0`;
}

/**
 * The view of an article's own audience: shared articles, and its owner's. Duplicates are judged from here, so that
 * a private article neither blocks nor absorbs what someone else writes, whatever that writer's role.
 */
export function audienceOf(caller: Caller, ownerId: string | null): Caller {
  return { ...caller, role: "agent", accountId: ownerId ?? "" };
}

type Ids = { ids: readonly string[] };

const rowsWithIds = precompile((db, { ids }: Ids) =>
  db
    .selectFrom("articles")
    .selectAll()
    .where(anyOf(db, "id", ids)),
);

const articlesWithIds = precompile((db, { ids }: Ids) =>
  db
    .selectFrom("articles")
    .innerJoin("article_texts", "article_texts.id", "articles.id")
    .selectAll("articles")
    .select(["article_texts.metadata", "article_texts.body"])
    .where(anyOf(db, "articles.id", ids)),
);

function seenInOrder<Row extends ArticleRow>(caller: Caller, ids: readonly string[], rows: Row[]): Row[] {
  const byId = new Map(rows.filter((row) => maySee(caller, row)).map((row) => [row.id, row]));
  return ids.flatMap((id) => byId.get(id) ?? []);
}

/** Those of the ids that the caller may see, in the order given, without their texts. */
export async function findRows({ db, caller }: Reading, ids: readonly string[]): Promise<ArticleRow[]> {
  return ids.length === 0 ? [] : seenInOrder(caller, ids, await rowsWithIds(db, { ids }));
}

export async function findArticles({ db, caller }: Reading, ids: readonly string[]): Promise<Article[]> {
  return ids.length === 0 ? [] : seenInOrder(caller, ids, await articlesWithIds(db, { ids }));
}

export function noArticle(): Refusal {
  return notFound("article", "knowledge_search and knowledge_list show the ids that you can use.");
}

export async function requireArticle(reading: Reading, id: string): Promise<Article> {
  const [article] = await findArticles(reading, [id]);
  if (!article) throw noArticle();
  return article;
}

/** A credential limited to some projects reads what belongs to the whole workspace, but does not change it. */
export function mayChange(caller: Caller, row: ArticleRow): boolean {
  return row.project_id !== null || caller.projectIds === null;
}

export async function requireChangeable(reading: Reading, id: string): Promise<Article> {
  const article = await requireArticle(reading, id);
  if (mayChange(reading.caller, article)) return article;
  throw new Refusal(
    403,
    "POSTMQ_SCOPE_INSUFFICIENT",
    "The article belongs to the whole workspace, and this credential is limited to some projects. Use one that is not.",
    { required_reach: "workspace" },
  );
}

export function tagsOf(row: Pick<ArticleRow, "tags">): string[] {
  return JSON.parse(row.tags) as string[];
}
