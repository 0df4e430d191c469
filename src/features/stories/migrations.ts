import type { Migration } from "../../store/index.ts";

/** Conditions of partial indexes, which a query must spell the same way to use them. */
export const DONE = "awaits is null and (verified_status = 'verified' or stage in ('done', 'failed'))";
export const OPEN =
  "awaits is null and verified_status <> 'verified' and coalesce(stage, '') not in ('done', 'failed')";

const PLAN = `
  create table epics (
    id ctext primary key,
    workspace_id ctext not null,
    project_id ctext not null,
    number integer not null,
    position integer not null,
    completed_at bigint,
    created_at bigint not null,
    updated_at bigint not null,
    phase ctext,
    title ctext not null,
    description ctext,
    metadata ctext not null
  );
  create unique index epics_by_number on epics (project_id, number);
  create index epics_in_order on epics (project_id, position, number);
  create table stories (
    id ctext primary key,
    workspace_id ctext not null,
    project_id ctext not null,
    epic_id ctext not null,
    number ctext not null,
    sort_key integer not null,
    agent_status ctext not null,
    verified_status ctext not null,
    verified_via ctext,
    stage ctext,
    in_loop integer not null,
    blocked integer not null,
    free_at bigint,
    awaits ctext,
    lock_version integer not null,
    claim_epoch integer not null,
    claimed_until bigint,
    lease_ms bigint not null,
    claim_lease_cap bigint,
    assigned_agent_id ctext,
    assigned_session ctext,
    implementer_dispatch_id ctext,
    verifier_dispatch_id ctext,
    reported_by_agent_id ctext,
    lifecycle_entered_at bigint,
    contracted_at bigint,
    assigned_at bigint,
    review_requested_at bigint,
    reported_done_at bigint,
    reviewed_at bigint,
    verified_at bigint,
    criteria_changed_at bigint,
    rejected_at bigint,
    created_at bigint not null,
    updated_at bigint not null,
    iteration_count integer not null,
    ac_count integer not null,
    estimated_hours double precision,
    backlog_item_id ctext,
    title ctext not null,
    rejection_reason ctext,
    escalation_reason ctext,
    escalation_answer ctext,
    criteria ctext not null,
    verdicts ctext not null,
    metadata ctext not null,
    description ctext
  );
  create unique index stories_by_number on stories (number, project_id);
  create index stories_in_order on stories (project_id, sort_key, id);
  create index stories_by_epic on stories (epic_id, sort_key, id);
  create index stories_unverified on stories (epic_id) where verified_status <> 'verified';
  create index stories_ready on stories (project_id, blocked, sort_key, id, free_at) where blocked = 0 and free_at is not null;
  create index stories_blocked on stories (workspace_id, project_id, sort_key, id) where blocked = 1;
  create index stories_waiting on stories (workspace_id, updated_at, id, project_id, awaits) where awaits is not null;
  create index stories_waiting_lane on stories (project_id, sort_key, id, workspace_id, awaits) where awaits is not null;
  create index stories_open_lanes on stories (project_id, sort_key, id, agent_status, claimed_until) where ${OPEN};
  create index stories_done_lane on stories (project_id, sort_key, id) where ${DONE};
  create index stories_by_state on stories (project_id, verified_status, agent_status, verified_via);
  create index stories_by_holder on stories (assigned_agent_id, assigned_session) where claimed_until is not null;
  create index stories_by_lease on stories (claimed_until) where claimed_until is not null;
  create unique index stories_by_backlog_item on stories (backlog_item_id) where backlog_item_id is not null;
  create table dependencies (
    id ctext primary key,
    workspace_id ctext not null,
    project_id ctext not null,
    kind ctext not null,
    dependent_id ctext not null,
    dependent_epic_id ctext not null,
    prerequisite_id ctext not null,
    prerequisite_epic_id ctext not null,
    met integer not null
  );
  create index dependencies_by_dependent on dependencies (dependent_id, met);
  create index dependencies_by_prerequisite on dependencies (prerequisite_id);
  create index dependencies_by_epic on dependencies (dependent_epic_id);
  create index dependencies_by_project on dependencies (project_id)`;

export const migrations: Migration[] = [
  {
    name: "stories-1",
    sql: ({ clustered }) => `
      ${PLAN};
      create table story_holders (
        project_id ctext not null,
        number ctext not null,
        account_id ctext not null,
        session ctext not null,
        dispatch_id ctext not null,
        primary key (number, project_id, account_id, session, dispatch_id)
      ) ${clustered};
      create table story_steps (
        id ctext not null,
        story_id ctext not null,
        lock_version integer not null,
        step ctext not null,
        account_id ctext not null,
        account_name ctext not null,
        dispatch_id ctext,
        at bigint not null,
        detail ctext not null
      );
      create unique index story_steps_in_order on story_steps (story_id, lock_version, id);
      create index story_steps_by_account on story_steps (account_id, step, at);
      create table dispatches (
        id ctext primary key,
        workspace_id ctext not null,
        project_id ctext,
        story_id ctext,
        root_id ctext not null,
        account_id ctext not null,
        role ctext not null,
        credential_id ctext not null unique,
        minted_with ctext,
        created_at bigint not null,
        expires_at bigint not null,
        revoked_at bigint,
        lineage ctext not null
      );
      create index dispatches_in_order on dispatches (workspace_id, id);
      create index dispatches_by_root on dispatches (root_id);
      create index dispatches_by_minter on dispatches (minted_with, expires_at);
      create index dispatches_by_story on dispatches (story_id) where story_id is not null;
      create table reviewers (
        credential_id ctext not null,
        session ctext not null,
        workspace_id ctext not null,
        heard_at bigint not null,
        primary key (credential_id, session)
      ) ${clustered};
      create index reviewers_by_time on reviewers (workspace_id, heard_at)`,
  },
];
