import { operatorOf } from "../../../test/support/purging.ts";
import { purgeOfRecords } from "../purge/index.ts";
import { expect, test } from "vitest";
import { modelFor, replies } from "../../../test/support/model-server.ts";
import { pair, read, titles, wiki, write } from "../../../test/support/wiki.ts";
import { onBothEngines } from "../../../test/support/world.ts";

onBothEngines("conflicts", (world) => {
  /** Ann has contested an old article with a new one. */
  async function dispute(newFields = {}) {
    const cast = await wiki(world);
    const old = await write(cast.bob, "Timeout", "The limit is thirty seconds.");
    const fresh = await write(cast.ann, "Correction", "We measured a limit of one minute.", newFields);
    await cast.ann.call("knowledge_assert_conflict", { ...pair(fresh, old), evidence: "Measured." });
    const judge = (caller, verdict) =>
      caller.over("rest").attempt("knowledge_resolve_conflict", { ...pair(old, fresh), ...verdict });
    const open = async () => (await cast.boss.call("knowledge_conflicts")).meta.total_count;
    return { ...cast, old, fresh, judge, open };
  }

  test("an assertion hides nothing, is made once, and is judged by another account", async () => {
    const { ann, bob, old, fresh, judge, open, workspace } = await dispute();
    const again = await bob.call("knowledge_assert_conflict", { ...pair(old, fresh), evidence: "Mine." });
    expect(again).toMatchObject({ created: false, data: { assertion: { evidence: "Measured.", untrusted: true } } });
    expect(await titles(bob, "knowledge_search", { query: "limit" })).toHaveLength(2);
    expect((await read(bob, old, { links: "none" })).potential_conflicts).toMatchObject([{ article: { id: fresh } }]);
    for (const self of [ann, await workspace.credential(ann)]) {
      const refused = { status: 409, body: { error: { code: "self_asserted_conflict" } } };
      expect(await judge(self, { disposition: "dismiss" })).toMatchObject(refused);
    }
    await judge(bob, { disposition: "dismiss" });
    expect(await open()).toBe(0);
    const unflagged = { ...pair(old, await write(bob, "Other")), disposition: "dismiss" };
    expect((await bob.refusal("knowledge_resolve_conflict", unflagged)).details.resource).toBe("conflict");
  });

  test("counts up to a thousand pairs, and pages past them", async () => {
    const { ann, workspace } = await wiki(world);
    const ids = await Promise.all(Array.from({ length: 46 }, (_, index) => write(ann, `n${index}x`)));
    const place = { workspace_id: workspace.id, origin: "system", open: 1, created_at: 0 };
    const rows = ids.flatMap((source_id, index) =>
      ids.slice(0, index).map((target_id) => ({ ...place, id: source_id + target_id, source_id, target_id })),
    );
    await world.tamper((db) => db.insertInto("article_conflicts").values(rows).execute());
    const metaAt = async (offset) => (await ann.call("knowledge_conflicts", { offset, limit: 20 })).meta;
    expect(await metaAt(0)).toMatchObject({ total_count: 1_000, total_count_capped: true });
    expect(await metaAt(1_000)).toMatchObject({ next_offset: 1_020, total_count_capped: true });
    const last = await metaAt(1_020);
    expect([last.total_count, last.has_more, last.total_count_capped]).toEqual([1_035, false, undefined]);
  });

  test("asserted pairs lead, and an assertion never overwrites a flag", async () => {
    const { ann, old } = await dispute();
    const echo = await write(ann, "The timeout", "The limit is thirty seconds.");
    const asserted = await ann.call("knowledge_assert_conflict", { ...pair(echo, old), evidence: "Same." });
    expect(asserted).toMatchObject({ created: false, data: { origin: "system", method: "terms" } });
    const { data, meta } = await ann.call("knowledge_conflicts", { limit: 5_000 });
    expect([data.map((row) => row.origin), meta.limit]).toEqual([["asserted", "system"], 1_000]);
    expect(
      (await ann.call("knowledge_resolve_conflict", { ...pair(echo, old), disposition: "dismiss" })).data.executed,
    ).toBe(true);
  });

  test("a supersede takes effect only at high, with evidence, from an orchestrator, and can be undone", async () => {
    const { bob, boss, old, fresh, judge, open } = await dispute();
    const verdict = {
      disposition: "supersede",
      authoritative_article_id: fresh,
      confidence: "high",
      evidence: "Seen.",
    };
    for (const fault of [
      { evidence: undefined },
      { authoritative_article_id: undefined },
      { authoritative_article_id: "X" },
    ]) {
      expect((await judge(boss, { ...verdict, ...fault })).status).toBe(422);
    }
    expect((await judge(bob, verdict)).body.data).toMatchObject({
      confidence: "medium",
      requested_confidence: "high",
      executed: false,
    });
    expect([await open(), (await read(bob, old)).status]).toEqual([1, "published"]);
    await judge(boss, verdict);
    expect(await read(bob, old)).toMatchObject({
      status: "superseded",
      incoming_links: [{ relationship_type: "supersedes" }],
    });
    expect([await open(), await titles(bob, "knowledge_search", { query: "limit" })]).toEqual([0, ["Correction"]]);
    expect((await judge(boss, { ...verdict, authoritative_article_id: old })).status).toBe(409);
    expect((await boss.call("knowledge_unpublish", { article_id: old })).data.status).toBe("draft");
  });

  test("a merge makes one draft of both texts, and keeps its sources", async () => {
    const { bob, judge, fresh, workspace } = await dispute();
    expect((await judge(bob, { disposition: "merge" })).body.data.executed).toBe(false);
    const merge = async () =>
      (await judge(bob, { disposition: "merge", confidence: "high" })).body.data.merged_article_id;
    const merged = await read(bob, await merge());
    expect(merged).toMatchObject({
      status: "draft",
      links_total: 2,
      body: expect.stringMatching(/thirty[^]*one minute/),
    });
    expect(await merge()).toBe(merged.id);
    const { records } = await purgeOfRecords(operatorOf(world.server.runtime, workspace), [fresh]);
    expect(records).toMatchObject([{ id: fresh }, { id: merged.id, copy: true }]);
    expect((await bob.call("knowledge_stats")).by_status).toMatchObject({ published: 2, draft: 1 });
  });

  test("a model rewrites the merged draft, and loses nothing when it cannot", async () => {
    for (const [reply, body] of [
      [replies.answer({ body: "One text." }), /^One text\.$/],
      [replies.refusal(), /thirty/],
    ] as const) {
      const { bob, judge, workspace } = await dispute();
      (await modelFor({ world, workspace }, { embeddings: false })).next(reply);
      const { data } = (await judge(bob, { disposition: "merge", confidence: "high" })).body;
      await world.runJobs();
      expect(await read(bob, data.merged_article_id)).toMatchObject({
        status: "draft",
        body: expect.stringMatching(body),
      });
    }
  });

  test("a private article neither replaces a shared one nor leaks through a merge", async () => {
    const { ann, bob, boss, fresh, judge } = await dispute({ metadata: { visibility: "owner" } });
    const firm = { confidence: "high", evidence: "Seen.", authoritative_article_id: fresh };
    expect((await judge(boss, { ...firm, disposition: "supersede" })).status).toBe(422);
    await judge(boss, { ...firm, disposition: "merge" });
    expect(await titles(bob, "knowledge_list")).toEqual(["Timeout"]);
    expect(await titles(ann, "knowledge_list", { status: "draft" })).toEqual(["Correction (merged)"]);
  });
});
