import type { Tx } from "../../core/index.ts";
import type { Tables } from "../../store/index.ts";
import { releaseItems } from "../backlog/index.ts";
import { removeChunks } from "../corpora/index.ts";
import { countDecisions } from "../decisions/index.ts";
import { eraseArticles } from "../knowledge/index.ts";
import { lessonDeleted } from "../lessons/index.ts";
import { touchRuleSet } from "../rules/index.ts";
import { eraseStories, eraseStory } from "../stories/index.ts";
import { linesOf, removeSelfReport, replaceLines } from "../usage/index.ts";

type Erasers = { [Name in keyof Tables]?: (tx: Tx, rows: readonly Tables[Name][]) => Promise<void> };

const idsOf = (rows: readonly { id: string }[]): string[] => rows.map((row) => row.id);

export async function uncountReports(tx: Tx, ids: readonly string[]): Promise<void> {
  await replaceLines(tx, await linesOf(tx.db, ids), []);
}

/** What must happen before a record's rows go, so that counts, caches and other records stay right. Parts come first. */
export const ERASERS: Erasers = {
  articles: eraseArticles,
  backlog_items: releaseItems,
  decisions: (tx, rows) => countDecisions(tx, rows, -1),
  usage_reports: (tx, rows) => uncountReports(tx, idsOf(rows)),

  async usage_self_reports(tx, rows) {
    for (const { id } of rows) await removeSelfReport(tx, id);
  },

  async corpus_chunks(tx, rows) {
    for (const corpusId of new Set(rows.map((row) => row.corpus_id)))
      await removeChunks(tx, corpusId, idsOf(rows.filter((row) => row.corpus_id === corpusId)));
  },

  async lesson_observations({ db }, rows) {
    for (const { subject_id } of rows) {
      for (const table of ["lessons", "lesson_candidates"] as const) {
        const subject = db.updateTable(table).where("id", "=", subject_id);
        await subject.set((eb) => ({ observation_count: eb("observation_count", "-", 1) })).execute();
      }
    }
  },

  async lessons(tx, rows) {
    for (const { id, source_candidate_id } of rows) {
      const candidate = tx.db.updateTable("lesson_candidates").where("id", "=", source_candidate_id);
      await candidate.set({ promoted_lesson_id: null }).execute();
      await tx.emit(lessonDeleted, { lessonId: id });
    }
  },

  async rules(tx, rows) {
    for (const projectId of new Set(rows.map((row) => row.project_id))) await touchRuleSet(tx, projectId);
  },

  async stories(tx, rows) {
    for (const story of rows) await eraseStory(tx, story);
  },

  async epics(tx, rows) {
    for (const epic of rows) await eraseStories(tx, epic.project_id, [], epic.id);
  },
};
