import { sql, type RawBuilder, type SqlBool } from "kysely";
import { encodeTime } from "ulid";
import { anyOf, type Tables } from "../store/index.ts";
import { internalCaller } from "./caller.ts";
import { DAY, HOUR, MINUTE } from "./clock.ts";
import type { Tx } from "./context.ts";
import { defineJob, type Job } from "./jobs.ts";
import { USUAL_RETENTION_DAYS } from "./settings.ts";

const CHUNK = 250;
const LONGEST_RUN_MS = MINUTE;

interface Retention {
  /** Has a ULID for `id`, and a `workspace_id`. */
  readonly table: keyof Tables;
  /** Holds the rest of each record, under the same id. */
  readonly companion?: keyof Tables;
  readonly finishedBefore: (cutoff: number) => RawBuilder<SqlBool>;
}

async function erase(
  tx: Tx,
  { table, companion, finishedBefore }: Retention,
  ids: string[],
  cutoff: number,
): Promise<void> {
  const { db } = tx;
  // Checked again, since a row may have been revived meanwhile.
  const { rows } = await sql<{ id: string }>`delete from ${sql.table(table)}
    where ${anyOf(db, "id", ids)} and ${finishedBefore(cutoff)} returning id`.execute(db);
  const erased = rows.map((row) => row.id);
  if (erased.length === 0) return;
  if (companion) await sql`delete from ${sql.table(companion)} where ${anyOf(db, "id", erased)}`.execute(db);
  tx.audit("retention.applied", { subject: tx.caller.workspaceId, facts: { [companion ?? table]: erased.length } });
}

/** A sweep that deletes finished records once they are older than the operator keeps them, in short writes. */
export function defineRetention(retention: Retention): Job<null> {
  return defineJob({
    name: `forget_old_${retention.table}`,
    everyMs: HOUR,
    async run(_, context) {
      const cutoff = context.now - (context.services.settings.retentionDays ?? USUAL_RETENTION_DAYS) * DAY;
      if (cutoff <= 0) return undefined;
      const end = context.now + LONGEST_RUN_MS;
      for (let after = ""; context.now < end && !context.signal.aborted;) {
        // Ids rise with time, so what is old enough lies in one range of the primary key and needs no index of its own.
        const { rows } = await sql<{ id: string; workspace_id: string }>`
          select id, workspace_id from ${sql.table(retention.table)}
          where id > ${after} and id < ${encodeTime(cutoff)} and ${retention.finishedBefore(cutoff)}
          order by id limit ${sql.lit(CHUNK)}`.execute(context.db);
        for (const workspaceId of new Set(rows.map((row) => row.workspace_id))) {
          const ids = rows.filter((row) => row.workspace_id === workspaceId).map((row) => row.id);
          await context.as(internalCaller("sweep", workspaceId)).write((tx) => erase(tx, retention, ids, cutoff));
        }
        if (rows.length < CHUNK) return undefined;
        after = rows.at(-1)?.id ?? "";
      }
      return { againInMs: 0 };
    },
  });
}
