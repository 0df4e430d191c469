import type { CatalogueTable } from "../transfer/index.ts";

/** What a purge must know about the tables beyond what the catalogue reads from the schema. */

/** Other records rest on these, so only a whole project or workspace takes them. Each says what to do instead. */
export const LASTING: Record<string, string> = {
  workspaces: "a workspace. Use `pmq purge workspace`",
  projects: "a project. Use `pmq purge project`",
  accounts: "an account, which its records and the audit log name. Disable it instead",
  credentials: "a credential, which the audit log names. Revoke it instead",
  dispatches: "a dispatch, on which the separation of duties rests. Revoke it instead",
  runners: "a runner, which holds credentials. Revoke it instead",
  embedding_spaces: "a set of vectors. Change the embedding model instead",
};

/** Text found in one of these is no reason to erase all that it contains. */
export const CONTAINERS = [...Object.keys(LASTING), "epics", "corpora"];

/** Columns that make a row part of the record that they name, beside the catalogue's parents. */
const PART_OF: Record<string, string[]> = {
  stories: ["epic_id"],
  budget_alerts: ["scope_id", "budget_id"],
  import_fingerprints: ["record_id"],
  jobs: ["job_key"],
  session_traces: ["build_session_id"],
  usage_lines: ["report_id"],
  webhook_deliveries: ["message_id", "webhook_id"],
};

/** Where pmq makes one record from another and copies its text. With `bothWays`, the original is also the copy's copy. */
export const DERIVATIONS = [
  { table: "articles", column: "source_id", bothWays: true },
  { table: "stories", column: "backlog_item_id", bothWays: true },
  { table: "lessons", column: "source_candidate_id", bothWays: true },
  { table: "rules", column: "source_lesson_id", bothWays: true },
  { table: "lesson_observations", column: "source_backlog_item_id", bothWays: false },
  { table: "messages", column: "correlation_id", bothWays: false },
];

/** Rows that can go alone when they hold a text, and leave the record that they belong to whole. */
export const DISPOSABLE = [
  "article_revisions",
  "build_session_conversations",
  "entities",
  "presence",
  "reviewers",
  "session_traces",
  "signups",
];

export function has(table: CatalogueTable, column: string): boolean {
  return table.columns.some(({ name }) => name === column);
}

/** The chain holds ids and hashes only, and outlives everything that it tells of. */
export function isAudit({ name }: CatalogueTable): boolean {
  return name.startsWith("audit_");
}

/** Whether a purge may delete a record's rows from it. Search and vectors are kept in step by their own functions. */
export function holdsRecords(table: CatalogueTable): boolean {
  return table.holds === "records" && !isAudit(table) && !/^(search|vector|embedding)_/.test(table.name);
}

/** The columns that name what a row is part of. */
export function parentColumns(table: CatalogueTable): string[] {
  const parents = table.parents.filter((link) => !(link.table in LASTING)).map((link) => link.column);
  return [...new Set([...parents, ...(PART_OF[table.name] ?? [])])].filter(
    (column) => column !== "id" && has(table, column),
  );
}
