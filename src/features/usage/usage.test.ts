import { calcPrice } from "@pydantic/genai-prices";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { onBothEngines } from "../../../test/support/world.ts";
import { DAY, HOUR, iso } from "../../core/index.ts";

/** Per million tokens: $3 input, $3.75 and $6 cache writes, $0.30 cache reads, $15 output; more above 200,000 a request. */
const SONNET = "claude-sonnet-4-5-20250929";
/** $1 input, $5 output. */
const HAIKU = "claude-haiku-4-5";
const MILLION = 1_000_000;

onBothEngines("usage", (world) => {
  async function setUp() {
    const { ann, workspace } = await world.workspace({ ann: "agent" });
    const sessionIn = async (name) => {
      const { project } = await ann.call("create_project", { name });
      const started = await ann.call("start_build_session", {
        computer: "desk",
        branch: "main",
        project_id: project.slug,
      });
      return started.build_session;
    };
    const session = await sessionIn("web");
    const args = (report) => ({ build_session_id: session.build_session_id, client_session_id: "t1", ...report });
    const record = (report) => ann.call("record_build_session_usage", args(report));
    const refusal = (report) => ann.refusal("record_build_session_usage", args(report));
    const roll = async (group_by, more = {}) => (await ann.call("get_usage", { group_by, ...more })).data;
    return { ann, workspace, session, sessionIn, args, record, refusal, roll };
  }

  test("a report replaces the transcript's last one, unless it ends earlier", async () => {
    const { record, roll } = await setUp();
    const ending = (hour) => ({ window_end: `2030-01-01T0${hour}:00:00Z`, output_tokens: hour, models: [`m${hour}`] });
    expect(await record(ending(2))).toMatchObject({ created: true, applied: true, usage: { agent: "claude-code" } });
    expect(await record(ending(3))).toMatchObject({ created: false, applied: true });
    expect(await record(ending(3))).toMatchObject({ applied: true });
    expect(await record(ending(1))).toMatchObject({ created: false, applied: false, usage: { output_tokens: 3 } });
    expect(await roll("model")).toMatchObject([{ key: "m3", output_tokens: 3 }]);

    await record({ output_tokens: 1 });
    await record({ client_session_id: null, claude_session_id: "t2", output_tokens: 10 });
    expect(await roll("total")).toMatchObject([{ key: "total", output_tokens: 11, report_count: 2 }]);
  });

  test("parallel reports of one transcript make one record", async () => {
    const { record, roll } = await setUp();
    const results = await Promise.all(Array.from({ length: 10 }, () => record({ input_tokens: 7 })));
    expect(results.filter(({ created }) => created)).toHaveLength(1);
    expect(await roll("total")).toMatchObject([{ input_tokens: 7, report_count: 1 }]);
  });

  test("the reporter's whole body is taken at POST /usage, after the session has ended", async () => {
    const { ann, session, args } = await setUp();
    await ann.call("end_build_session", { build_session_id: session.build_session_id });
    const stamp = {
      kit_version: "1.5.0",
      install_id: "abcd_EF-12",
      components: "session-state:1.8.0,wake:1.6.0",
      install_route: "plugin",
      origin_hash: "0f".repeat(32),
      partial: false,
      project_hint: "web",
    };
    const body = JSON.stringify(args({ ...stamp, models: [], agent: "codex", window_start: null, window_end: null }));
    const response = await ann.fetch("/api/v1/usage", { method: "POST", body });
    expect([response.status, await response.json()]).toMatchObject([
      201,
      { created: true, applied: true, usage: stamp },
    ]);
  });

  test("a bad report names its field and changes nothing", async () => {
    const { record, refusal, roll, ann } = await setUp();
    await record({ input_tokens: 5 });
    for (const [field, report] of Object.entries({
      client_session_id: { client_session_id: null },
      claude_session_id: { claude_session_id: "other" },
      output_tokens: { output_tokens: -1 },
      sidechain_turns: { turns: 1, sidechain_turns: 2 },
      window_end: { window_start: "2030-01-02", window_end: "2030-01-01" },
      input_tokens: { input_tokens: 1, by_model: [{ model: HAIKU, input_tokens: 2 }] },
      created_at: { created_at: "2999-01-01" },
      origin_hash: { origin_hash: "xyz" },
    })) {
      expect(await refusal(report)).toMatchObject({ code: "POSTMQ_MALFORMED_REQUEST", details: { field } });
    }
    expect((await refusal({ build_session_id: "unknown" })).code).toBe("POSTMQ_NOT_FOUND");
    expect((await ann.refusal("get_usage", { from: "2030-01-02", to: "2030-01-01" })).details.field).toBe("to");
    expect(await roll("total")).toMatchObject([{ input_tokens: 5 }]);
  });

  test("each token class has its own price, and a long session is not a long prompt", async () => {
    const { record } = await setUp();
    expect(calcPrice({ input_tokens: MILLION }, SONNET).total_price).toBeGreaterThan(3);
    const classes = ["input", "cache_write_5m", "cache_write_1h", "cache_read", "output"];
    const counts = Object.fromEntries(classes.map((name) => [`${name}_tokens`, 10_000 * MILLION]));
    expect((await record({ ...counts, models: [SONNET, "<synthetic>"] })).usage).toMatchObject({
      cost_usd: 280_500,
      cost_usd_by_class: {
        input: 30_000,
        cache_write_5m: 37_500,
        cache_write_1h: 60_000,
        cache_read: 3_000,
        output: 150_000,
      },
      unpriced_tokens: 0,
      cache_share: 0.25,
    });
  });

  test("tokens with no known price are unpriced, not free", async () => {
    const { record, roll } = await setUp();
    for (const models of [[], ["home-made"], [SONNET, HAIKU]]) {
      expect((await record({ input_tokens: 9, models })).usage).toMatchObject({ cost_usd: null, unpriced_tokens: 9 });
    }
    const by_model = [
      { model: HAIKU, output_tokens: MILLION },
      { model: SONNET, input_tokens: MILLION },
      { model: HAIKU, input_tokens: MILLION },
      { model: "home-made", output_tokens: 20 },
    ];
    await record({ by_model, input_tokens: 2 * MILLION + 7, turns: 4 });
    expect(await roll("total")).toMatchObject([
      { cost_usd: 9, unpriced_tokens: 27, output_tokens: MILLION + 20, turns: 4 },
    ]);
    expect(await roll("model")).toMatchObject([
      { key: HAIKU, cost_usd: 6, turns: null },
      { key: SONNET, cost_usd: 3 },
      { key: "home-made", cost_usd: null },
      { key: null, cost_usd: null, unpriced_tokens: 7 },
    ]);
  });

  test("usage follows its session to another project, and so does who may see it", async () => {
    const { ann, workspace, session, sessionIn, record, roll } = await setUp();
    const api = await sessionIn("api");
    await record({ input_tokens: 1 });
    await record({ build_session_id: api.build_session_id, input_tokens: 10, agent: "codex" });
    const limited = await workspace.credential(ann, { projects: ["web"] });
    expect((await limited.call("get_usage")).totals.input_tokens).toBe(1);
    expect(await roll("agent")).toMatchObject([{ key: "codex" }, { key: "claude-code" }]);
    expect(await roll("account")).toMatchObject([{ key: ann.id, name: "ann", input_tokens: 11 }]);

    await ann.call("end_build_session", { build_session_id: session.build_session_id });
    await ann.call("reassign_build_session", { build_session_id: session.build_session_id, target_project_id: "api" });
    for (const window of [{}, { from: iso(world.clock.now() - 1), to: iso(world.clock.now() + 1) }]) {
      expect(await roll("project", window)).toMatchObject([{ key: api.project_id, name: "api", input_tokens: 11 }]);
      expect(await roll("day", { ...window, project_id: "web" })).toEqual([]);
      expect((await limited.call("get_usage", window)).totals.input_tokens).toBe(0);
    }
  });

  test("periods are UTC, weeks start on Monday, and a later report stays where the first was counted", async () => {
    const { record, roll } = await setUp();
    await record({ created_at: "2029-12-30T23:59:59.999Z", input_tokens: 5 });
    await record({ input_tokens: 1 });
    await record({ client_session_id: "t2", created_at: "2029-12-31T00:00:00Z", input_tokens: 10 });
    await record({ client_session_id: "t3", created_at: "2029-12-31T23:00:00-02:00", input_tokens: 100 });
    const keyed = async (period) => (await roll(period)).map(({ key, input_tokens }) => `${key} ${input_tokens}`);
    expect(await keyed("day")).toEqual(["2030-01-01 100", "2029-12-31 10", "2029-12-30 1"]);
    expect(await keyed("week")).toEqual(["2029-12-31 110", "2029-12-24 1"]);
    expect(await keyed("month")).toEqual(["2030-01-01 100", "2029-12-01 11"]);
  });

  test("any window gives the sum of the reports inside it", async () => {
    const { record, roll } = await setUp();
    const moment = fc
      .tuple(fc.integer({ min: 0, max: 3 }), fc.constantFrom(-1, 0, 1, 15), fc.constantFrom(-1, 0, HOUR))
      .map(([month, days, more]) => Date.UTC(2028, month) + days * DAY + more);
    const stored = new Map();
    for (const [index, at] of (await fc.sample(moment, { seed: 1, numRuns: 30 })).entries()) {
      stored.set(index % 24, { at, tokens: 2 ** index });
      await record({ client_session_id: `t${index % 24}`, created_at: iso(at), input_tokens: 2 ** index });
    }
    const grouping = fc.constantFrom("total", "project", "day", "week", "month", "agent", "account", "model");
    await fc.assert(
      fc.property(moment, moment, grouping, async (one, other, by) => {
        const [from, to] = [Math.min(one, other), Math.max(one, other)];
        const inside = [...stored.values()].filter(({ at }) => at >= from && at < to);
        const groups = await roll(by, { from: iso(from), to: iso(to) });
        expect(groups.reduce((sum, group) => sum + group.input_tokens, 0)).toBe(
          inside.reduce((sum, { tokens }) => sum + tokens, 0),
        );
      }),
      { seed: 2, numRuns: 60 },
    );
  });
});
