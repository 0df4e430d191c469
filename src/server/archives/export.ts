import { sql } from "kysely";
import { splitRecords } from "../../features/search/index.ts";
import { ownedBy, readCatalogue } from "../../features/transfer/index.ts";
import { appliedMigrations } from "../../store/migrations.ts";
import { withSnapshot } from "../../store/snapshot.ts";
import type { Runtime } from "../runtime.ts";
import { EXPORT_FORMAT, exportedTables, onSecrets, type ExportHeader } from "./export-format.ts";
import { writeRowFile, type RowCounts } from "./row-file.ts";
import { writeWhole, type Progress } from "./staging.ts";
import { sectionOf } from "./table-rows.ts";

/** Writes one workspace as it is now, with its secrets opened, so that the file needs no key. */
export function exportWorkspace(
  { store, services: { settings, vault } }: Runtime,
  { id, slug }: ExportHeader["workspace"],
  file: string,
  progress: Progress,
): Promise<RowCounts> {
  return withSnapshot(store, settings.dataFolder, async (snapshot) => {
    const catalogue = await readCatalogue(snapshot.db);
    const convert = onSecrets((sealed) => vault.decrypt(sealed));
    const sections = (await exportedTables(snapshot.db)).map((table) => {
      const owned = ownedBy(catalogue, table, { workspaceId: id });
      if (!owned) throw new Error(`No column says which workspace the rows of ${table.name} belong to.`);
      // The importing store queues the work on its own index.
      const where = table.name === "jobs" ? sql<boolean>`${owned} and kind <> ${splitRecords.name}` : owned;
      return sectionOf(snapshot, table, { where, convert });
    });
    const migrations = await appliedMigrations(snapshot.db);
    const header: ExportHeader = { format: EXPORT_FORMAT, workspace: { id, slug }, migrations };
    return writeWhole(file, (draft) => writeRowFile(draft, header, sections, progress));
  });
}
