import { sql, type SqlBool } from "kysely";
import { defineJob, SECOND, type Tx } from "../../core/index.ts";
import { anyOf, type TokenQuery } from "../../store/index.ts";
import { foldCase } from "./fold.ts";
import { SUBSTRING_KINDS, type Searchable } from "./record.ts";
import { label } from "./shelves.ts";
import { trigramIndex, type RecordRow } from "./tables.ts";

/** Stands between title and body, so that no match spans them, and after the last character. */
const EDGE = "\u001f";
/** About this many records wait for the job. A prime, so that no rhythm of writes keeps missing its turn. */
const RECORDS_PER_JOB = 61;
/** One write of the job. Other writes wait for it, and on SQLite, which works on the main thread, so do reads. */
const STEP = { sqlite: { records: 16, characters: 4_000 }, postgres: { records: 64, characters: 16_000 } };
const CHARACTERS_PER_JOB = 16_000;
/** A longer text could have more trigrams than a row of the index holds, so it is always read instead. */
const LONGEST_SPLIT = 60_000;
const QUERY_TRIGRAMS = { allUpTo: 8, most: 16 };

export function foldedText({ kind, title, body }: Searchable): string | null {
  return SUBSTRING_KINDS.includes(kind) ? foldCase(title + EDGE + body) : null;
}

function trigramsOf(folded: string): string[] {
  const found = new Set<string>();
  let [first, second] = ["", ""];
  for (const third of folded) {
    if (first) found.add(first + second + third);
    first = second;
    second = third;
  }
  return [...found];
}

function tokensOf({
  workspace_id,
  kind,
  project_id,
  folded,
}: Pick<RecordRow, "workspace_id" | "kind" | "project_id" | "folded">): string[] {
  const text = folded ?? "";
  // With the padding, every shorter string starts some trigram.
  const trigrams = text.length > LONGEST_SPLIT ? [label("long")] : trigramsOf(text + EDGE + EDGE);
  return [label(workspace_id, kind), label(workspace_id, kind, project_id), ...trigrams];
}

/** Matches every split record that holds `folded`, and some that do not. `place` is a workspace, a kind and perhaps a project. */
export function mayHold(place: readonly string[], folded: string): TokenQuery {
  const trigrams = trigramsOf(folded);
  // In a longer text, neighbours mostly occur together, so asking for both would double the work and rule out little.
  const { allUpTo, most } = QUERY_TRIGRAMS;
  const stride = trigrams.length <= allUpTo ? 1 : Math.max(2, Math.ceil(trigrams.length / most));
  const asked = trigrams.filter((_, index) => index % stride === 0 || index === trigrams.length - 1);
  const text = asked.length > 0 ? { all: asked } : { prefix: folded };
  return { all: [{ any: [text, label("long")] }, label(...place)] };
}

/**
 * Returns whether it found any record to split.
 * @public for the benchmark, which fills the index in bulk.
 */
export async function splitSome({ db, caller }: Tx, step = STEP[db.engine]): Promise<boolean> {
  const waiting = await db
    .selectFrom("search_records")
    .select(["num", "workspace_id", "kind", "project_id", "folded"])
    .where("workspace_id", "=", caller.workspaceId)
    .where(sql<SqlBool>`unsplit = 1`)
    .orderBy("num")
    .limit(step.records)
    .execute();
  let room = step.characters;
  const rows = waiting.filter((row, index) => (room -= row.folded?.length ?? 0) >= 0 || index === 0);
  const nums = rows.map((row) => row.num);
  await trigramIndex.add(
    db,
    rows.map((row) => ({ num: row.num, tokens: tokensOf(row) })),
  );
  await db
    .updateTable("search_records")
    .set({ unsplit: 0 })
    .where(anyOf(db, "num", nums))
    .execute();
  return rows.length > 0;
}

/**
 * Indexing trigrams costs several times the rest of a write, so it is done later and in batches. That changes no
 * result: until then, substring search reads the record itself.
 */
export const splitRecords = defineJob({
  name: "search.split",
  async run(_, context) {
    // A bounded turn, so that the lease holds and other workspaces get theirs.
    for (let step = 0; step < 100 && !context.signal.aborted; step++) {
      if (!(await context.write((tx) => splitSome(tx)))) return undefined;
    }
    return { againInMs: 0 };
  },
});

export async function scheduleSplitting(tx: Tx, rows: readonly RecordRow[]): Promise<void> {
  const characters = rows.reduce((sum, row) => sum + (row.folded?.length ?? 0), 0);
  if (characters > CHARACTERS_PER_JOB || rows.some((row) => row.unsplit && row.num % RECORDS_PER_JOB === 0)) {
    await tx.enqueue(splitRecords, null, { key: "all", delayMs: SECOND });
  }
}
