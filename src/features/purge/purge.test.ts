import { expect, test } from "vitest";
import { appendDecision, fileItem, startSession } from "../../../test/support/ledgers.ts";
import { createRule, fileLesson, proposal, proposeCandidates } from "../../../test/support/lessons.ts";
import { post } from "../../../test/support/mail.ts";
import { modelFor } from "../../../test/support/model-server.ts";
import { commit, filesMatching, operatorOf, placesMatching, tablesMatching } from "../../../test/support/purging.ts";
import { hookUp } from "../../../test/support/receiver.ts";
import { stage } from "../../../test/support/staging.ts";
import { advance, dispatched, plan } from "../../../test/support/stories.ts";
import { onVectorEngines } from "../../../test/support/vectors.ts";
import { write } from "../../../test/support/wiki.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { purgeOfProject, purgeOfRecords, purgeOfText, purgeOfWorkspace } from "./index.ts";

/** Any two of the Georgian letters in a row betray a trigram or a term, however an index packs them. */
const SECRET = "qzvkxw9 ქართულენა";
const TRACE = /qzvkxw9|[ა-ჰ]{2}/i;
const TEXT = `Deploy with ${SECRET} today`;

async function story({ orchestrator }, fields = {}) {
  const stories = await plan(orchestrator, ["1.1", "1.2"]);
  await orchestrator.call("update_story", { story_id: stories["1.1"].id, title: TEXT, ...fields });
  return { ...stories["1.1"], title: TEXT };
}

/** Each writes the secret into a kind of record, and returns the id by which it is to be purged. */
const IN_A_PROJECT = {
  async "a decision"({ me }) {
    return (await appendDecision(me, { title: TEXT, body_markdown: TEXT })).decision_log_entry_id;
  },
  "a session": async ({ me }) => (await startSession(me, { intent: TEXT })).build_session_id,
  async "a backlog item that became a story"({ me, orchestrator }) {
    const { epic_id } = (await plan(orchestrator, ["2.1"]))["2.1"];
    const item = await fileItem(me, { title: TEXT, body_markdown: TEXT });
    await orchestrator.call("promote_backlog_item", { ...item, epic_id, number: "2.2" });
    return item.backlog_item_id;
  },
  async "a lesson that became a rule"(scene) {
    const lesson_id = await fileLesson(scene, "leak", { applicable_to: ["qzvkxw9"] });
    const texts = { pattern_markdown: TEXT, prevention_mechanism_markdown: TEXT };
    await scene.me.call("update_lesson_status", { lesson_id, new_status: "enforced", ...texts });
    await scene.me.call("derive_rule", { source_lesson_id: lesson_id });
    return lesson_id;
  },
  async "a candidate that became a lesson"(scene) {
    const [candidate_id] = await proposeCandidates(scene, proposal(TEXT));
    await scene.me.call("promote_lesson_candidate", { candidate_id, lesson_slug: "promoted" });
    return candidate_id;
  },
  "a rule": (scene) => createRule(scene, "leaky", { body_markdown: TEXT }),
  async "an article's earlier revision"({ me, project }) {
    const article_id = await write(me, TEXT, TEXT, { project_id: project, tags: ["qzvkxw9"] });
    await me.call("knowledge_update", { article_id, title: "Deploying", body: "Ask the operator." });
    return article_id;
  },
  "a private memory": async ({ me, project }) =>
    (await me.call("memory_remember", { text: TEXT, project_id: project })).data.id,
  async "a post that became an article"({ me, project }) {
    const { post: posted } = await me.call("channel_post", { project_id: project, body: TEXT });
    await me.call("channel_graduate", { post_id: posted.id, title: "Graduated" });
    return posted.id;
  },
  async "a story, with its notices and webhook deliveries"(scene) {
    await hookUp(scene.world, scene.user, { events: ["story", "message"] });
    const on = await advance(await story(scene), "implementing", scene.me);
    await scene.me.call("request_review", on);
    return on.story_id;
  },
  async "an epic"({ orchestrator }) {
    const { epic_id, id } = (await plan(orchestrator, ["3.1"]))["3.1"];
    await orchestrator.call("update_story", { story_id: id, description: TEXT });
    return epic_id;
  },
  async "a corpus"({ me, project }) {
    const spec = { slug: "spec", name: "Spec", mode: "server_embedded", embedding_model: "small", dim: 64 };
    const corpus_id = (await me.call("corpus_create", { ...spec, project_id: project })).data.id;
    await me.call("corpus_index", { corpus_id, chunks: [{ source_ref: "a.pdf", locator: { page: 1 }, text: TEXT }] });
    return corpus_id;
  },
  async "an imported decision"({ me, project }) {
    const file = { source_file_name: "DECISIONS.md", markdown_content: `## 2025-03-01: ${TEXT}\nBecause.` };
    await me.call("import_session_state_from_markdown", { ...file, project_id: project, dry_run: false });
    const { data } = await me.call("list_decision_log", { project_id: project });
    return data.at(-1).decision_log_entry_id;
  },
};

