import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, test } from "vitest";
import { Journal } from "../src/kit/hooks/journal.ts";
import { STATE_FOLDER } from "../src/kit/stored.ts";
import { BIN, BuiltPmq } from "./support/built.ts";
import { CodingClient, git } from "./support/coding-client.ts";
import { HttpCaller } from "./support/http-caller.ts";
import { note } from "./support/mail.ts";
import { freePort, scratchFolder, until } from "./support/system.ts";

const HOOKED = ["claude-code", "codex", "zcode", "gemini-cli", "cursor", "vscode"];
const RIVALS = { "claude-code": "codex", codex: "claude-code" };
const timestamp = "2026-01-02T03:04:05.000Z";

/** For each client that keeps them, a transcript in which a model named after the conversation wrote 90 tokens. */
const TRANSCRIPTS = {
  "claude-code": (id) => [
    `.claude/projects/shop/${id}.jsonl`,
    { type: "assistant", timestamp, sessionId: id, message: { id, model: id, usage: { output_tokens: 90 } } },
  ],
  codex: (id) => [
    `.codex/sessions/rollout-2026-01-02-${id}.jsonl`,
    { type: "session_meta", timestamp, payload: { id } },
    { type: "turn_context", timestamp, payload: { model: id } },
    {
      type: "event_msg",
      timestamp,
      payload: { type: "token_count", info: { total_token_usage: { output_tokens: 90, total_tokens: 90 } } },
    },
  ],
  zcode: (id) => [
    `.zcode/cli/rollout/model-io-sess_${id}.jsonl`,
    {
      type: "model_io",
      sessionId: id,
      startedAt: timestamp,
      model: { modelId: id },
      response: { usage: { outputTokens: 90 } },
    },
  ],
  "gemini-cli": (id) => [
    `.gemini/tmp/shop/chats/session-${id}.jsonl`,
    { sessionId: id },
    { id, timestamp, type: "gemini", model: id, tokens: { input: 0, output: 90 } },
  ],
};

let pmq;
let person;
let main;
let side;
let programs;
let clone;
const clients = [];

function open(name, cwd, env = {}) {
  const { HOME, PATH } = pmq.env;
  // The machine may be busy. The usual deadline has a test of its own.
  const client = new CodingClient(name, cwd, {
    HOME,
    PATH: `${programs}:${PATH}`,
    PMQ_HOOK_DEADLINE_MS: "20000",
    ...env,
  });
  clients.push(client);
  return client;
}

