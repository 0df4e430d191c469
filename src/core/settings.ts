/** Calls a minute, by operation name, `workspace` or `default`. */
export type RateLimits = Readonly<Record<string, number>>;

export const USUAL_RETENTION_DAYS = 90;

/** The operator's choices, from flags and `PMQ_*` variables. */
export interface Settings {
  readonly dataFolder: string;
  readonly host: string;
  readonly port: number;
  readonly publicUrl?: string;
  readonly databaseUrl?: string;
  readonly secretKey?: string;
  /** Private addresses that pmq may call, each as `purpose=host:port`. */
  readonly allowOutbound?: readonly string[];
  /** Serves HTTPS to other machines, with the given certificate or a generated one. */
  readonly lan?: boolean;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  /** Lets plain HTTP be served beyond this machine. */
  readonly cleartext?: boolean;
  /** Parts of OAuth to leave out: `metadata-documents`, `iss`. */
  readonly oauthWithout?: readonly string[];
  /** The address of a GitHub Enterprise Server's API. */
  readonly githubUrl?: string;
  /** Whether anyone may make a workspace with `signup`. */
  readonly signup?: boolean;
  /** How long finished messages and webhook deliveries are kept. May be Infinity. */
  readonly retentionDays?: number;
  /** Upgrades the schema with no backup first. */
  readonly skipUpgradeBackup?: boolean;
  /** Opens /metrics to whoever sends it. */
  readonly metricsToken?: string;
  /** Changes to the default limits, or no limits at all. */
  readonly rateLimits: RateLimits | "off";
}

/** The address that clients should use. */
export function serverUrl({ publicUrl, host, port }: Pick<Settings, "publicUrl" | "host" | "port">): string {
  const name = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return publicUrl ?? `http://${name.includes(":") ? `[${name}]` : name}:${port}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|(::ffff:)?127(\.\d+){3}|::1)$/i.test(host);
}
