import { defineFeature } from "../../core/index.ts";
import * as answers from "./answers.ts";
import { knowledgeBulkDelete } from "./bulk-delete.ts";
import { knowledgeBulkPublish } from "./bulk-publish.ts";
import * as catalogue from "./catalogue.ts";
import { knowledgeAssertConflict, knowledgeConflicts } from "./conflicts.ts";
import { knowledgeCreate } from "./create.ts";
import * as discovery from "./discovery.ts";
import * as graph from "./graph.ts";
import { knowledgeHeatIndex } from "./heat.ts";
import * as lifecycle from "./lifecycle.ts";
import { knowledgeLink, knowledgeUnlink } from "./links.ts";
import { synthesiseMerge } from "./merge.ts";
import { compareArticle } from "./neighbours.ts";
import { knowledgeGet, knowledgeProgressiveDrill } from "./open.ts";
import { knowledgeRevisions } from "./revisions.ts";
import { knowledgeSearch } from "./search.ts";
import { migrations } from "./tables.ts";
import { knowledgeUpdate } from "./update.ts";
import { knowledgeResolveConflict } from "./verdicts.ts";

export { capturesCounted, countCapture, flushCaptures } from "./capture.ts";
export { createArticle, creationSchema } from "./create.ts";
export { articleInput, type ArticleInput } from "./draft.ts";
export { category, checkReservedTags, linkType, queryText, readMetadata, sourceType, type LinkType } from "./fields.ts";
export { insertLink } from "./links.ts";
export { findArticles, findRows, liveFor, seenBy, tagsOf } from "./lookup.ts";
export { articleSchema, presentArticle } from "./record.ts";
export { hitSchema, presentHit } from "./search.ts";
export { eraseArticles, restateArticles } from "./storage.ts";
export { SYSTEM_ARTICLES } from "./system.ts";
export type { Article, ArticleRow, LinkRow } from "./tables.ts";
export { holdsTitle, keyTwin, titleTwin } from "./twins.ts";
export { updateArticle } from "./update.ts";

export const knowledge = defineFeature({
  area: "knowledge",
  migrations,
  jobs: [compareArticle, synthesiseMerge],
  operations: [
    knowledgeCreate,
    knowledgeGet,
    knowledgeSearch,
    knowledgeUpdate,
    knowledgeRevisions,
    ...Object.values(catalogue),
    ...Object.values(answers),
    knowledgeHeatIndex,
    knowledgeProgressiveDrill,
    ...Object.values(lifecycle),
    knowledgeBulkPublish,
    knowledgeBulkDelete,
    knowledgeLink,
    knowledgeUnlink,
    ...Object.values(graph),
    ...Object.values(discovery),
    knowledgeConflicts,
    knowledgeAssertConflict,
    knowledgeResolveConflict,
  ],
});
export { insertPastArticle } from "./past.ts";
