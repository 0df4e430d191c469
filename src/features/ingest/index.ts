import { defineFeature } from "../../core/index.ts";
import { archiveIngestionAnomaly, getIngestionAnomalies } from "./anomalies.ts";
import { countCaptures, watchIngestion } from "./detection.ts";
import { knowledgeExport } from "./export.ts";
import { runIngestion } from "./job.ts";
import { knowledgeOkfExport } from "./okf/export.ts";
import { knowledgeOkfImport } from "./okf/import.ts";
import { knowledgeIngestionJobs, knowledgeIngestionStatus } from "./status.ts";
import { knowledgeIngest } from "./submit.ts";
import { migrations } from "./tables.ts";

export { ARCHIVE_PATH } from "./export.ts";
export { bundleOf, slugOf } from "./okf/export.ts";
export { knowledgeOkfExport };

export const ingest = defineFeature({
  area: "knowledge",
  migrations,
  listeners: [countCaptures],
  jobs: [runIngestion, watchIngestion],
  operations: [
    knowledgeIngest,
    knowledgeIngestionStatus,
    knowledgeIngestionJobs,
    getIngestionAnomalies,
    archiveIngestionAnomaly,
    knowledgeOkfExport,
    knowledgeOkfImport,
    knowledgeExport,
  ],
});
