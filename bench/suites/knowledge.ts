// The wiki and its search, on one store of natural text (see support/prose.ts) for each engine.
// Hybrid search needs pgvector in the PostgreSQL that PMQ_TEST_POSTGRES_BIN names.
import { ModelServer } from "../../test/support/model-server.ts";
import { fillArticles } from "../knowledge/articles.ts";
import { measureCatalogue } from "../knowledge/catalogue.ts";
import { measureHybrid } from "../knowledge/hybrid.ts";
import { measureKeyword } from "../knowledge/keyword.ts";
import { emptyStore, RECORDS } from "../support/filling.ts";
import { Prose } from "../support/prose.ts";

export default async function run(bench) {
  const prose = new Prose();
  for (const engine of bench.engines) {
    const model = await ModelServer.start();
    bench.defer(() => model.close());
    const store = await emptyStore(bench, engine, ["listed-only", `models=${new URL(model.url).host}`]);
    const ids = await fillArticles(store, prose);
    const pmq = await store.serve();
    const report = (what, figure) =>
      bench.report({ name: `${what}, ${RECORDS} articles (${engine})`, unit: "ms", ...figure });
    const wiki = { store, pmq, credential: await pmq.credential("alice"), prose, report };
    await measureCatalogue(wiki);
    await measureKeyword(wiki);
    await measureHybrid(wiki, model, ids);
    await bench.cleanUp();
  }
}
