import { sql } from "kysely";
import { z } from "zod";
import { iso, time, visibleTo, type Reading } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import { locksBySession, openClaims } from "../channels/index.ts";
import type { PresenceRow } from "./presence.ts";

const MOST_SHOWN = 5;
/** Sessions that nobody ends stay open, and only the latest can say what an agent is doing now. */
const MOST_UNTIED = 500;
const LONGEST_INTENT = 200;

export const doingsSchema = z.object({
  build_session: z
    .object({
      build_session_id: z.string(),
      project_id: z.string(),
      computer: z.string(),
      branch: z.string(),
      intent: z.string().nullable(),
    })
    .nullable(),
  stories: z.array(z.object({ story_id: z.string(), project_id: z.string(), number: z.string(), title: z.string() })),
  claims: z.array(z.object({ ref: z.string(), project_id: z.string(), lease_expires_at: time })),
  locks: z.array(z.object({ target: z.string(), project_id: z.string(), exclusive: z.boolean() })),
  lock_count: z.int(),
});

type Doings = z.output<typeof doingsSchema>;
type Who = Pick<PresenceRow, "account_id" | "session_id" | "host">;

/** A conversation's own build session, else its account's newest one on that machine that no conversation has. */
async function buildSessionsOf(
  reading: Reading,
  sessions: readonly Who[],
): Promise<(who: Who) => Doings["build_session"]> {
  const { db } = reading;
  const columns = ["id", "project_id", "author_key", "computer", "branch", "intent"] as const;
  const isOpen = sql<boolean>`${visibleTo(reading, "build_sessions")} and is_active = 1`;
  const [tied, untied] = await Promise.all([
    db
      .selectFrom("build_session_conversations")
      .crossJoin("build_sessions")
      .select([...columns, "conversation"])
      .where(
        anyOf(
          db,
          "conversation",
          sessions.map((who) => who.session_id),
        ),
      )
      .whereRef("id", "=", "build_session_id")
      .where(isOpen)
      .orderBy("last_pinged_at", "desc")
      .execute(),
    db
      .selectFrom("build_sessions")
      .select(columns)
      .where(isOpen)
      .where(
        anyOf(
          db,
          "author_key",
          sessions.flatMap(({ account_id }) => [`agent:${account_id}`, `human:${account_id}`]),
        ),
      )
      .where(sql<boolean>`not exists (select 1 from build_session_conversations where build_session_id = id)`)
      .orderBy("last_pinged_at", "desc")
      .limit(MOST_UNTIED)
      .execute(),
  ]);
  return ({ account_id, session_id, host }) => {
    const isOwn = (row: { author_key: string }): boolean => row.author_key.endsWith(account_id);
    const row =
      tied.find((other) => other.conversation === session_id && isOwn(other)) ??
      untied.find((other) => other.computer === host && isOwn(other)) ??
      untied.find(isOwn);
    if (!row) return null;
    const { id, project_id, computer, branch } = row;
    return {
      build_session_id: id,
      project_id,
      computer,
      branch,
      intent: row.intent?.slice(0, LONGEST_INTENT).toWellFormed() ?? null,
    };
  };
}

/** Reads at once what these sessions are working on, and returns the way to pick each one's share. */
export async function doingsOf(reading: Reading, sessions: readonly Who[]): Promise<(who: Who) => Doings> {
  const accountIds = [...new Set(sessions.map((who) => who.account_id))];
  const [buildSession, claims, locks, stories] = await Promise.all([
    buildSessionsOf(reading, sessions),
    openClaims(reading, accountIds),
    locksBySession(reading, accountIds, MOST_SHOWN),
    reading.db
      .selectFrom("stories")
      .select([
        "id",
        "project_id",
        "number",
        "title",
        "assigned_agent_id as account_id",
        "assigned_session as session_id",
      ])
      .where(anyOf(reading.db, "assigned_agent_id", accountIds))
      .where("claimed_until", ">", reading.now)
      .where(visibleTo(reading, "stories"))
      .execute(),
  ]);
  return (who) => {
    const own = <Row extends Record<"account_id" | "session_id", string | null>>(rows: readonly Row[]): Row[] =>
      rows.filter((row) => row.account_id === who.account_id && row.session_id === who.session_id).slice(0, MOST_SHOWN);
    return {
      build_session: buildSession(who),
      stories: own(stories).map(({ id, project_id, number, title }) => ({ story_id: id, project_id, number, title })),
      claims: own(claims).map(({ ref, project_id, lease_expires_at }) => ({
        ref,
        project_id,
        lease_expires_at: iso(lease_expires_at),
      })),
      locks: own(locks).map(({ target, project_id, is_exclusive }) => ({
        target,
        project_id,
        exclusive: is_exclusive === 1,
      })),
      lock_count: own(locks)[0]?.held ?? 0,
    };
  };
}
