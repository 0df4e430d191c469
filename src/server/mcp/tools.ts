import { ProtocolError, ProtocolErrorCode, type CallToolResult, type Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Caller } from "../../core/caller.ts";
import type { Outcome } from "../../core/context.ts";
import type { Dispatcher, Visit } from "../../core/dispatcher.ts";
import { malformed, Refusal } from "../../core/errors.ts";
import { jsonObject } from "../../core/fields.ts";
import { parseInput } from "../../core/input.ts";
import type { Effect, Operation } from "../../core/operation.ts";
import { unknownTool, type Entry, type Registry } from "../../core/registry.ts";
import { findTools, searchTools } from "./find-tools.ts";
import { callableOverMcp, describeTool, type Listable, type Toolset } from "./listing.ts";
import { shortcutsFor, type ShortcutEntry } from "./shortcuts.ts";

const relayInput = z.object({ name: z.string().max(100), arguments: jsonObject.optional() }).meta({ relays: true });

/** One per effect, so that a client can approve reads without approving everything. */
const RELAYS = new Map(
  (["read", "write", "destructive"] satisfies Effect[]).map((effect): [string, Listable] => {
    const name = `${effect}_tool`;
    return [name, { name, effect, input: relayInput, description: `Call a ${effect} tool found with find_tools.` }];
  }),
);

export async function listTools(dispatcher: Dispatcher, visit: Visit, toolset: Toolset): Promise<Tool[]> {
  const wanted = (entry: Entry): boolean => toolset(entry, visit.caller);
  const chosen = [
    ...callableOverMcp(dispatcher.registry, visit.caller).filter(wanted),
    ...(await shortcutsFor(dispatcher, visit, wanted).catch(asProtocolError(dispatcher))),
  ];
  return [findTools, ...RELAYS.values(), ...chosen.map((entry) => entry.operation)].map(describeTool);
}

/** Left to the SDK, a fault's own text would reach the caller. */
function asProtocolError(dispatcher: Dispatcher): (error: unknown) => never {
  return (error) => {
    throw new ProtocolError(ProtocolErrorCode.InternalError, dispatcher.refuse(error).body.error.message);
  };
}

/** Whether every workspace has a tool of this name. */
export function isTool(registry: Registry, name: string): boolean {
  return name === findTools.name || RELAYS.has(name) || offeredOperation(registry, name) !== undefined;
}

function offeredOperation(registry: Registry, name: string): Operation | undefined {
  const operation = registry.find(name);
  return operation?.mcp === false ? undefined : operation;
}

function notOffered(registry: Registry, caller: Caller, name: string, own: readonly Entry[]): Refusal {
  if (!registry.find(name))
    return unknownTool(
      name,
      [...callableOverMcp(registry, caller), ...own].map((entry) => entry.operation.name),
    );
  return new Refusal(
    404,
    "POSTMQ_UNKNOWN_TOOL",
    `${name} is not offered over MCP. Ask a person to use the CLI or REST.`,
  );
}

/** The workspace's own tool of this name, or else why nothing by that name can be called. */
async function findShortcut(dispatcher: Dispatcher, visit: Visit, name: string): Promise<ShortcutEntry | Refusal> {
  const own = await shortcutsFor(dispatcher, visit, (_, prefix) => name.startsWith(prefix));
  return own.find((entry) => entry.shortcut.name === name) ?? notOffered(dispatcher.registry, visit.caller, name, own);
}

async function callShortcut(
  dispatcher: Dispatcher,
  visit: Visit,
  entry: ShortcutEntry,
  given: unknown,
): Promise<Outcome> {
  return dispatcher.dispatch(visit, entry.standsFor, entry.shortcut.expand(parseInput(entry.shortcut.input, given)));
}

function requireEffect(relay: Listable, { name, effect }: Operation): void {
  if (effect !== relay.effect) throw malformed("name", `is a ${effect} tool. Call ${name} through ${effect}_tool.`);
}

async function callMetaTool(dispatcher: Dispatcher, visit: Visit, name: string, given: unknown): Promise<Outcome> {
  const { registry } = dispatcher;
  const relay = RELAYS.get(name);
  if (!relay) {
    const callable = [...callableOverMcp(registry, visit.caller), ...(await shortcutsFor(dispatcher, visit))];
    return { ok: true, status: 200, body: searchTools(callable, parseInput(findTools.input, given)) };
  }
  const input = parseInput(relayInput, given);
  const operation = offeredOperation(registry, input.name);
  if (operation) {
    requireEffect(relay, operation);
    return dispatcher.dispatch(visit, operation.name, input.arguments);
  }
  const found = await findShortcut(dispatcher, visit, input.name);
  if (found instanceof Refusal) throw found;
  requireEffect(relay, found.operation);
  return callShortcut(dispatcher, visit, found, input.arguments);
}

async function callOtherTool(dispatcher: Dispatcher, visit: Visit, name: string, given: unknown): Promise<Outcome> {
  const refuse = (error: unknown): Outcome => dispatcher.refuse(error);
  if (isTool(dispatcher.registry, name)) return callMetaTool(dispatcher, visit, name, given).catch(refuse);
  const found = await findShortcut(dispatcher, visit, name).catch(asProtocolError(dispatcher));
  if (found instanceof Refusal) throw new ProtocolError(ProtocolErrorCode.InvalidParams, found.message);
  return callShortcut(dispatcher, visit, found, given).catch(refuse);
}

export function outcomeOfTool(dispatcher: Dispatcher, visit: Visit, name: string, given: unknown): Promise<Outcome> {
  return offeredOperation(dispatcher.registry, name)
    ? dispatcher.dispatch(visit, name, given)
    : callOtherTool(dispatcher, visit, name, given);
}

export function toolResult({ ok, body }: Outcome): CallToolResult {
  const content = [{ type: "text" as const, text: JSON.stringify(body) }];
  // Some clients show the model only the text, and some only the structured value.
  return ok ? { content, structuredContent: body } : { content, isError: true };
}
