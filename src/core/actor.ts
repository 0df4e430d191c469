import type { Db, Store } from "../store/index.ts";
import type { Caller } from "./caller.ts";
import type { Acting, Batch, Hints, Services, Standing, Work } from "./context.ts";
import type { Writer } from "./writer.ts";

export interface Machinery {
  readonly store: Store;
  readonly writer: Writer;
  readonly services: Services;
}

/** A caller's hold on the store, for the length of a call or a job. */
export class Actor implements Acting {
  readonly db: Db;
  readonly services: Services;
  readonly caller: Caller;
  readonly hints: Hints;
  readonly #machinery: Machinery;
  readonly #signal: () => AbortSignal;

  /** `signal` is a function because making one is costly and few calls need it. */
  constructor(machinery: Machinery, caller: Caller, hints: Hints, signal: () => AbortSignal) {
    this.db = machinery.store.reader;
    this.services = machinery.services;
    this.caller = caller;
    this.hints = hints;
    this.#machinery = machinery;
    this.#signal = signal;
  }

  get now(): number {
    return this.services.clock.now();
  }

  get signal(): AbortSignal {
    return this.#signal();
  }

  write<Result>(work: Work<Result>): Promise<Result> {
    return this.#machinery.writer.write(this, work);
  }

  batch<Input, Result>(batch: Batch<Input, Result>, input: Input): Promise<Result> {
    return this.#machinery.writer.batch(this, batch, input);
  }

  standBy<Input, Result>(topic: string, batch: Batch<Input, Result>, input: Input): Standing<Result> {
    return this.#machinery.writer.standBy(this, topic, batch, input);
  }

  as(caller: Caller): Acting {
    return new Actor(this.#machinery, caller, this.hints, this.#signal);
  }
}
