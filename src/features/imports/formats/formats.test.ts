import { expect, it } from "vitest";
import { scratchFolder } from "../../../../test/support/system.ts";
import { writeFiles } from "../../../../test/support/transcripts.ts";
import { onBothEngines } from "../../../../test/support/world.ts";
import { findToolFiles } from "../../../cli/import-files.ts";

const bead = (id, more = {}) => ({
  id,
  title: id,
  status: "open",
  priority: 2,
  created_at: "2025-03-01T10:00:00.5+01:00",
  ...more,
});
const needs = (depends_on_id, type = "blocks") => ({ dependencies: [{ depends_on_id, type }] });
const CLOSED = { status: "closed", closed_at: "2025-04-01T00:00:00Z" };
const titles = ({ data }) => data.map(({ title }) => title);
const messages = (notes) => notes.map(({ message }) => message).join("\n");

onBothEngines("importing other tools' files", (world) => {
  async function scene(role = "orchestrator") {
    const { me, boss } = await world.workspace({ me: role, boss: "user" });
    const { project_id } = (await boss.call("create_project", { name: "Shop" })).project;
    const folder = scratchFolder();
    const call = (name, given = {}) => me.call(name, { project_id, ...given });
    async function run(files, more = {}) {
      writeFiles(folder, files);
      return (
        await call("import_tool_files", { source_name: "repo", files: findToolFiles(folder), dry_run: false, ...more })
      ).import;
    }
    async function story(title) {
      const found = (await call("list_stories")).data.find((one) => one.title === title);
      return (await me.call("get_story", { story_id: found.id })).story;
    }
    return { me, boss, project_id, call, run, story, ready: async () => titles(await call("list_ready_stories")) };
  }

  it("turns Beads into stories that wait as they did, and reports each odd line", async () => {
    const { call, run, story, ready } = await scene();
    const lines = [
      bead("waits", needs("first")),
      bead("first", { acceptance_criteria: "- [ ] one\n- [x] two", ...needs("old") }),
      bead("old", CLOSED),
      '{"id":"torn',
      bead("urgent", { priority: 0, ...needs("absent") }),
      bead("epic", { issue_type: "epic", ...needs("first") }),
      bead("child", needs("epic", "parent-child")),
      bead("later", { defer_until: "2999-01-01T00:00:00Z" }),
      bead("gone", { status: "tombstone" }),
      { _type: "memory", key: "port", value: "Staging listens on 8443." },
    ];
    const files = { ".beads/issues.jsonl": lines };
    expect(await run(files, { dry_run: true })).toMatchObject({ new_count: 8, committed_count: 0 });
    expect(await ready()).toEqual([]);
    const result = await run(files);
    expect(result).toMatchObject({
      committed_count: 8,
      errors: [{ line: 4 }],
      left_out: [{ line: 9, reason: "deleted" }],
    });
    expect(messages(result.warnings)).toContain("absent");
    expect(await ready()).toEqual(["urgent", "first"]);
    expect(await story("old")).toMatchObject({
      verified_via: "backfill",
      inserted_at: "2025-03-01T09:00:00.500Z",
      verified_at: "2025-04-01T00:00:00.000Z",
    });
    expect((await story("first")).acceptance_criteria).toMatchObject([{ description: "one" }, { description: "two" }]);
    expect(titles(await call("knowledge_list"))).toContain("port");

    const grown = [...lines.with(4, bead("urgent", { ...needs("new"), title: "renamed" })), bead("new")];
    const again = await run({ ".beads/issues.jsonl": grown });
    expect(again).toMatchObject({ committed_count: 1, skipped_count: 8, warning_count: 1 });
    expect(await ready()).toEqual(["first", "new"]);
  });

  it("drops only the dependency that closes a cycle, in an array that takes several writes", async () => {
    const { run, ready } = await scene();
    const chain = Array.from({ length: 30 }, (_, n) =>
      bead(`b${n}`, { description: "x ".repeat(7_000), ...needs(`b${(n + 1) % 30}`) }),
    );
    const result = await run({ ".beads/issues.jsonl": JSON.stringify(chain, null, 2) });
    expect([result.committed_count, messages(result.warnings)]).toEqual([
      30,
      expect.stringContaining("closes a cycle"),
    ]);
    expect(await ready()).toEqual(["b29"]);
  });

  it("lets an agent plan only where it may, and never complete a story", async () => {
    const { boss, project_id, call, run, ready } = await scene("agent");
    const files = { ".beads/issues.jsonl": [bead("old", CLOSED), bead("next", needs("old"))] };
    await expect(run(files, { dry_run: true })).rejects.toThrow("insufficient_role");
    await boss.call("update_project_settings", { project_id, agents_plan_stories: true });
    expect(await run(files)).toMatchObject({ committed_count: 2, warning_count: 1 });
    expect([await ready(), titles(await call("list_stories"))]).toEqual([["next"], ["next"]]);
    expect((await call("query_backlog", { q: "old" })).data).toMatchObject([{ status: "resolved" }]);
  });

  it("reads Task Master's tags, subtasks and three spellings of a dependency", async () => {
    const { run, story, ready } = await scene();
    const task = (id, title, more = {}) => ({ id, title, status: "pending", testStrategy: null, ...more });
    const tasks = [
      task(1, "one", { subtasks: [task(1, "1.1"), task(2, "1.2", { dependencies: [1] })] }),
      task("2", "two", { dependencies: ["1"], subtasks: [task(1, "2.1")] }),
      task(3, "three", { dependencies: ["1.2"] }),
      task(4, "dropped", { status: "cancelled" }),
      null,
    ];
    const json = JSON.stringify({ master: { tasks }, next: { tasks: [task(1, "other")] } });
    expect(await run({ ".taskmaster/tasks/tasks.json": json })).toMatchObject({ committed_count: 8, errored_count: 1 });
    expect(await ready()).toEqual(["1.1", "other"]);
    expect((await story("three")).dependencies).toMatchObject([{ title: "1.2" }]);
  });

  it("reads Backlog.md by its own statuses, with headers that are not YAML", async () => {
    const { call, run, story, ready } = await scene();
    const task = (id, title, more) =>
      `---\nid: ${id}\ntitle: ${title}\ncreated_date: '2025-06-01 08:30'\n${more}\n---\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 Works\n<!-- AC:END -->\n`;
    const result = await run({
      "backlog/config.yml": 'statuses: ["Offen", "Fertig"]',
      "backlog/tasks/back-1 - a.md": task("BACK-1", "a", "status: Fertig"),
      "backlog/tasks/back-2 - b.md": task(
        "BACK-2",
        "b: c",
        "status: Offen\nassignee: [@me]\ndependencies:\n  - task-1",
      ).replaceAll("\n", "\r\n"),
      "backlog/tasks/back-2.10 - d.md": task(
        "BACK-2.10",
        "d",
        "status: Offen\nparent_task_id: back-2\ndependencies: [back-2]",
      ),
      "backlog/archive/tasks/back-2 - e.md": task("BACK-2", "e", "status: Offen"),
      "backlog/tasks/back-5 - f.md": Buffer.from([0xe9]),
      "backlog/decisions/decision-1 - g.md":
        "---\nid: decision-1\ntitle: g\ndate: 2025-01-02\nstatus: accepted\n---\n## Context\nWhy.",
    });
    expect(result).toMatchObject({ committed_count: 5, errored_count: 1, warning_count: 0 });
    expect(await ready()).toEqual(["b: c"]);
    expect(await story("b: c")).toMatchObject({
      inserted_at: "2025-06-01T08:30:00.000Z",
      acceptance_criteria: [{ description: "Works" }],
    });
    expect((await call("query_backlog", { q: "Works" })).data).toMatchObject([{ title: "e", status: "dismissed" }]);
    expect(titles(await call("list_decision_log"))).toEqual(["g"]);
  });

  it("keeps ADRs' dates, and which replaced which", async () => {
    const { call, run } = await scene();
    const result = await run({
      "doc/adr/0001-tabs.md":
        "# 1. Tabs\n\nDate: 2020-01-01\n\n## Status\n\nSuperceded by [2. Spaces](0002-spaces.md)\n\n## Context\n",
      "doc/adr/0002-spaces.md": "---\nstatus: accepted\ndate: 2021-02-03\n---\n# Spaces\n",
      "doc/adr/0003-none.md": "# No indents\n\n* Status: rejected\n* Date: 2022-03-04\n",
      "doc/adr/0004-when.md": "# 4. When\n\nDate: 03/04/2022\n",
      "doc/adr/README.md": "# Index",
      "doc/adr/adr-template.md": "# Title",
    });
    expect(result).toMatchObject({ committed_count: 3, errored_count: 1, left_out_lines: 2 });
    const { data } = await call("list_decision_log");
    expect(data.map(({ title, entry_date }) => `${entry_date} ${title}`)).toEqual([
      "2022-03-04 [rejected] No indents",
      "2021-02-03 Spaces",
      "2020-01-01 Tabs",
    ]);
    expect(JSON.stringify(data[2])).toContain(data[1].decision_log_entry_id);
  });

  it("applies rule files where their own tool did", async () => {
    const { call, run } = await scene();
    const rule = (header, title) => `---\n${header}\n---\n# ${title}\nDo so.`;
    const result = await run({
      ".cursor/rules/web.mdc": rule("description:\nglobs: **/*.{ts,tsx}, *.css\nalwaysApply: false", "web"),
      ".cursor/rules/sql.mdc": rule('globs: ["*.sql"]', "sql"),
      ".cursor/rules/all.mdc": rule("globs: *.go\nalwaysApply: true", "all"),
      ".cursor/rules/asked.mdc": rule("description: asked\nglobs:", "asked"),
      ".cursor/rules/not.mdc": rule("globs: !*.md", "not"),
      ".claude/rules/web.md": rule('paths:\n  - "src/**"', "src"),
    });
    expect(result).toMatchObject({ committed_count: 5, errored_count: 1 });
    const applying = async (file) => titles(await call("query_applicable_rules", { file_paths: [file] })).toSorted();
    expect([await applying("src/a.tsx"), await applying("db/a.sql")]).toEqual([
      ["all", "src", "web"],
      ["all", "sql"],
    ]);
  });

  it("keeps apart the packages of one repository, whose files have the same names", async () => {
    const { call, run } = await scene();
    const filesOf = (name) => ({
      [`${name}/.cursor/rules/all.mdc`]: `---\nalwaysApply: true\n---\n# all ${name}`,
      [`${name}/.cursor/rules/src.mdc`]: `---\nglobs: src/**\n---\n# src ${name}`,
      [`${name}/docs/adr/0001-start.md`]: `# 1. Start ${name}\n\nBegun.`,
    });
    await run({ ".git/HEAD": "", ...filesOf("web") });
    expect(await run(filesOf("api"))).toMatchObject({ committed_count: 3, warning_count: 0 });
    expect(titles(await call("list_decision_log")).toSorted()).toEqual(["Start api", "Start web"]);
    const applying = await call("query_applicable_rules", { file_paths: ["web/src/a.ts"] });
    expect(titles(applying).toSorted()).toEqual(["all web", "src web"]);
  });

  const task = (id, title, status, needed = "") =>
    `---\nid: task-${id}\ntitle: ${title}\nstatus: ${status}\ndependencies: [${needed}]\n---\n`;
  it.each([
    [
      "Beads",
      (name) => ({
        [`${name}/.beads/issues.jsonl`]: [
          bead("bd-1", { title: `first ${name}`, ...(name === "api" && CLOSED) }),
          bead("bd-2", { title: `then ${name}`, ...needs("bd-1") }),
        ],
      }),
    ],
    [
      "Task Master",
      (name) => ({
        [`${name}/.taskmaster/tasks/tasks.json`]: JSON.stringify({
          tasks: [
            { id: 1, title: `first ${name}`, status: name === "api" ? "done" : "pending" },
            { id: 2, title: `then ${name}`, dependencies: [1] },
          ],
        }),
      }),
    ],
    [
      "Backlog.md",
      (name) => ({
        [`${name}/backlog/config.yml`]: name === "api" ? "statuses: [Next, Live]" : "statuses: [Live, Next, Gone]",
        [`${name}/backlog/tasks/task-1 - a.md`]: task(1, `first ${name}`, "Live"),
        [`${name}/backlog/tasks/task-2 - b.md`]: task(2, `then ${name}`, "Next", "task-1"),
      }),
    ],
  ])("keeps apart the ids of two packages' %s, also when one comes later", async (_, filesOf) => {
    const { run, ready } = await scene();
    await run({ ".git/HEAD": "", ...filesOf("web") });
    expect(await run(filesOf("api"))).toMatchObject({ committed_count: 2, skipped_count: 2, warning_count: 0 });
    expect((await ready()).toSorted()).toEqual(["first web", "then api"]);
  });

  it("lets a Beads issue wait for one in another package", async () => {
    const { run, ready } = await scene();
    const files = {
      "api/.beads/issues.jsonl": [bead("api-1")],
      "web/.beads/issues.jsonl": [bead("web-1", needs("api-1"))],
    };
    await run({ ".git/HEAD": "", ...files });
    expect(await ready()).toEqual(["api-1"]);
  });

  it("links server-memory's entities, and holds back one with a credential", async () => {
    const { me, call, run } = await scene();
    const entity = (name, ...observations) => ({ type: "entity", name, entityType: "Web service", observations });
    const relation = (from, to) => ({ type: "relation", from, to, relationType: "calls" });
    const secret = entity("Keys", ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_"));
    const lines = [
      relation("Shop", "Bank"),
      entity("Shop", "Sells"),
      entity("Bank"),
      secret,
      relation("Shop", "Ghost"),
      '{"type":"ent',
    ];
    const result = await run({ "memory.jsonl": lines });
    expect(result).toMatchObject({ committed_count: 2, errored_count: 2, warning_count: 1 });
    const rows = (await me.call("get_session_state_import_rows", { import_id: result.import_id })).data;
    const idOf = (name) => rows.find(({ title }) => title === name).committed_aggregate_id;
    const shop = JSON.stringify(await call("knowledge_get", { article_id: idOf("Shop") }));
    expect([shop.includes("Shop calls Ghost"), shop.includes(idOf("Bank"))]).toEqual([true, true]);
  });
});
