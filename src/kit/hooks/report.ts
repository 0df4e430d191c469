import { rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import type { Client } from "../../client/client.ts";
import { PmqError } from "../../client/error.ts";
import { isRunning, namesIn } from "../conversation.ts";
import type { ClientName, Connection } from "../stored.ts";
import { positionOf, workBetween } from "./git.ts";
import { connectionAt, serverOf } from "./hook.ts";
import { Journal, journalsFolder, type Unsent } from "./journal.ts";

const MOST_FILES = 500;
const MOST_REFUSALS = 3;
const GIVE_UP_MS = 5 * 60_000;
/** Longer than clients keep a conversation to resume. */
const REMEMBERED_MS = 90 * 86_400_000;

interface Due {
  readonly conversation: string;
  readonly journal: Journal;
  readonly unsent: Unsent;
}

function journalsIn(linkFolder: string): Omit<Due, "unsent">[] {
  return namesIn(journalsFolder(linkFolder))
    .map(decodeURIComponent)
    .map((conversation) => ({ conversation, journal: new Journal(linkFolder, conversation) }));
}

/** Conversations that ended or paused, or whose client died, since the server last heard of them. Newest first. */
export function dueReports(linkFolder: string): Due[] {
  return journalsIn(linkFolder)
    .flatMap((entry) => {
      const unsent = entry.journal.read("unsent");
      return unsent && (unsent.state !== "running" || !isRunning(unsent.pid)) ? { ...entry, unsent } : [];
    })
    .toSorted((one, other) => other.unsent.at - one.unsent.at);
}

export async function openBuildSession(
  server: Client,
  { root, client }: Pick<Connection, "root" | "client">,
  journal: Journal,
  branch: string,
): Promise<string> {
  const place = { computer: hostname(), branch, worktree_path: root, client_name: client };
  const { build_session_id: id } = (await server.call("start_build_session", place)).build_session;
  if (!journal.read("buildSession")) journal.write("buildSession", id);
  return id;
}

async function sendWork(server: Client, build_session_id: string, { journal, unsent }: Due): Promise<void> {
  const start = journal.read("start");
  const { commits = [], files: committed = [] } = start ? await workBetween(unsent.root, start, unsent.at) : {};
  const files = [...new Set([...journal.list("files"), ...committed])].slice(0, MOST_FILES);
  if (commits.length + files.length === 0) return;
  const ended_at = new Date(unsent.at).toISOString();
  await server.call("record_build_session_work", { build_session_id, commits, files, ended_at });
}

async function sendUsage(server: Client, build_session_id: string, due: Due, stateFolder: string): Promise<void> {
  const { usageToReport } = await import("../transcripts/index.ts");
  const { client, transcript: transcriptPath } = due.unsent;
  const start = due.journal.read("start");
  const since = start?.hasPast ? start.at : undefined;
  const usage = await usageToReport({ client, sessionId: due.conversation, transcriptPath, stateFolder, since });
  if (usage) await server.call("record_build_session_usage", { ...usage, build_session_id });
}

/** Returns what failed. Every call replaces what an earlier try sent, so nothing is counted twice. */
async function send(connection: Connection, due: Due): Promise<unknown[]> {
  const { conversation, journal, unsent } = due;
  const server = serverOf(connection, conversation);
  const unlocking = await Promise.allSettled([unsent.state === "ended" && server.call("channel_unlock_all")]);
  const session =
    journal.read("buildSession") ??
    (await openBuildSession(server, unsent, journal, (await positionOf(unsent.root)).branch));
  const parts = await Promise.allSettled([
    sendWork(server, session, due),
    sendUsage(server, session, due, connection.folder),
  ]);
  return [...unlocking, ...parts].flatMap((part) => (part.status === "rejected" ? [part.reason as unknown] : []));
}

/** The server was away or busy, or the credential has yet to be replaced. */
function mayPass(error: unknown): boolean {
  if (!(error instanceof PmqError)) return false;
  return error.code === "POSTMQ_BAD_REPLY" || error.status >= 500 || [0, 401, 408, 429].includes(error.status);
}

function noteOutcome({ journal, unsent }: Due, failures: readonly unknown[]): void {
  if (failures.some(mayPass) || journal.read("unsent")?.at !== unsent.at) return;
  const refusals = (unsent.refusals ?? 0) + 1;
  if (failures.length === 0 || refusals >= MOST_REFUSALS) journal.remove("unsent");
  else journal.write("unsent", { ...unsent, refusals });
}

/** Runs detached. What fails is tried again when a conversation next starts or ends in this clone. */
export async function reportWhatIsDue(root: string, client: ClientName): Promise<void> {
  setTimeout(() => process.exit(0), GIVE_UP_MS);
  const folder = connectionAt(root, client)?.folder;
  if (!folder) return;
  for (const { journal } of journalsIn(folder)) {
    if (statSync(journal.folder).mtimeMs < Date.now() - REMEMBERED_MS) rmSync(journal.folder, { recursive: true });
  }
  for (const { conversation, journal } of dueReports(folder)) {
    // It may have been resumed, or sent by another process, while earlier ones were being sent.
    const unsent = journal.read("unsent");
    const connection = unsent && connectionAt(root, unsent.client);
    if (!connection) continue;
    const due = { conversation, journal, unsent };
    const failures = await send(connection, due).catch((error: unknown) => [error]);
    for (const failure of failures) console.error(failure);
    noteOutcome(due, failures);
  }
}
