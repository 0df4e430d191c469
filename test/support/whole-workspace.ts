import { join } from "node:path";
import { sql } from "kysely";
import { expect } from "vitest";
import { readKey, writeNewKey } from "../../src/cli/custody-keys.ts";
import { lcp1, SECOND } from "../../src/core/index.ts";
import { ownedBy, readCatalogue } from "../../src/features/transfer/index.ts";
import { bindRepo, issueEvent, joinRunner, queueStory, sendWebhook } from "./delivery.ts";
import { HttpCaller, operations } from "./http-caller.ts";
import { bodies, post } from "./mail.ts";
import { MODEL_KEY, modelFor } from "./model-server.ts";
import { hookUp } from "./receiver.ts";
import { cases, roleFor } from "./staging.ts";
import { scratchFolder } from "./system.ts";
import { demoWeek } from "./week.ts";
import { write } from "./wiki.ts";
import { World } from "./world.ts";

const AWKWARD = "Quotes \" ' \\, a tab\t, line\u2028separators\r\nand 日本語 🚀";

/** Walk cases that leave rows in tables which the demo week does not touch. */
const CASES = [
  "archive_ingestion_anomaly",
  "corpus_index",
  "create_sign_in_link",
  "declare_entity",
  "finish_passkey_registration",
  "grant_oauth_request",
  "import_tool_files",
  "memory_promote",
  "record_build_session_work",
];

async function walk(scene, name) {
  const me = scene[roleFor(operations.get(name))];
  await me.call(name, await cases[name].given?.({ ...scene, me }));
}

async function enrolSigner({ user, workspace }) {
  const [file, other] = ["owner.pem", "agent.pem"].map((name) => join(scratchFolder(), name));
  const agent_pubkey = writeNewKey(other);
  await user.call("set_custody_owner_key", { owner_pubkey: writeNewKey(file) });
  const attestation = lcp1.signDigest(lcp1.attestationDigest(workspace.id, agent_pubkey, [], ""), readKey(file));
  await user.call("dispatch", { role: "agent", agent_id: "agent", agent_pubkey, attestation });
}

/**
 * Fills a workspace until every table has rows of it, and stops the world's jobs so that it stays as it is. Returns
 * what `expectServedWhole` needs, as plain data.
 */
export async function fillEveryTable(world) {
  const { workspace } = await demoWeek(world);
  const project = (await workspace.operator("create_project", { name: "Main" })).project.project_id;
  const scene: any = { world, workspace, project };
  for (const role of ["agent", "orchestrator", "user"]) scene[role] = await workspace.account(role, role);
  const { agent, user } = scene;
  await user.call("set_default_project", { project_id: project });
  for (const name of CASES) await walk(scene, name);
  const policy = await cases.acknowledge_policies.given({ ...scene, me: agent });
  for (const caller of [agent, user]) await caller.call("acknowledge_policies", policy);
  await enrolSigner(scene);

  const intake = await bindRepo(user);
  const story_id = await queueStory(user);
  await (await joinRunner(user)).take(story_id);
  await user.call("report_token_usage", {
    story_id,
    input_tokens: 10,
    output_tokens: 5,
    model_name: "m",
    cost_millicents: 7,
  });
  const { hook } = await hookUp(world, user);
  await post(agent, user, "Hooked");
  const article_id = await write(agent, "Awkward text", AWKWARD, { project_id: project, tags: ["zeppelin"] });
  await user.call("knowledge_get", { article_id });
  await user.call("knowledge_bulk_delete", { article_ids: [article_id], hard: true, dry_run: true });
  await modelFor(scene, { embeddings: true });
  await world.runJobs(5 * SECOND);
  await world.runJobs(5 * SECOND);
  await world.server.jobs.stop();

  // These are left waiting.
  await post(user, agent, AWKWARD);
  await agent.call("memory_remember", { text: "Not embedded yet." });
  await user.call("knowledge_ingest", { project_id: project, source_type: "manual", content: "# Later\nA page." });
  const signup = { workspace_id: workspace.id, email: "a@example.com", address_hash: "none", created_at: 0 };
  await world.tamper((db) => db.insertInto("signups").values(signup).execute());
  const { data: head } = await user.call("get_signed_tree_head", { tenant_id: workspace.id });
  await world.restart();
  await world.server.jobs.stop();

  return {
    now: world.clock.now(),
    workspace_id: workspace.id,
    credentials: { agent: agent.identity.credential, user: user.identity.credential },
    verifier_key: head.verifier_key,
    intake: { webhook_path: intake.webhook_path, webhook_secret: intake.webhook_secret },
    ...hook,
    article_id,
    story_id,
  };
}

