import { defineFeature } from "../../core/index.ts";
import { corpusCreate, corpusDelete, corpusList } from "./catalogue.ts";
import { purgeCorpus } from "./chunks.ts";
import { embedChunks, embedWhenConfigured } from "./embedding.ts";
import { corpusIndex } from "./indexing.ts";
import { corpusSearch } from "./search.ts";
import { migrations } from "./tables.ts";

export { purgeCorpus, removeChunks } from "./chunks.ts";

export const corpora = defineFeature({
  area: "knowledge",
  migrations,
  listeners: [embedWhenConfigured],
  jobs: [embedChunks, purgeCorpus],
  operations: [corpusCreate, corpusIndex, corpusList, corpusSearch, corpusDelete],
});
