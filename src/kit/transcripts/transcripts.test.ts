import { appendFileSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import * as fc from "fast-check";
import protobuf from "protobufjs/minimal.js";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { scratchFolder } from "../../../test/support/system.ts";
import { at, claudeTurn, codexLines, jsonLines, writeFiles } from "../../../test/support/transcripts.ts";
import { currentConversation } from "./antigravity.ts";
import { readUsage, usageToReport } from "./index.ts";

let home;
beforeEach(() => void vi.stubEnv("HOME", (home = scratchFolder())).stubEnv("CODEX_HOME", undefined));
afterEach(() => void vi.unstubAllEnvs());

const read = (client, files, options = {}) =>
  readUsage(client, writeFiles(home, files), { stateFolder: home, ...options });

describe("Claude Code's transcripts", () => {
  it("count each message's last copy once, across subagents at any depth", async () => {
    const split = { cache_creation: { ephemeral_5m_input_tokens: 50, ephemeral_1h_input_tokens: 200 } };
    const report = await read("claude-code", {
      "s.jsonl": [
        claudeTurn("a", { output_tokens: 1 }),
        claudeTurn("a", split),
        '{"type":"assistant","message":{"usage":{"input_tokens":',
        claudeTurn("local", {}, { model: "<synthetic>" }),
        claudeTurn(undefined, {}, { requestId: "r", isSidechain: true }),
        claudeTurn(undefined, {}, { requestId: "r", isSidechain: true }),
        { type: "user", toolUseResult: { usage: { input_tokens: 999 } } },
      ],
      "s/subagents/agent-1.jsonl": [claudeTurn("a", { output_tokens: 5 }, { requestId: "other" })],
      "s/subagents/workflows/wf_1/agent-2.jsonl": [claudeTurn("b", {}, { model: "small", second: 9 })],
      "s/subagents/workflows/wf_1/journal.jsonl": [claudeTurn("c")],
    });
    expect(report).toMatchObject({
      client_session_id: "s",
      input_tokens: 12,
      cache_write_5m_tokens: 700,
      cache_write_1h_tokens: 200,
      cache_read_tokens: 24_000,
      output_tokens: 270,
      turns: 3,
      sidechain_turns: 2,
      by_model: [{ output_tokens: 180 }, { model: "small", output_tokens: 90 }],
      window_start: at(0),
      window_end: at(9),
    });
    const saved = readdirSync(join(home, "scans/claude-code")).map((name) =>
      readFileSync(join(home, "scans/claude-code", name)),
    );
    expect(JSON.stringify(report) + saved.join()).not.toContain("private");
  });

  it("give the same totals however the file was cut into scans", async () => {
    const turn = fc
      .tuple(fc.nat(5), fc.nat(99))
      .map(([id, output_tokens]) => claudeTurn(`m${id}`, { output_tokens }, { text: "é" }));
    await fc.assert(
      fc.property(fc.array(turn), fc.array(fc.nat(900), { maxLength: 6 }), async (turns, cuts) => {
        const stateFolder = scratchFolder();
        const path = writeFiles(stateFolder, { "s.jsonl": "" });
        let rest = Buffer.from(jsonLines(turns));
        for (const cut of cuts) {
          appendFileSync(path, rest.subarray(0, cut));
          rest = rest.subarray(cut);
          await readUsage("claude-code", path, { stateFolder });
        }
        appendFileSync(path, rest);
        const last = new Map(turns.map(({ message }) => [message.id, message.usage.output_tokens]));
        expect(await readUsage("claude-code", path, { stateFolder })).toMatchObject({
          turns: last.size,
          output_tokens: [...last.values()].reduce((sum, tokens) => sum + tokens, 0),
        });
      }),
      { seed: 6, numRuns: 25 },
    );
  });

  it("are resumed past a very long line, and read anew when rewritten", async () => {
    const turns = [
      claudeTurn("a", {}, { text: "x".repeat(3e6) }),
      claudeTurn("b"),
      claudeTurn("c", {}, { text: "x".repeat(9e3) }),
    ];
    await read("claude-code", { "s.jsonl": turns });
    // The change in the middle would be seen only by reading from the start.
    const grown = turns.with(1, claudeTurn("b", { output_tokens: 10 })).concat(claudeTurn("d"));
    expect(await read("claude-code", { "s.jsonl": grown })).toMatchObject({ turns: 4, output_tokens: 360 });
    expect(await read("claude-code", { "s.jsonl": [claudeTurn("z"), ...grown] })).toMatchObject({ output_tokens: 370 });
    expect(await read("claude-code", { "s.jsonl": JSON.stringify(claudeTurn("z")) })).toMatchObject({ turns: 1 });
  });

  it("give a hook nothing rather than zeros, and only what came after a time", async () => {
    const hooked = (files, more = {}) =>
      usageToReport({ client: "claude-code", sessionId: "s", transcriptPath: writeFiles(home, files), ...more });
    expect(await hooked({ "s.jsonl": [{ type: "user" }] })).toBeUndefined();
    expect(await hooked({ "s.jsonl": [claudeTurn("a")] }, { client: "cursor" })).toBeUndefined();
    const two = { "s.jsonl": [claudeTurn("a"), claudeTurn("b", {}, { second: 60 })] };
    expect(await hooked(two, { since: Date.parse(at(30)) })).toMatchObject({ turns: 1 });
  });
});

describe("Codex's rollouts", () => {
  const { meta, model, count, done, spawnedBy } = codexLines;
  const parent = [meta("p"), model("one"), count(1, 5), count(1, 6), done(6), count(2, 8), done(9)];

  it("add up each segment's last count, by model", async () => {
    const noInfo = { type: "event_msg", payload: { type: "token_count", info: null } };
    await read("codex", { "rollout-x.jsonl": parent });
    const written = count(1, 20);
    Object.assign(written.payload.info.total_token_usage, { cache_write_input_tokens: 150 });
    expect(
      await read("codex", { "rollout-x.jsonl": [...parent, noInfo, model("two"), written, done(21)] }),
    ).toMatchObject({
      client_session_id: "p",
      input_tokens: 450,
      cache_write_5m_tokens: 150,
      cache_read_tokens: 2_400,
      turns: 3,
      by_model: [
        { model: "one", output_tokens: 100 },
        { model: "two", output_tokens: 50 },
      ],
    });
  });

  it("leave out what a fork inherited, with its parent at hand or gone", async () => {
    const fork = (second) => [
      meta("f", { forked_from_id: "p" }, 30),
      meta("p"),
      count(1, second),
      count(2, second),
      done(second),
      count(3, 50),
      done(51),
    ];
    const own = { client_session_id: "f", output_tokens: 50, turns: 1, sidechain_turns: 0 };
    expect(await read("codex", { "sessions/2/f.jsonl": fork(30) })).toMatchObject(own);
    expect(await read("codex", { "sessions/2/g.jsonl": fork(40), "archived_sessions/p.jsonl": parent })).toMatchObject(
      own,
    );
  });

  it("count subagents with their parent, found by id when the hook has no path", async () => {
    writeFiles(join(home, ".codex/sessions"), {
      "1/p.jsonl": parent,
      "2/c.jsonl": [meta("c", { ...spawnedBy("p"), session_id: "p" }, 30), count(2, 30), count(3, 40), done(41)],
      "2/d.jsonl": [meta("d", spawnedBy("c"), 50), count(4, 60), done(61)],
      "2/f.jsonl": [meta("f", { forked_from_id: "p" }, 30), count(3, 50)],
    });
    const report = await usageToReport({ client: "codex", sessionId: "p", transcriptPath: null });
    expect(report).toMatchObject({ output_tokens: 200, turns: 4, sidechain_turns: 2 });
  });
});

it("finds ZCode's rollout behind its stub, and never lowers a count when it is cut short", async () => {
  const request = (second, more = {}) => ({
    type: "model_io",
    sessionId: "sess_1",
    completedAt: at(second),
    model: { modelId: "m" },
    response: { usage: { inputTokens: 100, cacheReadTokens: 70, cacheWriteTokens: 20, outputTokens: 5 } },
    ...more,
  });
  const hooked = (lines) => {
    const transcriptPath = writeFiles(home, { "stub.jsonl": [], ".zcode/cli/rollout/model-io-sess_1.jsonl": lines });
    return usageToReport({ client: "zcode", sessionId: "1", transcriptPath, stateFolder: home });
  };
  const first = [request(1, { querySource: "session_title" }), request(2, { response: {} }), request(3), request(4)];
  expect(await hooked(first)).toMatchObject({
    client_session_id: "sess_1",
    input_tokens: 30,
    cache_write_5m_tokens: 60,
    turns: 2,
  });
  expect(await hooked([request(4), request(5)])).toMatchObject({ output_tokens: 20, turns: 3 });
});

it("reads Gemini CLI's lines, older documents and subagents", async () => {
  const tokens = { input: 900, cached: 800, output: 60, thoughts: 30, tool: 7 };
  const message = (id, more = {}) => ({ id, type: "gemini", model: "m", timestamp: at(0), tokens, ...more });
  const lines = [
    { sessionId: "s1" },
    message("a", { tokens: null }),
    message("a"),
    { $set: { tokens } },
    message("a"),
    { $rewindTo: "a" },
  ];
  expect(
    await read("gemini-cli", { "chats/session-1.jsonl": lines, "chats/s1/x.jsonl": [message("b")] }),
  ).toMatchObject({
    client_session_id: "s1",
    input_tokens: 214,
    cache_read_tokens: 1_600,
    output_tokens: 180,
    turns: 2,
    sidechain_turns: 1,
  });
  const document = JSON.stringify({ sessionId: "s2", messages: [message("a"), null, message("b")] }, null, 2);
  expect(await read("gemini-cli", { "chats/session-2.json": document })).toMatchObject({ turns: 2 });
  await expect(read("gemini-cli", { "chats/session-2.json": document.slice(0, -9) })).rejects.toThrow("not complete");
});

describe("Antigravity's conversations", () => {
  function encode(fields) {
    const writer = protobuf.Writer.create();
    for (const [number, value] of Object.entries<any>(fields)) {
      if (typeof value === "number") writer.uint32(Number(number) << 3).uint64(value);
      else
        writer.uint32((Number(number) << 3) | 2).bytes(typeof value === "string" ? Buffer.from(value) : encode(value));
    }
    return writer.finish();
  }

  function conversation(name, usages, workspace?) {
    const path = writeFiles(home, { [`.gemini/antigravity/conversations/${name}.db`]: "" });
    const database = new Database(path);
    database.exec(`pragma journal_mode = wal; pragma synchronous = off;
      create table gen_metadata (data); create table steps (metadata); create table trajectory_metadata_blob (data);
      create table trajectory_meta as select 'cascade' as cascade_id`);
    const insert = (table, fields) => database.prepare(`insert into ${table} values (?)`).run(encode(fields));
    for (const usage of usages) insert("gen_metadata", { 1: { 4: usage, 17: { 2: { 3: 1 } }, 19: "m" } });
    insert("steps", { 1: { 1: Date.parse(at(5)) / 1_000 } });
    if (workspace) insert("trajectory_metadata_blob", { 7: `file://${workspace}` });
    return { path, database };
  }

  it("are read with their write-ahead log, and refused when the counts do not add up", async () => {
    const usage = { 2: 1_000, 3: 90, 5: 8_000, 9: 30, 10: 60 };
    const { path, database } = conversation("a", [usage, {}, usage]);
    expect(await readUsage("antigravity", path)).toMatchObject({
      client_session_id: "cascade",
      input_tokens: 2_000,
      cache_read_tokens: 16_000,
      output_tokens: 180,
      turns: 2,
      models: ["m"],
      window_end: at(5),
    });
    database.close();
    const moved = conversation("b", [usage, { ...usage, 3: 91 }]);
    moved.database.close();
    await expect(readUsage("antigravity", moved.path)).rejects.toThrow("do not add up");
    writeFileSync(path, "not a database");
    await expect(readUsage("antigravity", path)).rejects.toThrow("not a database");
  });

  it("are taken for the running one only when fresh, placed here and without a rival", () => {
    const written = (name, second, workspace?) => {
      const { path, database } = conversation(name, [], workspace);
      database.close();
      utimesSync(path, second, second);
      return path;
    };
    const current = (second) => () =>
      currentConversation({ roots: [], holds: (folder) => folder === "/here" }, second * 1_000);
    const mine = written("mine", 1_000, "/here");
    written("theirs", 1_001, "/there");
    expect(current(1_010)()).toBe(mine);
    expect(current(1_400)).toThrow("five minutes");
    written("rival", 997, "/here");
    expect(current(1_010)).toThrow("Two conversations");
    written("unplaced", 1_009);
    expect(current(1_010)).toThrow("does not say");
  });
});
