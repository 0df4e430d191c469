import { defineFeature } from "../../core/index.ts";
import { searchEverything } from "./search.ts";
import { migrations } from "./tables.ts";
import { splitRecords } from "./trigrams.ts";
import { fillSpaces } from "./vectors/filling.ts";
import { followModel } from "./vectors/following.ts";
import { vectorMigrations } from "./vectors/tables.ts";

export { queryTerms } from "./analyser.ts";
export { foldCase } from "./fold.ts";
export { addRecords, adoptRecords, indexRecords, removeRecords, restateRecords } from "./indexing.ts";
export { outcome, outcomeOf, searchMeta } from "./outcome.ts";
export { rankedSearch } from "./ranked.ts";
export type { Kind, Searchable } from "./record.ts";
export type { SearchScope } from "./shelves.ts";
export { nearestByTerms, similarityOfPairs, type Likeness } from "./similarity.ts";
export { findSubstring, hasSubstring } from "./substring.ts";
export { splitRecords } from "./trigrams.ts";
export { builtInVectorsRetired } from "./vectors/filling.ts";
export { servingSpace } from "./vectors/meaning.ts";
export { compareRecords, nearestRecords } from "./vectors/similarity.ts";
export {
  builtInSimilarities,
  builtInWithoutVectors,
  embedBuiltIn,
  moveToDimension,
  reportSpaces,
} from "./vectors/upkeep.ts";

export const search = defineFeature({
  area: "search",
  migrations: [...migrations, ...vectorMigrations],
  listeners: [followModel],
  operations: [searchEverything],
  jobs: [splitRecords, fillSpaces],
});
