import type { Acting } from "../../core/index.ts";
import { bundleOf } from "../ingest/index.ts";
import type { ProjectRow } from "../projects/index.ts";
import { nameOf, render } from "./page.ts";
import { PAGES } from "./pages.ts";

/** A project's shared memory, as paths and texts that depend on nothing but the records. */
export async function* markdownFiles(acting: Acting, project: ProjectRow): AsyncGenerator<[string, string]> {
  const yaml = await import("yaml");
  for (const [folder, pagesOf] of Object.entries(PAGES)) {
    for await (const page of pagesOf(acting.db, project.workspace_id, project.id))
      yield [`${folder}/${nameOf(page)}`, render(yaml, page)];
  }
  // An agent that owns nothing sees no private article.
  const anyAgent = acting.as({ ...acting.caller, role: "agent", accountId: "" });
  const { files, count } = await bundleOf(anyAgent, project, { limited: false });
  if (count > 0) for (const [path, text] of Object.entries(files)) yield [`wiki/${path}`, text];
}
