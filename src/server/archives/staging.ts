import { mkdtemp, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** Told what long work is doing, and how many rows it has done, of how many if that is known. */
export type Progress = (doing: string, rows?: number, total?: number) => void;

/** Puts a file, or a folder's list of names, on disk. Windows has no such call for a folder. */
export async function flush(path: string, { isFolder = false } = {}): Promise<void> {
  if (isFolder && process.platform === "win32") return;
  const handle = await open(path, isFolder ? "r" : "r+");
  await handle.sync().finally(() => handle.close());
}

/** Lends a private folder beside `path`, and so on its disk. Any that a killed run left there goes first. */
export async function withStaging<Result>(path: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  const [parent, prefix] = [dirname(path), `.${basename(path)}.partial-`];
  const remove = (name: string): Promise<void> => rm(join(parent, name), { recursive: true, force: true });
  await Promise.all((await readdir(parent)).filter((name) => name.startsWith(prefix)).map(remove));
  const folder = await mkdtemp(join(parent, prefix));
  return work(folder).finally(() => remove(basename(folder)));
}

/** Makes `file` appear whole or not at all. `write` fills `draft`, and may keep other files beside it. */
export function writeWhole<Result>(file: string, write: (draft: string) => Promise<Result>): Promise<Result> {
  return withStaging(file, async (folder) => {
    const draft = join(folder, "draft");
    const result = await write(draft);
    await flush(draft);
    await rename(draft, file);
    await flush(dirname(file), { isFolder: true });
    return result;
  });
}
