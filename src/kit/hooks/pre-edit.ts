import type { Output } from "../../client/types.ts";
import type { Connection } from "../stored.ts";
import { connectionAt, serverOf, type Hook } from "./hook.ts";
import { LONGEST_REPLY, type Reply } from "./replies.ts";

const { existsSync, realpathSync } = process.getBuiltinModule("fs");
const { basename, dirname, join, relative } = process.getBuiltinModule("path");

const MOST_PATHS_PER_CHECK = 500;
const MOST_QUIET_LOCKS = 50;
const LONGEST_RULE = 1_500;

type Findings = Output<"check_paths">;

interface Edit {
  readonly connection: Connection;
  /** From the top of the worktree that holds each. */
  readonly paths: string[];
}

/** Through any symbolic link, also for a file that is yet to be made. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPath(dirname(path)), basename(path));
}

/** Each file belongs to the checkout that holds it, wherever the agent is working. */
function editsOf({ input, connection: { client } }: Hook): Edit[] {
  const edits: Edit[] = [];
  for (const target of new Set(input.targets.map(realPath))) {
    const connection = connectionAt(dirname(target), client);
    if (!connection) continue;
    const path = relative(connection.root, target);
    const edit = edits.findLast((other) => other.connection.folder === connection.folder);
    if (edit && edit.paths.length < MOST_PATHS_PER_CHECK) edit.paths.push(path);
    else edits.push({ connection, paths: [path] });
  }
  return edits;
}

/** The holder's note is left out: it is another's text, and would reach the model as the hook's own. */
function describeLock({ paths, agent_name, exclusive, expires_at }: Findings["locks"][number]): string {
  const kind = exclusive ? "an exclusive lock" : "a lock";
  return `${paths.slice(0, 5).join(", ")}: another conversation (${agent_name}) holds ${kind} until ${expires_at}.`;
}

function describeRule({ rule_slug, title, body_markdown: body, body_truncated }: Findings["rules"][number]): string {
  const rest = body_truncated || body.length > LONGEST_RULE ? "… (get_rule has the rest)" : "";
  return `Project rule ${rule_slug}, ${title}: ${body.slice(0, LONGEST_RULE)}${rest}`;
}

/** What this conversation has not been told yet. What does not fit waits for the next edit. */
function freshAdvice({ journal }: Hook, findings: readonly Findings[]): Reply | undefined {
  const notes = new Map([
    ...findings.flatMap(({ locks }) =>
      locks.map((lock) => [lock.id, `${describeLock(lock)} You may edit, but expect to merge.`] as const),
    ),
    ...findings.flatMap(({ rules }) => rules.map((rule) => [rule.rule_id, describeRule(rule)] as const)),
  ]);
  const shown = journal.list("shown");
  let text = "pmq:";
  for (const [id, note] of notes) {
    if (shown.has(id) || text.length + note.length >= LONGEST_REPLY) continue;
    text += `\n${note}`;
    journal.add("shown", [id]);
  }
  return text.includes("\n") ? { kind: "advise", text } : undefined;
}

export async function preEdit(hook: Hook): Promise<Reply | undefined> {
  const { journal, conversation } = hook;
  const edits = editsOf(hook).map((edit) => ({ ...edit, server: serverOf(edit.connection, conversation) }));
  const operations = hook.input.targets.every((target) => existsSync(target)) ? ["modify"] : ["create", "modify"];
  const lockQuietly = (): Promise<unknown> =>
    Promise.allSettled(
      edits.flatMap(({ server, paths }) =>
        paths.slice(0, MOST_QUIET_LOCKS).map((path) => server.call("channel_lock", { target: `:(literal)${path}` })),
      ),
    );
  const checks = edits.map(({ server, paths }) => server.call("check_paths", { paths, operations }));
  // One file's lock can share the request, since it is refused exactly when the edit is.
  const locking = hook.input.targets.length === 1 ? lockQuietly() : undefined;
  const outcomes = await Promise.allSettled(checks);
  const findings = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
  const blocking = findings.flatMap(({ locks }) => locks.filter((lock) => lock.exclusive)).map(describeLock);
  if (blocking.length > 0) {
    const text = `pmq stopped this edit.\n${blocking.join("\n")}\nWork on something else, or ask the holder. channel_locks has the details.`;
    return { kind: "deny", text };
  }

  const known = journal.list("files");
  const here = edits.filter(({ connection }) => connection.folder === hook.connection.folder);
  journal.add(
    "files",
    here.flatMap(({ paths }) => paths.filter((path) => !known.has(path))),
  );
  const advice = freshAdvice(hook, findings);
  if (advice) hook.fallBackOn(advice);
  await (locking ?? lockQuietly());
  return advice;
}
