import { reshelve } from "../../../src/features/knowledge/shelving.ts";
import { indexRecords } from "../../../src/features/search/index.ts";
import { replaceLines } from "../../../src/features/usage/ledger.ts";
import { operations } from "../../../test/support/http-caller.ts";
import { sql } from "../../../test/support/postgres.ts";
import { RECORDS, splitAll } from "../filling.ts";
import { pick } from "../ledger-text.ts";
import { createTicks, idEnding, selectCopies, STORIES_PER_EPIC, tick } from "./copies.ts";
import { TABLES } from "./schema.ts";
import { Stage } from "./stage.ts";

const BATCH = 5_000;
const words = (text) => text.trim().split(/\s+/);

/** What people set up, and what lasts only minutes. A table that is named nowhere here gets `RECORDS` rows. */
const NOT_GROWING = words(`installation workspaces projects accounts passkeys signups policies policy_versions
  policy_acknowledgments model_configs oauth_grants oauth_tokens embedding_spaces custody_owners intake_sources entities
  webhook_keys rule_sets jobs sign_in_links article_proposals embedding_backlog ingest_parts reviewers`);
/** Sums of other tables, which are worked out from the copies or else left empty. */
const SUMS = words(`decision_tallies backlog_tallies article_tallies article_tags usage_totals usage_lifetime
  ingest_counts ingest_anomalies`);
/** All rules and locks are live at once. One webhook, corpus and runner own all deliveries, chunks and placements. */
const FEWER = {
  epics: Math.ceil(RECORDS / STORIES_PER_EPIC),
  rules: 1_000,
  channel_locks: 1_000,
  webhooks: 1,
  corpora: 1,
  runners: 1,
};

/** States that a limit or a job keeps from piling up. Such rows are not copied. */
const PASSING = {
  webhook_deliveries: (row) => row.next_attempt_at !== null,
  stories: (row) => row.claimed_until !== null,
  channel_claims: (row) => row.done_at === null,
  ingest_jobs: (row) => row.finished_at === null,
  placements: (row) => row.ended_at === null,
};

const EPIC = `epic || '${idEnding("epics")}'`;
const STORY_NUMBER = "(100 + n / 1000) || '.' || (n % 1000)";
/** Columns whose copies must differ from the walk's rows in more than ids and times. */
const COLUMNS = {
  ...Object.fromEntries(words("title title_key intent").map((column) => [column, "title"])),
  ...Object.fromEntries(words("body body_markdown text content").map((column) => [column, "body"])),
  entry_date: "day",
  "build_sessions.branch": "'work-' || n",
  post_key: "'handoff:job-' || n",
  "stories.number": STORY_NUMBER,
  "stories.sort_key": "(100 + n / 1000) * 10000 + (n % 1000) * 10",
  "story_holders.number": STORY_NUMBER,
  "credentials.expires_at": "1",
  "credentials.rights_end_at": "1",
  "dispatches.expires_at": "1",
  "channel_locks.target": "'lib/' || n",
  "channel_locks.anchor": "'lib/' || n || '/'",
  "memory_notes.session_id": "'talk-' || (n / 10)",
  "runners.name": "'veteran'",
  epic_id: EPIC,
  dependent_epic_id: EPIC,
  prerequisite_epic_id: EPIC,
  "corpora.slug": "'library'",
};

const INDEXED = Object.entries({
  article: "articles",
  decision: "decisions",
  backlog: "backlog_items",
  lesson: "lessons",
  session: "build_sessions",
  story: "stories",
  post: "channel_posts",
});

/** Plays every case once, and returns the rows that they made, by table. */
async function gatherSeeds(stage) {
  const rowsOf = ({ name, keys }) => stage.system.db.selectFrom(name).selectAll().orderBy(keys[0][0]).execute();
  const standing = new Set((await Promise.all(TABLES.map(rowsOf))).flat().map((row) => row.id ?? null));
  const seeds = new Map(TABLES.map((table) => [table, []]));
  await stage.log.open();
  for (const operation of operations.values()) {
    await stage.play(operation, async (caller, args) => {
      await caller.call(operation.name, args);
      await stage.saveNotes();
      const changed = await stage.log.changedTables();
      for (const table of TABLES.filter(({ name }) => changed.includes(name))) {
        const made = (await rowsOf(table)).filter((row) => !standing.has(row.id));
        seeds.get(table).push(...made.filter((row) => (row.workspace_id ?? stage.workspace.id) === stage.workspace.id));
      }
    });
  }
  await stage.log.close();
  return seeds;
}

