import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { internalCaller } from "../../src/core/index.ts";
import { readCatalogue } from "../../src/features/transfer/index.ts";
import { scrubSqlite } from "../../src/store/sqlite-scrub.ts";
import { scratchFolder } from "./system.ts";

export const operatorOf = (runtime, workspace) => runtime.operator.as(internalCaller("operator", workspace.id));

export const commit = async (purge) => (await purge).commit(() => {});

/** The tables in which any row matches, by reading them all. */
export async function tablesMatching(world, pattern) {
  const db = world.server.runtime.store.reader;
  const found = [];
  for (const { name } of await readCatalogue(db)) {
    const { rows } = await db.raw.query(`select * from ${name}`, []);
    if (pattern.test(JSON.stringify(rows))) found.push(name);
  }
  return found;
}

/** The same, and on SQLite also the data folder's files, once they have been scrubbed. */
export async function placesMatching(world, pattern) {
  const tables = await tablesMatching(world, pattern);
  if (world.engine !== "sqlite") return tables;
  const { dataFolder } = world.settings;
  if (!(await scrubSqlite(dataFolder))) throw new Error("The database stayed busy");
  return [...tables, ...filesMatching(dataFolder, pattern)];
}

export function filesMatching(folder, pattern) {
  // Closing any handle on a file would drop this process's locks on it, so another process copies it first.
  const copy = scratchFolder();
  execFileSync("cp", ["-R", `${folder}/.`, copy]);
  const files = readdirSync(copy, { withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ name }) => name).filter((name) => pattern.test(readFileSync(join(copy, name), "utf8")));
}
