import type { Migration } from "../../store/index.ts";

export const KINDS = ["implement", "review"] as const;
export type Kind = (typeof KINDS)[number];

export interface SourceRow {
  id: string;
  workspace_id: string;
  project_id: string;
  repo_full_name: string;
  /** GitHub ignores case in names. */
  repo_key: string;
  target_epic_id: string | null;
  base_branch: string;
  /** JSON: check names. */
  required_checks: string;
  /** JSON: globs, beyond those that are always sensitive. */
  sensitive_paths: string;
  sealed_secret: string;
  sealed_token: string | null;
  created_at: number;
  revoked_at: number | null;
}

/** What the loop knows of a story beyond its stage. It outlives the story, so that an issue is never filed twice. */
export interface DeliveryRow {
  story_id: string;
  workspace_id: string;
  repo_key: string | null;
  issue_number: number | null;
  /** JSON: the issue as its reporter wrote it. */
  report: string | null;
  branch: string | null;
  base_branch: string | null;
  pull_number: number | null;
  /** The commit that is, or was, under review. */
  head_sha: string | null;
  /** Failed tries since a person last had a say. */
  strikes: number;
}

export interface RunnerRow {
  id: string;
  workspace_id: string;
  name: string;
  credential_id: string;
  implementer_id: string;
  reviewer_id: string;
  max_sessions: number;
  /** The process that last joined. Null once it has left or been lost. */
  instance: string | null;
  /** JSON, as that process declared them. */
  repos: string;
  kinds: string;
  draining: 0 | 1;
  joined_at: number | null;
  seen_at: number;
  created_at: number;
  revoked_at: number | null;
}

/** A dispatch given to a runner. It shares the dispatch's id. */
export interface PlacementRow {
  id: string;
  workspace_id: string;
  /** The placer's own id for it. */
  request_key: string;
  runner_id: string;
  story_id: string;
  account_id: string;
  kind: Kind;
  claim_epoch: number;
  repo: string;
  branch: string;
  base_branch: string;
  max_turns: number | null;
  /** The dispatch's credential, until the placement ends. */
  sealed_key: string | null;
  deadline: number;
  created_at: number;
  ended_at: number | null;
}

declare module "../../store/index.ts" {
  interface Tables {
    intake_sources: SourceRow;
    story_deliveries: DeliveryRow;
    runners: RunnerRow;
    placements: PlacementRow;
  }
}

export const migrations: Migration[] = [
  {
    name: "delivery-1",
    sql: () => `
      create table intake_sources (
        id ctext primary key,
        workspace_id ctext not null,
        project_id ctext not null,
        repo_full_name ctext not null,
        repo_key ctext not null,
        target_epic_id ctext,
        base_branch ctext not null,
        required_checks ctext not null,
        sensitive_paths ctext not null,
        sealed_secret ctext not null,
        sealed_token ctext,
        created_at bigint not null,
        revoked_at bigint
      );
      create index intake_sources_by_repo on intake_sources (workspace_id, repo_key);
      create table story_deliveries (
        story_id ctext primary key,
        workspace_id ctext not null,
        repo_key ctext,
        issue_number bigint,
        report ctext,
        branch ctext,
        base_branch ctext,
        pull_number bigint,
        head_sha ctext,
        strikes integer not null
      );
      create unique index story_deliveries_by_issue on story_deliveries (workspace_id, repo_key, issue_number);
      create index story_deliveries_by_branch on story_deliveries (workspace_id, repo_key, branch);
      create index stories_by_stage on stories (workspace_id, stage, id, in_loop, project_id) where stage is not null;
      create index stories_in_loop on stories (workspace_id, in_loop, id, stage, project_id) where stage is not null`,
  },
  {
    name: "runners-1",
    sql: () => `
      create table runners (
        id ctext primary key,
        workspace_id ctext not null,
        name ctext not null,
        credential_id ctext not null unique,
        implementer_id ctext not null references accounts (id),
        reviewer_id ctext not null references accounts (id),
        max_sessions integer not null,
        instance ctext,
        repos ctext not null,
        kinds ctext not null,
        draining integer not null,
        joined_at bigint,
        seen_at bigint not null,
        created_at bigint not null,
        revoked_at bigint
      );
      create index runners_in_order on runners (workspace_id, id);
      create table placements (
        id ctext primary key,
        workspace_id ctext not null,
        request_key ctext not null,
        runner_id ctext not null references runners (id),
        story_id ctext not null,
        account_id ctext not null,
        kind ctext not null,
        claim_epoch integer not null,
        repo ctext not null,
        branch ctext not null,
        base_branch ctext not null,
        max_turns integer,
        sealed_key ctext,
        deadline bigint not null,
        created_at bigint not null,
        ended_at bigint
      );
      create unique index placements_by_request on placements (workspace_id, request_key);
      create index placements_live on placements (workspace_id, id) where ended_at is null`,
  },
];
