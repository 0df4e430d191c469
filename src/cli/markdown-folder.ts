import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { newId, sha256 } from "../core/index.ts";
import { usageError } from "./output.ts";

const MANIFEST = ".pmq-export.json";
/** The manifest may come back from a repository that others write to, so its paths are checked like any input. */
const OUR_PATH = /^(sessions|decisions|backlog|lessons|rules|wiki(\/\w+)?)\/[^./\\:]+\.md$/;
const manifestSchema = z.object({ project_id: z.string(), files: z.record(z.string().regex(OUR_PATH), z.string()) });

export interface FolderReport {
  written: number;
  unchanged: number;
  removed: number;
  /** Files that pmq did not write, or that were edited since, and which it left as they are. */
  kept: string[];
}

/** Git may have changed the line endings. */
function digest(text: string): string {
  return sha256(text.replaceAll("\r\n", "\n"));
}

/** The text at a path, undefined if the place is free, or null if something other than a plain file is in the way. */
function textAt(folder: string, path: string): string | null | undefined {
  const names = path.split("/");
  for (let depth = 1; depth <= names.length; depth++) {
    const found = lstatSync(join(folder, ...names.slice(0, depth)), { throwIfNoEntry: false });
    if (!found) return undefined;
    if (depth < names.length ? !found.isDirectory() : !found.isFile()) return null;
  }
  return readFileSync(join(folder, path), "utf8");
}

function writeWhole(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  const draft = join(dirname(file), `.${newId(Date.now())}.tmp`);
  writeFileSync(draft, text, { flag: "wx" });
  renameSync(draft, file);
}

function readManifest(folder: string, projectId: string): Map<string, string> {
  const text = textAt(folder, MANIFEST);
  if (text === undefined) return new Map();
  let manifest;
  try {
    manifest = manifestSchema.parse(JSON.parse(text ?? ""));
  } catch {
    throw usageError(`${join(folder, MANIFEST)} is damaged. Restore it, or export to another folder.`);
  }
  if (manifest.project_id !== projectId)
    throw usageError(`${folder} holds another project's export. Choose another folder.`);
  return new Map(Object.entries(manifest.files));
}

/** Makes `folder` hold `files`. It replaces or removes only what an earlier run wrote and nobody has changed. */
export async function writeFolder(
  folder: string,
  projectId: string,
  files: AsyncIterable<[string, string]>,
): Promise<FolderReport> {
  const ours = readManifest(folder, projectId);
  const stale = new Set(ours.keys());
  const report: FolderReport = { written: 0, unchanged: 0, removed: 0, kept: [] };
  const isOurs = (path: string, text: string | null): boolean => text !== null && digest(text) === ours.get(path);
  try {
    for await (const [path, text] of files) {
      stale.delete(path);
      const present = textAt(folder, path);
      if (typeof present === "string" && digest(present) === digest(text)) report.unchanged++;
      else if (present === undefined || isOurs(path, present)) {
        writeWhole(join(folder, path), text);
        report.written++;
      } else {
        report.kept.push(path);
        continue;
      }
      ours.set(path, digest(text));
    }
    for (const path of stale) {
      const present = textAt(folder, path);
      if (present !== undefined && !isOurs(path, present)) {
        report.kept.push(path);
        continue;
      }
      rmSync(join(folder, path), { force: true });
      ours.delete(path);
      if (present !== undefined) report.removed++;
    }
  } finally {
    const listed = Object.fromEntries([...ours].toSorted(([one], [other]) => (one < other ? -1 : 1)));
    const manifest = `${JSON.stringify({ project_id: projectId, files: listed }, null, 2)}\n`;
    if (textAt(folder, MANIFEST) !== manifest) writeWhole(join(folder, MANIFEST), manifest);
  }
  return report;
}
