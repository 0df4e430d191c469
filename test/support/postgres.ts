import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { freePort, until } from "./system.ts";

const DEBIAN = "/usr/lib/postgresql";

/** The folder with initdb and postgres: PMQ_TEST_POSTGRES_BIN, the PATH, or Debian's newest. */
export function findPostgres() {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).toSorted((one, other) => Number(other) - Number(one)) : [];
  const { PMQ_TEST_POSTGRES_BIN: chosen, PATH = "" } = process.env;
  const folders = chosen
    ? [chosen]
    : [...PATH.split(delimiter), ...debian.map((version) => join(DEBIAN, version, "bin"))];
  return folders.find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));
}

/** Whether pgvector is installed beside the cluster's server. */
export async function hasPgvector(url) {
  return (await sql(url, "select 1 from pg_available_extensions where name = 'vector'")).length > 0;
}

export async function sql(url, text, values?) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

export async function createDatabase(clusterUrl) {
  const name = `pmq_${randomUUID().replaceAll("-", "")}`;
  await sql(clusterUrl, `create database ${name}`);
  return clusterUrl.replace(/postgres$/, name);
}

/** A private cluster on a loopback port. `durable` keeps fsync on, which only measurements need. */
export async function startCluster(bin, { durable = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "pmq-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, stdio: "ignore" } as const;
  execFileSync(
    join(bin, "initdb"),
    ["-D", folder, "-U", "pmq", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"],
    options,
  );

  const port = await freePort();
  const url = `postgres://pmq@127.0.0.1:${port}/postgres`;
  const settings = [
    `port=${port}`,
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "max_connections=300",
    `fsync=${durable}`,
  ];
  let server;
  const cluster = {
    url,
    async start() {
      server = spawn(join(bin, "postgres"), ["-D", folder, ...settings.flatMap((setting) => ["-c", setting])], options);
      await until(() => sql(url, "select 1").catch(() => false));
    },
    /** SIGQUIT stops it as a crash would, so that the next start recovers from the log. */
    async halt(signal = "SIGINT") {
      if (server.kill(signal)) await once(server, "exit");
    },
    async remove() {
      await cluster.halt();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await cluster.start();
  return cluster;
}
