import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { writeMarkdown } from "../src/cli/markdown-export.ts";
import { appendDecision, fileItem, startSession } from "./support/ledgers.ts";
import { createRule, enforcedLesson, memoryScene } from "./support/lessons.ts";
import { scratchFolder } from "./support/system.ts";
import { write } from "./support/wiki.ts";
import { onBothEngines } from "./support/world.ts";

function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true })
    .map(String)
    .filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(paths.toSorted().map((path) => [path, readFileSync(join(folder, path), "utf8")]));
}

onBothEngines("the Markdown export", (world) => {
  async function setUp() {
    const scene = await memoryScene(world);
    const folder = join(scratchFolder(), "memory");
    const run = (project = "main") => writeMarkdown(world.server.runtime, scene.workspace.id, folder, project);
    const pathIn = (name) => Object.keys(filesIn(folder)).find((path) => path.startsWith(name));
    return { ...scene, folder, run, pathIn };
  }

  test("writes the project's shared memory, and a second run changes nothing", async () => {
    const scene = await setUp();
    const { me, folder, run } = scene;
    await startSession(me, { intent: "Ship it" });
    await appendDecision(me);
    await fileItem(me);
    await enforcedLesson(scene);
    await createRule(scene);
    await write(me, "Claude", "For all.", { category: "pattern" });
    await write(me, "Mine", "Hidden article.", { metadata: { visibility: "private" } });
    await me.call("memory_remember", { text: "Hidden memory.", project_id: "main" });
    await me.call("create_project", { name: "Side" });
    await appendDecision(scene.bob, { project_id: "side", title: "Hidden elsewhere" });

    expect(await run()).toEqual({ written: 9, unchanged: 0, removed: 0, kept: [] });
    const first = filesIn(folder);
    expect(
      Object.keys(first).map((path) => path.replace(/\d{4}-\d\d-\d\d/, "DAY").replace(/-\w{10}\.md/, "-ID.md")),
    ).toEqual([
      ".pmq-export.json",
      "backlog/DAY-add-retries-ID.md",
      "decisions/DAY-use-sqlite-ID.md",
      "lessons/lesson-sleeps-ID.md",
      "rules/rule-no-sleep-ID.md",
      "sessions/DAY-ship-it-ID.md",
      "wiki/index.md",
      "wiki/log.md",
      "wiki/pattern/claude-article.md",
      "wiki/pattern/index.md",
    ]);
    expect(first[scene.pathIn("lessons")]).toContain("## Prevention\n\nInject the clock.\n");
    expect(JSON.stringify(first)).not.toContain("Hidden");
    world.clock.advance(3_600_000);
    expect(await run()).toEqual({ written: 0, unchanged: 9, removed: 0, kept: [] });
    expect(filesIn(folder)).toEqual(first);
  });

  test("keeps a title as text, in the folder that it belongs to", async () => {
    const { me, folder, run, pathIn } = await setUp();
    const title = "../../x: <b>[a](b)</b> --- id: 1";
    await appendDecision(me, { title, body_markdown: "---\nid: forged\n---" });
    await run();
    expect(pathIn("decisions")).toMatch(/^decisions\/[\w-]+\.md$/);
    const [, header, rest] = filesIn(folder)[pathIn("decisions")].split(/^---$/m);
    expect(parse(header)).toMatchObject({ title, author: "ann" });
    expect(rest.trim()).toBe(String.raw`# ../../x: \<b\>\[a\](b)\</b\> --- id: 1`);
  });

  test("follows changes, and leaves alone what it did not write", async () => {
    const scene = await setUp();
    const { me, folder, run, pathIn } = scene;
    const [item, rule_id] = [await fileItem(me), await createRule(scene)];
    await run();
    const edited = pathIn("backlog");
    writeFileSync(join(folder, edited), "Edited");
    writeFileSync(join(folder, "rules/mine.md"), "Mine");
    const elsewhere = scratchFolder();
    symlinkSync(elsewhere, join(folder, "decisions"));
    await me.call("triage_backlog_item", { ...item, new_status: "in_progress" });
    await me.call("delete_rule", { rule_id });
    await appendDecision(me);

    expect(await run()).toEqual({
      written: 0,
      unchanged: 0,
      removed: 1,
      kept: [expect.stringMatching(/^decisions/), edited],
    });
    expect(filesIn(folder)).toMatchObject({ [edited]: "Edited", "rules/mine.md": "Mine" });
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  test("refuses another project's folder, and a manifest that names other files", async () => {
    const { me, folder, run, project } = await setUp();
    await me.call("create_project", { name: "Side" });
    await run();
    await expect(run("side")).rejects.toThrow("another project's export");
    writeFileSync(join(folder, ".pmq-export.json"), JSON.stringify({ project_id: project, files: { "../a.md": "" } }));
    await expect(run()).rejects.toThrow("is damaged");
  });
});
