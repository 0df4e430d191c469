import type { Command } from "commander";
import { addCallCommand } from "./commands/call.ts";
import { addMessageCommands } from "./commands/messages.ts";
import { addOverviewCommands } from "./commands/overview.ts";
import { addUsageCommands } from "./commands/usage.ts";
import { runCommands } from "./parsing.ts";

export function addFrequentCommands(program: Command): void {
  addOverviewCommands(program);
  addMessageCommands(program);
  addCallCommand(program);
}

export const runProgram = (): Promise<void> =>
  runCommands((program) => {
    addFrequentCommands(program);
    addUsageCommands(program);
  });
