import { conflict, notFound, quote, type Acting, type Reading, type Tx } from "../../core/index.ts";
import { removeRecords } from "../search/index.ts";
import { readCatalogue, type Catalogue } from "../transfer/index.ts";
import { copiesOf } from "./copies.ts";
import { ERASERS } from "./erasers.ts";
import { LASTING } from "./layout.ts";
import { deliveriesAbout, naming, planFor, recordsNamed, type Found, type Plan } from "./plan.ts";
import { deleteRows, rowsOf, shortWrite, tally, type Progress, type Row, type Selection } from "./rows.ts";

export const RECORDS_PER_WRITE = 100;

/** What a purge would erase, and the way to do it. */
export interface Purge {
  /** The records that go as a whole. `copy` marks those that go because they repeat another's text. */
  readonly records: readonly (Found & { readonly copy?: true })[];
  /** By table, without the search index. */
  readonly rows: Readonly<Record<string, number>>;
  /** Where a text is that the purge will not erase. */
  readonly staying?: readonly string[];
  /** Resolves to the places that still hold what was to go. Only a purge of a text can leave any. */
  commit(progress: Progress): Promise<string[]>;
}

async function eraseSome(tx: Tx, plan: Plan, ids: readonly string[]): Promise<void> {
  for (const [name, erase] of Object.entries(ERASERS)) {
    const place = plan.places.find(({ table, column }) => table.name === name && column === "id");
    const rows = place ? await rowsOf(tx.db, naming(tx, place, ids)) : [];
    if (rows.length > 0) await (erase as (tx: Tx, rows: readonly Row[]) => Promise<void>)(tx, rows);
  }
  await removeRecords(tx, ids);
  for (const place of plan.places.toReversed()) await deleteRows(tx.db, naming(tx, place, ids));
}

async function wholePlan(reading: Reading, catalogue: Catalogue, ids: readonly string[]): Promise<Plan> {
  const plan = await planFor(reading, catalogue, ids);
  const deliveries = await deliveriesAbout(reading, catalogue, plan.ids);
  return deliveries.length > 0 ? planFor(reading, catalogue, [...plan.ids, ...deliveries]) : plan;
}

/**
 * Parts go before their records, and the first of `records` goes last, so that a purge that was cut short can be run
 * again. It then looks once more, for what a running server added meanwhile.
 */
export async function eraseRecords(
  acting: Acting,
  catalogue: Catalogue,
  records: readonly Found[],
  progress: Progress,
): Promise<void> {
  const unaudited = new Map(records.map(({ id, table }) => [id, table]));
  let plan = await wholePlan(acting, catalogue, [...unaudited.keys()]);
  while (plan.places.length > 0) {
    const [current, order] = [plan, plan.ids.toReversed()];
    for (let done = 0; done < order.length; done += RECORDS_PER_WRITE) {
      const ids = order.slice(done, done + RECORDS_PER_WRITE);
      await shortWrite(acting, async (tx) => {
        await eraseSome(tx, current, ids);
        for (const id of ids) {
          const table = unaudited.get(id);
          if (table) tx.audit("record.purged", { subject: id, facts: { table } });
        }
      });
      progress("records", done + ids.length);
    }
    unaudited.clear();
    plan = await wholePlan(acting, catalogue, plan.ids);
  }
}

export async function rowsToErase(
  reading: Reading,
  catalogue: Catalogue,
  records: readonly Found[],
): Promise<Selection[]> {
  const { ids, places } = await wholePlan(
    reading,
    catalogue,
    records.map(({ id }) => id),
  );
  return places.map((place) => naming(reading, place, ids));
}

/** Records of any kind, by id, with the copies that pmq made of them. */
export async function purgeOfRecords(
  acting: Acting,
  given: readonly string[],
  { keepCopies = false } = {},
): Promise<Purge> {
  const catalogue = await readCatalogue(acting.db);
  const ids = [...new Set(given.map((id) => id.trim().toUpperCase()))];
  const named = await recordsNamed(acting, catalogue, ids);
  const missing = ids.find((id) => !named.some((record) => record.id === id));
  if (missing !== undefined) throw notFound("record", `Check the id ${quote(missing)}, and --workspace.`);
  const lasting = named.find(({ table }) => table in LASTING);
  if (lasting) throw conflict(`${lasting.id} is ${LASTING[lasting.table]}.`);

  const copyIds = keepCopies ? [] : await copiesOf(acting, catalogue, (await planFor(acting, catalogue, ids)).ids);
  const copies = (await recordsNamed(acting, catalogue, copyIds)).map((record) => ({ ...record, copy: true as const }));
  const records = [...named, ...copies];
  return {
    records,
    rows: await tally(acting.db, await rowsToErase(acting, catalogue, records)),
    commit: (progress) => eraseRecords(acting, catalogue, records, progress).then(() => []),
  };
}
