#!/usr/bin/env node
import { stateFolder } from "../kit/stored.ts";

// Hooks and these commands run all day, so they load nothing of the others. See scripts/build.js.
const FREQUENT = new Set(["status", "search", "send", "inbox", "call", "usage"]);

/** Compiling is the largest part of a short command. Where pmq keeps no state, this leaves none. */
function loadScript(name: string): unknown {
  const { createRequire, enableCompileCache } = process.getBuiltinModule("module");
  if (process.getBuiltinModule("fs").existsSync(stateFolder())) enableCompileCache(`${stateFolder()}/compiled`);
  return createRequire(__filename)(`./${name}.js`);
}

async function main([command = "", ...rest]: readonly string[]): Promise<void> {
  if (typeof Temporal === "undefined") {
    console.error(`pmq needs Node 26 or later, with Temporal. This is Node ${process.versions.node}.`);
    // A hook that fails would get in the agent's way.
    process.exit(command === "hook" ? 0 : 1);
  }
  if (command === "hook") {
    const { runHook } = loadScript("hooks") as typeof import("../kit/hooks/run.ts");
    if (await runHook(rest)) return;
  }
  const { runProgram } = FREQUENT.has(command)
    ? (loadScript("frequent") as typeof import("./frequent.ts"))
    : await import("./program.ts");
  await runProgram();
}

void main(process.argv.slice(2));
