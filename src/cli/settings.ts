import { resolve } from "node:path";
import { Option, type Command } from "commander";
import { USUAL_RETENTION_DAYS, type Settings } from "../core/settings.ts";
import { usageError } from "./output.ts";

export const DEFAULT_PORT = "7467";
/** Longer than an idempotency key lasts, and than a webhook is retried. */
const SHORTEST_RETENTION_DAYS = 7;

export interface SettingFlags {
  data?: string;
  host?: string;
  port?: string;
  publicUrl?: string;
  databaseUrl?: string;
  secretKey?: string;
  allowOutbound?: string;
  lan?: boolean;
  tlsCert?: string;
  tlsKey?: string;
  cleartext?: string;
  oauthWithout?: string;
  githubUrl?: string;
  signup?: string;
  retentionDays?: string;
  upgradeBackup?: string;
  metricsToken?: string;
  rateLimits?: string;
}

/** Operator commands take them all too, since what they print includes the server's address. */
export function withSettings(command: Command): Command {
  const settings: [flags: string, description: string][] = [
    ["--data <folder>", "where the database and key live; by default your user data folder"],
    ["--host <address>", "address to listen on; default 127.0.0.1"],
    ["--port <number>", `default ${DEFAULT_PORT}`],
    ["--public-url <url>", "the address that clients use, behind a proxy"],
    ["--database-url <url>", "use PostgreSQL instead of SQLite"],
    ["--secret-key <base64>", "32 bytes that guard stored secrets; by default generated"],
    ["--allow-outbound <targets>", "private addresses that pmq may call, such as models=localhost:11434"],
    ["--lan", "serve HTTPS to other machines"],
    ["--tls-cert <file>", "the certificate for --lan; by default generated"],
    ["--tls-key <file>", "its private key"],
    ["--cleartext <allow>", "serve plain HTTP beyond this machine, on a network that you trust"],
    ["--oauth-without <parts>", "leave out metadata-documents, iss, or both"],
    ["--github-url <url>", "the API of a GitHub Enterprise Server, for the merge gate"],
    ["--signup <on|off>", "let anyone who can reach the server make a workspace; default off"],
    [
      "--retention-days <days|off>",
      `how long finished messages and webhook deliveries are kept; default ${USUAL_RETENTION_DAYS}`,
    ],
    ["--upgrade-backup <on|off>", "back the store up before a schema upgrade; default on"],
    ["--metrics-token <secret>", "serve /metrics to whoever sends this as a bearer token"],
    ["--rate-limits <limits>", "off, or calls a minute such as send=600,workspace=5000"],
  ];
  for (const [flags, description] of settings) {
    const option = new Option(flags, description).helpGroup("Settings:");
    command.addOption(option.env(`PMQ_${option.name().toUpperCase().replaceAll("-", "_")}`));
  }
  return command;
}

function readPort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw usageError(`The port must be a number up to 65535, not "${text}".`);
}

export function readUrl(name: string, text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text).href.replace(/\/+$/, "");
  throw usageError(`${name} must be an http:// or https:// URL.`);
}

function readRetention(text: string): number {
  if (text.toLowerCase() === "off") return Infinity;
  if (/^\d+$/.test(text) && Number(text) >= SHORTEST_RETENTION_DAYS) return Number(text);
  throw usageError(`Retention is "off" or at least ${SHORTEST_RETENTION_DAYS} days, not "${text}".`);
}

function readRateLimits(text: string): Settings["rateLimits"] {
  if (text.toLowerCase() === "off") return "off";
  const entries = text
    .split(",")
    .filter(Boolean)
    .map((part): [string, number] => {
      const [, name, limit] = /^\s*(\w+)\s*=\s*([1-9]\d{0,8})\s*$/.exec(part) ?? [];
      if (!name)
        throw usageError(`Rate limits are "off" or calls a minute such as send=600,default=1000, not "${part}".`);
      return [name.toLowerCase(), Number(limit)];
    });
  return Object.fromEntries(entries);
}

/** An empty value counts as none, as shells and service files often leave one. */
export async function readSettings(flags: SettingFlags): Promise<Settings> {
  // commander counts a switch's variable as set whatever it holds.
  const lan = flags.lan === true && !/^(off|false|0|)$/i.test(process.env.PMQ_LAN ?? "on");
  return {
    dataFolder: resolve(flags.data || (await import("env-paths")).default("pmq", { suffix: "" }).data),
    host: flags.host || (lan ? "0.0.0.0" : "127.0.0.1"),
    lan,
    tlsCert: flags.tlsCert || undefined,
    tlsKey: flags.tlsKey || undefined,
    cleartext: flags.cleartext === "allow",
    oauthWithout: flags.oauthWithout?.split(","),
    port: readPort(flags.port || DEFAULT_PORT),
    publicUrl: flags.publicUrl ? readUrl("The public URL", flags.publicUrl) : undefined,
    databaseUrl: flags.databaseUrl || undefined,
    secretKey: flags.secretKey || undefined,
    allowOutbound: flags.allowOutbound?.split(/[,\s]+/).filter(Boolean),
    githubUrl: flags.githubUrl ? readUrl("The GitHub URL", flags.githubUrl) : undefined,
    signup: flags.signup?.toLowerCase() === "on",
    retentionDays: flags.retentionDays ? readRetention(flags.retentionDays) : undefined,
    skipUpgradeBackup: flags.upgradeBackup?.toLowerCase() === "off",
    metricsToken: flags.metricsToken || undefined,
    rateLimits: readRateLimits(flags.rateLimits ?? ""),
  };
}
