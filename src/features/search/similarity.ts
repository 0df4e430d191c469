import type { Reading } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { countTerms, majorPart, termsOf } from "./analyser.ts";
import { findCandidates, findCopies } from "./candidates.ts";
import { poolFor } from "./keyword.ts";
import { rounded } from "./ranked.ts";
import type { SearchScope } from "./shelves.ts";
import type { RecordRow } from "./tables.ts";

const FEWEST_CANDIDATES = 24;
/** A text that is near another shares some of its rarest terms. */
const RAREST_TERMS = 12;

/** How often a text uses each term, and their sum. */
interface Profile {
  readonly counts: ReadonlyMap<string, number>;
  readonly size: number;
}

export interface Likeness {
  /** Title, tags and body, as one text. */
  readonly text: string;
  readonly limit: number;
  /** Such as the record that the text is from. */
  readonly exceptIds?: readonly string[];
  /** Only records that share most of its terms matter, and those take a fraction of the work to find. */
  readonly copiesOnly?: boolean;
}

export type NearestQuery = SearchScope & Likeness;

function profileOf(...analysed: string[]): Profile {
  const counts = countTerms(analysed.map(majorPart).join(""));
  let size = 0;
  for (const uses of counts.values()) size += uses;
  return { counts, size };
}

function recordProfile(record: Pick<RecordRow, "title_terms" | "body_terms">): Profile {
  return profileOf(record.title_terms, record.body_terms);
}

/** The cosine of the roots of the counts. It rests on the two texts alone, so a threshold means the same in any wiki. */
function cosine(one: Profile, other: Profile): number {
  if (one.counts.size > other.counts.size) return cosine(other, one);
  let shared = 0;
  for (const [term, uses] of one.counts) shared += Math.sqrt(uses * (other.counts.get(term) ?? 0));
  return shared === 0 ? 0 : rounded(shared / Math.sqrt(one.size * other.size));
}

/** The visible records that share most of a text's terms, nearest first: 1 for the same words, 0 for none in common. */
export async function nearestByTerms(
  reading: Reading,
  query: NearestQuery,
): Promise<{ id: string; similarity: number }[]> {
  const { text, limit, exceptIds = [] } = query;
  const profile = profileOf(termsOf(text));
  const wanted = Math.max(FEWEST_CANDIDATES, 3 * limit) + exceptIds.length;
  const excepted = new Set(exceptIds);
  const pool = await poolFor(reading, query, [...profile.counts.keys()], RAREST_TERMS);
  return (await (query.copiesOnly ? findCopies : findCandidates)(pool, wanted))
    .filter((candidate) => !excepted.has(candidate.id))
    .map((candidate) => ({ id: candidate.id, similarity: cosine(profile, recordProfile(candidate)) }))
    .toSorted((one, other) => other.similarity - one.similarity || (one.id < other.id ? -1 : 1))
    .slice(0, limit);
}

/** The same measure for each pair of ids, which the caller must be known to see. An id that is not indexed gives 0. */
export async function similarityOfPairs(
  { db, caller }: Reading,
  pairs: readonly (readonly [string, string])[],
): Promise<number[]> {
  const rows = await db.slow
    .selectFrom("search_records")
    .select(["id", "title_terms", "body_terms"])
    .where("workspace_id", "=", caller.workspaceId)
    .where(anyOf(db, "id", [...new Set(pairs.flat())]))
    .execute();
  const profiles = new Map(rows.map((row) => [row.id, recordProfile(row)]));
  const nothing = profileOf();
  return pairs.map(([one, other]) => cosine(profiles.get(one) ?? nothing, profiles.get(other) ?? nothing));
}
