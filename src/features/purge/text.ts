import { sql } from "kysely";
import { malformed, type Acting, type Reading } from "../../core/index.ts";
import { ownedBy, readCatalogue, type Catalogue } from "../transfer/index.ts";
import { CONTAINERS, DISPOSABLE, has, isAudit, parentColumns } from "./layout.ts";
import { finishDeletedCorpora } from "./owners.ts";
import { recordsNamed } from "./plan.ts";
import { eraseRecords, rowsToErase, type Purge } from "./records.ts";
import { countOf, deleteInTurns, holding, tally, valuesOf, type Selection } from "./rows.ts";

/** Anything shorter is in too many records by chance. */
const SHORTEST_TEXT = 8;
/** Not searched, or an id given as the text would take every record under it. */
const KEYS = /^(id|(workspace|project|account|credential|epic|story)_id)$/;
/** The optional fields of projects, epics and the like, which are emptied in place. */
const OPTIONAL =
  /^(projects\.(description|mission|tech_stack|repo_url|repo_key)|epics\.(description|phase)|corpora\.description|credentials\.label)$/;

interface Hit extends Selection {
  readonly column: string;
}

/** Reads every text column of the workspace. */
async function hitsOf({ db, caller }: Reading, catalogue: Catalogue, text: string): Promise<Hit[]> {
  const hits: Hit[] = [];
  for (const table of catalogue.filter((candidate) => !isAudit(candidate) && !candidate.isTokenIndex)) {
    const owned = ownedBy(catalogue, table, { workspaceId: caller.workspaceId });
    const columns = table.columns.filter(({ name, type }) => type === "text" && !KEYS.test(name));
    if (!owned || columns.length === 0) continue;
    const each = columns.map(({ name }) => ({
      table,
      column: name,
      where: sql<boolean>`${owned} and ${holding(db, name, text)}`,
    }));
    const anywhere = sql.join(
      columns.map(({ name }) => holding(db, name, text)),
      sql` or `,
    );
    if ((await countOf(db, { table, where: sql`${owned} and (${anywhere})` })) === 0) continue;
    for (const hit of each) if ((await countOf(db, hit)) > 0) hits.push(hit);
  }
  return hits;
}

function isDisposable({ table }: Hit): boolean {
  return DISPOSABLE.includes(table.name);
}

async function recordIdsOf({ db }: Reading, hits: readonly Hit[]): Promise<string[]> {
  const ids = new Set<string>();
  for (const hit of hits) {
    const column = has(hit.table, "id") ? "id" : parentColumns(hit.table)[0];
    if (!column || isDisposable(hit) || CONTAINERS.includes(hit.table.name)) continue;
    for (const id of await valuesOf(db, hit, column)) ids.add(id);
  }
  return [...ids].toSorted();
}

async function describe({ db }: Reading, hit: Hit): Promise<string> {
  const ids = has(hit.table, "id") ? await valuesOf(db, hit, "id") : [];
  return `${hit.table.name}.${hit.column}${ids.length > 0 ? ` of ${ids.slice(0, 5).join(", ")}` : ""}`;
}

/** Every record of the workspace that holds `text`, whoever put it there. */
export async function purgeOfText(acting: Acting, text: string): Promise<Purge> {
  if (text.length < SHORTEST_TEXT || text.includes("\0"))
    throw malformed("The text", `must have at least ${SHORTEST_TEXT} characters, and no NUL.`);
  const { db } = acting;
  const catalogue = await readCatalogue(db);
  const hits = await hitsOf(acting, catalogue, text);
  const found = await recordsNamed(acting, catalogue, await recordIdsOf(acting, hits));
  const records = found.filter(({ table }) => !CONTAINERS.includes(table));
  const disposable = hits.filter(isDisposable);
  const fields = hits.filter(({ table, column }) => OPTIONAL.test(`${table.name}.${column}`));
  const rows = await tally(db, [...(await rowsToErase(acting, catalogue, records)), ...disposable]);
  for (const field of fields) rows[`${field.table.name}.${field.column} (emptied)`] = await countOf(db, field);
  const staying = hits.filter((hit) => CONTAINERS.includes(hit.table.name) && !fields.includes(hit));

  return {
    staying: await Promise.all(staying.map((hit) => describe(acting, hit))),
    records: records.map((record) => ({
      ...record,
      title: record.title?.toLowerCase().includes(text.toLowerCase()) ? undefined : record.title,
    })),
    rows,
    async commit(progress): Promise<string[]> {
      await finishDeletedCorpora(acting, catalogue, progress);
      await eraseRecords(acting, catalogue, records, progress);
      for (const hit of disposable) await deleteInTurns(acting, hit, progress);
      await acting.write(async (tx) => {
        for (const { table, column, where } of fields)
          await sql`update ${sql.id(table.name)} set ${sql.id(column)} = null where ${where}`.execute(tx.db);
        // A sum that has fallen to nothing still has its label, such as a model's name.
        const sums = tx.db.deleteFrom("usage_totals").where("workspace_id", "=", tx.caller.workspaceId);
        if (hits.some(({ table }) => table.name === "usage_totals"))
          await sums
            .where("lines", "=", 0)
            .where(holding(tx.db, "label", text))
            .execute();
        tx.audit("text.purged", { subject: tx.caller.workspaceId, facts: { records: records.length } });
      });
      const left = [];
      for (const hit of await hitsOf(acting, catalogue, text)) left.push(await describe(acting, hit));
      return left;
    },
  };
}
