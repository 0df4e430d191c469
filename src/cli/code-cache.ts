import { stateFolder } from "../kit/stored.ts";

const { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } = process.getBuiltinModule("fs");
const { dirname, join } = process.getBuiltinModule("path");
const { Script } = process.getBuiltinModule("vm");

/** V8 compares only lengths, and crashes on damage. So a cache holds the source that it was made from, then the code twice. */
function compiledBefore(file: string, source: Buffer): Buffer | undefined {
  try {
    const cache = readFileSync(file);
    const middle = (source.length + cache.length) / 2;
    const code = cache.subarray(source.length, middle);
    return source.equals(cache.subarray(0, source.length)) && code.equals(cache.subarray(middle)) ? code : undefined;
  } catch {
    return undefined;
  }
}

/** Where pmq keeps no state, this leaves none. */
function save(file: string, source: Buffer, code: Buffer): void {
  const draft = `${file}.${process.pid}`;
  try {
    if (!existsSync(stateFolder())) return;
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(draft, Buffer.concat([source, code, code]));
      renameSync(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // It is only a short cut.
  }
}

/**
 * Loads one of the scripts beside dist/pmq.js, with the bytecode that its last run for this `task` needed. Compiling
 * is the largest part of a short command, and Node has no cache of its own before version 22.
 */
export function loadScript(name: string, task: string): unknown {
  const filename = join(__dirname, `${name}.js`);
  const file = join(stateFolder(), "compiled", `${task}-${process.version}`);
  const source = readFileSync(filename);
  const cachedData = compiledBefore(file, source);
  const script = new Script(`(function (module, require) {${source.toString()}\n})`, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) process.on("exit", () => save(file, source, script.createCachedData()));
  const loaded = { exports: {} };
  (script.runInThisContext() as (module: object, load: NodeJS.Require) => void)(loaded, require);
  return loaded.exports;
}
