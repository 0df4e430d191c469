import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as yaml from "yaml";
import { pair, read, wiki, write } from "../../../../test/support/wiki.ts";
import { onBothEngines } from "../../../../test/support/world.ts";
import { readConcept, writeConcept } from "./format.ts";

test("any concept reads back as it was written", async () => {
  const pieces = ["a", " ", "\n", "\r\n", "---", "]", "\\", ": ", "# Related\n<!-- okf:related -->", "- [a](/b.md)"];
  const text = fc.array(fc.constantFrom(...pieces)).map((some) => some.join(""));
  const link = fc.record({
    title: fc.string(),
    path: fc.constant("idea/b.md"),
    type: fc.constant("supersedes" as const),
  });
  const concept = fc.record({
    frontmatter: fc.record({ title: text }),
    body: text,
    links: fc.array(link, { maxLength: 2 }),
  });
  const survives = (given) => void expect(readConcept(yaml, "a.md", writeConcept(yaml, given))).toEqual(given);
  await fc.assert(fc.property(concept, survives), { seed: 1, numRuns: 500 });
});

onBothEngines("OKF", (world) => {
  const exported = async (me) => (await me.call("knowledge_okf_export")).data.files;
  const imported = async (me, files, args = {}) => (await me.call("knowledge_okf_import", { files, ...args })).data;
  const all = async (me) => (await me.call("knowledge_export", { format: "json" })).data;
  const portable = (files) =>
    JSON.stringify({ ...files, "log.md": "" }).replaceAll(/(loopctl_id|timestamp): [^\\]+/g, "");

  test("a round trip keeps text, links, metadata, project and privacy, and repeating it changes nothing", async () => {
    const [from, to] = [await wiki(world), await wiki(world)];
    for (const { human } of [from, to]) await human.call("create_project", { name: "Shop" });
    const one = await write(from.ann, "Cold cache", "\n slow \n\n", {
      tags: ["cache"],
      project_id: "shop",
      source_type: "agent",
    });
    const two = await write(from.bob, "Cold cache!", "Warm it.", {
      metadata: { visibility: "owner", deep: { a: [1, null] } },
    });
    await write(from.ann, "Index", "x", { category: "idea" });
    await write(from.ann, "Unfinished", "y", { draft: true });
    await from.human.call("knowledge_link", { ...pair(one, two), relationship_type: "contradicts" });
    await from.human.call("knowledge_curate", { article_id: one });
    const files = await exported(from.human);
    expect(Object.keys(files).slice(-3)).toEqual([
      "finding/cold-cache.md",
      "finding/cold-cache-2.md",
      "idea/index-article.md",
    ]);

    const report = { created: 3, links_created: 1, errors: [], conformance: { conformant: true } };
    expect(await imported(to.human, files, { dry_run: true })).toMatchObject(report);
    expect(await all(to.human)).toEqual([]);
    expect(await imported(to.human, files, { publish: true })).toMatchObject(report);
    expect((await all(to.human)).filter(({ curated }) => curated)).toMatchObject([{ title: "Cold cache" }]);
    expect(portable(await exported(to.human))).toBe(portable(files));
    expect((await to.ann.call("knowledge_list")).meta.total_count).toBe(2);
    for (const { human } of [from, to])
      expect(await imported(human, files)).toMatchObject({ skipped: 3, links_created: 0 });

    const edited = { "a.md": files["finding/cold-cache-2.md"].replace("Cold cache!", "Renamed") };
    expect(await imported(from.human, edited, { merge: false })).toMatchObject({ skipped: 1 });
    for (const { human } of [from, to]) expect(await imported(human, edited)).toMatchObject({ updated: 1 });
    expect(await read(from.bob, two)).toMatchObject({ title: "Renamed", visibility: "owner", version: 2 });
  });

  test("another tool's files arrive as drafts with their own keys kept, and bad ones stop nothing", async () => {
    const { human } = await wiki(world);
    const report = await imported(human, {
      "tables/daily-orders.md": "---\r\ntype: Table\r\nowner: {team: data}\r\ntags: [big data]\r\n---\r\nRows.\r\n",
      "again/daily-orders.md": "---\ntype: idea\n---\nOther rows.",
      "plain.md": "No frontmatter",
      "broken.md": "---\na: [\n---\nx",
      "loop.md": "---\na: &a [*a]\n---\nx",
      "index.md": "generated",
    });
    expect(report).toMatchObject({ created: 1, failed: 4, conformance: { conformant: false } });
    const [article] = await all(human);
    expect(article).toMatchObject({
      title: "daily orders",
      body: "Rows.",
      status: "draft",
      category: "reference",
      tags: ["big-data"],
    });
    expect(article.metadata.okf).toMatchObject({ type: "Table", extra: { owner: { team: "data" } } });
    await human.call("knowledge_publish", { article_id: article.id });
    expect((await exported(human))["reference/daily-orders.md"]).toMatch(/type: Table\n.*owner:\n {2}team: data/s);
  });

  test("without merge, the linking pass of a split import leaves alone the articles that say something else", async () => {
    const { human } = await wiki(world);
    const mine = await write(human, "Mine", "My own words.");
    const linking = (title) =>
      writeConcept(yaml, {
        frontmatter: { type: "idea", title },
        body: "Imported.",
        links: [{ title: "Later", path: "later.md", type: "relates_to" }],
      });
    const first = { "mine.md": linking("Mine"), "new.md": linking("New") };
    await imported(human, first, { merge: false });
    await imported(human, { "later.md": "---\ntype: idea\ntitle: Later\n---\nx" }, { merge: false });
    expect(await imported(human, first, { merge: false, links_only: true })).toMatchObject({ links_created: 1 });
    expect((await read(human, mine)).links_total).toBe(0);
  });

  test("the JSON export pages through every status", async () => {
    const { human } = await wiki(world);
    const ids = [await write(human, "A"), await write(human, "B", "b", { draft: true })];
    const first = await human.call("knowledge_export", { format: "json", limit: 1 });
    const second = await human.call("knowledge_export", { format: "json", cursor: first.next_cursor });
    expect([first.data[0].id, second.data[0].id, second.next_cursor]).toEqual([...ids, null]);
  });
});