/** Through the product's own code, where it keeps sums beside the rows. */
async function inBatches(system, query, write) {
  const { rows } = await system.db.raw.query(query, []);
  for (let at = 0; at < rows.length; at += BATCH) await system.write((tx) => write(tx, rows.slice(at, at + BATCH)));
}

async function multiply({ system, project, callers }, seeds, now) {
  const homeOf = new Map();
  for (const [{ name }, rows] of [...seeds].toReversed()) for (const { id } of rows) if (id) homeOf.set(id, name);
  const fixedIds: any = { projects: project, accounts: callers.agent.id };
  for (const name in FEWER) if (FEWER[name] === 1) fixedIds[name] = tick(0, now).stamp + idEnding(name);

  const empty = [];
  for (const [table, made] of seeds) {
    const rows = made.filter((row) => !PASSING[table.name]?.(row));
    if (NOT_GROWING.includes(table.name) || SUMS.includes(table.name)) continue;
    if (rows.length === 0) {
      empty.push(table.name);
      continue;
    }
    const count = FEWER[table.name] ?? RECORDS;
    const { columns, query } = selectCopies(table, rows, count, { homeOf, fixedIds, columns: COLUMNS });
    if (table.name === "usage_lines") {
      await inBatches(system, query, ({ db }, lines) => replaceLines({ db, emit: async () => {} }, [], lines));
    } else await system.write(({ db }) => db.raw.script(`insert into ${table.name} (${columns}) ${query}`));
  }
  if (empty.length > 0) console.log(`  No case leaves a row in ${empty.join(", ")}, so they stay empty.`);
  return fixedIds;
}

async function addSums(system) {
  await inBatches(system, "select * from articles", (tx, articles) => reshelve(tx, [], articles));
  for (const [tallies, source] of Object.entries({ decision_tallies: "decisions", backlog_tallies: "backlog_items" })) {
    const key = TABLES.find(({ name }) => name === tallies).keys[0].join();
    const sums = `insert into ${tallies} (${key}, total) select ${key}, count(*) from ${source} group by ${key}`;
    await system.write(({ db }) => db.raw.script(sums));
  }
}

async function indexAndAudit({ system, project }, now) {
  for (let oldest = RECORDS - 1; oldest >= 0; oldest -= BATCH) {
    const records = Array.from({ length: Math.min(BATCH, oldest + 1) }, (_, offset) => {
      const { n, stamp, age, title, body } = tick(oldest - offset, now);
      const [kind, table] = pick(INDEXED, n);
      return { kind, id: stamp + idEnding(table), title, body, projectId: project, at: now - age };
    });
    await system.write(async (tx) => {
      for (const { kind, id } of records) tx.audit(`${kind}.created`, { subject: id, project });
      await indexRecords(tx, records);
      await splitAll(tx);
    });
  }
}

/** A stage whose one project holds `RECORDS` rows in every table that grows with use. docs/benchmarks.md describes it. */
export async function crowdedStage(bench, engine) {
  const databaseUrl = engine === "postgres" ? await bench.database() : undefined;
  const stage = await Stage.open({ databaseUrl });
  bench.defer(() => stage.world.stop());
  const { system } = stage;
  const [seeds, now] = [await gatherSeeds(stage), system.now];
  await system.write(({ db }) => createTicks(db, RECORDS, now));
  const ids = await multiply(stage, seeds, now);
  await system.write(({ db }) => db.raw.script("drop table ticks"));
  await addSums(system);
  await indexAndAudit(stage, now);
  // As the server's job would have, within a minute.
  await stage.workspace.operator("get_signed_tree_head", { tenant_id: stage.workspace.id });
  // Autovacuum would otherwise do this in the middle of the measurement.
  if (databaseUrl) await sql(databaseUrl, "vacuum analyze");
  return Object.assign(stage, { owners: { webhook_id: ids.webhooks, corpus_id: ids.corpora } });
}
