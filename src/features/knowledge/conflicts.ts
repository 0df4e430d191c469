import { sql } from "kysely";
import { z } from "zod";
import { conflict, defineOperation, id, iso, listOf, OffsetPaging, prose, time, untrusted } from "../../core/index.ts";
import type { Caller, Reading } from "../../core/index.ts";
import { insertRows } from "../../store/index.ts";
import { outcome, outcomeOf } from "../search/index.ts";
import { refuseCredentials } from "../secrets/index.ts";
import { classification, status, unprocessable } from "./fields.ts";
import { pairFields, requirePair, type PairInput } from "./links.ts";
import { findRows, isLive, liveFor } from "./lookup.ts";
import { newConflict, pairOf } from "./neighbours.ts";
import { presentStub, stubSchema } from "./record.ts";
import { similarityMethod } from "./retrieval.ts";
import type { ArticleRow, ConflictRow } from "./tables.ts";

export const evidence = prose(4_000);
export const confidence = z.enum(["high", "medium", "low"]);
export const disposition = z.enum(["dismiss", "supersede", "merge"]);

const claimSchema = z.object({
  asserted_by: z.string(),
  evidence: z.string(),
  classification: classification.optional(),
  proposed_authoritative_article_id: z.string().optional(),
});

export const verdictSchema = z.object({
  disposition,
  confidence,
  requested_confidence: confidence.optional(),
  authoritative_article_id: z.string().optional(),
  classification: classification.optional(),
  evidence: z.string().optional(),
  decided_by: z.string(),
  merged_article_id: z.string().optional(),
});
export type Verdict = z.output<typeof verdictSchema>;

const origin = z.enum(["system", "asserted"]);

const conflictSchema = z.object({
  source_article_id: z.string(),
  target_article_id: z.string(),
  articles: z.array(stubSchema.extend({ status })),
  origin,
  open: z.boolean(),
  similarity: z.number().nullable(),
  method: similarityMethod.optional(),
  assertion: claimSchema.extend({ untrusted: untrusted.optional() }).optional(),
  verdict: verdictSchema.extend({ untrusted: untrusted.optional() }).optional(),
  inserted_at: time,
});

function presentConflict(
  caller: Caller,
  row: ConflictRow,
  sides: readonly ArticleRow[],
): z.output<typeof conflictSchema> {
  const claim = row.claim === null ? undefined : (JSON.parse(row.claim) as z.output<typeof claimSchema>);
  const verdict = row.verdict === null ? undefined : (JSON.parse(row.verdict) as Verdict);
  const trust = (author: string): true | undefined => (author === caller.accountId ? undefined : true);
  return {
    source_article_id: row.source_id,
    target_article_id: row.target_id,
    articles: sides.map((side) => ({ ...presentStub(caller, side), status: side.status })),
    origin: row.origin,
    open: row.open === 1,
    similarity: row.similarity,
    method: row.method ?? undefined,
    assertion: claim && { ...claim, untrusted: trust(claim.asserted_by) },
    verdict: verdict && { ...verdict, untrusted: trust(verdict.decided_by) },
    inserted_at: iso(row.created_at),
  };
}

export function findConflict({ db }: Reading, input: PairInput): Promise<ConflictRow | undefined> {
  return db
    .selectFrom("article_conflicts")
    .selectAll()
    .where((eb) => eb.and(pairOf(input.source_article_id, input.target_article_id)))
    .executeTakeFirst();
}

export function checkIsSide(input: PairInput, field: string, named: string | undefined): void {
  if (named === undefined || named === input.source_article_id || named === input.target_article_id) return;
  throw unprocessable(field, "must be one of the two articles.");
}

export function checkBothLive(sides: readonly ArticleRow[]): void {
  const retired = sides.find((side) => !isLive(side));
  if (retired)
    throw conflict(`Article ${retired.id} is not published, or is suppressed, so it conflicts with nothing.`);
}

const paging = new OffsetPaging({ usual: 50, most: 1_000 });
/** Each pair that is counted costs a look at both its articles. */
const MOST_COUNTED = 1_000;

