import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import { recordAddress } from "../core/address.ts";
import { JobRunner } from "../core/job-runner.ts";
import { isLoopback, serverUrl, type Settings } from "../core/settings.ts";
import { DEFAULT_WORKSPACE, ensureWorkspace } from "../features/identity/index.ts";
import { StartupError } from "../store/index.ts";
import { createHttp } from "./http.ts";
import { openRuntime, type Runtime, type Surroundings } from "./runtime.ts";
import { shareLimits } from "./shared-limits.ts";

/** After this, a connection that is still open is cut. */
const DRAIN_MS = 5_000;

export interface Server {
  readonly url: string;
  readonly lanUrl: string | undefined;
  readonly runtime: Runtime;
  readonly jobs: JobRunner;
  /** Ends long polls, answers what is in flight, then lets go of the store. */
  close(): Promise<void>;
}

function checkTransport({ host, lan, publicUrl, cleartext }: Settings): void {
  if (isLoopback(host) || lan || cleartext || publicUrl?.startsWith("https:")) return;
  throw new StartupError(
    `Serving plain HTTP on ${host} would expose credentials. Use --lan, an https --public-url behind a proxy, or --cleartext allow.`,
  );
}

async function listen(http: FastifyInstance, { host, port }: Settings): Promise<number> {
  await http.ready();
  try {
    await http.listen({ host, port, backlog: 4_096 });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new StartupError(
      code === "EADDRINUSE"
        ? `Port ${port} on ${host} is taken. Stop what is using it, or choose another with --port.`
        : `Cannot listen on ${host}:${port} (${code}). Check --host and --port.`,
    );
  }
  return (http.server.address() as AddressInfo).port;
}

async function drain(http: FastifyInstance): Promise<void> {
  const reaper = setInterval(() => http.server.closeIdleConnections(), 20);
  const deadline = setTimeout(() => http.server.closeAllConnections(), DRAIN_MS);
  await http.close();
  clearInterval(reaper);
  clearTimeout(deadline);
}

export async function startServer(settings: Settings, surroundings?: Surroundings): Promise<Server> {
  checkTransport(settings);
  const runtime = await openRuntime(settings, surroundings);
  const { signals, registry } = runtime.services;
  const jobs = new JobRunner(
    runtime,
    registry.features.flatMap((feature) => feature.jobs ?? []),
  );
  const http = createHttp(runtime);
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => (closed ??= Promise.all([drain(http), jobs.stop()]).then(() => runtime.close()));
  try {
    const absorbSpending = settings.databaseUrl ? shareLimits(runtime) : undefined;
    await runtime.store.serve({
      onTopics(topics) {
        absorbSpending?.(topics);
        signals.raise(topics);
      },
      onGap: () => signals.raiseAll(),
    });
    await ensureWorkspace(runtime.operator, DEFAULT_WORKSPACE);
    await jobs.start();
    const tls = settings.lan ? await (await import("./lan.ts")).acceptTls(http.server, settings) : undefined;
    const port = await listen(http, settings);
    const lan = tls && { url: settings.publicUrl ?? `https://${tls.host}:${port}`, pin: tls.pin };
    // Bound to one outside address, it has no loopback on which to serve plain HTTP.
    const plain = serverUrl({ host: settings.host, port });
    const url = lan && !isLoopback(new URL(plain).hostname.replaceAll(/[[\]]/g, "")) ? lan.url : plain;
    await runtime.operator.write((tx) => recordAddress(tx, { url: settings.publicUrl ?? url, lan }));
    return { lanUrl: lan?.url, url, runtime, jobs, close };
  } catch (error) {
    await close();
    throw error;
  }
}
