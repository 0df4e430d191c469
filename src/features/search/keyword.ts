import type { Reading } from "../../core/index.ts";
import { queryTerms } from "./analyser.ts";
import { countMatches, findCandidates, type Pool } from "./candidates.ts";
import { rank, type Scored } from "./ranker.ts";
import { shelvesIn, type SearchScope } from "./shelves.ts";
import { rarestFirst, statisticsOf } from "./statistics.ts";

/** How many records an ordinary search ranks, and how far counting and paging go. */
export const FIRST_ROUND = 100;
export const MOST_MATCHES = 1_000;
/** A longer text is looked up by its first terms, and ranked by the rarest of those. */
const MOST_TERMS = { lookedUp: 256, ranked: 32 };

/** What one way of searching found, best first. */
export interface Lane {
  readonly ranking: readonly Scored[];
  readonly total: number;
}

export async function poolFor(
  reading: Reading,
  scope: SearchScope,
  terms: readonly string[],
  mostTerms = MOST_TERMS.ranked,
): Promise<Pool> {
  const { db } = reading;
  const all = await statisticsOf(db, await shelvesIn(reading, scope), terms.slice(0, MOST_TERMS.lookedUp));
  const dropped = new Set(rarestFirst(all).slice(mostTerms));
  return { db, filter: scope.filter, statistics: { ...all, terms: all.terms.filter((facts) => !dropped.has(facts)) } };
}

/** Ranks at least the first `depth` matches. */
export async function keywordLane(reading: Reading, scope: SearchScope, query: string, depth: number): Promise<Lane> {
  const pool = await poolFor(reading, scope, queryTerms(query));
  const ranking = rank(await findCandidates(pool, FIRST_ROUND), pool.statistics);
  if (ranking.length < FIRST_ROUND) return { ranking, total: ranking.length };
  if (depth <= FIRST_ROUND) return { ranking, total: await countMatches(pool, MOST_MATCHES) };
  // Later matches follow the first round whatever they score, so that no page repeats or skips a record.
  const ranked = new Set(ranking.map((scored) => scored.num));
  const later = (await findCandidates(pool, MOST_MATCHES)).filter((candidate) => !ranked.has(candidate.num));
  const whole = [...ranking, ...rank(later, pool.statistics)].slice(0, MOST_MATCHES);
  return { ranking: whole, total: whole.length };
}
