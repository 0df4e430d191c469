import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Settings } from "../core/settings.ts";
import { DEFAULT_WORKSPACE, listWorkspaces } from "../features/identity/index.ts";
import { writeBackup } from "../server/archives/backup.ts";
import { exportWorkspace } from "../server/archives/export.ts";
import { checkRoom, importWorkspace, inspectExport } from "../server/archives/import.ts";
import { restoreBackup } from "../server/archives/restore.ts";
import { totalOf } from "../server/archives/row-file.ts";
import { openVault } from "../server/secret-key.ts";
import { openStore, type Store } from "../store/index.ts";
import { appliedMigrations } from "../store/migrations.ts";
import type { ArchiveFlags } from "./commands/archives.ts";
import { kindOfArchive } from "./archive-kind.ts";
import { withRuntime, type OperatorFlags } from "./operator.ts";
import { print, table, usageError } from "./output.ts";
import { count, withProgress } from "./progress.ts";
import { readSettings } from "./settings.ts";

function checkTarget(file: string, { replace }: ArchiveFlags): void {
  if (!existsSync(dirname(file))) throw usageError(`There is no folder ${dirname(resolve(file))}. Create it first.`);
  const existing = statSync(file, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw usageError(`${file} is not a file. Give the name of the file to write.`);
  if (existing && !replace) throw usageError(`${file} exists. Choose another name, or add --replace.`);
  if (existing && existing.size > 0 && (kindOfArchive(file) ?? "compressed") === "compressed")
    throw usageError(`${file} is neither a backup nor an export, so it is not overwritten. Choose another name.`);
}

/** Opens the store as it is, with no upgrade. Returns nothing, and creates none, where there is none. */
async function withStore<Result>(
  settings: Settings,
  work: (store: Store) => Promise<Result>,
): Promise<Result | undefined> {
  if (!settings.databaseUrl && !existsSync(join(settings.dataFolder, "pmq.db"))) return undefined;
  const store = await openStore(settings);
  try {
    return (await appliedMigrations(store.reader)).length > 0 ? await work(store) : undefined;
  } finally {
    await store.close();
  }
}

function placeOf({ databaseUrl, dataFolder }: Settings): string {
  return databaseUrl ? "the PostgreSQL database" : dataFolder;
}

export async function runBackup(file: string, flags: ArchiveFlags): Promise<void> {
  checkTarget(file, flags);
  const settings = await readSettings(flags);
  const manifest = await withStore(settings, async (store) => {
    // A backup with the wrong key would be found useless only when it is needed.
    await openVault(store, settings);
    return withProgress((progress) => writeBackup(store, settings, file, progress));
  });
  if (!manifest) throw usageError(`There is no pmq store in ${placeOf(settings)}. Check --data and --database-url.`);
  const { size: bytes } = statSync(file);
  print(
    { file, bytes, engine: manifest.engine, created_at: manifest.created_at },
    () =>
      `Backed up ${placeOf(settings)} to ${file} (${count(bytes)} bytes). It holds the secret key: keep it private.`,
  );
}

export async function runRestore(file: string, flags: ArchiveFlags): Promise<void> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw usageError(`There is no file ${file}.`);
  if (kindOfArchive(file) === "export") throw usageError(`${file} is one workspace's export. Use \`pmq import\`.`);
  const settings = await readSettings(flags);
  const { manifest, setAside } = await withProgress((progress) =>
    restoreBackup(file, settings, { replace: flags.replace, progress }),
  );
  print({ file, engine: manifest.engine, created_at: manifest.created_at, set_aside: setAside ?? null }, () =>
    [
      `Restored ${placeOf(settings)} as it was at ${manifest.created_at}.`,
      ...(setAside ? [`What it replaced is in ${setAside}.`] : []),
      "A machine that saw later audit entries will raise an alarm: run `pmq audit accept` there.",
    ].join("\n"),
  );
}

export async function runExport(file: string, flags: ArchiveFlags): Promise<void> {
  checkTarget(file, flags);
  await withRuntime(flags, async (runtime) => {
    const all = await listWorkspaces(runtime.store.reader);
    const wanted = flags.workspace?.toLowerCase() ?? DEFAULT_WORKSPACE;
    const found = all.find(({ slug }) => slug === wanted);
    if (!found) {
      const some = all.slice(0, 20).map(({ slug }) => slug);
      throw usageError(
        `No workspace is named ${wanted}. Give one with --workspace: ${some.join(", ") || "none exists"}.`,
      );
    }
    const workspace = { id: found.id, slug: found.slug };
    const tables = await withProgress((progress) => exportWorkspace(runtime, workspace, file, progress));
    const rows = totalOf(tables);
    print(
      { file, workspace, rows, tables },
      () => `Wrote workspace ${wanted} to ${file} (${count(rows)} rows). It holds its secrets: keep it private.`,
    );
  });
}

export async function runWorkspaceImport(file: string, flags: OperatorFlags & { commit?: boolean }): Promise<void> {
  const settings = await readSettings(flags);
  const { workspace, counts } = await withProgress(async (progress) => {
    const arrival = await inspectExport(file, flags.workspace, progress);
    await withStore(settings, (store) => checkRoom(store.reader, arrival.workspace));
    if (flags.commit)
      await withRuntime(flags, (runtime) => importWorkspace(runtime, arrival, progress), { create: true });
    return arrival;
  });
  const rows = totalOf(counts);
  const what = `workspace ${workspace.slug} (${count(rows)} rows) into ${placeOf(settings)}`;
  const listed = Object.entries(counts).map(([name, total]) => [name, count(total)]);
  print({ file, workspace, rows, tables: counts, dry_run: !flags.commit }, () =>
    flags.commit
      ? `Imported ${what}. Its credentials work here now.`
      : `${table(["TABLE", "ROWS"], listed)}\n\nThis was a preview, and the file is whole. Add --commit to import ${what}.`,
  );
}
