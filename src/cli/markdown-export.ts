import { internalCaller } from "../core/index.ts";
import { markdownFiles } from "../features/markdown/index.ts";
import { chooseProject } from "../features/projects/index.ts";
import type { Runtime } from "../server/runtime.ts";
import { writeFolder, type FolderReport } from "./markdown-folder.ts";
import { chosenWorkspace, withRuntime, type OperatorFlags } from "./operator.ts";
import { print, say } from "./output.ts";

const FILES_PER_NOTE = 5_000;

async function* withProgress<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
  let count = 0;
  for await (const item of items) {
    yield item;
    if (++count % FILES_PER_NOTE === 0) say(`${count} files so far`);
  }
}

export async function writeMarkdown(
  runtime: Runtime,
  workspaceId: string,
  folder: string,
  ref?: string,
): Promise<FolderReport> {
  const acting = runtime.operator.as(internalCaller("operator", workspaceId));
  const project = await chooseProject(acting, ref);
  return writeFolder(folder, project.id, withProgress(markdownFiles(acting, project)));
}

/** `pmq export --markdown DIR [--project SLUG]`. */
export async function exportMarkdown(folder: string, flags: OperatorFlags & { project?: string }): Promise<void> {
  const report = await withRuntime(flags, async (runtime) =>
    writeMarkdown(runtime, await chosenWorkspace(runtime, flags.workspace ?? "default"), folder, flags.project),
  );
  print(report, ({ written, unchanged, removed, kept }) => {
    const summary = `${folder}: ${written} written, ${unchanged} unchanged, ${removed} removed.`;
    const advice = "These are not as pmq wrote them, and were left alone. Move them away and export again:";
    return kept.length > 0 ? [summary, advice, ...kept].join("\n") : summary;
  });
  if (report.kept.length > 0) process.exitCode = 1;
}
