import { iso } from "../../core/index.ts";
import type { Db, Tables } from "../../store/index.ts";
import type { Page } from "./page.ts";

/** What changes with mere activity, such as the time of a ping or a review, is left out, so that a diff shows only news. */

const dayOf = (time: number): string => iso(time).slice(0, 10);
const timeOf = (time: number | null): string | null => (time === null ? null : iso(time));

function sessionPage(row: Tables["build_sessions"]): Page {
  return {
    id: row.id,
    date: dayOf(row.started_at),
    title: row.intent ?? row.branch,
    facts: {
      author: row.author_name,
      computer: row.computer,
      branch: row.branch,
      started_at: iso(row.started_at),
      ended_at: timeOf(row.ended_at),
      continuation_of: row.continuation_of,
      pull_requests: JSON.parse(row.related_prs),
      commits: JSON.parse(row.related_commit_shas),
    },
    sections: [
      ["Current state", row.current_state_markdown],
      ["History", row.history_markdown],
    ],
  };
}

function decisionPage(row: Tables["decisions"]): Page {
  return {
    id: row.id,
    date: row.entry_date,
    title: row.title,
    facts: {
      author: row.author_name,
      date: row.entry_date,
      public_contract_impact: row.has_public_contract_impact ? true : null,
      corrects: row.corrects_id,
      superseded_by: row.superseded_by,
      session: row.build_session_id,
      pull_request: row.source_pr_url,
      commit: row.source_commit_sha,
    },
    body: row.body_markdown,
  };
}

function backlogPage(row: Tables["backlog_items"]): Page {
  const { status, priority, category, estimated_hours_min, estimated_hours_max } = row;
  return {
    id: row.id,
    date: dayOf(row.created_at),
    title: row.title,
    facts: {
      author: row.author_name,
      status,
      priority,
      category,
      parent: row.parent_id,
      estimated_hours_min,
      estimated_hours_max,
      created_at: iso(row.created_at),
      closed_at: timeOf(row.closed_at),
      pull_request: row.source_pr_url,
      commit: row.source_commit_sha,
      closing_pull_request: row.closing_pr_url,
      closing_commit: row.closing_commit_sha,
      decisions: JSON.parse(row.decision_ids),
    },
    body: row.body_markdown,
    sections: [
      ["Triage notes", row.triage_notes_markdown],
      ["Closing notes", row.closing_notes_markdown],
    ],
  };
}

async function lessonPage(row: Tables["lessons"], db: Db): Promise<Page> {
  const observations = db.selectFrom("lesson_observations").selectAll().where("subject_id", "=", row.id);
  const seen = await observations.orderBy("observed_at").orderBy("id").execute();
  return {
    id: row.id,
    title: row.title,
    facts: {
      author: row.author_name,
      slug: row.slug,
      status: row.status,
      applicable_to: JSON.parse(row.applicable_to),
    },
    sections: [
      ["Pattern", row.pattern_markdown],
      ["Prevention", row.prevention_markdown],
      ...seen.map(
        (one) => [`Observed on ${dayOf(one.observed_at)} by ${one.author_name}`, one.observation_markdown] as const,
      ),
    ],
  };
}

function rulePage(row: Tables["rules"]): Page {
  const { slug, status, source_lesson_id: lesson } = row;
  const facts = { author: row.author_name, slug, status, lesson, triggers: JSON.parse(row.triggers) };
  return { id: row.id, title: row.title, facts, body: row.body_markdown };
}

type Ledger = "build_sessions" | "decisions" | "backlog_items" | "lessons" | "rules";
const ROWS_PER_READ = 200;

function pagesOf<Name extends Ledger>(
  table: Name,
  page: (row: Tables[Name], db: Db) => Page | Promise<Page>,
): (db: Db, workspaceId: string, projectId: string) => AsyncGenerator<Page> {
  return async function* (db, workspaceId, projectId) {
    const rows = db.selectFrom<Ledger>(table);
    const all = rows.select("id").where((eb) => eb.and({ workspace_id: workspaceId, project_id: projectId }));
    const ids = (await all.orderBy("id").execute()).map(({ id }) => id);
    for (let start = 0; start < ids.length; start += ROWS_PER_READ) {
      const some = rows.selectAll().where("id", "in", ids.slice(start, start + ROWS_PER_READ));
      for (const row of await some.orderBy("id").execute()) yield page(row as unknown as Tables[Name], db);
    }
  };
}

/** By folder. */
export const PAGES = {
  sessions: pagesOf("build_sessions", sessionPage),
  decisions: pagesOf("decisions", decisionPage),
  backlog: pagesOf("backlog_items", backlogPage),
  lessons: pagesOf("lessons", lessonPage),
  rules: pagesOf("rules", rulePage),
};
