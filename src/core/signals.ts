import type { Clock } from "./clock.ts";

/** Wake-ups by topic. They carry nothing and may be spurious: whoever wakes reads the store again. */
export class Signals {
  readonly #watchers = new Map<string, Set<() => void>>();

  /** Returns a function that stops watching. */
  watch(topic: string, callback: () => void): () => void {
    const watchers = this.#watchers.getOrInsertComputed(topic, () => new Set()).add(callback);
    return () => {
      if (watchers.delete(callback) && watchers.size === 0) this.#watchers.delete(topic);
    };
  }

  raise(topics: Iterable<string>): void {
    for (const topic of topics) this.#watchers.get(topic)?.forEach((callback) => callback());
  }

  raiseAll(): void {
    this.raise(this.#watchers.keys());
  }
}

/** Watches a topic from before its owner first looks, so that no commit falls between looking and sleeping. */
export class Watch {
  readonly #clock: Clock;
  readonly stop: () => void;
  #raised = false;
  #wake: (() => void) | undefined;

  constructor({ signals, clock }: { signals: Signals; clock: Clock }, topic: string) {
    this.#clock = clock;
    this.stop = signals.watch(topic, () => {
      this.#raised = true;
      this.#wake?.();
    });
  }

  /** Sleeps until `time`, an abort, or the topic having been raised since the last sleep. Says whether it was raised. */
  async sleep(time: number, signal: AbortSignal): Promise<boolean> {
    if (!this.#raised && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          this.#wake = undefined;
          cancelTimer();
          signal.removeEventListener("abort", wake);
          resolve();
        };
        const cancelTimer = this.#clock.at(time, wake);
        signal.addEventListener("abort", wake);
        this.#wake = wake;
      });
    }
    const raised = this.#raised;
    this.#raised = false;
    return raised;
  }
}
