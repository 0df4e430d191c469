import { setImmediate as nextTurn } from "node:timers/promises";
import { sql, type SelectQueryBuilder } from "kysely";
import {
  defineJob,
  internalCaller,
  MINUTE,
  SECOND,
  sessionOf,
  visibleTo,
  WriteBehind,
  type Services,
  type Acting,
  type Reading,
  type Tx,
} from "../../core/index.ts";
import { precompile, type Tables } from "../../store/index.ts";
import { extendLease } from "./holding.ts";
import { dispatchOf } from "./lineage.ts";
import { contactsFor, type Contact } from "./notices.ts";
import { settleLapse } from "./saving.ts";
import { implementersOf, lacksLineage } from "./separation.ts";
import type { StoryRow } from "./tables.ts";

/** A reviewer silent for longer is not connected. */
const CONNECTED_MS = 30 * MINUTE;
const MOST_REVIEWERS_TRIED = 50;
const MOST_REMEMBERED = 20_000;
const SWEEP_CHUNK = 200;

/** Asked on every session's behalf every few seconds, and most hold nothing. */
const anyHeld = precompile((db, { accountId }: { accountId: string }) =>
  db
    .selectFrom("stories")
    .select("id")
    .where("assigned_agent_id", "=", accountId)
    .where("claimed_until", "is not", null)
    .limit(sql.lit(1)),
);

async function halfSpentLeases(reading: Reading): Promise<StoryRow[]> {
  const { db, caller, now } = reading;
  return db
    .selectFrom("stories")
    .selectAll()
    .where((eb) => eb.and({ assigned_agent_id: caller.accountId, assigned_session: sessionOf(reading) }))
    .where("claimed_until", "is not", null)
    .where(sql<boolean>`claimed_until - ${now} between 1 and lease_ms / 2 and claim_lease_cap is null`)
    .where(visibleTo(reading, "stories"))
    .execute();
}

async function keepLeasesAlive(acting: Acting): Promise<void> {
  if ((await anyHeld(acting.db, acting.caller)).length === 0) return;
  if ((await halfSpentLeases(acting)).length === 0) return;
  await acting.write(async (tx) => {
    for (const story of await halfSpentLeases(tx)) await extendLease(tx, story);
  });
}

async function saveReviewers(tx: Tx, heard: Tables["reviewers"][]): Promise<void> {
  const here = tx.db.deleteFrom("reviewers").where("workspace_id", "=", tx.caller.workspaceId);
  await here.where("heard_at", "<", tx.now - CONNECTED_MS).execute();
  for (const row of heard) {
    await tx.db
      .insertInto("reviewers")
      .values(row)
      .onConflict((clash) => clash.columns(["credential_id", "session"]).doUpdateSet({ heard_at: row.heard_at }))
      .execute();
  }
}

export const reviewersHeard = (services: Services): WriteBehind<Tables["reviewers"]> =>
  new WriteBehind(services, saveReviewers);

const LOOK_EVERY_MS = { agent: 10 * SECOND, orchestrator: 5 * MINUTE };

function createActivity(services: Services): { quietUntil: Map<string, number>; renewals: Set<Promise<unknown>> } {
  const renewals = new Set<Promise<unknown>>();
  services.beforeClose(async () => {
    await Promise.all(renewals);
  });
  return { quietUntil: new Map(), renewals };
}

/** Does at most one piece of work per session in a while, and no call waits for it. */
export function onActivity(acting: Acting): void {
  const { caller, services, now } = acting;
  if (caller.role === "user" || !caller.scopes.has("write_stories")) return;
  const { quietUntil, renewals } = services.shared(createActivity);
  const session = sessionOf(acting);
  const key = `${caller.credentialId} ${session}`;
  if (now < (quietUntil.get(key) ?? 0)) return;
  if (quietUntil.size >= MOST_REMEMBERED) quietUntil.clear();
  quietUntil.set(key, now + LOOK_EVERY_MS[caller.role]);
  if (caller.role === "orchestrator") {
    const row = { credential_id: caller.credentialId ?? "", session, workspace_id: caller.workspaceId, heard_at: now };
    return services.shared(reviewersHeard).note(acting, key, () => row);
  }
  const renewal: Promise<unknown> = nextTurn()
    .then(() => keepLeasesAlive(acting))
    .catch((error: unknown) => services.log.error({ err: error }, "Could not renew a holder's leases"))
    .finally(() => renewals.delete(renewal));
  renewals.add(renewal);
}

/** The orchestrators lately heard from who could verify this story. */
export async function connectedReviewers(tx: Tx, story: StoryRow): Promise<Contact[]> {
  const heard = await tx.db
    .selectFrom("reviewers")
    .select(["credential_id", "session"])
    .where("workspace_id", "=", story.workspace_id)
    .where("heard_at", ">=", tx.now - CONNECTED_MS)
    .orderBy("heard_at", "desc")
    .limit(MOST_REVIEWERS_TRIED)
    .execute();
  if (heard.length === 0) return [];
  const involvement = await implementersOf(tx, story);
  const reviewers: Contact[] = [];
  for (const contact of await contactsFor(
    tx,
    story,
    heard.map((row) => row.credential_id),
  )) {
    const party = { accountId: contact.account.id, sessions: [], dispatch: await dispatchOf(tx, contact.credentialId) };
    const sessions = heard.filter((row) => row.credential_id === contact.credentialId);
    const independent = sessions.some(({ session }) => !involvement({ ...party, sessions: [session] }));
    if (independent && !lacksLineage(story, party)) reviewers.push(contact);
  }
  return reviewers;
}

function lapsedStories({ db, now }: Reading): SelectQueryBuilder<Tables, "stories", object> {
  return db.selectFrom("stories").where("claimed_until", "<=", now).limit(SWEEP_CHUNK);
}

/** Nothing waits for this: it only puts lapses that no write has met into the history and the audit log. */
export const sweepLapsedLeases = defineJob({
  name: "stories.lapses",
  everyMs: 5 * MINUTE,
  async run(_, context) {
    const due = await lapsedStories(context).select("workspace_id").execute();
    for (const workspaceId of new Set(due.map((row) => row.workspace_id))) {
      await context.as(internalCaller("sweep", workspaceId)).write(async (tx) => {
        // Read again under the lock: a story may have been claimed or deleted since.
        const own = await lapsedStories(tx).selectAll().where("workspace_id", "=", workspaceId).execute();
        for (const story of own) await settleLapse(tx, story);
      });
    }
    return due.length === SWEEP_CHUNK ? { againInMs: 0 } : undefined;
  },
});