export const knowledgeConflicts = defineOperation({
  name: "knowledge_conflicts",
  description:
    "Pairs of published articles that may repeat or contradict each other: asserted ones first, then the most alike. Judge one with knowledge_resolve_conflict.",
  effect: "read",
  access: {},
  route: "GET /knowledge/conflicts",
  origin: ["loopctl"],
  input: z.object({
    origin: origin.optional(),
    offset: paging.fields.offset,
    limit: z
      .int()
      .min(1)
      .overwrite((limit) => Math.min(limit, 1_000))
      .optional()
      .describe("Default 50, at most 1000."),
  }),
  output: listOf(conflictSchema, {
    outcome,
    ...paging.meta,
    total_count_capped: z.literal(true).optional().describe("There may be more pairs than total_count."),
  }),
  async run(input, context) {
    const { db, caller } = context;
    const { offset, limit } = paging.read(input);
    const open = sql`from article_conflicts pair cross join articles one cross join articles other
      where pair.workspace_id = ${caller.workspaceId} and pair.open = 1
        ${input.origin ? sql`and pair.origin = ${input.origin}` : sql``}
        and one.id = pair.source_id and ${liveFor(context, "one")}
        and other.id = pair.target_id and ${liveFor(context, "other")}`;
    const most = Math.max(MOST_COUNTED, offset + limit + 1);
    const count = sql<{ total: number }>`select count(*) as total from (select 1 ${open} limit ${most}) counted`;
    const total = (await count.execute(db.slow)).rows[0]?.total ?? 0;
    // A limit that PostgreSQL cannot see keeps it on the index, which is in this order.
    const page = sql<ConflictRow>`select pair.* ${open} order by pair.origin, coalesce(pair.similarity, 0) desc, pair.id
      limit (select cast(${limit} as bigint)) offset ${offset}`;
    const { rows } = await page.execute(db.slow);
    const sidesOf = (row: ConflictRow): string[] => [row.source_id, row.target_id];
    const articles = new Map((await findRows(context, rows.flatMap(sidesOf))).map((row) => [row.id, row]));
    const items = rows.map((row) =>
      presentConflict(
        caller,
        row,
        sidesOf(row).flatMap((side) => articles.get(side) ?? []),
      ),
    );
    const { data, meta } = paging.page(input, items, total);
    return { data, meta: { outcome: outcomeOf(total), ...meta, total_count_capped: total === most || undefined } };
  },
});

export const knowledgeAssertConflict = defineOperation({
  name: "knowledge_assert_conflict",
  description:
    "Contest an article by pairing it with another, with your evidence. Nothing is hidden or demoted, and another account must judge the pair.",
  effect: "write",
  idempotent: true,
  access: { scope: "write_knowledge" },
  route: "POST /knowledge/conflicts",
  origin: ["loopctl"],
  input: z.object({
    ...pairFields,
    evidence,
    classification: classification.optional(),
    proposed_authoritative_article_id: id.optional().describe("The one that you hold to be right."),
  }),
  output: z.object({ data: conflictSchema, created: z.boolean() }),
  created: (result) => result.created,
  async run(input, context) {
    const { source_article_id: source, target_article_id: target, ...claim } = input;
    await refuseCredentials({ evidence: claim.evidence });
    return context.write(async (tx) => {
      const sides = await requirePair(tx, input);
      checkIsSide(input, "proposed_authoritative_article_id", claim.proposed_authoritative_article_id);
      const known = await findConflict(tx, input);
      if (known) return { data: presentConflict(tx.caller, known, sides), created: false };
      checkBothLive(sides);
      const asserted_by = tx.caller.accountId;
      const assertion = { origin: "asserted", asserted_by, claim: JSON.stringify({ asserted_by, ...claim }) } as const;
      const row = { ...newConflict(tx, source, target), ...assertion };
      await insertRows(tx.db, "article_conflicts", [row]);
      const facts = { target_id: target };
      tx.audit("article.conflict_asserted", { subject: source, project: sides[0].project_id, content: claim, facts });
      return { data: presentConflict(tx.caller, row, sides), created: true };
    });
  },
});
