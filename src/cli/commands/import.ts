import { basename, resolve } from "node:path";
import { Option, type Command } from "commander";
import type { Input, Output } from "../../client/types.ts";
import { kindOfArchive } from "../archive-kind.ts";
import type { OperatorFlags } from "../operator.ts";
import { print, table, usageError } from "../output.ts";
import { withSettings } from "../settings.ts";
import { readText } from "../text-input.ts";

type Request = Input<"import_session_state_file">;
type Run = Output<"import_session_state_file">["import"];

const KINDS = { decisions: "DecisionLog", backlog: "Backlog", sessions: "BuildSession" } as const;
const NOUNS: Record<string, string> = {
  DecisionLog: "a decision log",
  Backlog: "a backlog",
  BuildSession: "a session history",
};

interface ImportFlags extends OperatorFlags {
  project?: string;
  kind?: keyof typeof KINDS;
  dateOrder?: Request["date_order"];
  commit?: boolean;
}

function section(heading: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [[heading, ...lines.map((line) => `  ${line}`)].join("\n")];
}

function where(file: string | undefined, lines: string): string {
  return file === undefined ? `line ${lines}` : `${file}:${lines}`;
}

function describe(run: Run): string {
  const more = run.new_count - run.preview_titles.length;
  const notes = (list: Run["errors"]): string[] =>
    list.map(({ file, line, message }) => `${where(file, String(line))}: ${message}`);
  const leftOut = run.left_out.map(({ file, line, end_line, reason, excerpt }) => [
    `${file ? `${file}:` : ""}${line}${end_line > line ? `-${end_line}` : ""}`,
    reason,
    excerpt,
  ]);
  const counts = `${run.parsed_count} found, ${run.new_count} new, ${run.skipped_count} imported before, ${run.errored_count} with errors`;
  const undated = run.undated_count > 0 ? ` Without a date, and so dated today: ${run.undated_count}.` : "";
  return [
    `${run.source_file_name}, read as ${run.parser_strategy_id === "auto" ? NOUNS[run.aggregate_type] : run.parser_strategy_id}: ${counts}.${undated}`,
    ...section("New:", [...run.preview_titles, ...(more > 0 ? [`and ${more} more`] : [])]),
    ...section("Errors:", notes(run.errors)),
    ...section("Warnings:", notes(run.warnings)),
    ...section(
      "Text in no entry:",
      leftOut.length > 0 ? table(["LINES", "WHY", "STARTS WITH"], leftOut).split("\n") : [],
    ),
    ...(run.next_offset === null
      ? []
      : [`The rest: pmq call get_session_state_import --import_id ${run.import_id} --offset ${run.next_offset}`]),
    run.dry_run ? "This was a preview. Add --commit to import the new entries." : `Imported ${run.committed_count}.`,
  ].join("\n\n");
}

async function runImport(path: string, flags: ImportFlags): Promise<{ import: Run }> {
  const [{ connect }, { findToolFiles }] = await Promise.all([
    import("../connection.ts"),
    import("../import-files.ts"),
  ]);
  const common = { project_id: flags.project, date_order: flags.dateOrder, dry_run: !flags.commit, client_name: "pmq" };
  const files = path === "-" || flags.kind ? undefined : findToolFiles(path);
  if (files) return connect().call("import_tool_files", { ...common, source_name: basename(resolve(path)), files });
  return connect().call("import_session_state_file", {
    ...common,
    aggregate_type: flags.kind && KINDS[flags.kind],
    source_file_name: path === "-" ? "standard input" : basename(path),
    markdown_content: readText(path),
  });
}

export function addImportCommand(program: Command): void {
  const command = program
    .command("import <path>")
    .description(
      "preview or import Beads, Task Master, Backlog.md, ADRs, rule files, server-memory, a markdown ledger (- is stdin), or a workspace that `pmq export` wrote",
    )
    .option("--project <id>", "the project's id or slug")
    .addOption(new Option("--kind <kind>", "read the file as this kind of markdown ledger").choices(Object.keys(KINDS)))
    .addOption(new Option("--date-order <order>", "how to read 03/04/2026").choices(["day_first", "month_first"]))
    .option("--commit", "import the new entries; without it, only preview")
    .option("--workspace <slug>", "for an export: the slug that its workspace gets; by default the one it had");
  // An export goes straight into the store, which the settings name. All else goes through a server.
  withSettings(command).action(async (path: string, flags: ImportFlags) => {
    const archive = flags.kind ? undefined : kindOfArchive(path);
    if (archive === "export") return (await import("../archives.ts")).runWorkspaceImport(path, flags);
    if (archive) throw usageError(`${path} is compressed. Unpack it first, or if it is a backup, use \`pmq restore\`.`);
    if (flags.workspace)
      throw usageError("--workspace is for an export. Other files go to your credential's workspace.");
    const result = await runImport(path, flags);
    print(result, () => describe(result.import));
    if (flags.commit && result.import.errored_count > 0) process.exitCode = 1;
  });
}
