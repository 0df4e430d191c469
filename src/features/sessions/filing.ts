import { sql, type RawBuilder, type SelectQueryBuilder } from "kysely";
import { reaches, Refusal, type Reading, type Tx } from "../../core/index.ts";
import { precompile, type Db, type Tables } from "../../store/index.ts";
import {
  chooseProjectToWrite,
  namedProject,
  requireActive,
  requireProject,
  type ProjectRow,
} from "../projects/index.ts";
import { actorKeyOf } from "./authors.ts";
import type { SessionRow } from "./tables.ts";

const MOST_CHOICES_SHOWN = 20;

type OpenSession = Pick<SessionRow, "id" | "project_id" | "computer"> & { conversation: string | null };
type Keys = Record<"workspaceId" | "author" | "conversation", string>;
type Sessions = SelectQueryBuilder<Tables, "build_sessions", OpenSession>;

// Sessions that nobody ends stay open, so an account may have thousands. These queries read only enough to choose.

function isOpen(keys: Keys): RawBuilder<boolean> {
  return sql`workspace_id = ${keys.workspaceId} and author_key = ${keys.author} and is_active = 1`;
}

function ofConversation(db: Db, keys: Keys): Sessions {
  const joined = db.selectFrom("build_session_conversations").where("conversation", "=", keys.conversation);
  return (
    db
      .selectFrom("build_sessions")
      .select(["id", "project_id", "computer", sql<string | null>`'this'`.as("conversation")])
      .where("id", "in", joined.select("build_session_id"))
      // `is true` keeps the planner off the index of the account's sessions.
      .where(sql<boolean>`(${isOpen(keys)}) is true`)
  );
}

function others(db: Db): Sessions {
  return db
    .selectFrom("build_sessions")
    .select(["id", "project_id", "computer", sql<string | null>`null`.as("conversation")]);
}

/** The conversation's sessions, and one from each project that has any. */
const acrossProjects = precompile((db, keys: Keys) =>
  ofConversation(db, keys).unionAll(
    others(db).where(sql<boolean>`id in (
      select (select one.id from build_sessions one where ${isOpen(keys)} and project_id = projects.id limit 1)
      from projects where workspace_id = ${keys.workspaceId})`),
  ),
);

/** The conversation's sessions, and from one project up to two on the caller's computer and two on any. */
const withinProject = precompile((db, keys: Keys & { projectId: string; host: string }) => {
  const open = sql`select id from build_sessions where ${isOpen(keys)} and project_id = ${keys.projectId}`;
  return ofConversation(db, keys).unionAll(
    others(db).where(sql<boolean>`id in (
      select id from (${open} and lower(computer) = lower(${keys.host}) limit 2) here
      union all select id from (${open} limit 2) anywhere)`),
  );
});

function keysOf({ caller, hints }: Reading): Keys {
  return { workspaceId: caller.workspaceId, author: actorKeyOf(caller), conversation: hints.session ?? "" };
}

function projectsOf(sessions: readonly OpenSession[]): string[] {
  return [...new Set(sessions.map((session) => session.project_id))];
}

/** Those that pass the test, or all of them when none does. */
function preferring(sessions: OpenSession[], test: (session: OpenSession) => boolean): OpenSession[] {
  return sessions.some(test) ? sessions.filter(test) : sessions;
}

const inThisConversation = (session: OpenSession): boolean => session.conversation !== null;

async function severalOpen(reading: Reading, projectIds: readonly string[]): Promise<Refusal> {
  const choices = [];
  for (const projectId of projectIds.slice(0, MOST_CHOICES_SHOWN)) {
    const { id, slug, name } = await requireProject(reading, projectId);
    choices.push({ project_id: id, slug, name });
  }
  const slugs = choices.map((choice) => choice.slug).join(", ");
  const message = `You have open build sessions in several projects, so project_id is needed. Name one of: ${slugs}.`;
  return new Refusal(409, "ambiguous_resolution", message, { field: "project_id", choices });
}

async function inferProject(tx: Tx): Promise<ProjectRow> {
  const open = (await acrossProjects(tx.db, keysOf(tx))).filter((session) => reaches(tx.caller, session.project_id));
  const candidates = projectsOf(preferring(open, inThisConversation));
  // A session that this conversation opened is the clearest word on where it works. Another terminal's is not.
  const settled = candidates.length === 1 && open.some(inThisConversation);
  const hinted = settled ? undefined : await namedProject(tx, undefined);
  if (hinted) return hinted;
  if (candidates.length > 1) throw await severalOpen(tx, candidates);
  return chooseProjectToWrite(tx, candidates[0]);
}

/**
 * Where a new record goes: the project named, else that of the caller's open build session, else the usual choice.
 * `buildSessionId` is the caller's open session in that project, when only one can be meant.
 */
export async function projectForRecord(
  tx: Tx,
  ref: string | undefined,
): Promise<{ project: ProjectRow; buildSessionId: string | null }> {
  const project = requireActive(ref === undefined ? await inferProject(tx) : await requireProject(tx, ref));
  const open = await withinProject(tx.db, { ...keysOf(tx), projectId: project.id, host: tx.hints.host ?? "" });
  const inProject = open.filter((session) => session.project_id === project.id);
  const [session, another] = preferring(
    preferring(inProject, inThisConversation),
    ({ computer }) => computer.toLowerCase() === tx.hints.host?.toLowerCase(),
  );
  return { project, buildSessionId: session && !another ? session.id : null };
}

/** Remembers that the calling conversation works in this active session. */
export async function joinSession({ db, caller, hints }: Tx, session: SessionRow): Promise<void> {
  if (hints.session === undefined || session.author_key !== actorKeyOf(caller)) return;
  await db
    .insertInto("build_session_conversations")
    .values({ build_session_id: session.id, conversation: hints.session })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
