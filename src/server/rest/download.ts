import { buffer } from "node:stream/consumers";
import type { FastifyInstance } from "fastify";
import type { z } from "zod";
import type { Dispatcher } from "../../core/dispatcher.ts";
import { ARCHIVE_PATH, knowledgeOkfExport } from "../../features/ingest/index.ts";
import { answer, type Visits } from "../visits.ts";

/** The route's entry in OpenAPI's paths. */
export const DOWNLOAD_PATHS = {
  [ARCHIVE_PATH]: {
    get: {
      operationId: "download_knowledge",
      tags: ["knowledge"],
      summary: "knowledge_okf_export's files, as a gzipped tar archive.",
      parameters: [{ name: "project_id", in: "query", schema: { type: "string" } }],
      responses: { 200: { description: "The archive.", content: { "application/gzip": {} } } },
    },
  },
};

export function addDownloadRoute(app: FastifyInstance, prefix: string, dispatcher: Dispatcher, visits: Visits): void {
  app.get(prefix + ARCHIVE_PATH, { onRequest: visits.admit(), exposeHeadRoute: false }, async (request, reply) => {
    const outcome = await dispatcher.dispatch(request.visit, knowledgeOkfExport.name, { ...(request.query as object) });
    if (!outcome.ok) return answer(reply, outcome);
    const { files } = (outcome.body as z.output<typeof knowledgeOkfExport.output>).data;
    const { create, WriteEntry } = await import("tar");
    const mtime = new Date();
    const entries = Object.entries(files).map(([path, text]) => new WriteEntry({ path, mode: 0o644, mtime }, text));
    return reply
      .type("application/gzip")
      .header("content-disposition", 'attachment; filename="knowledge.tar.gz"')
      .send(await buffer(create({ gzip: true }, entries)));
  });
}
