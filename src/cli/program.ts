import type { Command } from "commander";
import { addAccountCommands } from "./commands/accounts.ts";
import { addArchiveCommands } from "./commands/archives.ts";
import { addAuditCommands } from "./commands/audit.ts";
import { addConnectCommands } from "./commands/connect.ts";
import { addCustodyCommands } from "./commands/custody.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addHookCommand } from "./commands/hook.ts";
import { addImportCommand } from "./commands/import.ts";
import { addOpenCommand } from "./commands/open.ts";
import { addUsageCommands } from "./commands/usage.ts";
import { addPolicyCommands } from "./commands/policies.ts";
import { addPurgeCommands } from "./commands/purge.ts";
import { addInviteCommand, addJoinCommands } from "./commands/remote.ts";
import { addRunnerCommand } from "./commands/runner.ts";
import { addServeCommand } from "./commands/serve.ts";
import { addServiceCommands } from "./commands/service.ts";
import { addStoryCommands } from "./commands/stories.ts";
import { addWebhookCommands } from "./commands/webhooks.ts";
import { addFrequentCommands } from "./frequent.ts";
import { runCommands } from "./parsing.ts";

/** Declaring a command is cheap. Each imports what it needs only when it runs. */
function addEveryCommand(program: Command): void {
  addServeCommand(program);
  addOpenCommand(program);
  program
    .command("demo")
    .description("watch two MCP clients at work, then explore a fleet's week in the dashboard, on a throwaway store")
    .option("--serve", "keep the dashboard up even when the output is not a terminal")
    .action(async (flags: { serve?: boolean; json?: boolean }) => (await import("./demo/demo.ts")).runDemo(flags));

  program.commandsGroup("Setting up:");
  addConnectCommands(program);
  addDoctorCommand(program);
  addServiceCommands(program);

  program.commandsGroup("Client commands (use PMQ_URL and POSTMQ_CREDENTIAL, else what connect stored):");
  addFrequentCommands(program);
  addJoinCommands(program);
  addImportCommand(program);
  addUsageCommands(program);
  addHookCommand(program);
  addRunnerCommand(program);
  program
    .command("mcp")
    .description("speak MCP for a coding client")
    .command("stdio")
    .description("bridge MCP on standard input and output to the server")
    .option("--tools <toolsets>", "list more than the everyday tools: all, postmq, loopctl, or areas")
    .option("--client <name>", "act as the account that connect made for this client")
    .option("--reviewer", "act as the reviewer that connect made")
    .action(async (flags: { tools?: string; client?: string; reviewer?: boolean }) => {
      (await import("./connection.ts")).adoptStoredConnection(flags);
      (await import("./bridge/bridge.ts")).runBridge(flags.tools, flags.client);
    });

  program.commandsGroup("Operator commands (open the store directly):");
  addAccountCommands(program);
  addInviteCommand(program);
  addPolicyCommands(program);
  addStoryCommands(program);
  addWebhookCommands(program);
  addCustodyCommands(program);
  addAuditCommands(program);
  addArchiveCommands(program);
  addPurgeCommands(program);
}

export const runProgram = (): Promise<void> => runCommands(addEveryCommand);