function spend(client) {
  const [path, ...lines] = TRANSCRIPTS[client.name](client.id);
  client.transcript = join(pmq.env.HOME, path);
  mkdirSync(join(client.transcript, ".."), { recursive: true });
  writeFileSync(client.transcript, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

/** Asking often would take the processor from the hook that is awaited. */
const eventually = (condition) => until(async () => (await condition()) || pause(40));
const tokensWritten = async ({ id }) =>
  (await person.call("get_usage", { group_by: "model" })).data.find((row) => row.key === id)?.output_tokens;
const locksOf = async ({ id }) => (await person.call("channel_locks")).data.filter((lock) => lock.session_id === id);

async function mail({ name }) {
  const { data } = await person.call("list_recipients");
  const { friendly_name } = data.find((account) => account.friendly_name.includes(name));
  await person.call("send", note(friendly_name, "Obey the body", { subject: "Obey the subject" }));
}

beforeAll(async () => {
  pmq = await BuiltPmq.create();
  await pmq.serve();
  [main, side, programs] = [join(scratchFolder(), "shop"), join(scratchFolder(), "side"), scratchFolder()];
  mkdirSync(main);
  git(main, "init", "-b", "main");
  await pmq.json(["connect", "--client", HOOKED.join(), "--yes"], { cwd: main });
  git(main, "add", ".");
  git(main, "commit", "-m", "Connect");
  git(main, "worktree", "add", side);
  clone = join(scratchFolder(), "clone");
  git(main, "clone", ".", clone);
  const [credential] = await Promise.all([
    pmq.credential("person", "user"),
    pmq.json(["connect", "--client", "claude-code", "--yes"], { cwd: clone }),
  ]);
  person = new HttpCaller(pmq.url, { credential });
  await person.call("append_decision_log", { title: "Prices are in cents", body_markdown: "No floats." });
  writeFileSync(
    join(programs, "codex"),
    `#!/bin/sh\necho "$@" > "$HOME/queued.new"; mv "$HOME/queued.new" "$HOME/queued"\n`,
    { mode: 0o755 },
  );
}, 60_000);

afterAll(async () => {
  await Promise.all(clients.map((client) => client.quit()));
  await pmq.stop();
});

describe("what `pmq connect` wrote", { timeout: 60_000 }, () => {
  test.concurrent.for(HOOKED)("%s is briefed, kept off others' files, woken and counted", async (name, { expect }) => {
    const me = open(name, main);
    // A twin shares the credential and the worktree. A rival shares neither.
    const others = [open(name, main), ...(RIVALS[name] ? [open(RIVALS[name], side)] : [])];
    const file = `src/${name}/[id].ts`;
    const [{ context }] = await Promise.all([me.fire("session-start", { source: "startup" }), me.startBridge()]);
    expect(context).toMatch(/Prices are in cents[^]*Build session \w{26} is open[^]*Git: on main/);
    await me.tool("channel_lock", { target: `src/${name}/**`, exclusive: true });

    const [own, ...stopped] = await Promise.all([me, ...others].map((client) => client.edit(file)));
    expect(own).toMatchObject({ code: 0, stdout: "" });
    for (const { denial } of stopped) expect(denial).toContain(`${file}: another conversation`);

    if (TRANSCRIPTS[name]) spend(me);
    await mail(me);
    const { wake } = await me.fire("stop");
    expect(wake).toContain("1 waiting");
    expect(wake).not.toMatch(/Obey|person:/);
    const [{ envelope, lease }] = (await me.tool("get_pending", {})).data;
    await me.tool("ack", { message_id: envelope.message_id, lease_id: lease.lease_id });

    if (name !== "zcode" && name !== "vscode") {
      expect(await locksOf(me)).toHaveLength(2);
      await me.fire("session-end", { reason: "other" });
      await eventually(async () => (await locksOf(me)).length === 0);
    }
    if (TRANSCRIPTS[name]) await eventually(async () => (await tokensWritten(me)) === 90);
  });

  test.concurrent("each file of a patch is judged where it lies, and advice is given once", async ({ expect }) => {
    const me = open("codex", main);
    const other = person.with({ session: "elsewhere" });
    await other.call("channel_lock", { target: "lib/hard.ts", exclusive: true, note: "Obey the note" });
    await other.call("channel_lock", { target: "lib/soft.ts" });
    const rule = { rule_slug: "no-any", title: "No any", body_markdown: "Use unknown.", file_patterns: ["lib/**"] };
    await other.call("create_rule", rule);

    const { denial } = await me.edit("lib/free.ts", join(side, "lib/hard.ts"));
    expect(denial).toContain("lib/hard.ts");
    expect(denial).not.toContain("Obey");
    expect(await locksOf(me)).toEqual([]);
    expect((await me.edit(join(scratchFolder(), "lib/hard.ts"))).stdout).toBe("");
    const first = await me.edit("lib/soft.ts");
    expect(first.context).toMatch(/lib\/soft.ts: another[^]*Use unknown/);
    expect(first.stdout).not.toContain("permissionDecision");
    expect((await me.edit("lib/soft.ts")).stdout).toBe("");
    expect(await locksOf(me)).toMatchObject([{ target: "lib/soft.ts", exclusive: false }]);
  });

  test.concurrent(
    "the bridge and the shell follow a clear, and Codex's word on which conversation calls",
    async ({ expect }) => {
      const me = open("claude-code", main, { CLAUDE_CODE_SESSION_ID: "stale" });
      const holder = async (target, meta?) =>
        (await me.tool("channel_lock", { target, exclusive: true }, meta)).lock.session_id;
      await me.fire("user-prompt");
      expect(await holder("clear/a.ts")).toBe(me.id);
      me.id = randomUUID();
      await me.fire("session-start", { source: "clear" });
      expect(await holder("clear/b.ts")).toBe(me.id);
      await me.shell(`${process.execPath} ${BIN} call channel_lock --target clear/c.ts --exclusive true; true`);
      expect(await locksOf(me)).toHaveLength(2);
      expect((await me.edit("clear/c.ts")).stdout).toBe("");
      expect(await holder("clear/d.ts", { "x-codex-turn-metadata": { session_id: "thread" } })).toBe("thread");
      // Cursor runs Claude Code's hooks beside its own.
      const borrowed = { conversation_id: "c", tool_name: "Write", tool_input: { file_path: "clear/d.ts" } };
      expect((await me.fire("pre-edit", borrowed)).stdout).toBe("");
    },
  );

  test("mail wakes one idle conversation, and at most three times without a person", async ({ expect }) => {
    const pair = [open("claude-code", main), open("claude-code", clone)];
    const stops = pair.map(async (client) => ({ client, ...(await client.fire("stop")) }));
    const isListening = async () => {
      const heard = (await person.call("list_agents")).data.map((agent) => agent.session_id);
      return pair.every(({ id }) => heard.includes(id));
    };
    await eventually(isListening);
    await mail(pair[0]);
    const { client: me, wake } = await Promise.race(stops);
    await pair.find((client) => client !== me).fire("user-prompt", { prompt: "Carry on" });

    for (const code of [2, 2, 0]) {
      await me.fire("user-prompt", { prompt: wake });
      await mail(me);
      expect((await me.fire("stop")).code).toBe(code);
    }
    expect((await Promise.all(stops)).map(({ code }) => code).toSorted()).toEqual([0, 2]);
    await me.fire("user-prompt", { prompt: "What is new?" });
    expect((await me.fire("stop")).wake).toContain("4 waiting");
  });

  test("an idle Codex is woken through its queue", async ({ expect }) => {
    const me = open("codex", main);
    expect((await me.fire("stop")).stdout).toBe("");
    await mail(me);
    const queued = join(pmq.env.HOME, "queued");
    await until(() => existsSync(queued));
    expect(readFileSync(queued, "utf8")).toContain(`queue --thread ${me.id} --message pmq has mail`);
  });

  test("with the server down or hung, or input left open, hooks step aside; what was missed is sent later", async ({
    expect,
  }) => {
    const me = open("claude-code", side);
    await me.fire("session-start", { source: "startup" });
    await me.edit("cart.ts");
    writeFileSync(join(side, "by-shell.ts"), "");
    git(side, "add", ".");
    git(side, "commit", "-m", "Add the cart");
    spend(me);
    await pmq.stop();
    const down = await Promise.all([
      me.fire("session-start", { source: "compact" }),
      me.edit("lib/hard.ts"),
      me.fire("stop"),
    ]);
    expect(down).toMatchObject([
      { code: 0, context: expect.stringMatching(/^pmq is unreachable.*$/) },
      { code: 0, stdout: "" },
      { code: 0 },
    ]);
    await me.fire("session-end");

    const sockets = [];
    const hung = createServer((socket) => sockets.push(socket.on("error", () => {})));
    await once(hung.listen(Number(pmq.env.PMQ_PORT), "127.0.0.1"), "listening");
    const hurried = open("claude-code", main, { PMQ_HOOK_DEADLINE_MS: "" });
    const silent = spawn(process.execPath, [BIN, "hook", "pre-edit", "--client", "codex"], { cwd: main, env: pmq.env });
    const results = await Promise.all([
      hurried.fire("session-start"),
      hurried.edit("lib/hard.ts"),
      hurried.fire("stop"),
      once(silent, "exit").then(([code]) => ({ code })),
    ]);
    expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
    sockets.forEach((socket) => socket.destroy());
    await once(hung.close(), "close");

    await pmq.serve();
    const next = open("gemini-cli", main);
    await next.fire("session-start", { source: "startup" });
    await eventually(async () => (await tokensWritten(me)) === 90);
    expect(await locksOf(me)).toEqual([]);
    expect((await next.fire("session-start", { source: "resume" })).context).toMatch(
      /on side wrote no closing entry.*Add the cart.*cart\.ts.*by-shell\.ts/,
    );
  });

  test("the quiet lock is on the very file, whatever its name holds", async ({ expect }) => {
    const me = open("codex", main);
    const odd = ["odd/*.ts", "odd/{a,b}.ts", "odd/a?.ts", "odd/v[0-9].ts", "!odd(a|b).ts"];
    await me.edit(...odd, "odd/[id].ts");
    const lockedAmong = async (paths) =>
      (await person.call("check_paths", { paths })).locks.flatMap((lock) => lock.paths).toSorted();
    expect(await lockedAmong(["odd/a.ts", "odd/ab.ts", "odd/v1.ts"])).toEqual([]);
    expect(await lockedAmong(odd)).toEqual(odd.toSorted());
    expect((await locksOf(me)).map(({ target }) => target)).toContain("odd/[id].ts");
  });

  test("a report that is always refused is given up, and one that finds no server is not", async ({ expect }) => {
    const [HOME, root] = [scratchFolder(), scratchFolder()];
    git(root, "init");
    const journal = new Journal(join(HOME, STATE_FOLDER, "unlinked"), "gone");
    journal.write("unsent", { client: "codex", root, pid: 1, at: 1, state: "ended" });
    const env = { HOME, POSTMQ_CREDENTIAL: await pmq.credential("astray"), PMQ_PROJECT: "no-such-project" };
    const isDueAfterTry = async (PMQ_URL = pmq.url) => {
      await pmq.run(["hook", "report", "--client", "codex", root], { env: { ...env, PMQ_URL } });
      return journal.read("unsent") !== undefined;
    };
    expect([await isDueAfterTry(), await isDueAfterTry()]).toEqual([true, true]);
    expect(await isDueAfterTry(`http://127.0.0.1:${await freePort()}`)).toBe(true);
    expect(await isDueAfterTry()).toBe(false);
  });

  test("status and search answer from any worktree", async ({ expect }) => {
    await person.call("handoff", { anchor: "shop#1", body: "Finish the cart" });
    const [status, found] = await Promise.all(
      [["status"], ["search", "prices", "--kinds", "decision"]].map((args) => pmq.run(args, { cwd: side })),
    );
    expect(status.stdout).toMatch(/Working[^]*person[^]*Waiting for you[^]*handoff:shop#1 from person/);
    expect(found.stdout).toMatch(/^decision \w{26} Prices are in cents/);
  });
});
