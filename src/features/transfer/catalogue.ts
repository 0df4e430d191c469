import { sql, type RawBuilder, type SqlBool } from "kysely";
import type { Db } from "../../store/index.ts";
import { readSchema, type Link, type TableShape } from "./schema.ts";

export interface CatalogueTable extends TableShape {
  /**
   * `server`: belongs to no workspace. `index`: can be made again from `search_records`, whose numbers hold in one
   * store only. `records`: all else, vectors included, since only a model or a client could make those again.
   */
  readonly holds: "server" | "index" | "records";
  /** What a row is part of. It goes with any of these, and some may be unknown to the database. */
  readonly parents: readonly Link[];
}

/** Every table, each after its parents and those that its foreign keys name. Insert forwards, delete backwards. */
export type Catalogue = readonly CatalogueTable[];

export type Owner = { readonly workspaceId: string } | { readonly projectId: string };

const SERVER_WIDE = ["migrations", "installation"];
const SEARCH_INDEX = ["search_shelves", "search_terms"];

/** The tables whose `id` is the owner's own. Elsewhere it is in `workspace_id` or `project_id`. */
const KEYED_BY = { workspace_id: ["workspaces", "audit_heads", "audit_signed_heads"], project_id: ["projects"] };

/** Parents that no foreign key declares, by table and column. Each is found by its `id`. */
const PARENTS: Record<string, Record<string, string[]>> = {
  article_conflicts: { source_id: ["articles"], target_id: ["articles"] },
  article_links: { source_id: ["articles"], target_id: ["articles"] },
  article_reads: { article_id: ["articles"] },
  article_revisions: { article_id: ["articles"] },
  article_texts: { id: ["articles"] },
  build_session_conversations: { build_session_id: ["build_sessions"] },
  corpus_chunks: { corpus_id: ["corpora"] },
  custody_signers: { credential_id: ["credentials"] },
  embedding_backlog: { space_id: ["embedding_spaces"] },
  import_chunks: { import_id: ["import_runs"] },
  import_reports: { import_id: ["import_runs"] },
  ingest_parts: { job_id: ["ingest_jobs"] },
  lesson_observations: { subject_id: ["lessons", "lesson_candidates"] },
  lesson_tags: { lesson_id: ["lessons"] },
  placements: { story_id: ["stories"] },
  search_terms: { shelf: ["search_shelves"] },
  story_deliveries: { story_id: ["stories"] },
  story_steps: { story_id: ["stories"] },
  vector_blocks: { set_id: ["embedding_spaces", "corpora"] },
  vector_values: { set_id: ["embedding_spaces", "corpora"] },
};

function has(table: TableShape, column: string): boolean {
  return table.columns.some(({ name }) => name === column);
}

function parentsOf(table: TableShape, db: Db): Link[] {
  if (table.isTokenIndex) {
    const negated = db.engine === "sqlite";
    return [{ column: negated ? "rowid" : "num", table: "search_records", key: "num", negated }];
  }
  const listed = Object.entries(PARENTS[table.name] ?? {}).flatMap(([column, tables]) =>
    tables.map((parent) => ({ column, table: parent, key: "id" })),
  );
  if (has(table, "project_id")) return [{ column: "project_id", table: "projects", key: "id" }, ...listed];
  return listed.length > 0 ? listed : [...table.foreignKeys];
}

function holdingOf({ name, isTokenIndex }: TableShape): CatalogueTable["holds"] {
  if (SERVER_WIDE.includes(name)) return "server";
  return isTokenIndex || SEARCH_INDEX.includes(name) ? "index" : "records";
}

/** A new table needs no entry here if it has `workspace_id`, `project_id` or a foreign key to a table that does. */
export async function readCatalogue(db: Db): Promise<Catalogue> {
  const waiting = new Map((await readSchema(db)).map((table) => [table.name, table]));
  const ordered: CatalogueTable[] = [];
  const place = (name: string): void => {
    const table = waiting.get(name);
    if (!table) return;
    waiting.delete(name);
    const parents = parentsOf(table, db);
    for (const link of [...parents, ...table.foreignKeys]) place(link.table);
    ordered.push({ ...table, holds: holdingOf(table), parents });
  };
  for (const name of ["workspaces", ...waiting.keys()]) place(name);
  return ordered;
}

/** The condition for the rows of `table` that belong to `owner`, or nothing if none can. Parents must still exist. */
export function ownedBy(catalogue: Catalogue, table: CatalogueTable, owner: Owner): RawBuilder<SqlBool> | undefined {
  const [column, id] =
    "workspaceId" in owner
      ? (["workspace_id", owner.workspaceId] as const)
      : (["project_id", owner.projectId] as const);
  if (KEYED_BY[column].includes(table.name)) return sql`id = ${id}`;
  if (has(table, column)) return sql`${sql.id(column)} = ${id}`;
  const ways = table.parents.flatMap((link) => {
    const parent = catalogue.find(({ name }) => name === link.table);
    const owned = parent && parent !== table && ownedBy(catalogue, parent, owner);
    const key = link.negated ? sql`-${sql.id(link.key)}` : sql.id(link.key);
    return owned ? [sql`${sql.id(link.column)} in (select ${key} from ${sql.id(link.table)} where ${owned})`] : [];
  });
  return ways.length > 0 ? sql`(${sql.join(ways, sql` or `)})` : undefined;
}
