import { accessSync, constants, mkdirSync } from "node:fs";
import { Actor, type Machinery } from "../core/actor.ts";
import { internalCaller } from "../core/caller.ts";
import { systemClock, type Clock } from "../core/clock.ts";
import type { Acting, Log, Outcome, Services } from "../core/context.ts";
import { Dispatcher } from "../core/dispatcher.ts";
import type { Feature } from "../core/operation.ts";
import { RateLimiter } from "../core/rate-limits.ts";
import { Registry } from "../core/registry.ts";
import type { Settings } from "../core/settings.ts";
import { Signals } from "../core/signals.ts";
import { coreMigrations } from "../core/tables.ts";
import { Writer } from "../core/writer.ts";
import { journal } from "../features/audit/index.ts";
import { createAuthenticator } from "../features/identity/index.ts";
import { features as allFeatures } from "../features/index.ts";
import { aliasOf } from "../features/oauth/index.ts";
import { checkAllowOutbound } from "../features/outbound/index.ts";
import { migrate, openStore, StartupError, type Migration, type Store } from "../store/index.ts";
import { createLog } from "./log.ts";
import { openVault } from "./secret-key.ts";

/** What tests replace. */
export interface Surroundings {
  readonly clock?: Clock;
  readonly log?: Log;
  readonly features?: readonly Feature[];
}

/** pmq without its HTTP face: what a server and an operator command both open. */
export interface Runtime extends Machinery {
  readonly dispatcher: Dispatcher;
  /** Whoever can open the store, before choosing a workspace. */
  readonly operator: Acting;
  callAsOperator(workspaceId: string, name: string, input: unknown): Promise<Outcome>;
  close(): Promise<void>;
}

function prepareFolder({ dataFolder, databaseUrl, secretKey }: Settings): void {
  if (databaseUrl && secretKey) return;
  try {
    mkdirSync(dataFolder, { recursive: true, mode: 0o700 });
    accessSync(dataFolder, constants.W_OK | constants.X_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new StartupError(`Cannot write to the data folder ${dataFolder} (${code}). Choose another with --data.`);
  }
}

function checkRateLimits({ rateLimits }: Settings, registry: Registry): void {
  const names = rateLimits === "off" ? [] : Object.keys(rateLimits);
  const unknown = names.find((name) => !["workspace", "default", "public"].includes(name) && !registry.find(name));
  if (unknown)
    throw new StartupError(`PMQ_RATE_LIMITS names ${unknown}, which is not a tool, workspace, default or public.`);
}

export function migrationsOf(features: readonly Feature[] = allFeatures): Migration[] {
  return [...coreMigrations, ...features.flatMap((feature) => feature.migrations ?? [])];
}

async function assemble(store: Store, settings: Settings, surroundings: Surroundings): Promise<Runtime> {
  const { clock = systemClock, log = createLog(store, clock) } = surroundings;
  const features: readonly Feature[] = surroundings.features ?? allFeatures;
  const registry = new Registry(features);
  checkRateLimits(settings, registry);
  await migrate(store, migrationsOf(features), async (first) => {
    if (!settings.skipUpgradeBackup) await (await import("./archives/backup.ts")).backUpBefore(first, store, settings);
  });

  const shared = new Map<unknown, unknown>();
  const finishers: (() => Promise<void>)[] = [];
  const services: Services = {
    clock,
    log,
    settings,
    registry,
    vault: await openVault(store, settings),
    signals: new Signals(),
    limiter: new RateLimiter(settings.rateLimits, clock),
    beforeClose: (finish) => void finishers.push(finish),
    shared<Value>(create: (services: Services) => Value): Value {
      if (!shared.has(create)) shared.set(create, create(services));
      return shared.get(create) as Value;
    },
  };
  const writer = new Writer(
    store,
    journal,
    services,
    features.flatMap((feature) => feature.listeners ?? []),
  );
  const machinery = { store, writer, services };
  const dispatcher = new Dispatcher(machinery, createAuthenticator(store.reader, services, aliasOf));
  const signal = (): AbortSignal => new AbortController().signal;

  return {
    ...machinery,
    dispatcher,
    operator: new Actor(machinery, internalCaller("operator", ""), {}, signal),
    callAsOperator: (workspaceId, name, input) =>
      dispatcher.dispatch({ caller: internalCaller("operator", workspaceId), hints: {}, signal }, name, input),
    async close(): Promise<void> {
      await Promise.all(finishers.map((finish) => finish()));
      await writer.idle();
      await store.close();
    },
  };
}

export async function openRuntime(settings: Settings, surroundings: Surroundings = {}): Promise<Runtime> {
  checkAllowOutbound(settings.allowOutbound);
  prepareFolder(settings);
  const store = await openStore(settings);
  try {
    return await assemble(store, settings, surroundings);
  } catch (error) {
    await store.close();
    const outage = store.describeOutage(error);
    const place = settings.databaseUrl ? "the PostgreSQL database" : settings.dataFolder;
    throw outage ? new StartupError(`Cannot use ${place}: ${outage}.`) : error;
  }
}
