#!/usr/bin/env node
import { loadScript } from "./code-cache.ts";

// Hooks and these commands run all day, so they load nothing of the others. See scripts/build.js.
const FREQUENT = new Set(["status", "search", "send", "inbox", "call", "usage"]);

async function main([command = "", ...rest]: readonly string[]): Promise<void> {
  if (typeof Temporal === "undefined") {
    console.error(`pmq needs Node 26 or later, with Temporal. This is Node ${process.versions.node}.`);
    process.exit(1);
  }
  const [event = ""] = rest;
  if (command === "hook" && /^[a-z-]+$/.test(event)) {
    const { runHook } = loadScript("hooks", `hook-${event}`) as typeof import("../kit/hooks/run.ts");
    if (await runHook(rest)) return;
  }
  const { runProgram } = FREQUENT.has(command)
    ? (loadScript("frequent", command) as typeof import("./frequent.ts"))
    : await import("./program.ts");
  await runProgram();
}

void main(process.argv.slice(2));
