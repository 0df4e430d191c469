import type { Db } from "../store/index.ts";
import type { Caller } from "./caller.ts";
import type { Clock } from "./clock.ts";
import type { ErrorBody, Refusal } from "./errors.ts";
import type { FeatureEvent } from "./events.ts";
import type { Job, Schedule } from "./jobs.ts";
import type { RateLimiter } from "./rate-limits.ts";
import type { Registry } from "./registry.ts";
import type { Settings } from "./settings.ts";
import type { Signals } from "./signals.ts";
import type { Vault } from "./vault.ts";

export interface Log {
  error(facts: object, message: string): void;
}

/** What lives as long as the server. */
export interface Services {
  readonly clock: Clock;
  readonly settings: Settings;
  readonly vault: Vault;
  readonly signals: Signals;
  readonly limiter: RateLimiter;
  readonly registry: Registry;
  readonly log: Log;
  /** The one value that `create` makes for this server: where a feature keeps a cache or a buffer. */
  shared<Value>(create: (services: Services) => Value): Value;
  /** Runs when the server stops, while the store can still be written. */
  beforeClose(finish: () => Promise<void>): void;
}

/** What a client says about itself in headers. None of it is proof of anything. */
export interface Hints {
  readonly session?: string;
  readonly host?: string;
  readonly project?: string;
  /** Not a header: where the connection came from, which behind a proxy is the proxy. */
  readonly address?: string;
}

/** Enough to read on a caller's behalf. Helpers that take this work inside and outside a write. */
export interface Reading {
  readonly db: Db;
  readonly caller: Caller;
  readonly hints: Hints;
  readonly now: number;
  readonly services: Services;
}

export interface AuditNote {
  /** The record that changed. */
  readonly subject: string;
  readonly project?: string | null;
  /** What was written. Only its hash is kept. */
  readonly content?: unknown;
  /** Kept as given, so ids, states and counts only: nothing that a caller wrote. */
  readonly facts?: Readonly<Record<string, string | number | boolean | null>>;
}

/**
 * One caller's part of a write transaction, which holds the workspace's lock.
 * Await nothing but this transaction while you have it.
 */
export interface Tx extends Reading {
  /** Appends to the workspace's audit chain. `type` is `family.past_tense`. */
  audit(type: string, note: AuditNote): void;
  /** Runs the event's listeners now, inside this transaction. */
  emit<Payload>(event: FeatureEvent<Payload>, payload: Payload): Promise<void>;
  /** After the commit, wakes whoever watches the topic, on every node. A topic is short and has no spaces. */
  wake(topic: string): void;
  enqueue<Payload>(job: Job<Payload>, payload: Payload, schedule?: Schedule): Promise<void>;
}

/** Throwing a refusal undoes the work. Returning one commits it, audit entries included, and then refuses. */
export type Work<Result> = (tx: Tx) => Promise<Result | Refusal>;

/**
 * A write that handles all of one workspace's simultaneous calls in a few set-based statements.
 * It answers each call in order, and changes nothing for those that it answers with a refusal.
 */
export type Batch<Input, Result> = (
  calls: readonly { readonly tx: Tx; readonly input: Input }[],
  shared: { readonly db: Db; readonly workspaceId: string; readonly now: number },
) => Promise<(Result | Refusal)[]>;

/** Ends a standing call. Resolves with its result if it was made and committed. */
export type Standing<Result> = () => Promise<Result | undefined>;

/** Reading, with the right to start writes. `db` sees committed data only. */
export interface Acting extends Reading {
  /** Aborted when nobody waits for the result any more. */
  readonly signal: AbortSignal;
  write<Result>(work: Work<Result>): Promise<Result>;
  batch<Input, Result>(batch: Batch<Input, Result>, input: Input): Promise<Result>;
  /** Makes the call once, inside the next commit on this node that wakes `topic`, which saves it a commit of its own. */
  standBy<Input, Result>(topic: string, batch: Batch<Input, Result>, input: Input): Standing<Result>;
  /** The same, for another caller or workspace. */
  as(caller: Caller): Acting;
}

/** What an operation's handler gets. */
export interface Context extends Acting {
  /** Calls another operation as this caller, with all of its checks. */
  dispatch(name: string, input: unknown): Promise<Outcome>;
  /** Refuses if the credential has ended since the call began. For use after a wait. */
  reauthenticate(): Promise<void>;
}

export type Outcome =
  | { readonly ok: true; readonly status: number; readonly body: object }
  | { readonly ok: false; readonly status: number; readonly body: ErrorBody };
