import type { Migration } from "../../store/index.ts";
import { MEASURES, type Measures } from "./measures.ts";

/** What one transcript gave to one build session. Its numbers are in its lines. */
export interface ReportRow {
  id: string;
  workspace_id: string;
  project_id: string;
  build_session_id: string;
  client_session_id: string;
  window_start: number | null;
  window_end: number | null;
  reporter_version: string | null;
  /** JSON. */
  models: string;
  /** JSON: what the reporter said of its own installation. */
  stamp: string;
  created_at: number;
  updated_at: number;
}

/** What usage is counted under. Outside any story, all but the project are empty. */
export interface Place {
  project_id: string;
  epic_id: string;
  story_id: string;
  phase: string;
}

/** An agent's own word on what it used for a story. It has one line, until a transcript supersedes it. */
export interface SelfReportRow extends Place {
  id: string;
  workspace_id: string;
  session_id: string | null;
  skill_version_id: string | null;
  /** Input and output together: its weight when a transcript is shared among stories. */
  tokens: number;
  superseded: 0 | 1;
}

/** The story that a build session works on. */
export interface TieRow extends Omit<Place, "phase"> {
  build_session_id: string;
}

/** One model's part of a report, in one place. What belongs to the whole report, such as its turns, is its first model's. */
export interface Line extends Measures, Place {
  report_id: string;
  /** Empty for tokens that were not tied to a model. */
  model: string;
  workspace_id: string;
  account_id: string;
  agent: string;
  at: number;
}

/** The columns of a line that totals are kept by. All but the first are kept within each project. */
export const AXES = ["workspace_id", "project_id", "account_id", "agent", "model"] as const;
export type Axis = (typeof AXES)[number];
export type Span = "day" | "month";

/** The sum of the lines that have `label` on `axis`, over the span that starts `at`. */
export interface TotalRow extends Measures {
  workspace_id: string;
  axis: Axis;
  span: Span;
  at: number;
  /** Empty on the workspace's axis. */
  project_id: string;
  label: string;
}

export const TOTAL_KEY = ["workspace_id", "axis", "span", "at", "project_id", "label"] as const;

export const LIFETIME_AXES = ["project_id", "epic_id", "story_id", "account_id", "model", "phase"] as const;
export type LifetimeAxis = (typeof LIFETIME_AXES)[number];

/** The sum of all of a project's lines that have `label` on `axis`. There is no row for a sum of nothing. */
export interface LifetimeRow extends Measures {
  project_id: string;
  axis: LifetimeAxis;
  label: string;
  /** Empty but on the story axis. */
  epic_id: string;
}

export const LIFETIME_KEY = ["project_id", "axis", "label"] as const;

/** Stories whose whole cost is known. Written out, so that both engines see that the partial indexes apply. */
export const PRICED_STORY = "axis = 'story_id' and unpriced_tokens = 0 and cost > 0";

declare module "../../store/index.ts" {
  interface Tables {
    usage_reports: ReportRow;
    usage_lines: Line;
    usage_totals: TotalRow;
    usage_lifetime: LifetimeRow;
    usage_self_reports: SelfReportRow;
    usage_ties: TieRow;
  }
}

const STORY_COLUMNS = "project_id ctext not null, epic_id ctext not null, story_id ctext not null";
const MEASURE_COLUMNS = MEASURES.map((name) => `${name} bigint not null`).join(", ");

export const migrations: Migration[] = [
  {
    name: "usage-1",
    sql: ({ clustered }) => `
      create table usage_reports (
        id ctext primary key,
        workspace_id ctext not null,
        project_id ctext not null,
        build_session_id ctext not null,
        client_session_id ctext not null,
        window_start bigint,
        window_end bigint,
        reporter_version ctext,
        models ctext not null,
        stamp ctext not null,
        created_at bigint not null,
        updated_at bigint not null
      );
      create unique index usage_reports_by_session on usage_reports (build_session_id, client_session_id);
      create index usage_reports_by_transcript on usage_reports (client_session_id);
      create table usage_self_reports (
        id ctext primary key,
        workspace_id ctext not null,
        ${STORY_COLUMNS},
        phase ctext not null,
        session_id ctext,
        skill_version_id ctext,
        tokens bigint not null,
        superseded integer not null
      );
      create index usage_self_reports_by_session on usage_self_reports (session_id);
      create index usage_self_reports_by_story on usage_self_reports (story_id);
      create table usage_ties (build_session_id ctext primary key, ${STORY_COLUMNS});
      create index usage_ties_by_story on usage_ties (story_id);
      create table usage_lines (
        report_id ctext not null,
        model ctext not null,
        workspace_id ctext not null,
        ${STORY_COLUMNS},
        phase ctext not null,
        account_id ctext not null,
        agent ctext not null,
        at bigint not null,
        ${MEASURE_COLUMNS},
        primary key (report_id, model, story_id, phase)
      );
      create index usage_lines_in_order on usage_lines (workspace_id, at);
      create index usage_lines_by_story on usage_lines (story_id, at, report_id, model, phase);
      create table usage_lifetime (
        project_id ctext not null,
        axis ctext not null,
        label ctext not null,
        epic_id ctext not null,
        ${MEASURE_COLUMNS},
        primary key (${LIFETIME_KEY.join(", ")})
      );
      create index usage_lifetime_by_label on usage_lifetime (label, axis);
      create index usage_lifetime_by_cost on usage_lifetime (project_id, axis, cost desc, label, unpriced_tokens);
      create index usage_stories_of_project on usage_lifetime (project_id, cost, label) where ${PRICED_STORY};
      create index usage_stories_of_epic on usage_lifetime (epic_id, cost, label) where ${PRICED_STORY};
      create table usage_totals (
        workspace_id ctext not null,
        axis ctext not null,
        span ctext not null,
        at bigint not null,
        project_id ctext not null,
        label ctext not null,
        ${MEASURE_COLUMNS},
        primary key (${TOTAL_KEY.join(", ")})
      ) ${clustered}`,
  },
];
