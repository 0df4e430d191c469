import { generateKeyPairSync } from "node:crypto";
import { afterEach, describe, expect, test, vi } from "vitest";
import * as core from "../../src/core/index.ts";
import { readLedger } from "../../src/features/imports/markdown/read.ts";
import { partsOf } from "../../src/features/ingest/sections.ts";
import { GlobError, parseGlob } from "../../src/features/paths/glob.ts";
import { overlaps } from "../../src/features/paths/path-set.ts";
import { parsePath } from "../../src/features/paths/path.ts";
import { repoKey, repoName, withoutSecrets } from "../../src/features/projects/repo-url.ts";
import { queryTerms, termsOf } from "../../src/features/search/analyser.ts";
import { snippetOf } from "../../src/features/search/snippet.ts";
import { findCredential } from "../../src/features/secrets/scan.ts";
import { formatOf, valueAt } from "../../src/kit/config/formats.ts";
import { withoutSettings, withSettings } from "../../src/kit/config/settings.ts";
import { parseInput as readHookInput } from "../../src/kit/hooks/input.ts";
import { LAUNCHER } from "../../src/kit/launcher.ts";
import { readUsage } from "../../src/kit/transcripts/index.ts";
import { parseJsonBody } from "../../src/server/json-body.ts";
import { stage } from "../support/staging.ts";
import { scratchFolder } from "../support/system.ts";
import { jsonLines, writeFiles } from "../support/transcripts.ts";
import { onBothEngines } from "../support/world.ts";
import { Dice, ROUNDS, THOROUGH } from "./dice.ts";
import { brief, prober, stopwatch, topOf } from "./probe.ts";
import { CONCEPT, CONFIGS, LEDGERS, TOOL_FILES, TRANSCRIPTS } from "./samples.ts";

const TRIES = ROUNDS * (THOROUGH ? 1_000 : 40);
const LIMITS = { timeout: ROUNDS * 120_000 };

function damaged(dice, sample) {
  let value = sample;
  do value = typeof sample === "string" ? dice.damageText(value) : dice.damage(value);
  while (dice.oneIn(2));
  return value;
}

/** A file's content: JSON is damaged in its structure, and at times as text too. */
function damagedFile(dice, sample) {
  const value = damaged(dice, sample);
  const text = typeof sample === "string" ? value : Array.isArray(value) ? jsonLines(value) : JSON.stringify(value);
  return (dice.oneIn(6) ? dice.damageText(text) : text).toWellFormed();
}

/** `read` may throw only what `isRefusal` accepts: an error that was worded for the user. */
function fuzzes(name, make, read, isRefusal = (error) => error instanceof core.Refusal) {
  test(name, LIMITS, async () => {
    const [dice, findings] = [new Dice(name), []];
    let accepted = 0;
    for (let attempt = 0; attempt < TRIES && findings.length < 3; attempt++) {
      const input = make(dice);
      const overran = stopwatch();
      try {
        await read(input);
        accepted++;
      } catch (error) {
        if (!isRefusal(error)) findings.push(`${topOf(error)}\n${brief(input)}`);
      }
      if (overran()) findings.push(`took too long\n${brief(input)}`);
    }
    expect(findings.join("\n\n")).toBe("");
    expect(accepted).toBeGreaterThan(0);
  });
}

const from =
  (...samples) =>
  (dice) =>
    damaged(dice, dice.pick(samples));
const upTo = (longest, make) => (dice) => make(dice).slice(0, longest);