export async function emptyTables(db, workspaceId) {
  const catalogue = await readCatalogue(db);
  const empty = [];
  for (const table of catalogue.filter(({ holds }) => holds === "records")) {
    const any = sql`select 1 from ${sql.id(table.name)} where ${ownedBy(catalogue, table, { workspaceId })} limit 1`;
    if ((await any.execute(db)).rows.length === 0) empty.push(table.name);
  }
  return empty;
}

/** Reads back, and goes on using, what `fillEveryTable` left, wherever it is now. */
async function expectWhole(world, facts) {
  const { workspace_id: tenant_id, article_id, story_id } = facts;
  const [agent, user] = ["agent", "user"].map(
    (role) => new HttpCaller(world.url, { credential: facts.credentials[role] }),
  );
  const shown = async (name, args?) => JSON.stringify(await user.call(name, args));
  const shop = { project_id: "storefront" };

  expect(await bodies(agent)).toEqual([AWKWARD]);
  expect((await user.call("knowledge_get", { article_id })).data.body).toBe(AWKWARD);
  expect(await shown("list_projects")).toContain("Charges, refunds");
  expect(await shown("list_decision_log", shop)).toContain("Search with PostgreSQL trigrams");
  expect(await shown("list_build_sessions", shop)).toContain("saved-cards");
  expect(await shown("get_story", { story_id })).toContain("Take payments");
  expect((await agent.call("memory_list")).data.length).toBe(2);
  for (const list of ["list_backlog_items", "list_rules", "channel_recent"])
    expect((await user.call(list, shop)).data, list).not.toEqual([]);
  for (const list of ["list_token_budgets", "list_passkeys", "list_oauth_grants", "list_webhooks", "corpus_list"])
    expect((await user.call(list)).data, list).not.toEqual([]);

  // By a word, by a tag, which only the index knows as a word of the title, and by part of a word.
  expect(await shown("search", { query: "idempotency keys" })).toContain("Keep idempotency keys for 24 hours");
  expect(await shown("search", { query: "zeppelin" })).toContain(article_id);
  expect(await shown("search_build_sessions", { ...shop, q: "ccount cart" })).toContain("cart-merge");
  await write(agent, "Written afterwards", "An aardvark.");
  expect(await shown("search", { query: "aardvark" })).toContain("Written afterwards");

  // Each needs a sealed secret: the intake's, the webhook's and the audit log's signing key.
  expect((await sendWebhook(world.url, facts.intake, issueEvent(7))).http).toBeLessThan(300);
  expect((await user.call("test_webhook", { webhook_id: facts.webhook_id })).test.delivered).toBe(false);
  expect((await user.call("get_signed_tree_head", { tenant_id })).data.verifier_key).toBe(facts.verifier_key);
  expect((await user.call("verify_audit_log")).verification.intact).toBe(true);
  const { store, services } = world.server.runtime;
  const { config } = await store.reader
    .selectFrom("model_configs")
    .selectAll()
    .where("workspace_id", "=", tenant_id)
    .executeTakeFirst();
  expect(services.vault.decrypt(JSON.parse(config).api_key.sealed)).toContain(MODEL_KEY);
}

/** Serves an existing store at the time that `facts` were taken, and expects the workspace in it. */
export async function expectServedWhole(store, facts) {
  const world = new World(store.databaseUrl ? "postgres" : "sqlite");
  world.clock.advance(facts.now - world.clock.now());
  await world.start({ settings: { secretKey: undefined, ...store } });
  await expectWhole(world, facts).finally(() => world.stop());
  expect(world.faults).toEqual([]);
}
