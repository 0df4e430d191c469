import { sql, type RawBuilder, type SqlBool } from "kysely";
import { conflict, defineJob, type Reading, type Tx } from "../../core/index.ts";
import { insertRows } from "../../store/index.ts";
import { ownedIn } from "./storage.ts";
import type { NoteRow } from "./tables.ts";

/** What one promotion, which is one write, may have to handle. */
const MOST_UNPROMOTED = { notes: 500, characters: 500_000 };
const PRUNED_AT_ONCE = 1_000;

/** Expiry is decided here, so nothing waits for the pruning. */
export function liveNotes(reading: Reading, sessionId: string, everyone = false): RawBuilder<SqlBool> {
  // The sum keeps the planner off the index of expiries.
  const live = sql`expires_at + 0 > ${reading.now}`;
  return sql`${ownedIn(reading, "memory_notes", everyone)} and session_id = ${sessionId} and ${live}`;
}

export const pruneNotes = defineJob({
  name: "prune_memory_notes",
  run: (_, context) =>
    context.write(async ({ db, caller, now }) => {
      const soonest = db
        .selectFrom("memory_notes")
        .where("workspace_id", "=", caller.workspaceId)
        .orderBy("expires_at");
      const expired = soonest.select("id").where("expires_at", "<=", now).limit(PRUNED_AT_ONCE);
      await db.deleteFrom("memory_notes").where("id", "in", expired).execute();
      const next = await soonest.select("expires_at").limit(1).executeTakeFirst();
      return next && { againInMs: Math.max(next.expires_at - now, 0) };
    }),
});

export async function insertNote(tx: Tx, draft: Omit<NoteRow, "seq" | "promoted" | "length">): Promise<NoteRow> {
  const waiting = sql`filter (where promoted = 0 and expires_at > ${tx.now})`;
  const { last, notes, characters } = await tx.db
    .selectFrom("memory_notes")
    .select([
      sql<number>`coalesce(max(seq), 0)`.as("last"),
      sql<number>`count(*) ${waiting}`.as("notes"),
      sql<number>`coalesce(sum(length) ${waiting}, 0)`.as("characters"),
    ])
    .where("subject_id", "=", draft.subject_id)
    .where("session_id", "=", draft.session_id)
    .executeTakeFirstOrThrow();
  const note: NoteRow = { ...draft, seq: last + 1, promoted: 0, length: draft.content.length };
  if (notes >= MOST_UNPROMOTED.notes || characters + note.length > MOST_UNPROMOTED.characters) {
    throw conflict("This session holds all the notes that it can. Call memory_promote, then send this again.", {
      limits: MOST_UNPROMOTED,
    });
  }
  await insertRows(tx.db, "memory_notes", [note]);
  await tx.enqueue(pruneNotes, null, { key: "all", delayMs: note.expires_at - tx.now });
  tx.audit("memory.noted", { subject: note.id, project: note.project_id, content: note.content });
  return note;
}
