import * as fc from "fast-check";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { onBothEngines } from "../../../test/support/world.ts";
import { internalCaller, newId, SECOND } from "../../core/index.ts";
import * as search from "./index.ts";

/** A workspace with two agents and a person, and the means to index records of any kind in it as a feature would. */
async function library(world) {
  const { workspace, ...callers } = await world.workspace({ ann: "agent", bob: "agent", pat: "user" });
  const acting = (account = callers.ann) =>
    world.server.runtime.operator.as({
      ...internalCaller("system", workspace.id),
      role: "agent",
      accountId: account.id,
    });
  let at = 0;
  const put = async (...drafts) => {
    const records = drafts.map((draft) => ({
      kind: "article",
      id: newId(0),
      projectId: null,
      title: "Note",
      body: "",
      at: ++at,
      ...(typeof draft === "string" ? { body: draft } : draft),
    }));
    await acting().write((tx) => search.indexRecords(tx, records));
    return records.map((record) => record.id);
  };
  const find = async (query, more = {}, caller = callers.ann) =>
    (await caller.call("search", { query, ...more })).data.map((hit) => hit.id);
  const project = async (name) => (await workspace.operator("create_project", { name })).project.project_id;
  return { ...callers, workspace, acting, put, find, project };
}

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

onBothEngines("ranked search", (world) => {
  test("finds words however they are written", async () => {
    const { put, find } = await library(world);
    const cases = {
      "We chose to retry failing uploads.": ["Why are uploads retried?", "choose", "UPLOAD"],
      "Fixed in PAY-4312 last week": ["PAY-4312", "pay4312", "4312"],
      "See src/billing/tax_rates.go": ["src/billing/tax_rates.go", "billing\\tax_rates", "taxRates"],
      "Call parseHTTPHeader first": ["parse_http_header", "PARSEHTTPHEADER", "http header", "parse-http-header"],
      "Le café de Łódź, Straße": ["cafe", "CAFE\u0301", "lodz", "strasse"],
      "Ошибка ΣΟΦΟΣ": ["ОШИБКА", "σοφος"],
      我们决定使用数据库连接池: ["数据库", "连接", "池"],
      これはサーバーの設定です: ["サーバー", "ｻｰﾊﾞｰ", "設定"],
      "Ported from C++ using ?? 🚀": ["c++", "??", "🚀"],
      "The OAuth2Client": ["OAuth2", "oauth2", "oauth"],
      "Runs on node.js": ["nodejs", "Node.js", "node"],
      "To be or not": ["be or"],
    };
    const ids = await put(...Object.keys(cases));
    for (const [index, queries] of Object.values(cases).entries()) {
      for (const query of queries) expect((await find(query))[0], query).toBe(ids[index]);
    }
  });

  test("takes any string as a record and as a query", async () => {
    const { put, find, ann } = await library(world);
    for (const query of ["", " "]) expect((await ann.call("search", { query })).meta.outcome).toBe("empty");
    const syntax = fc.constantFrom(...`" ' \\ * : & | ! ( ) NEAR AND ^ - _ % § ¶ \t \u0301 ゙ ﷺ`.split(" "));
    const strings = fc.string({ unit: fc.oneof(syntax, fc.string({ unit: "grapheme", maxLength: 2 })), maxLength: 12 });
    const texts = (await fc.sample(strings, { seed: 1, numRuns: 40 })).map((text, index) => `${text} k${index}k`);
    const ids = await put(...texts);
    for (const [index, text] of texts.entries()) expect(await find(text, { limit: 50 })).toContain(ids[index]);
  });

  test("prefers words close together, a title or tag, and what is current", async () => {
    const { put, find, ann } = await library(world);
    const filler = "lorem ipsum dolor ".repeat(30);
    const [close, apart] = await put(`${filler} cache eviction ${filler}`, `cache ${filler} ${filler} eviction`);
    expect(await find("cache eviction")).toEqual([close, apart]);
    const [hit] = (await ann.call("search", { query: "cache eviction" })).data;
    expect(hit.snippet).toMatch(/^…\w+ .{20,50}cache eviction .{100,190}…$/);

    const [tagged, mention] = await put({ tags: ["quota"] }, "quota");
    expect(await find("quota")).toEqual([tagged, mention]);

    const [now, old, draft] = await put(
      "port",
      { title: "Port", standing: "lowered", status: "superseded" },
      { title: "Port", standing: "out" },
    );
    expect((await ann.call("search", { query: "port" })).data).toMatchObject([
      { id: now },
      { id: old, status: "superseded" },
    ]);
    expect(await find("port", { include_archived: true })).toContain(draft);
  });

  test("keeps to kinds, projects and the caller's reach", async () => {
    const { put, find, project, workspace, ann, bob, pat } = await library(world);
    const [web, api] = [await project("Web"), await project("Api")];
    const [wide, inWeb, inApi, memory, own] = await put(
      "token",
      { body: "token", projectId: web, kind: "decision" },
      { body: "token", projectId: api },
      { body: "token", ownerId: bob.id, kind: "memory" },
      { body: "token", ownerId: bob.id },
    );
    expect(await find("token")).toEqual([inApi, inWeb, wide]);
    expect(await find("token", { kinds: "decision" })).toEqual([inWeb]);
    expect(await find("token", { project_id: "web" })).toEqual([inWeb, wide]);
    expect(await find("token", {}, await workspace.credential(ann, { projects: [api] }))).toEqual([inApi, wide]);
    expect(await find("token", {}, bob)).toEqual([own, memory, inApi, inWeb, wide]);
    expect(await find("token", {}, pat)).toEqual([own, inApi, inWeb, wide]);
  });

  test("what the caller cannot see changes no score, count or neighbour", async () => {
    const { put, ann, bob, acting } = await library(world);
    await put("rotate the signing key", "key lengths", "rotate logs daily");
    const view = async () => [
      await ann.call("search", { query: "rotate key zebra" }),
      await search.nearestByTerms(acting(), { kinds: ["article"], text: "rotate key zebra", limit: 5 }),
    ];
    const before = await view();
    await put(...many(250, () => ({ body: "rotate key zebra", ownerId: bob.id })));
    await (await library(world)).put(...many(250, () => "rotate key zebra"));
    expect(await view()).toEqual(before);
  });

  test("among more matches than it ranks, finds the old best one and pages through all", async () => {
    const { put, find, acting, ann } = await library(world);
    const [best, about] = await put("queue timeout", { title: "Queue" });
    const rest = await put(...many(600, (index) => (index % 2 ? "queue depth" : "timeout value")));
    expect((await find("queue timeout"))[0]).toBe(best);
    expect((await find("queue"))[0]).toBe(about);

    const query = { kinds: ["article"], query: "queue timeout", limit: 190 } as const;
    const pages = await Promise.all(many(4, (page) => search.rankedSearch(acting(), { ...query, offset: page * 190 })));
    expect(pages.map((page) => page.total)).toEqual([602, 602, 602, 602]);
    expect(pages.flatMap((page) => page.hits.map((hit) => hit.id)).toSorted()).toEqual([best, about, ...rest]);

    const filtered = await search.rankedSearch(acting(), { ...query, filter: (id) => sql`${id} = ${rest[0]}` });
    expect(filtered).toMatchObject({ total: 1, hits: [{ id: rest[0] }] });

    await put(...many(400, () => "queue"));
    const { meta } = await ann.call("search", { query: "queue timeout" });
    expect(meta).toMatchObject({ total_count: 1_000, total_count_capped: true });
  });

  test("says how the search went", async () => {
    const { put, ann, acting } = await library(world);
    await put("alpha");
    const metaOf = async (input) => (await ann.call("search", input)).meta;
    expect(await metaOf({ query: "alpha" })).toMatchObject({ outcome: "success", search_mode: "keyword" });
    expect((await metaOf({ query: "alpha", offset: 5 })).outcome).toBe("success");
    expect((await metaOf({ query: "beta" })).outcome).toBe("empty");
    const found = await search.rankedSearch(acting(), {
      kinds: ["article"],
      query: "alpha",
      mode: "semantic",
      limit: 1,
    });
    expect(found).toMatchObject({ total: 1, meta: { outcome: "fallback", fallback: true } });
  });

  test("follows edits, moves and removals, and keeps no word of a removed record", async () => {
    const { put, find, acting, project } = await library(world);
    const [id] = await put("aardvark");
    await put({ id, body: "buffalo" });
    expect([await find("aardvark"), await find("buffalo")]).toEqual([[], [id]]);

    const [web] = [await project("Web"), await project("Api")];
    await acting().write((tx) => search.restateRecords(tx, [id], { projectId: web }));
    expect([await find("buffalo", { project_id: "web" }), await find("buffalo", { project_id: "api" })]).toEqual([
      [id],
      [],
    ]);

    await acting().write((tx) => search.removeRecords(tx, [id]));
    expect(await find("buffalo")).toEqual([]);
    const terms = acting().db.selectFrom("search_terms").selectAll().where("term", "in", ["aardvark", "buffalo"]);
    expect(await terms.execute()).toEqual([]);
  });

  test("finds an edited copy's original among many, and among many alike", async () => {
    const { put, acting } = await library(world);
    const words = (from, count) => many(count, (index) => `w${from + index}x`).join(" ");
    const [original] = await put(
      words(0, 20),
      ...many(300, (index) => `${words(index % 20, 1)} ${words(100 + index, 9)}`),
    );
    const query = { kinds: ["article"], text: `${words(3, 17)} ${words(200, 3)}`, limit: 1, copiesOnly: true } as const;
    expect(await search.nearestByTerms(acting(), query)).toMatchObject([{ id: original }]);

    const [closest] = await put(query.text, ...many(150, () => words(4, 16)));
    expect(await search.nearestByTerms(acting(), query)).toMatchObject([{ id: closest }]);
  });

  test("measures similarity from the same words to none", async () => {
    const { put, acting } = await library(world);
    const text = "Restart the worker after changing its queue settings";
    const [same, near, far] = await put(
      ...[text, "Restarting workers clears the queue", "Invoices go out monthly"].map((body) => ({ title: "", body })),
    );
    const nearest = (exceptIds) =>
      acting().write((tx) => search.nearestByTerms(tx, { kinds: ["article"], text, limit: 3, exceptIds }));
    expect(await nearest([])).toEqual([
      { id: same, similarity: 1 },
      { id: near, similarity: expect.closeTo(3 / Math.sqrt(5 * 4), 3) },
    ]);
    expect(await nearest([same])).toMatchObject([{ id: near }]);
    const pairs = await search.similarityOfPairs(acting(), [
      [same, near],
      [same, far],
      [same, "unknown"],
    ]);
    expect(pairs).toEqual([expect.closeTo(0.671, 3), 0, 0]);
  });
});