describe("a damaged input is read or refused", () => {
  afterEach(() => void vi.unstubAllEnvs());

  for (const [fileName, text] of Object.entries(LEDGERS))
    fuzzes(fileName, from(text), (input) => readLedger(input, { fileName }));

  const glob = upTo(500, from("src/**/*.{ts,tsx}", "a/[b-d]?/\\*x", "./{a,b/{c,d}}/", "C:\\repo\\**"));
  fuzzes(
    "globs and paths",
    (dice) => [glob(dice), glob(dice)],
    ([one, other]) => overlaps(parseGlob(one), parsePath(other)) && overlaps(parseGlob(one), parseGlob(other)),
    (error) => error instanceof GlobError,
  );

  fuzzes("durations", from("PT1M30.5S", "P1W2D"), (text) =>
    expect(core.parseInput(core.duration, text)).toSatisfy(Number.isSafeInteger),
  );
  fuzzes("times", from("2030-01-07T09:00:00+01:00", "2030-01-07"), (text) =>
    expect(core.iso(core.parseInput(core.instant, text))).toMatch(/^\d{4}-/),
  );

  test.for(["-000001-01-01", "+010000-01-01", "9999-12-31T23:59:59-23:59"])("the time %s is refused", (text) =>
    expect(() => core.parseInput(core.instant, text)).toThrow("must be an ISO 8601 time"),
  );

  test("a time keeps its offset beside a zone's name", () =>
    expect(core.parseInput(core.instant, "2027-03-01T09:00+05:30[Asia/Kolkata]")).toBe(
      Date.parse("2027-03-01T03:30Z"),
    ));

  const paging = new core.CursorPaging("list");
  fuzzes("cursors", from(`list:${"0".repeat(26)}`), (text) =>
    paging.read({ cursor: Buffer.from(text).toString("base64url") }),
  );
  fuzzes("JSON bodies", from('{"a":[1,"b\\"",{"c":null}]}'), (text) => parseJsonBody(Buffer.from(text)));
  fuzzes(
    "repository addresses",
    upTo(2_000, from("git@example.com:a/b.git", "https://u:p@example.com:8/a/b?c#d")),
    (url) => [repoKey(url), repoName(url), withoutSecrets(url)],
  );
  fuzzes("the conditions of a signature", from("expires<1900000000&gate=verify"), core.lcp1.areConditions);
  fuzzes(
    "text that may hold a credential",
    from("password = 'x' Bearer abc.def.ghi https://u:p@example.com -----BEGIN PRIVATE KEY-----"),
    findCredential,
  );
  fuzzes("documents", from(LEDGERS["DECISIONS.md"], LEDGERS["SESSIONS.md"]), (text) => partsOf(text, "name"));
  fuzzes("search queries and texts", from("the retryPolicy of HTTP_server's café 漢字かな v1.2.3 src/a.ts"), (text) => [
    termsOf(text),
    snippetOf(text, new Set(queryTerms(text)), 0),
  ]);

  const { privateKey } = generateKeyPairSync("ed25519");
  const head = { size: 3, root: Buffer.alloc(32, 1) };
  const signed = [core.signCheckpoint("pmq/a", head, privateKey).checkpoint, core.verifierKeyOf("pmq/a", privateKey)];
  fuzzes(
    "checkpoints",
    (dice) =>
      dice.either(
        () => [damaged(dice, signed[0]), signed[1]],
        () => [signed[0], damaged(dice, signed[1])],
      ),
    ([checkpoint, key]) => expect(core.openCheckpoint(checkpoint, key) ?? head).toMatchObject(head),
  );

  const edit = {
    session_id: "s",
    cwd: "/a",
    tool_name: "Edit",
    tool_input: { file_path: "b", patch: "*** Add File: c\n" },
  };
  fuzzes("what a client sends to a hook", from(edit), (payload) => readHookInput("codex", payload));

  for (const [file, text] of Object.entries(CONFIGS)) {
    const settings = [{ file, path: ["mcpServers", "pmq"], value: { command: LAUNCHER } }];
    fuzzes(
      file,
      (dice) => damagedFile(dice, text),
      (original) => {
        const merged = withSettings(file, original, settings);
        expect(valueAt(formatOf(file).parse(merged), settings[0].path)).toEqual(settings[0].value);
        const read = (content) => formatOf(file).parse(content) ?? {};
        expect(read(withoutSettings(file, merged, settings, original))).toEqual(read(original));
      },
      (error) => error.message.startsWith(`Cannot edit ${file}`),
    );
  }

  for (const [client, [name, lines]] of Object.entries(TRANSCRIPTS)) {
    let home;
    fuzzes(
      `${client} transcripts`,
      (dice) => damagedFile(dice, lines),
      async (text) => {
        vi.stubEnv("HOME", (home ??= scratchFolder())).stubEnv("CODEX_HOME", undefined);
        const report = await readUsage(client as any, writeFiles(home, { [name]: text }));
        for (const value of Object.values(report))
          if (typeof value === "number") expect(Number.isInteger(value) && value >= 0).toBe(true);
      },
      (error) => error.constructor === Error,
    );
  }
});

onBothEngines("a damaged file is imported or refused", (world) => {
  const files = [
    ...Object.entries(LEDGERS).map(([name, text]) => [
      name,
      "import_session_state_from_markdown",
      text,
      (markdown_content) => ({ source_file_name: name, markdown_content, dry_run: false }),
    ]),
    ...TOOL_FILES.map(([path, format, sample]) => [
      format,
      "import_tool_files",
      sample,
      (content) => ({ source_name: "repo", files: [{ path, format, content }], dry_run: false }),
    ]),
    ["OKF", "knowledge_okf_import", CONCEPT, (text) => ({ files: { "pattern/a.md": text } })],
  ];
  test.for<any>(files)("%s", LIMITS, async ([name, operation, sample, argumentsFor]) => {
    const [dice, findings] = [new Dice(`${name} ${world.engine}`), []];
    const probe = await prober(world, (await stage(world, "user", "rest")).scene.me, findings);
    let accepted = 0;
    for (let attempt = 0; attempt < TRIES / 8 && findings.length < 3; attempt++)
      if (await probe(operation, argumentsFor(damagedFile(dice, sample)))) accepted++;
    for (const list of [
      "list_decision_log",
      "list_backlog_items",
      "list_build_sessions",
      "list_stories",
      "knowledge_okf_export",
    ])
      await probe(list, { project_id: "main" });
    expect(findings.join("\n\n")).toBe("");
    expect(accepted).toBeGreaterThan(0);
  });
});
