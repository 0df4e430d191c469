import { statSync } from "node:fs";
import { hostname } from "node:os";
import { relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import { PmqError } from "../../client/error.ts";
import { findCheckout } from "../../kit/stored.ts";
import type { UsageReport } from "../../kit/transcripts/index.ts";
import { hasTokens, TOKEN_FIELDS } from "../../kit/transcripts/ledger.ts";
import type { Folders } from "../../kit/transcripts/reader.ts";
import { READERS, type ReadableClient } from "../../kit/transcripts/readers.ts";
import { connect } from "../connection.ts";
import { print, say, usageError } from "../output.ts";
import { countUsage, describeUsage, requireUsage } from "./scan.ts";

interface BackfillFlags {
  client?: ReadableClient;
  project?: string;
  all?: boolean;
  dryRun?: boolean;
}

/** This folder's checkout and its other worktrees. */
function foldersHere(): Folders {
  const checkout = findCheckout(process.cwd());
  const root = checkout?.root ?? process.cwd();
  return {
    roots: [root, process.cwd()],
    holds: (folder) =>
      checkout
        ? findCheckout(folder)?.sharedFolder === checkout.sharedFolder
        : !relative(root, folder).startsWith(".."),
  };
}

async function runningConversation(client: ReadableClient): Promise<string> {
  if (client !== "antigravity") throw usageError("Name the transcript's file.");
  return (await import("../../kit/transcripts/antigravity.ts")).currentConversation(foldersHere(), Date.now());
}

export async function reportUsage(client: ReadableClient, file: string | undefined, session: string): Promise<void> {
  const report = await requireUsage(client, file ?? (await runningConversation(client)));
  const result = await connect().call("record_build_session_usage", { ...report, build_session_id: session });
  print(result, ({ applied }) => `${describeUsage(report)} ${applied ? "Recorded." : "A later report is stored."}`);
}

function newSummary(dryRun: boolean): Summary {
  return {
    dry_run: dryRun,
    found: 0,
    sent: 0,
    total_tokens: 0,
    reported_before: 0,
    empty: 0,
    elsewhere: 0,
    errors: [],
  };
}

interface Summary extends Record<
  "found" | "sent" | "total_tokens" | "reported_before" | "empty" | "elsewhere",
  number
> {
  dry_run: boolean;
  errors: { file: string; message: string }[];
}

function describeSummary({
  dry_run,
  found,
  sent,
  total_tokens,
  reported_before,
  empty,
  elsewhere,
  errors,
}: Summary): string {
  return [
    `Conversations found: ${found}. ${dry_run ? "To send" : "Sent"}: ${sent}, with ${total_tokens} tokens.`,
    reported_before > 0 && `Left to their own reports: ${reported_before}.`,
    empty > 0 && `Without tokens of their own: ${empty}.`,
    elsewhere > 0 && `From other folders, or from none that is known: ${elsewhere}. --all counts them here too.`,
    ...errors.map(({ message }) => message),
  ]
    .filter(Boolean)
    .join("\n");
}

/** A resumed conversation may repeat an earlier one's messages, which count for the file that ended first. */
async function* conversationsOf(
  client: ReadableClient,
  all: boolean,
  summary: Summary,
): AsyncGenerator<{ file: string; report: UsageReport }> {
  const [reader, folders, counted] = [await READERS[client](), foldersHere(), new Set<number>()];
  const files = reader
    .list()
    .map((file) => ({ file, written: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .toSorted((one, other) => one.written - other.written);
  summary.found += files.length;
  for (const [index, { file }] of files.entries()) {
    try {
      if (!all && !(await reader.workedIn(file, folders))) {
        summary.elsewhere++;
        continue;
      }
      say(`${client} ${index + 1}/${files.length} ${file}`);
      const report = await countUsage(client, file, { counted });
      if (hasTokens(report)) yield { file, report };
      else summary.empty++;
    } catch (error) {
      const { message } = error as Error;
      summary.errors.push({ file, message: message.includes(file) ? message : `Cannot read ${file}: ${message}.` });
    }
  }
}

/** A long history is sent faster than the server allows. */
async function withinRateLimit<Result>(send: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await send();
    } catch (error) {
      const seconds = error instanceof PmqError && error.status === 429 && error.details.retry_after_seconds;
      if (typeof seconds !== "number") throw error;
      say(`Waiting ${seconds} s for the server's rate limit.`);
      await sleep(seconds * 1_000);
    }
  }
}

/** False when the conversation is counted elsewhere. */
async function sendPast(server: Client, report: UsageReport, project_id?: string): Promise<boolean> {
  const created_at = new Date(Math.min(Date.now(), Date.parse(report.window_end ?? "") || Infinity)).toISOString();
  const { build_session_id } = await server.call("place_past_usage", {
    project_id,
    computer: hostname(),
    client_session_id: report.client_session_id,
    started_at: created_at,
  });
  if (build_session_id === null) return false;
  await server.call("record_build_session_usage", {
    ...report,
    build_session_id,
    ...(report.window_end && { created_at }),
  });
  return true;
}

/** Any other failure, such as of the credential or the project, would meet every conversation alike. */
function concernsOneReport(error: unknown): error is PmqError {
  return error instanceof PmqError && [400, 413, 422].includes(error.status) && error.details.field !== "project_id";
}

export async function backfillUsage({ client, project, all = false, dryRun = false }: BackfillFlags): Promise<void> {
  const server = dryRun ? undefined : connect();
  const summary = newSummary(dryRun);
  for (const name of client ? [client] : (Object.keys(READERS) as ReadableClient[])) {
    for await (const { file, report } of conversationsOf(name, all, summary)) {
      try {
        if (server && !(await withinRateLimit(() => sendPast(server, report, project)))) {
          summary.reported_before++;
          continue;
        }
        summary.sent++;
        summary.total_tokens += TOKEN_FIELDS.reduce((sum, field) => sum + report[field], 0);
      } catch (error) {
        if (!concernsOneReport(error)) throw error;
        summary.errors.push({ file, message: `The server refused ${file}: ${error.message}` });
      }
    }
  }
  print(summary, describeSummary);
  if (summary.errors.length > 0) process.exitCode = 1;
}
