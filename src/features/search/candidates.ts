import { sql, type RawBuilder } from "kysely";
import { anyOf, precompile, type Db, type TokenQuery } from "../../store/index.ts";
import type { SearchScope } from "./shelves.ts";
import { rarestFirst, type Statistics, type Tally, type TermFacts } from "./statistics.ts";
import { wordIndex, type RecordRow } from "./tables.ts";

/** One search's view of the word index. */
export interface Pool {
  readonly db: Db;
  readonly statistics: Statistics;
  readonly filter: SearchScope["filter"];
}

export type Candidate = Pick<RecordRow, "num" | "id" | "standing" | "at" | "title_terms" | "body_terms">;

/** A query for the engine, with a guess at the share of records that match it. */
interface Tier {
  readonly query: TokenQuery;
  readonly share: number;
}

/** A record is about a term that is in its title or is used this often. */
const PROMINENT_USES = 3;
/** How many of the rarest terms are looked for all together, and in every combination. */
const MOST_TERMS = { together: 6, combined: 4 };
/** A copy that was edited could lack a term of each of fewer pairs. A term that so few records hold needs no partner. */
const COPIES = { fewestPairs: 4, aloneUpTo: 4, most: 100 };
const MOST_TOKEN_BYTES = 900_000;
const SURE_TO_FIT = 4_000;
/** Up to this many are read sooner than another thread could be asked for them. */
const FEW_RECORDS = 32;
const RECENT_ROWS = 6_000;
const ROWS_PER_MATCH = 4;

const prominent = (term: string): string => `¶${term}`;

/** What the word index holds of a record: its shelf, its terms, and a mark for each that it is about. */
export function tokensOf({ row, shelf, counts }: Tally): string[] {
  const inTitle = new Set(row.title_terms.split(" "));
  const tokens = [shelf, ...counts.keys()];
  for (const [term, uses] of counts) if (uses >= PROMINENT_USES || inTitle.has(term)) tokens.push(prominent(term));
  if (tokens.length <= SURE_TO_FIT) return tokens;
  let room = MOST_TOKEN_BYTES;
  return tokens.filter((token) => (room -= Buffer.byteLength(token) + 4) > 0);
}

/** Matches the records that hold enough of `terms` for chance to put them together in at most `share` of all. */
function rareTogether(terms: readonly TermFacts[], records: number, share: number): TokenQuery | undefined {
  const ways = terms.flatMap(({ term, records: holders }, index): TokenQuery[] => {
    const rest = (share * records) / holders;
    if (rest >= 1) return [term];
    const others = rareTogether(terms.slice(index + 1), records, rest);
    return others ? [{ all: [term, others] }] : [];
  });
  return ways.length > 1 ? { any: ways } : ways[0];
}

function anyTerm(terms: readonly TermFacts[], records: number): Tier {
  const holders = terms.reduce((sum, facts) => sum + facts.records, 0);
  return { query: { any: terms.map((facts) => facts.term) }, share: holders / records };
}

/** From the likeliest to rank first to every match. */
function tiersOf(statistics: Statistics, wanted: number): Tier[] {
  const { records } = statistics;
  const terms = rarestFirst(statistics);
  if (terms.length === 0) return [];
  const everything = anyTerm(terms, records);
  let room = wanted;
  const fitting = terms.filter((facts) => (room -= facts.records) >= 0);
  // When every holder of the rarest terms is wanted, no combination of them would add a record.
  if (fitting.length >= Math.min(terms.length, MOST_TERMS.combined)) return [anyTerm(fitting, records), everything];

  const rarest = terms.slice(0, MOST_TERMS.together);
  const words = rarest.map((facts) => facts.term);
  const together = rarest.reduce((share, facts) => (share * facts.records) / records, 1);
  const tiers: Tier[] = [{ query: { all: words }, share: together }];
  if (words.length <= MOST_TERMS.combined) tiers.unshift({ query: { all: words.map(prominent) }, share: together / 4 });
  // Words that are asked for together occur together far more than chance has it, hence the low first expectation.
  for (const share of [wanted / 40 / records, wanted / records]) {
    const query = rareTogether(terms.slice(0, MOST_TERMS.combined), records, share);
    if (query) tiers.push({ query, share });
  }
  return [...tiers, anyTerm(terms.slice(0, 1), records), everything];
}

