import { authorise, unauthenticated } from "./access.ts";
import { Actor, type Machinery } from "./actor.ts";
import type { Caller } from "./caller.ts";
import type { Context, Hints, Outcome, Reading } from "./context.ts";
import { Refusal, unavailable } from "./errors.ts";
import { newId } from "./ids.ts";
import { parseInput } from "./input.ts";
import type { Allowance } from "./rate-limits.ts";
import type { Registry } from "./registry.ts";

/** Finds whom a bearer token stands for, if anyone. */
export type Authenticator = (token: string) => Promise<Caller | undefined>;

/** One request from outside, whichever interface it came by. It may carry several calls. */
export interface Visit {
  readonly caller: Caller;
  /** Absent for the operator and for public calls. */
  readonly token?: string;
  readonly hints: Hints;
  readonly signal: () => AbortSignal;
  /** Told of each call's allowance and each refusal, so that HTTP can put them in headers. */
  readonly observer?: { allowed(allowance: Allowance): void; refused(refusal: Refusal): void };
  /** Set by HTTP, once it has found room for the request. */
  load?: Load;
}

/** A visit for the length of one read. */
export interface Turn extends Visit {
  end(): void;
}

/** What a request holds of the server. */
export interface Load {
  /** Refuses a call for which there is no room. `leave` follows either way. */
  enter(): void;
  /** Waits until the workspace may start another read. */
  turn(visit: Visit): Promise<Turn>;
  leave(name: string, status: number): void;
}

const NOBODY: Caller = {
  kind: "system",
  workspaceId: "",
  accountId: "",
  accountName: "",
  role: "agent",
  credentialId: null,
  humanAnchored: false,
  scopes: new Set(),
  projectIds: [],
};

class CallContext extends Actor implements Context {
  readonly #dispatcher: Dispatcher;
  readonly #visit: Visit;

  constructor(machinery: Machinery, dispatcher: Dispatcher, visit: Visit) {
    super(machinery, visit.caller, visit.hints, visit.signal);
    this.#dispatcher = dispatcher;
    this.#visit = visit;
  }

  dispatch(name: string, input: unknown): Promise<Outcome> {
    return this.#dispatcher.dispatch(this.#visit, name, input);
  }

  async reauthenticate(): Promise<void> {
    if (this.#visit.token !== undefined) await this.#dispatcher.authenticate(this.#visit.token);
  }
}

/** Authenticates, authorises, limits, parses, runs and shapes errors, for every interface. */
export class Dispatcher {
  readonly registry: Registry;
  readonly #machinery: Machinery;
  readonly #authenticator: Authenticator;

  constructor(machinery: Machinery, authenticator: Authenticator) {
    this.#machinery = machinery;
    this.registry = machinery.services.registry;
    this.#authenticator = authenticator;
  }

  /** A separate step, so that HTTP can refuse a stranger before reading the body. */
  async authenticate(token: string | undefined, { optional = false } = {}): Promise<Caller> {
    const caller = token === undefined ? undefined : await this.#authenticator(token);
    if (!caller && !optional) throw unauthenticated();
    return caller ?? NOBODY;
  }

  /** Never throws. */
  async dispatch(visit: Visit, name: string, given: unknown): Promise<Outcome> {
    const { load } = visit;
    let turn: Turn | undefined;
    let outcome: Outcome;
    try {
      load?.enter();
      const operation = this.registry.require(name);
      if (visit.caller === NOBODY && !operation.access.public) throw unauthenticated();
      authorise(name, operation.access, visit.caller);
      const { limiter } = this.#machinery.services;
      const allowance =
        visit.caller === NOBODY ? limiter.spendPublic(visit.hints.address ?? "") : limiter.spend(visit.caller, name);
      if (allowance) visit.observer?.allowed(allowance);
      if (load && operation.effect === "read") turn = await load.turn(visit);
      const input = parseInput(operation.input, given);
      const context = new CallContext(this.#machinery, this, turn ?? visit);
      if (visit.caller.credentialId) for (const feature of this.registry.features) feature.onActivity?.(context);
      const body = await (operation.run
        ? operation.run(input, context)
        : context.write((tx) => operation.write(input, tx)));
      outcome = { ok: true, status: operation.created?.(body) ? 201 : 200, body };
    } catch (error) {
      outcome = this.refuse(error, visit.observer, name);
    }
    turn?.end();
    load?.leave(name, outcome.status);
    return outcome;
  }

  /** For looking up what a caller is offered. It is no call, so nothing is checked or counted. */
  readingFor(visit: Visit): Reading {
    return new CallContext(this.#machinery, this, visit);
  }

  /** What a caller is told of an error. The cause of one that is our fault goes to the log alone. */
  refuse(error: unknown, observer?: Visit["observer"], operation?: string): Extract<Outcome, { ok: false }> {
    const { store, services } = this.#machinery;
    const requestId = newId(services.clock.now());
    let refusal: Refusal;
    if (error instanceof Refusal) {
      refusal = error;
    } else {
      services.log.error({ err: error, request_id: requestId, operation }, "Call failed");
      const outage = store.describeOutage(error);
      refusal = outage
        ? unavailable(`The store is unavailable: ${outage}. Try again; tell the operator if it lasts.`)
        : new Refusal(500, "POSTMQ_INTERNAL_ERROR", "pmq failed unexpectedly. The server's log has this request_id.");
    }
    observer?.refused(refusal);
    return { ok: false, status: refusal.status, body: refusal.body(requestId) };
  }
}
