import type { Caller } from "./caller.ts";
import { MINUTE, type Clock } from "./clock.ts";
import { rateLimited } from "./errors.ts";
import type { RateLimits } from "./settings.ts";

/** The calls that also draw on their workspace's shared allowance. */
const METERED: RateLimits = { send: 100, get_pending: 60, validate: 50 };
const DEFAULTS: RateLimits = { ...METERED, workspace: 1_000, default: 60_000, public: 600 };
/** An idle bucket saves up this many minutes of calls. */
const BURST_MINUTES = 2;

interface Bucket {
  readonly key: string;
  readonly perMinute: number;
  readonly label: string;
}

export interface Allowance {
  readonly limit: number;
  readonly remaining: number;
  /** When the bucket will be full again. */
  readonly resetAt: number;
}

/** What one node has spent from a bucket since it last told the others. */
export interface Spending {
  readonly key: string;
  readonly since: number;
  /** As the time that the bucket takes to earn it back. */
  readonly spentMs: number;
  readonly fullAt: number;
}

/** Token buckets, each kept as the single time at which it will be full again. */
export class RateLimiter {
  readonly #limits: RateLimits | undefined;
  readonly #clock: Clock;
  readonly #fullAt = new Map<string, number>();
  #tidyAt = 0;
  #onSpend: ((spending: Spending) => void) | undefined;

  constructor(limits: RateLimits | "off", clock: Clock) {
    this.#limits = limits === "off" ? undefined : { ...DEFAULTS, ...limits };
    this.#clock = clock;
  }

  /** Refuses if the call would go over a limit, but spends nothing. */
  check(caller: Caller, operation: string): void {
    this.#afterOneCall(this.#bucketsFor(caller, operation), this.#clock.now());
  }

  /** Spends one call, and returns what the credential has left. */
  spend(caller: Caller, operation: string): Allowance | undefined {
    return this.#spend(this.#bucketsFor(caller, operation));
  }

  /** The same for a caller with no credential, who is known only by network address. */
  spendPublic(address: string): Allowance | undefined {
    const perMinute = this.#limits?.public;
    return this.#spend(perMinute ? [{ key: `public/${address}`, perMinute, label: "calls without a credential" }] : []);
  }

  onSpend(listener: (spending: Spending) => void): void {
    this.#onSpend = listener;
  }

  /** Takes in another node's spending. It may overdraw the bucket, which then refuses until that is earned back. */
  absorb({ key, since, spentMs, fullAt }: Spending): void {
    this.#forgetFullBuckets(this.#clock.now());
    // The other node's own total makes up for whatever this one missed, as it does after a restart.
    this.#fullAt.set(key, Math.max(Math.max(this.#fullAt.get(key) ?? 0, since) + spentMs, fullAt));
  }

  #spend(buckets: readonly Bucket[]): Allowance | undefined {
    const [own] = buckets;
    if (!own) return undefined;
    const now = this.#clock.now();
    this.#forgetFullBuckets(now);
    for (const spending of this.#afterOneCall(buckets, now)) {
      this.#fullAt.set(spending.key, spending.fullAt);
      this.#onSpend?.(spending);
    }
    const resetAt = this.#fullAt.get(own.key) ?? now;
    const remaining = Math.floor(own.perMinute * (BURST_MINUTES - (resetAt - now) / MINUTE) + 1e-6);
    return { limit: own.perMinute, remaining, resetAt };
  }

  #afterOneCall(buckets: readonly Bucket[], now: number): Spending[] {
    return buckets.map(({ key, perMinute, label }) => {
      const spentMs = MINUTE / perMinute;
      const fullAt = Math.max(this.#fullAt.get(key) ?? 0, now) + spentMs;
      const waitMs = Math.round(fullAt - now - BURST_MINUTES * MINUTE);
      if (waitMs > 0) throw rateLimited(`Over the limit of ${perMinute} a minute for ${label}.`, waitMs);
      return { key, since: now, spentMs, fullAt };
    });
  }

  #bucketsFor({ credentialId, workspaceId }: Caller, operation: string): Bucket[] {
    const limits = this.#limits;
    if (!limits || credentialId === null) return [];
    const name = operation in limits ? operation : "default";
    const bucket = (limit: string, owner: string, label: string): Bucket => ({
      key: `${limit}/${owner}`,
      perMinute: limits[limit] ?? Infinity,
      label,
    });
    const own = bucket(name, credentialId, `this credential's ${name === "default" ? "" : `${name} `}calls`);
    return operation in METERED ? [own, bucket("workspace", workspaceId, "this workspace's messaging calls")] : [own];
  }

  #forgetFullBuckets(now: number): void {
    if (now < this.#tidyAt) return;
    this.#tidyAt = now + MINUTE;
    for (const [key, fullAt] of this.#fullAt) if (fullAt <= now) this.#fullAt.delete(key);
  }
}
