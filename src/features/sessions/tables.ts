import type { Migration } from "../../store/index.ts";
import type { Authored } from "./authors.ts";

export interface SessionRow extends Authored {
  id: string;
  workspace_id: string;
  project_id: string;
  is_active: 0 | 1;
  computer: string;
  branch: string;
  worktree_path: string | null;
  continuation_of: string | null;
  started_at: number;
  updated_at: number;
  ended_at: number | null;
  last_pinged_at: number;
  last_pinged_computer: string;
  /** Whether its closing entry can be handed to the next session. */
  has_history: 0 | 1;
  intent: string | null;
  /** JSON. */
  related_prs: string;
  /** JSON. */
  related_commit_shas: string;
  current_state_markdown: string | null;
  history_markdown: string | null;
}

/** A conversation, named by the PMQ-Session header, that works in an active build session. */
interface ConversationRow {
  build_session_id: string;
  conversation: string;
}

declare module "../../store/index.ts" {
  interface Tables {
    build_sessions: SessionRow;
    build_session_conversations: ConversationRow;
  }
}

/** The columns of `Authored`. */
export const AUTHOR_COLUMNS = `
  author_key ctext not null,
  author_name ctext not null,
  has_other_authors integer not null,
  client_name ctext,
  client_version ctext`;

export const migrations: Migration[] = [
  {
    name: "sessions-1",
    sql: ({ clustered }) => `
      create table build_sessions (
        id ctext primary key,
        workspace_id ctext not null,
        project_id ctext not null,
        ${AUTHOR_COLUMNS},
        is_active integer not null,
        computer ctext not null,
        branch ctext not null,
        worktree_path ctext,
        continuation_of ctext,
        started_at bigint not null,
        updated_at bigint not null,
        ended_at bigint,
        last_pinged_at bigint not null,
        last_pinged_computer ctext not null,
        has_history integer not null,
        intent ctext,
        related_prs ctext not null,
        related_commit_shas ctext not null,
        current_state_markdown ctext,
        history_markdown ctext
      );
      create index build_sessions_in_order on build_sessions (workspace_id, is_active, id);
      create index build_sessions_by_project on build_sessions (project_id, is_active, id);
      create index build_sessions_by_end on build_sessions (project_id, ended_at, id) where has_history = 1;
      create index build_sessions_by_ping on build_sessions (workspace_id, last_pinged_at) where is_active = 1;
      create index build_sessions_by_computer on build_sessions (project_id, author_key, lower(computer), workspace_id)
        where is_active = 1;
      create unique index build_sessions_open on build_sessions (workspace_id, author_key, project_id, computer, branch)
        where is_active = 1;
      create table build_session_conversations (
        build_session_id ctext not null,
        conversation ctext not null,
        primary key (build_session_id, conversation)
      ) ${clustered};
      create index build_sessions_by_conversation on build_session_conversations (conversation)`,
  },
];
