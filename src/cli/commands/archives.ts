import type { Command } from "commander";
import { operatorCommand, type OperatorFlags } from "../operator.ts";
import { usageError } from "../output.ts";
import { withSettings } from "../settings.ts";

export interface ArchiveFlags extends OperatorFlags {
  replace?: boolean;
}

const OVERWRITE = ["--replace", "overwrite the file if it exists"] as const;

export function addArchiveCommands(program: Command): void {
  withSettings(program.command("backup <file>").description("save the whole store and its keys, also while serving"))
    .option(...OVERWRITE)
    .action(async (file: string, flags: ArchiveFlags) => (await import("../archives.ts")).runBackup(file, flags));
  withSettings(program.command("restore <file>").description("put a backup in place, with the server stopped"))
    .option("--replace", "move the store or keys that the data folder holds into its backups folder")
    .action(async (file: string, flags: ArchiveFlags) => (await import("../archives.ts")).runRestore(file, flags));
  operatorCommand(program, "export <file>", "write one workspace to a file that `pmq import` reads on either engine")
    .option(...OVERWRITE)
    .option("--markdown", "instead, write one project's memory to this folder, as files to read and diff")
    .option("--project <slug>", "with --markdown; by default, the workspace's default project")
    .action(async (file: string, flags: ArchiveFlags & { markdown?: boolean; project?: string }) => {
      if (flags.markdown) return (await import("../markdown-export.ts")).exportMarkdown(file, flags);
      if (flags.project)
        throw usageError("--project goes with --markdown. Without it, export writes the whole workspace.");
      return (await import("../archives.ts")).runExport(file, flags);
    });
}
