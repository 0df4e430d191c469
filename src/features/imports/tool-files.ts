import { z } from "zod";
import { defineOperation, line, malformed, mayCall, Refusal, type Context } from "../../core/index.ts";
import { projectRef } from "../projects/index.ts";
import { clientFields } from "../sessions/index.ts";
import { projectToPlan } from "../stories/index.ts";
import { MOST_ENTRIES, type Parsed } from "./entry.ts";
import { presentRun, runResult } from "./record.ts";
import { recordRun } from "./run.ts";

const FORMATS = ["beads", "task-master", "backlog-md", "adr", "cursor-rules", "claude-rules", "server-memory"] as const;
export type Format = (typeof FORMATS)[number];

const SCOPES = [
  ["Story", "write_stories"],
  ["Article", "write_knowledge"],
] as const;

/** Refuses before anything is written, and in a preview too, so that a preview never promises too much. */
async function checkAllowed(context: Context, projectId: string | undefined, { entries }: Parsed): Promise<void> {
  const has = (wanted: string): boolean => entries.some(({ kind, error }) => kind === wanted && !error);
  for (const [kind, scope] of SCOPES) {
    if (!has(kind) || mayCall({ scope }, context.caller)) continue;
    const message = `Importing these files needs the ${scope} scope. Use a credential that has it.`;
    throw new Refusal(403, "POSTMQ_SCOPE_INSUFFICIENT", message, { required_scope: scope });
  }
  if (has("Story")) await context.write((tx) => projectToPlan(tx, projectId));
}

export const importToolFiles = defineOperation({
  name: "import_tool_files",
  description:
    "Import the text of other tools' files as stories, backlog items, decisions, rules and articles. It previews by default. `pmq import PATH` finds the files and calls it.",
  effect: "write",
  access: { scope: "write_session_state" },
  route: "POST /imports/tool-files",
  mcp: false,
  input: z.object({
    project_id: projectRef.optional(),
    source_name: line(500),
    files: z
      .array(
        z.object({
          path: line(1_000).describe("With its nearest folders. It is only a label, and is never opened."),
          folder: line(500).optional().describe("The package that it belongs to, from the repository's top."),
          format: z.enum(FORMATS),
          content: z.string().optional().describe("Left out for a file that could not be read as UTF-8 text."),
        }),
      )
      .max(MOST_ENTRIES),
    dry_run: z.boolean().default(true).describe("False commits the new entries."),
    date_order: z.enum(["day_first", "month_first"]).optional(),
    ...clientFields,
  }),
  output: runResult,
  created: () => true,
  async run({ files, source_name, date_order, ...given }, context) {
    if (files.length === 0) throw malformed("files", "must hold at least one file.");
    const { readToolFiles } = await import("./formats/read.ts");
    const parsed = await readToolFiles(files, {
      now: context.now,
      dateOrder: date_order,
      mayFinish: context.caller.role !== "agent",
    });
    await checkAllowed(context, given.project_id, parsed);
    const parser_strategy_id = [...new Set(files.map(({ format }) => format))].join(",");
    const request = { ...given, parser_strategy_id, source_file_name: source_name };
    return presentRun(context.caller, ...(await recordRun(context, request, parsed)));
  },
});
