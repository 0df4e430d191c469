import { sql, type Expression, type RawBuilder, type SqlBool } from "kysely";
import { reaches, sha256, visibleTo, type Caller, type Reading } from "../../core/index.ts";
import { anyOf, precompile } from "../../store/index.ts";
import type { Kind, Standing } from "./record.ts";
import type { ShelfRow } from "./tables.ts";

/** Which of the records that the caller may see a search covers. */
export interface SearchScope {
  readonly kinds: readonly Kind[];
  /** Every project in reach when left out. Null covers only the records that belong to no project. */
  readonly projectId?: string | null;
  /** Whether a search of one project also covers the records that belong to none. True by default. */
  readonly workspaceWide?: boolean;
  /** `current` and `lowered` by default. */
  readonly standings?: readonly Standing[];
  /**
   * The calling feature's own condition on a record's id, best as `exists (… where id = ${id} …)`. Records that it
   * rejects still count in the statistics, so privacy is `ownerId`'s job.
   */
  readonly filter?: (id: RawBuilder<string>) => Expression<SqlBool>;
}

/** A token that stands for a set of records. No term or trigram is spelt like it. */
export function label(...key: readonly (string | null)[]): string {
  return `§${sha256(key.join()).slice(0, 20)}`;
}

/** The kind of record that a caller finds whoever owns it. Roles above agent curate the whole wiki. */
function curatedBy({ role }: Caller): Kind | null {
  return role === "agent" ? null : "article";
}

function ownedFor(table: string, accountId: string, curated: Kind | null): RawBuilder<SqlBool> {
  const owner = sql.ref(`${table}.owner_id`);
  return sql`(${owner} is null or ${owner} = ${accountId} or ${sql.ref(`${table}.kind`)} = ${curated})`;
}

/** The condition for the records that the caller may find. */
export function findableIn(reading: Reading, table: string): RawBuilder<SqlBool> {
  const { caller } = reading;
  return sql`${visibleTo(reading, table)} and ${ownedFor(table, caller.accountId, curatedBy(caller))}`;
}

type Wanted = Pick<Caller, "workspaceId" | "accountId"> & Required<Pick<SearchScope, "kinds" | "standings">>;

const shelvesOfAnyProject = precompile((db, wanted: Wanted & { curated: Kind | null }) =>
  db
    .selectFrom("search_shelves")
    .selectAll()
    .where("workspace_id", "=", wanted.workspaceId)
    .where(ownedFor("search_shelves", wanted.accountId, wanted.curated))
    .where(anyOf(db, "kind", wanted.kinds))
    .where(anyOf(db, "standing", wanted.standings))
    .where("records", ">", 0),
);

export async function shelvesIn({ db, caller }: Reading, scope: SearchScope): Promise<ShelfRow[]> {
  const { kinds, projectId, workspaceWide = true, standings = ["current", "lowered"] } = scope;
  const covers = (project: string | null): boolean =>
    projectId === undefined || project === projectId || (workspaceWide && project === null);
  const shelves = await shelvesOfAnyProject(db, { ...caller, curated: curatedBy(caller), kinds, standings });
  return shelves.filter(({ project_id }) => reaches(caller, project_id) && covers(project_id));
}
