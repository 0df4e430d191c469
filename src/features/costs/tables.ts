import type { Migration } from "../../store/index.ts";

export const SCOPE_TYPES = ["project", "epic", "story", "agent"] as const;
export type ScopeType = (typeof SCOPE_TYPES)[number];

/** Mildest first. */
export const ALERT_TYPES = ["budget_warning", "budget_exceeded"] as const;
export const ANOMALY_TYPES = ["high_cost", "suspiciously_low"] as const;

interface Scoped {
  id: string;
  workspace_id: string;
  /** Null for an agent, who spends in any project. */
  project_id: string | null;
  scope_type: ScopeType;
  scope_id: string;
  budget_millicents: number;
  created_at: number;
}

export interface BudgetRow extends Scoped {
  alert_threshold_pct: number;
  hard: 0 | 1;
  /** How many of ALERT_TYPES the spend had reached when last checked. Only a rise raises an alert. */
  level: number;
  updated_at: number;
}

export interface AlertRow extends Scoped {
  budget_id: string;
  alert_type: (typeof ALERT_TYPES)[number];
  scope_name: string;
  spend_millicents: number;
  dismissed_at: number | null;
}

/** A story has at most one. */
export interface AnomalyRow {
  id: string;
  workspace_id: string;
  project_id: string;
  story_id: string;
  anomaly_type: (typeof ANOMALY_TYPES)[number];
  compared_with: "epic" | "project";
  /** Like the next, in the ledger's millionths of a dollar. */
  cost: number;
  median: number;
  resolved: 0 | 1;
  created_at: number;
  updated_at: number;
}

declare module "../../store/index.ts" {
  interface Tables {
    token_budgets: BudgetRow;
    budget_alerts: AlertRow;
    cost_anomalies: AnomalyRow;
  }
}

const SCOPED = `
  id ctext primary key,
  workspace_id ctext not null,
  project_id ctext,
  scope_type ctext not null,
  scope_id ctext not null,
  budget_millicents bigint not null,
  created_at bigint not null`;

export const migrations: Migration[] = [
  {
    name: "costs-1",
    sql: () => `
      create table token_budgets (
        ${SCOPED},
        alert_threshold_pct integer not null,
        hard integer not null,
        level integer not null,
        updated_at bigint not null
      );
      create unique index token_budgets_by_scope on token_budgets (scope_id);
      create index token_budgets_in_order on token_budgets (workspace_id, id);
      create table budget_alerts (
        ${SCOPED},
        budget_id ctext not null,
        alert_type ctext not null,
        scope_name ctext not null,
        spend_millicents bigint not null,
        dismissed_at bigint
      );
      create index budget_alerts_in_order on budget_alerts (workspace_id, id);
      create index budget_alerts_open on budget_alerts (workspace_id, id, project_id, dismissed_at)
        where dismissed_at is null;
      create index budget_alerts_by_scope on budget_alerts (scope_id);
      create table cost_anomalies (
        id ctext primary key,
        workspace_id ctext not null,
        project_id ctext not null,
        story_id ctext not null,
        anomaly_type ctext not null,
        compared_with ctext not null,
        cost bigint not null,
        median bigint not null,
        resolved integer not null,
        created_at bigint not null,
        updated_at bigint not null
      );
      create unique index cost_anomalies_by_story on cost_anomalies (story_id);
      create index cost_anomalies_in_order on cost_anomalies (workspace_id, resolved, id, project_id)`,
  },
];