const KINDS = {
  ...IN_A_PROJECT,
  "a message": ({ me, agent }) => post(me, agent, TEXT, { subject: TEXT, idempotency_key: "qzvkxw9" }),
  async "a policy"({ workspace }) {
    return (await workspace.operator("publish_policy", { title: TEXT, body: TEXT, required: false })).policy.policy_id;
  },
};

onBothEngines("a purge", (world) => {
  async function setUp() {
    const { scene } = await stage(world, "agent", "rest");
    return { ...scene, operator: operatorOf(world.server.runtime, scene.workspace) };
  }

  async function fill(scene, kinds) {
    const ids = [];
    for (const make of Object.values<any>(kinds)) ids.push(await make(scene));
    await world.runJobs(2_000);
    return ids;
  }

  async function expectGone({ workspace }, event) {
    expect(await placesMatching(world, TRACE)).toEqual([]);
    expect(await workspace.operator("verify_audit_log")).toMatchObject({ verification: { intact: true } });
    expect((await workspace.operator("browse_audit_log", { event_type: event })).data).not.toEqual([]);
  }

  test("of each kind of record, by its id, leaves its text nowhere", async () => {
    const scene = await setUp();
    for (const id of await fill(scene, KINDS)) {
      const purge = await purgeOfRecords(scene.operator, [id]);
      expect(purge.records[0].id).toBe(id);
      await commit(purge);
    }
    // Deleting rows is not enough: the bytes stay until the files are rewritten.
    if (world.engine === "sqlite") expect(filesMatching(world.settings.dataFolder, TRACE)).not.toEqual([]);
    await expectGone(scene, "record.purged");
  });

  test("of a text takes every record that holds it, and empties optional fields", async () => {
    const scene = await setUp();
    await fill(scene, KINDS);
    await scene.user.call("update_project", { project_id: "main", description: TEXT });
    const spared = await appendDecision(scene.me);
    const purge = await purgeOfText(scene.operator, SECRET.toUpperCase().slice(0, 8) + SECRET.slice(8));
    expect(JSON.stringify(purge)).not.toMatch(TRACE);
    expect(await commit(purge)).toEqual([]);
    // The article itself was clean but for this tag.
    expect(await tablesMatching(world, /[ა-ჰ]{2}/)).toEqual([]);
    expect((await scene.me.call("knowledge_list")).data.map(({ title }) => title)).toEqual(["Deploying"]);
    await commit(purgeOfRecords(scene.operator, [(await scene.me.call("knowledge_list")).data[0].id]));
    await expectGone(scene, "text.purged");
    await scene.me.call("get_decision_log_entry", spared);
  });

  test("of a text finds it inside JSON, keeps to its workspace, and names what it cannot erase", async () => {
    const [scene, other] = [await setUp(), await setUp()];
    const text = 'pass"word\\9\nsecond';
    const [, theirs] = [await post(scene.me, scene.agent, text), await post(other.me, other.agent, text)];
    const purge = await purgeOfText(scene.operator, text.replace("\n", "\r\n"));
    expect(purge.records).toMatchObject([{ table: "messages" }]);
    await commit(purge);
    await other.me.call("get_message", { message_id: theirs });

    await scene.user.call("update_project", { project_id: "main", name: "Named hunter22" });
    expect((await purgeOfText(scene.operator, "hunter22")).staying).toEqual([`projects.name of ${scene.project}`]);
    expect(await commit(purgeOfText(scene.operator, "hunter22"))).toEqual([`projects.name of ${scene.project}`]);
    await expect(purgeOfText(scene.operator, "short")).rejects.toThrow("at least 8");
  });

  test("of a project leaves the others, and ends its dispatches", async () => {
    const scene = await setUp();
    await fill(scene, IN_A_PROJECT);
    const { data } = await scene.orchestrator.call("list_stories", { project_id: "main" });
    const lead = await dispatched(scene.user, scene.orchestrator, "orchestrator");
    const minted = await lead.call("dispatch", {
      role: "agent",
      agent_id: "agent",
      story_id: data[0].id,
      parent_dispatch_id: lead.dispatchId,
    });
    await scene.workspace.operator("create_project", { name: "Side" });
    await appendDecision(scene.agent, { project_id: "side" });
    await commit(purgeOfProject(scene.operator, "main"));

    await expectGone(scene, "project.purged");
    expect(await tablesMatching(world, new RegExp(`"project_id":"${scene.project}"`))).toEqual(["audit_entries"]);
    expect((await scene.agent.call("search", { query: "SQLite" })).data).toMatchObject([{ title: "Use SQLite" }]);
    const worker = scene.agent.with({ credential: minted.data.api_key.raw_key });
    expect((await worker.refusal("list_projects")).code).toBe("POSTMQ_UNAUTHENTICATED");
  });

  test("of a workspace leaves only its slug and its chain", async () => {
    const [scene, other] = [await setUp(), await setUp()];
    await fill(scene, KINDS);
    await scene.user.call("corpus_delete", { corpus_id: "spec" });
    const spared = await appendDecision(other.me);
    await commit(purgeOfWorkspace(scene.operator));

    await expectGone(scene, "workspace.purged");
    const left = await tablesMatching(world, new RegExp(scene.workspace.id));
    expect(left.filter((table) => !table.startsWith("audit_"))).toEqual(["workspaces"]);
    expect((await scene.me.refusal("list_projects")).code).toBe("POSTMQ_UNAUTHENTICATED");
    await other.me.call("get_decision_log_entry", spared);
  });

  test("keeps counts right, and spares relatives that do not repeat the text", async () => {
    const scene = await setUp();
    const { me, operator } = scene;
    const parent = await fileItem(me, { title: "The parent" });
    const child = await fileItem(me, { parent_backlog_item_id: parent.backlog_item_id });
    const first = await appendDecision(me);
    const correction = {
      corrects_entry_id: first.decision_log_entry_id,
      title: "Use SQLite",
      body_markdown: "Mended.",
    };
    await me.call("correct_decision_log", correction);
    const unrelated = await write(me, "Other words", "Nothing in common.", { source_id: parent.backlog_item_id });
    await commit(purgeOfRecords(operator, [parent.backlog_item_id, first.decision_log_entry_id]));

    expect((await me.call("get_backlog_item", child)).backlog_item.parent_backlog_item_id).toBeNull();
    expect((await me.call("list_decision_log")).data).toHaveLength(1);
    await me.call("knowledge_get", { article_id: unrelated });
    for (const table of ["backlog_tallies", "decision_tallies"]) {
      const rows = await operator.db
        .selectFrom(table)
        .select("total")
        .where("project_id", "=", scene.project)
        .execute();
      expect(rows).toEqual([{ total: 1 }]);
    }
  });

  test("marks copies in its preview, and can leave them", async () => {
    const scene = await setUp();
    const { post: posted } = await scene.me.call("channel_post", {
      project_id: "main",
      body: "The cache starts cold.",
    });
    await scene.me.call("channel_graduate", { post_id: posted.id, title: "Cold cache" });
    expect(await purgeOfRecords(scene.operator, [posted.id])).toMatchObject({
      records: [{ id: posted.id }, { table: "articles", title: "Cold cache", copy: true }],
      rows: { channel_posts: 1, articles: 1, article_texts: 1 },
    });
    expect((await purgeOfRecords(scene.operator, [posted.id], { keepCopies: true })).rows).toEqual({
      channel_posts: 1,
    });
  });

  test("refuses an unknown id, another workspace's, and what other records rest on", async () => {
    const [scene, other] = [await setUp(), await setUp()];
    const theirs = (await appendDecision(other.me)).decision_log_entry_id;
    for (const id of ["nothing", theirs])
      await expect(purgeOfRecords(scene.operator, [id])).rejects.toThrow("No such record");
    for (const id of [scene.project, scene.me.id, scene.me.credentialId, scene.workspace.id])
      await expect(purgeOfRecords(scene.operator, [id])).rejects.toMatchObject({ code: "POSTMQ_CONFLICT" });
  });
});

onVectorEngines("a purge", (world) => {
  test("takes a record's vectors", async () => {
    const { scene } = await stage(world, "agent", "rest");
    await modelFor(scene, { embeddings: true });
    const id = await write(scene.me, "Embedded");
    await world.runJobs(2_000);
    expect(await tablesMatching(world, new RegExp(id))).toEqual(
      expect.arrayContaining(["vector_values", "vector_blocks"]),
    );
    await commit(purgeOfRecords(operatorOf(world.server.runtime, scene.workspace), [id]));
    expect(await tablesMatching(world, new RegExp(id))).toEqual(["audit_entries"]);
  });
});
