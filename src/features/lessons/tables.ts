import type { Migration } from "../../store/index.ts";
import { AUTHOR_COLUMNS, type Authored } from "../sessions/index.ts";

/** In the only order that a lesson may pass through them. */
export const LESSON_STATUSES = ["observed", "documented", "enforced", "archived"] as const;
export type LessonStatus = (typeof LESSON_STATUSES)[number];

export const CANDIDATE_STATUSES = ["pending", "promoted", "rejected", "superseded"] as const;
export type CandidateStatus = (typeof CANDIDATE_STATUSES)[number];

/** Stored in place of a confidence: it sorts last on both engines and is below every floor. */
export const UNSCORED = -1;

interface Entry extends Authored {
  id: string;
  workspace_id: string;
  project_id: string;
  created_at: number;
  updated_at: number;
  observation_count: number;
  last_observed_at: number | null;
  title: string;
  /** The title without case or punctuation, by which detection knows what it has seen. */
  title_key: string;
  /** JSON. */
  applicable_to: string;
}

export interface LessonRow extends Entry {
  slug: string;
  status: LessonStatus;
  /** The status's place in LESSON_STATUSES. */
  stage: number;
  source_candidate_id: string | null;
  prevention_markdown: string | null;
  pattern_markdown: string | null;
}

export interface CandidateRow extends Entry {
  status: CandidateStatus;
  is_decided: 0 | 1;
  signal_source: string;
  confidence: number;
  decided_at: number | null;
  decided_by: string | null;
  promoted_lesson_id: string | null;
  superseded_by_id: string | null;
  decision_notes: string | null;
  pattern_markdown: string;
}

/** Never changed once written. */
export interface ObservationRow {
  /** A lesson or a candidate. */
  subject_id: string;
  observed_at: number;
  id: string;
  author_key: string;
  author_name: string;
  source: string;
  source_backlog_item_id: string | null;
  source_build_session_id: string | null;
  source_commit_sha: string | null;
  source_feature: string | null;
  source_file: string | null;
  observation_markdown: string;
}

declare module "../../store/index.ts" {
  interface Tables {
    lessons: LessonRow;
    lesson_tags: { workspace_id: string; tag: string; lesson_id: string };
    lesson_candidates: CandidateRow;
    lesson_observations: ObservationRow;
  }
}

const ENTRY_COLUMNS = `
  id ctext primary key,
  workspace_id ctext not null,
  project_id ctext not null,
  ${AUTHOR_COLUMNS},
  created_at bigint not null,
  updated_at bigint not null,
  observation_count integer not null,
  last_observed_at bigint,
  title ctext not null,
  title_key ctext not null,
  applicable_to ctext not null,
  status ctext not null`;

export const migrations: Migration[] = [
  {
    name: "lessons-1",
    sql: ({ clustered }) => `
      create table lessons (
        ${ENTRY_COLUMNS},
        stage integer not null,
        slug ctext not null,
        source_candidate_id ctext,
        prevention_markdown ctext,
        pattern_markdown ctext
      );
      create unique index lessons_by_slug on lessons (project_id, slug);
      create index lessons_by_title on lessons (project_id, title_key);
      create index lessons_by_age on lessons (project_id, id);
      create index lessons_in_order on lessons (workspace_id, stage, id desc);
      create index lessons_by_project on lessons (project_id, stage, id desc);
      create table lesson_tags (
        workspace_id ctext not null,
        tag ctext not null,
        lesson_id ctext not null,
        primary key (workspace_id, tag, lesson_id)
      ) ${clustered};
      create table lesson_candidates (
        ${ENTRY_COLUMNS},
        is_decided integer not null,
        signal_source ctext not null,
        confidence double precision not null,
        decided_at bigint,
        decided_by ctext,
        promoted_lesson_id ctext,
        superseded_by_id ctext,
        decision_notes ctext,
        pattern_markdown ctext not null
      );
      create index lesson_candidates_by_title on lesson_candidates (project_id, title_key);
      create index lesson_candidates_by_age on lesson_candidates (project_id, id);
      create index lesson_candidates_by_status on lesson_candidates (project_id, status);
      create index lesson_candidates_in_order
        on lesson_candidates (workspace_id, is_decided, confidence desc, id desc, status);
      create index lesson_candidates_by_project
        on lesson_candidates (project_id, is_decided, confidence desc, id desc, status);
      create table lesson_observations (
        subject_id ctext not null,
        observed_at bigint not null,
        id ctext not null,
        author_key ctext not null,
        author_name ctext not null,
        source ctext not null,
        source_backlog_item_id ctext,
        source_build_session_id ctext,
        source_commit_sha ctext,
        source_feature ctext,
        source_file ctext,
        observation_markdown ctext not null,
        primary key (subject_id, observed_at, id)
      )`,
  },
];
