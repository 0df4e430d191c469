import type { Command } from "commander";
import type { Acting } from "../../core/index.ts";
import type * as Purging from "../../features/purge/index.ts";
import type { Runtime } from "../../server/runtime.ts";
import { chosenWorkspace, operatorCommand, withRuntime, type OperatorFlags } from "../operator.ts";
import { print, say, table, usageError } from "../output.ts";
import { withSettings } from "../settings.ts";
import { readText } from "../text-input.ts";

interface Flags extends OperatorFlags {
  commit?: boolean;
  scrub?: boolean;
  keepCopies?: boolean;
}

const MOST_LISTED = 50;
const PROGRESS_EVERY_MS = 1_000;
const NOT_SCRUBBED = "The database's files still hold the old bytes. Run `pmq purge scrub`.";

function describe({ records, rows }: Purging.Purge, workspace = "default"): string {
  if (records.length + Object.keys(rows).length === 0)
    return `There is nothing to erase in the workspace ${workspace}.`;
  const listed = records
    .slice(0, MOST_LISTED)
    .map(({ id, table: kind, title = "", copy }) => [id, kind + (copy ? " (copy)" : ""), title.slice(0, 60)]);
  const more = records.length > MOST_LISTED ? `\n… and ${records.length - MOST_LISTED} more, which --json lists.` : "";
  return `${table(["RECORD", "KIND", "TITLE"], listed)}${more}\n\n${table(["TABLE", "ROWS"], Object.entries(rows))}\n`;
}

function reportLeft(verb: string, places: readonly string[]): string {
  process.exitCode = 1;
  return `The text ${verb} in:\n  ${places.join("\n  ")}\nChange those, or purge what they belong to, and run this again.`;
}

function showProgress(): Purging.Progress {
  let shownAt = performance.now();
  return (what, rows) => {
    if (performance.now() - shownAt < PROGRESS_EVERY_MS) return;
    shownAt = performance.now();
    say(`Erasing ${what}: ${rows}`);
  };
}

/** Whether the files are now free of deleted text, as far as pmq can see to it. */
async function scrub({ services: { settings } }: Runtime): Promise<boolean> {
  if (settings.databaseUrl) {
    say("PostgreSQL keeps the old bytes until you run VACUUM FULL: see docs/purging.md.");
    return false;
  }
  say("Rewriting the database file. Writes wait meanwhile.");
  if (await (await import("../../store/sqlite-scrub.ts")).scrubSqlite(settings.dataFolder)) return true;
  throw usageError(`Another process, such as a backup, kept the database busy. ${NOT_SCRUBBED}`);
}

function purge(
  flags: Flags,
  prepare: (purging: typeof Purging, acting: Acting) => Promise<Purging.Purge>,
): Promise<void> {
  return withRuntime(flags, async (runtime) => {
    const [purging, core] = await Promise.all([import("../../features/purge/index.ts"), import("../../core/index.ts")]);
    const acting = runtime.operator.as(
      core.internalCaller("operator", await chosenWorkspace(runtime, flags.workspace ?? "default")),
    );
    const planned = await prepare(purging, acting);
    const preview = { records: planned.records, rows: planned.rows };
    say(describe(planned, flags.workspace));
    if (!flags.commit) {
      const { staying = [] } = planned;
      if (staying.length > 0) say(reportLeft("would stay", staying));
      return print(
        { committed: false, ...preview, left: staying },
        () => "Nothing was erased. Add --commit to erase it for good.",
      );
    }

    const left = await planned.commit(showProgress());
    if (!flags.scrub) say(NOT_SCRUBBED);
    const scrubbed = flags.scrub === true && (await scrub(runtime));
    const ending =
      left.length > 0 ? reportLeft("is still", left) : "Erased. Backups and exports made earlier still hold it.";
    print({ committed: true, ...preview, scrubbed, left }, () => ending);
  });
}

function erasing(command: Command): Command {
  return command
    .option("--commit", "erase for good; without it, only show what would go")
    .option("--no-scrub", "leave rewriting the SQLite file to a later `pmq purge scrub`");
}

export function addPurgeCommands(program: Command): void {
  const parent = program.command("purge").description("preview, then erase records, a text, a project or a workspace");
  erasing(
    operatorCommand(parent, "record <id...>", "records of any kind, with their revisions and pmq's copies of them"),
  )
    .option("--keep-copies", "leave the records that pmq made from these, or made them from")
    .action((ids: string[], flags: Flags) =>
      purge(flags, (purging, acting) => purging.purgeOfRecords(acting, ids, flags)),
    );
  erasing(
    operatorCommand(parent, "text", "every record that holds the text on standard input, such as a pasted secret"),
  ).action((flags: Flags) => {
    if (process.stdin.isTTY) say("Paste the text, then press Enter and Ctrl-D.");
    const text = readText("-").trim();
    return purge(flags, (purging, acting) => purging.purgeOfText(acting, text));
  });
  erasing(operatorCommand(parent, "project <slug>", "a project and all that is in it")).action(
    (slug: string, flags: Flags) => purge(flags, (purging, acting) => purging.purgeOfProject(acting, slug)),
  );
  erasing(
    withSettings(parent.command("workspace <slug>").description("all of a workspace but its slug and its audit log")),
  ).action((workspace: string, flags: Flags) =>
    purge({ ...flags, workspace }, (purging, acting) => purging.purgeOfWorkspace(acting)),
  );
  withSettings(parent.command("scrub").description("rewrite the SQLite file without the bytes of deleted rows")).action(
    async (flags: Flags) => {
      const scrubbed = await withRuntime(flags, scrub);
      print({ scrubbed }, () => (scrubbed ? "Done." : "Nothing was changed."));
    },
  );
}