onBothEngines("substring search", (world) => {
  const unsplit = (acting) =>
    acting.db
      .selectFrom("search_records")
      .select("id")
      .where("workspace_id", "=", acting.caller.workspaceId)
      .where("unsplit", "=", 1)
      .execute();

  test("ignores case in every script and takes signs as text", async () => {
    const { put, acting } = await library(world);
    const cases = {
      STRASSE: "Straße",
      ΟΔΟΣ: "οδοσήμανση",
      istanbul: "İstanbul",
      ПРИВ: "привет",
      "%": "100%",
      _: "a_b",
      "'\"": "'\"",
      "\\": "C:\\",
    };
    const ids = await put(...Object.values(cases).map((body) => ({ kind: "decision", body })));
    for (const [index, text] of Object.keys(cases).entries()) {
      expect(await search.findSubstring(acting(), { kind: "decision", text, limit: 9 })).toEqual([ids[index]]);
    }
  });

  test("reaches past the newest records", async () => {
    const { put, acting } = await library(world);
    const [old] = await put({ kind: "rule", body: "needle" }, ...many(2_500, () => ({ kind: "rule" })));
    expect(await search.findSubstring(acting(), { kind: "rule", text: "EDL", limit: 5 })).toEqual([old]);
  });

  test("fills a page of a fairly common string from further back, or else from the index", async () => {
    const { put, acting } = await library(world);
    const ids = await put(
      ...many(1_500, (index) => ({ kind: "rule", at: index, body: index % 100 ? "hay" : "needle" })),
    );
    const newestFirst = ids.filter((_, index) => index % 100 === 0).toReversed();
    for (const limit of [13, 20]) {
      const found = await search.findSubstring(acting(), { kind: "rule", text: "needle", limit });
      expect(found).toEqual(newestFirst.slice(0, limit));
    }
  });

  test("agrees with a plain scan, before and after trigrams are indexed", async () => {
    const { put, acting, project, bob } = await library(world);
    const web = await project("Web");
    const unit = fc.constantFrom(...Array.from("abAB %_'\"\\*:\n数😀é"));
    const bodies = [
      ...(await fc.sample(fc.string({ unit, maxLength: 12 }), { seed: 2, numRuns: 80 })),
      `${"x".repeat(61_000)}ab%`,
    ];
    const records = bodies.map((body, index) => ({
      kind: "backlog",
      id: newId(0),
      title: "T",
      body,
      at: (index * 37) % 83,
      projectId: index % 2 ? web : null,
    }));
    await put(...records, { kind: "decision", body: "ab" }, { kind: "backlog", body: "ab", ownerId: bob.id });
    const texts = [
      ...(await fc.sample(fc.string({ unit, minLength: 1, maxLength: 3 }), { seed: 3, numRuns: 30 })),
      ...bodies.slice(0, 10).filter(Boolean),
      "ab",
      "xab",
    ];

    const compare = async () => {
      for (const [index, text] of texts.entries()) {
        const query = { kind: "backlog", text, projectId: index % 3 ? undefined : web } as const;
        const expected = records
          .filter(
            ({ body, projectId }) => body.toLowerCase().includes(text.toLowerCase()) && (!query.projectId || projectId),
          )
          .toSorted((one, other) => other.at - one.at)
          .map((record) => record.id);
        expect(await search.findSubstring(acting(), { ...query, limit: 20 }), text).toEqual(expected.slice(0, 20));
        const list = acting().db.selectFrom("search_records as item").select("id").orderBy("at", "desc");
        const listed = await list.where(search.hasSubstring(acting(), "item.id", query)).execute();
        expect(
          listed.map((row) => row.id),
          text,
        ).toEqual(expected);
      }
    };
    expect(await unsplit(acting())).toHaveLength(83);
    await compare();
    await world.runJobs(SECOND);
    expect(await unsplit(acting())).toEqual([]);
    await compare();

    await acting().write((tx) =>
      search.removeRecords(
        tx,
        records.splice(-40).map((record) => record.id),
      ),
    );
    await compare();
  });
});
