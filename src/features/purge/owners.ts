import { sql } from "kysely";
import type { Acting, Reading, Tx } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { purgeCorpus } from "../corpora/index.ts";
import { revoke } from "../identity/index.ts";
import { eraseArticles } from "../knowledge/index.ts";
import { requireProject } from "../projects/index.ts";
import { removeRecords } from "../search/index.ts";
import { ownedBy, readCatalogue, type Catalogue, type Owner } from "../transfer/index.ts";
import { uncountReports } from "./erasers.ts";
import { isAudit } from "./layout.ts";
import { deliveriesAbout, naming, recordsNamed, tableNamed } from "./plan.ts";
import { eraseRecords, RECORDS_PER_WRITE, type Purge } from "./records.ts";
import { deleteInTurns, shortWrite, tally, valuesOf, type Progress, type Selection } from "./rows.ts";

/** Parts before what they belong to. The owner's own row is not among them. */
function contentsOf(catalogue: Catalogue, owner: Owner): Selection[] {
  const own = "workspaceId" in owner ? "workspaces" : "projects";
  return catalogue.toReversed().flatMap((table) => {
    const where = ownedBy(catalogue, table, owner);
    return where && !isAudit(table) && !table.isTokenIndex && table.name !== own ? [{ table, where }] : [];
  });
}

function counted({ db }: Reading, contents: readonly Selection[]): Promise<Record<string, number>> {
  return tally(db, contents.filter(({ table }) => !/^(search|vector)_/.test(table.name)).toReversed());
}

/** A deleted corpus is emptied by a job, and until then nothing says whose its chunks are. */
export async function finishDeletedCorpora(acting: Acting, catalogue: Catalogue, progress: Progress): Promise<void> {
  const jobs = acting.db.selectFrom("jobs").select("payload").where("kind", "=", purgeCorpus.name);
  const waiting = await jobs.where("workspace_id", "=", acting.caller.workspaceId).execute();
  const corpora = waiting.map(({ payload }) => ({ id: JSON.parse(payload) as string, table: "corpora" }));
  await eraseRecords(acting, catalogue, corpora, progress);
}

/** What has counts or index rows outside its owner, and so must go through its feature: table, id column and way. */
type Step = readonly [string, string, (tx: Tx, ids: string[]) => Promise<void>];

async function eraseArticlesById(tx: Tx, ids: string[]): Promise<void> {
  const articles = tx.db.selectFrom("articles").selectAll();
  await eraseArticles(tx, await articles.where(anyOf(tx.db, "id", ids)).execute());
}

const UNINDEX: Step = ["search_records", "id", removeRecords];
const PROJECT_STEPS: Step[] = [
  ["articles", "id", eraseArticlesById],
  ["usage_lines", "report_id", uncountReports],
  UNINDEX,
];

/** Goes round until nothing is left, since a running server may add rows meanwhile. */
async function empty(
  acting: Acting,
  contents: readonly Selection[],
  steps: readonly Step[],
  progress: Progress,
): Promise<void> {
  const stepFor = ({ table }: Selection): Step | undefined => steps.find(([name]) => name === table.name);
  for (let erased = -1; erased !== 0;) {
    erased = 0;
    for (const [name, column, erase] of steps) {
      const selection = contents.find(({ table }) => table.name === name);
      const ids = selection ? await valuesOf(acting.db, selection, column) : [];
      for (let done = 0; done < ids.length; done += RECORDS_PER_WRITE) {
        const some = ids.slice(done, done + RECORDS_PER_WRITE);
        await shortWrite(acting, (tx) => erase(tx, some));
        progress(name, done + some.length);
      }
      erased += ids.length;
    }
    for (const selection of contents)
      if (!stepFor(selection)) erased += await deleteInTurns(acting, selection, progress);
  }
}

async function revokeAll(acting: Acting, where: Selection["where"]): Promise<void> {
  const live = await acting.db
    .selectFrom("credentials")
    .selectAll()
    .where(where)
    .where("revoked_at", "is", null)
    .execute();
  for (let done = 0; done < live.length; done += RECORDS_PER_WRITE) {
    await shortWrite(acting, async (tx) => {
      for (const credential of live.slice(done, done + RECORDS_PER_WRITE)) await revoke(tx, credential);
    });
  }
}

/** Mail and webhook deliveries belong to no project, but those about its stories and budgets quote it. */
async function noticesAbout(reading: Reading, catalogue: Catalogue, projectId: string): Promise<string[]> {
  const subjects = [];
  for (const name of ["stories", "budget_alerts"])
    subjects.push(
      await valuesOf(reading.db, { table: tableNamed(catalogue, name), where: sql`project_id = ${projectId}` }, "id"),
    );
  const mail = naming(reading, { table: tableNamed(catalogue, "messages"), column: "correlation_id" }, subjects.flat());
  return [...(await valuesOf(reading.db, mail, "id")), ...(await deliveriesAbout(reading, catalogue, [projectId]))];
}

export async function purgeOfProject(acting: Acting, ref: string): Promise<Purge> {
  const { id, name } = await requireProject(acting, ref);
  const catalogue = await readCatalogue(acting.db);
  const contents = contentsOf(catalogue, { projectId: id });
  const notices = await recordsNamed(acting, catalogue, await noticesAbout(acting, catalogue, id));
  return {
    records: [{ id, table: "projects", title: name }, ...notices.map((notice) => ({ ...notice, copy: true as const }))],
    rows: await counted(acting, contents),
    async commit(progress): Promise<string[]> {
      await acting.write(async (tx) => {
        // An archived project takes no new records.
        await tx.db.updateTable("projects").set({ archived_at: tx.now, is_default: 0 }).where("id", "=", id).execute();
        tx.audit("project.purge_started", { subject: id, project: id });
      });
      await revokeAll(acting, sql`id in (select credential_id from dispatches where project_id = ${id})`);
      await finishDeletedCorpora(acting, catalogue, progress);
      await eraseRecords(
        acting,
        catalogue,
        await recordsNamed(acting, catalogue, await noticesAbout(acting, catalogue, id)),
        progress,
      );
      await empty(acting, contents, PROJECT_STEPS, progress);
      await acting.write(async (tx) => {
        await tx.db.deleteFrom("projects").where("id", "=", id).execute();
        tx.audit("project.purged", { subject: id, project: id });
      });
      return [];
    },
  };
}

/** The caller's workspace. Its slug stays, so that its audit chain can still be named and verified. */
export async function purgeOfWorkspace(acting: Acting): Promise<Purge> {
  const { workspaceId } = acting.caller;
  const catalogue = await readCatalogue(acting.db);
  const contents = contentsOf(catalogue, { workspaceId });
  return {
    records: await recordsNamed(acting, catalogue, [workspaceId]),
    rows: await counted(acting, contents),
    async commit(progress): Promise<string[]> {
      await acting.write(async (tx) => tx.audit("workspace.purge_started", { subject: workspaceId }));
      await revokeAll(acting, sql`workspace_id = ${workspaceId}`);
      await finishDeletedCorpora(acting, catalogue, progress);
      await empty(acting, contents, [UNINDEX], progress);
      await acting.write(async (tx) => {
        await tx.db
          .updateTable("workspaces")
          .set((eb) => ({ name: eb.ref("slug") }))
          .where("id", "=", workspaceId)
          .execute();
        tx.audit("workspace.purged", { subject: workspaceId });
      });
      return [];
    },
  };
}