function onShelves({ statistics }: Pool, query: TokenQuery): TokenQuery {
  return { all: [query, { any: statistics.shelves }] };
}

function passing({ filter }: Pool, matches: RawBuilder<unknown>): RawBuilder<unknown> {
  if (!filter) return sql`select hit.num from ${matches} hit`;
  return sql`select hit.num from ${matches} hit cross join search_records search_record
    where search_record.num = hit.num and (${filter(sql.ref<string>("search_record.id"))})`;
}

async function newest(pool: Pool, { query, share }: Tier, limit: number): Promise<number[]> {
  const among = async (matches: RawBuilder<unknown>): Promise<number[]> => {
    const page = sql<{
      num: number;
    }>`${passing(pool, matches)} order by ${wordIndex.highestFirst(pool.db, "hit")} limit ${limit}`;
    return (await page.execute(pool.db.slow)).rows.map((row) => row.num);
  };
  const { records } = pool.statistics;
  // The index would cost as much as trying a few rows for each match.
  const worthTrying = Math.min(RECENT_ROWS, records / 2, ROWS_PER_MATCH * share * records);
  if (pool.db.engine === "postgres" && share * worthTrying > limit) {
    const recent = await among(wordIndex.matchingRecent(onShelves(pool, query), RECENT_ROWS, pool.statistics.top));
    if (recent.length === limit) return recent;
  }
  return among(wordIndex.matching(pool.db, onShelves(pool, query)));
}

const withNumbers = precompile((db, { nums }: { nums: readonly number[] }) =>
  db
    .selectFrom("search_records")
    .select(["num", "id", "standing", "at", "title_terms", "body_terms"])
    .where(anyOf(db, "num", nums)),
);

async function candidatesWith({ db }: Pool, nums: readonly number[]): Promise<Candidate[]> {
  return nums.length === 0 ? [] : withNumbers(nums.length > FEW_RECORDS ? db.slow : db, { nums });
}

/** Up to `wanted` matching records, chosen by the rarity of the terms that they hold. Fewer means that there are no more. */
export async function findCandidates(pool: Pool, wanted: number): Promise<Candidate[]> {
  const nums = new Set<number>();
  const tried = new Set<string>();
  for (const tier of tiersOf(pool.statistics, wanted)) {
    if (nums.size >= wanted) break;
    if (tried.size === tried.add(JSON.stringify(tier.query)).size) continue;
    for (const num of await newest(pool, tier, wanted)) if (nums.size < wanted) nums.add(num);
  }
  return candidatesWith(pool, [...nums]);
}

/** Each term of the rarer half with one of the commoner half, the rarest with the commonest. */
function pairsOf(statistics: Statistics): TokenQuery[] {
  const terms = rarestFirst(statistics);
  return terms.slice(0, terms.length / 2).map(({ term, records }, index) => {
    const partner = terms.at(-1 - index);
    return partner && records > COPIES.aloneUpTo ? { all: [term, partner.term] } : term;
  });
}

/**
 * Like `findCandidates`, for when only records with most of the terms matter. Such a record almost surely holds one
 * whole pair of them and others seldom do, so a single query is enough unless it finds too many.
 */
export async function findCopies(pool: Pool, wanted: number): Promise<Candidate[]> {
  const { statistics } = pool;
  const pairs = pairsOf(statistics);
  if (statistics.records > wanted && pairs.length >= COPIES.fewestPairs) {
    const nums = await newest(pool, { query: { any: pairs }, share: wanted / statistics.records }, COPIES.most);
    if (nums.length < COPIES.most) return candidatesWith(pool, nums);
  }
  return findCandidates(pool, wanted);
}

/** How many records hold any of the terms, counting no further than `most`. */
export async function countMatches(pool: Pool, most: number): Promise<number> {
  const { db, statistics, filter } = pool;
  const terms = rarestFirst(statistics);
  const commonest = terms.at(-1)?.records ?? 0;
  if (!filter && (terms.length === 1 || commonest >= most)) return Math.min(commonest, most);
  const matches = wordIndex.matching(db, onShelves(pool, anyTerm(terms, statistics.records).query));
  const count = sql<{ total: number }>`select count(*) as total from (${passing(pool, matches)} limit ${most}) counted`;
  return (await count.execute(db.slow)).rows[0]?.total ?? 0;
}
