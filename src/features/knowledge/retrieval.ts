import { sql, type RawBuilder, type SqlBool } from "kysely";
import { z } from "zod";
import type { Acting } from "../../core/index.ts";
import {
  builtInSimilarities,
  compareRecords,
  nearestRecords,
  rankedSearch,
  searchMeta,
  type Likeness,
  type SearchScope,
} from "../search/index.ts";
import { matching, needsRows, type Filter } from "./filters.ts";
import { findRows, isLive, tagsOf } from "./lookup.ts";
import { opening } from "./record.ts";
import type { Window } from "./selection.ts";
import { systemMatches } from "./system.ts";
import type { Article, ArticleRow } from "./tables.ts";

/** The wiki's one door to the search feature, which does all ranking and comparing. */

const SNIPPET_LENGTH = 300;

export const searchMode = searchMeta.search_mode;
export const similarityMethod = z.enum(["terms", "semantic"]).describe("terms is shared words; semantic is meaning.");
type Method = z.output<typeof similarityMethod>;

export const rankingMeta = {
  ...searchMeta,
  system_count: z.int().optional().describe("Built-in articles, listed after the workspace's own and not counted."),
};

export interface Hit {
  readonly row: ArticleRow;
  /** On 0..1, and comparable between searches. */
  readonly score: number;
  readonly snippet: string;
}

export interface Ranking {
  readonly hits: Hit[];
  readonly total: number;
  readonly meta: z.output<z.ZodObject<typeof rankingMeta>>;
}

interface Question extends Window {
  readonly text: string;
  readonly mode?: z.output<typeof searchMode>;
}

function isNarrowed(filter: Filter): boolean {
  return Boolean(filter.category ?? filter.tags?.length) || needsRows(filter);
}

function scopeOf(acting: Acting, filter: Filter): SearchScope {
  return {
    kinds: ["article"],
    projectId: filter.projectId,
    filter: isNarrowed(filter)
      ? (id): RawBuilder<SqlBool> =>
          sql<SqlBool>`exists (select 1 from articles where articles.id = ${id} and ${matching(acting, filter)})`
      : undefined,
  };
}

async function withRows<Item extends { id: string }>(
  acting: Acting,
  found: readonly Item[],
): Promise<(Item & { row: ArticleRow })[]> {
  const rows = await findRows(
    acting,
    found.map(({ id }) => id),
  );
  const live = new Map(rows.filter(isLive).map((row) => [row.id, row]));
  return found.flatMap((item) => {
    const row = live.get(item.id);
    return row ? { ...item, row } : [];
  });
}

type Found = Awaited<ReturnType<typeof rankedSearch>>;

function findArticleHits(acting: Acting, filter: Filter, { text, ...question }: Question): Promise<Found> {
  return rankedSearch(acting, { ...scopeOf(acting, filter), query: text, ...question });
}

async function rankingOf(acting: Acting, { hits, total, meta }: Found): Promise<Ranking> {
  const ranked = (await withRows(acting, hits)).map(({ row, relevance, snippet }) => ({
    row,
    score: relevance,
    snippet,
  }));
  return { hits: ranked, total, meta };
}

export async function rankArticles(acting: Acting, filter: Filter, question: Question): Promise<Ranking> {
  return rankingOf(acting, await findArticleHits(acting, filter, question));
}

export function unranked(row: Article): Hit {
  return { row, score: 0, snippet: opening(row.body, SNIPPET_LENGTH) };
}

/** The same, with built-in articles in whatever room the workspace's own leave on the first page. */
export async function rankWithSystem(acting: Acting, filter: Filter, question: Question): Promise<Ranking> {
  const found = await findArticleHits(acting, filter, question);
  const own = await rankingOf(acting, found);
  if (question.offset > 0 || isNarrowed(filter)) return own;
  const matches = await systemMatches(question.text, () => builtInSimilarities(acting, found.meaning));
  const builtIn = matches.slice(0, question.limit - own.hits.length);
  if (builtIn.length === 0) return own;
  const outcome = own.meta.outcome === "empty" ? "success" : own.meta.outcome;
  const meta = { ...own.meta, outcome, system_count: builtIn.length };
  return { hits: [...own.hits, ...builtIn.map(unranked)], total: own.total, meta };
}

export interface Neighbours {
  readonly method: Method;
  readonly hits: { row: ArticleRow; similarity: number }[];
}

export function textOf(article: Article): { text: string; tags: string[] } {
  return { text: `${article.title}\n${article.body}`, tags: tagsOf(article) };
}

/** The live articles most like a text, nearest first. */
export async function similarArticles(
  acting: Acting,
  filter: Filter,
  { threshold, ...wanted }: Likeness & { tags?: readonly string[]; threshold: number },
): Promise<Neighbours> {
  const { method, hits } = await nearestRecords(acting, { ...scopeOf(acting, filter), ...wanted });
  return {
    method,
    hits: await withRows(
      acting,
      hits.filter(({ similarity }) => similarity >= threshold),
    ),
  };
}

/** How alike the articles of each pair are. The caller must be known to see them. */
export function comparePairs(
  acting: Acting,
  pairs: readonly (readonly [ArticleRow, ArticleRow])[],
): Promise<{ method: Method; similarities: number[] }> {
  const ids = pairs.map(([one, other]) => [one.id, other.id] as const);
  return compareRecords(acting, ids);
}
