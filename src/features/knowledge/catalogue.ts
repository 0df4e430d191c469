import { sql } from "kysely";
import { z } from "zod";
import { commaList, defineOperation, listOf, OffsetPaging, type Reading } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { outcome, outcomeOf } from "../search/index.ts";
import { status, storyId, tag } from "./fields.ts";
import { aroundProject, catalogueFields, catalogueFilter, suppressedField, topicFields } from "./filters.ts";
import { findArticles, findRows } from "./lookup.ts";
import { articleSchema, presentArticle, presentSummary, summarySchema } from "./record.ts";
import { countArticles, countBy, countTags, pageByCategory, pageOfIds, totalOf } from "./selection.ts";

const read = { effect: "read", access: {}, origin: ["loopctl"] } as const;
const counts = z.record(z.string(), z.int());

const PAGE_BYTES = 5_000_000;

/** The leading ids whose texts fit a page, found without loading the texts. */
async function withinPageBytes({ db }: Reading, ids: readonly string[]): Promise<string[]> {
  const sizes = await db
    .selectFrom("article_texts")
    .select(["id", sql<number>`octet_length(body) + octet_length(metadata)`.as("bytes")])
    .where(anyOf(db, "id", ids))
    .execute();
  const bytesOf = new Map(sizes.map(({ id, bytes }) => [id, bytes]));
  let used = 0;
  return ids.filter((id) => (used += bytesOf.get(id) ?? 0) <= PAGE_BYTES);
}

const listPaging = new OffsetPaging({ usual: 20, most: 1_000 });

export const knowledgeList = defineOperation({
  ...read,
  name: "knowledge_list",
  description: "List articles of any status by exact filters, newest first. Use it to check whether one exists.",
  route: "GET /articles",
  input: z.object({
    ...catalogueFields,
    include_body: z.boolean().optional().describe("A page then ends at 5 MB; continue from next_offset."),
    ...listPaging.fields,
  }),
  output: listOf(articleSchema.partial({ body: true, metadata: true }), { outcome, ...listPaging.meta }),
  async run(input, context) {
    const { caller } = context;
    const filter = await catalogueFilter(context, input);
    const total = await countArticles(context, filter);
    const ids = await pageOfIds(context, filter, listPaging.read(input), total);
    const items = input.include_body
      ? (await findArticles(context, await withinPageBytes(context, ids))).map((row) => presentArticle(caller, row))
      : (await findRows(context, ids)).map((row) => presentSummary(caller, row));
    const { data, meta } = listPaging.page(input, items, total);
    return { data, meta: { outcome: outcomeOf(total), ...meta } };
  },
});

const indexField = z.enum([
  "id",
  "title",
  "category",
  "tags",
  "status",
  "updated_at",
  "suppressed_at",
  "suppressed_by",
  "suppression_reason",
]);
/** No more than this fit a short reply, so reading more would be wasted. */
const indexPaging = new OffsetPaging({ usual: 350, most: 1_000 });
const indexRow = summarySchema.partial().required({ id: true, category: true });
type IndexRow = z.output<typeof indexRow>;

export const knowledgeIndex = defineOperation({
  ...read,
  name: "knowledge_index",
  description: "Browse the published articles by category: ids and titles, with other fields on request.",
  route: "GET /knowledge/index",
  input: z.object({
    project_id: aroundProject,
    ...topicFields,
    fields: commaList(indexField, 20).optional().describe("Default title. id and category always come."),
    suppressed: suppressedField,
    story_id: storyId,
    ...indexPaging.fields,
  }),
  output: z.object({
    data: z.record(z.string(), z.array(indexRow)),
    meta: listOf(indexRow, { outcome, ...indexPaging.meta, categories: counts }).shape.meta,
  }),
  async run(input, context) {
    const filter = await catalogueFilter(context, { ...input, status: "published", withWorkspaceWide: true });
    const categories = await countBy(context, filter, "category");
    const rows = await findRows(context, await pageByCategory(context, filter, categories, indexPaging.read(input)));
    const items = rows.map((row): IndexRow => {
      const summary = presentSummary(context.caller, row);
      const chosen = Object.fromEntries((input.fields ?? ["title"]).map((field) => [field, summary[field]]));
      return { id: row.id, category: row.category, ...chosen, untrusted: summary.untrusted };
    });
    const page = indexPaging.page(input, items, totalOf(categories));
    const data: Record<string, IndexRow[]> = {};
    for (const item of page.data) (data[item.category] ??= []).push(item);
    return { data, meta: { outcome: outcomeOf(page.meta.total_count), ...page.meta, categories } };
  },
});

export const knowledgeStats = defineOperation({
  ...read,
  name: "knowledge_stats",
  description: "How many articles you can see, in all and by category and status.",
  route: "GET /knowledge/stats",
  input: z.object({ project_id: aroundProject }),
  output: z.object({ total: z.int(), by_category: counts, by_status: counts, meta: z.object({ outcome }) }),
  async run(input, context) {
    const filter = await catalogueFilter(context, { ...input, suppressed: "include", withWorkspaceWide: true });
    const by_category = await countBy(context, filter, "category");
    const none = Object.fromEntries(status.options.map((name) => [name, 0]));
    const by_status = { ...none, ...(await countBy(context, filter, "status")) };
    const total = totalOf(by_status);
    return { total, by_category, by_status, meta: { outcome: outcomeOf(total) } };
  },
});

export const knowledgeCount = defineOperation({
  ...read,
  name: "knowledge_count",
  description: "Count the articles that knowledge_list would give for the same filters.",
  route: "GET /knowledge/count",
  input: z.object(catalogueFields),
  output: z.object({ count: z.int(), meta: z.object({ outcome }) }),
  async run(input, context) {
    const count = await countArticles(context, await catalogueFilter(context, input));
    return { count, meta: { outcome: outcomeOf(count) } };
  },
});

export const knowledgeFacets = defineOperation({
  ...read,
  name: "knowledge_facets",
  description: "Count articles by tag, commonest first.",
  route: "GET /knowledge/facets",
  input: z.object({
    project_id: catalogueFields.project_id,
    ...topicFields,
    status: catalogueFields.status,
    tag_prefix: tag.optional().describe("Only tags that start so."),
    limit: z.int().min(1).max(1_000).default(100),
    group_by: z.enum(["tag"]).optional(),
  }),
  output: z.object({ data: counts, meta: z.object({ outcome, distinct_count: z.int(), truncated: z.boolean() }) }),
  async run(input, context) {
    const facets = await countTags(context, await catalogueFilter(context, input), input.tag_prefix ?? "", input.limit);
    const distinct = facets[0]?.tags ?? 0;
    return {
      data: Object.fromEntries(facets.map((facet) => [facet.tag, facet.articles])),
      meta: { outcome: outcomeOf(distinct), distinct_count: distinct, truncated: distinct > facets.length },
    };
  },
});
