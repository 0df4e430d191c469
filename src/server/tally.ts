import type { Registry } from "../core/registry.ts";

interface Count {
  /** By HTTP status. */
  readonly calls: Map<number, number>;
  milliseconds: number;
}

/** What is counted on every call: plain numbers, so that Prometheus's library need not be loaded before a scrape. */
export class Tally {
  readonly byOperation = new Map<string, Count>();
  /** How many were answered 503. */
  unavailable = 0;
  readonly #registry: Registry;

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  /** Names that callers made up are counted as `none`, with the requests that were refused before any call. */
  count(name: string, status: number, milliseconds = 0): void {
    const count = this.byOperation.get(name) ?? this.#countFor(this.#registry.find(name) ? name : "none");
    count.calls.set(status, (count.calls.get(status) ?? 0) + 1);
    count.milliseconds += milliseconds;
    if (status === 503) this.unavailable++;
  }

  #countFor(label: string): Count {
    const count = this.byOperation.get(label) ?? { calls: new Map(), milliseconds: 0 };
    this.byOperation.set(label, count);
    return count;
  }
}
