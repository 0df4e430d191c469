import { shelfOf } from "../../src/features/search/statistics.ts";
import { changeSpace, spaceAs } from "../../src/features/search/vectors/spaces.ts";
import { vectorObstacle, VectorSet } from "../../src/store/index.ts";
import { replies } from "../../test/support/model-server.ts";
import { mcpCaller } from "../support/callers.ts";
import { seeded } from "../support/prose.ts";
import { warmLatencies } from "../support/warm.ts";
import { isHidden, STORED } from "./articles.ts";

const DIMENSION = 1_536;
const RECALL_QUERIES = 10;

const TOPICS = Array.from({ length: 400 }, (_, topic) => {
  const random = seeded(7_919 * (topic + 1));
  return Float32Array.from({ length: DIMENSION }, () => random(7) - 3);
});

/** No model runs here. A vector is a mix of three topics and noise, so that it has near and far neighbours. */
function vectorOf(index) {
  const random = seeded(1 + ((index * 2_654_435_761) % 2_147_483_646));
  const [main, second, third] = [0, 1, 2].map(() => TOPICS[random(TOPICS.length)]);
  const [weight, noise] = [1 + random(4), 3 + 2 * random(6)];
  const vector = new Float32Array(DIMENSION);
  let state = 1 + random(2 ** 31 - 2);
  for (let at = 0; at < DIMENSION; at++) {
    // Xorshift, because `random` would take longer than storing the vector does.
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    vector[at] = weight * main[at] + 2 * second[at] + third[at] + (((state >>> 16) * (2 * noise + 1)) >>> 16) - noise;
  }
  return vector;
}

function dot(one, other) {
  let sum = 0;
  for (let at = 0; at < DIMENSION; at++) sum += one[at] * other[at];
  return sum;
}

/**
 * Stores the vectors of the articles that an agent finds, as the job would, and leaves the job nothing to do.
 * Returns their shelf, and their cosines with each of `queries`, by comparing every vector in full.
 */
async function fill({ acting, fill: inBatches }, ids, queries) {
  const { db, caller } = acting;
  const space = await spaceAs(acting, "active");
  const shelf = shelfOf({
    workspace_id: caller.workspaceId,
    kind: "article",
    project_id: null,
    owner_id: null,
    standing: "current",
  });
  const cosines = queries.map(() => []);
  const lengths = queries.map((query) => Math.sqrt(dot(query, query)));
  await inBatches((tx, indexes) => {
    const entries = indexes
      .filter((index) => !isHidden(index))
      .map((index) => ({ id: ids[index], shelf, vector: vectorOf(index) }));
    for (const { vector } of entries) {
      const length = Math.sqrt(dot(vector, vector));
      for (const [place, query] of queries.entries()) cosines[place].push(dot(query, vector) / length / lengths[place]);
    }
    return new VectorSet(tx.db, space.id).put(entries);
  }, STORED);
  await acting.write(async (tx) => {
    await tx.db.deleteFrom("embedding_backlog").execute();
    await changeSpace(tx, space, { dimension: DIMENSION });
  });
  return { set: new VectorSet(db, space.id), shelf, cosines };
}

/** The share of the ten truly nearest that the search of signs finds. */
async function recallAtTen({ set, shelf, cosines }, queries) {
  let found = 0;
  for (const [place, vector] of queries.entries()) {
    const tenth = Float64Array.from(cosines[place]).toSorted().at(-10);
    const hits = await set.nearest({ vector, shelves: [shelf], limit: 10 });
    found += hits.filter((hit) => hit.similarity > tenth - 1e-5).length;
  }
  return (10 * found) / queries.length;
}

/** The times include a call to a stand-in on loopback, which answers at once. */
export async function measureHybrid({ store, pmq, credential, prose, report }, model, ids) {
  const { runtime, acting } = store;
  const obstacle = await vectorObstacle(acting.db);
  if (obstacle) return console.log(`  Hybrid search is not measured: ${obstacle}`);
  // A running server would start to embed the articles itself.
  await pmq.stop();
  await runtime.callAsOperator(
    acting.caller.workspaceId,
    "set_llm_config",
    model.settings({ chat: false, embeddings: true }),
  );
  const queries = Array.from({ length: RECALL_QUERIES }, (_, index) => vectorOf(STORED + index));
  const filled = await fill(store, ids, queries);
  let asked = 0;
  model.embeddings = replies.vectors(() => [...vectorOf(STORED + asked++)]);

  const caller = mcpCaller((await store.serve()).url, credential);
  const random = seeded(7);
  for (const [shape, length] of Object.entries({ "one or two words": 6, "a sentence": 60 })) {
    const { p50, p95 } = await warmLatencies(async () => {
      const { meta } = await caller.call("search", { query: prose.stretch(random, length), kinds: ["article"] });
      if (meta.search_mode !== "combined") throw new Error(`The search was not hybrid: ${JSON.stringify(meta)}`);
    }, 100);
    report(`hybrid search median, ${DIMENSION} dimensions, ${shape}`, { ours: p50 });
    report(`hybrid search p95, ${DIMENSION} dimensions, ${shape}`, { ours: p95, under: 50 });
  }
  report("true ten nearest found", { unit: "%", ours: await recallAtTen(filled, queries), over: 90 });
}
