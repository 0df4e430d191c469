import type { Visit } from "../../core/dispatcher.ts";

/**
 * Clients before 2026-07-28 cancel with a second request and keep the first one open. Request ids are only
 * unique to a client, so terminals that share a credential and send no session may end each other's wait early.
 */
export class Cancellations {
  readonly #open = new Map<string, Set<AbortController>>();

  async during<Result>(visit: Visit, requestId: unknown, call: (visit: Visit) => Promise<Result>): Promise<Result> {
    let controller: AbortController | undefined;
    const signal = (): AbortSignal => (controller ??= this.#register(visit, requestId)).signal;
    try {
      return await call({ ...visit, signal });
    } finally {
      if (controller) this.#forget(keyOf(visit, requestId), controller);
    }
  }

  cancel(visit: Visit, requestId: unknown): void {
    this.#open.get(keyOf(visit, requestId))?.forEach((controller) => controller.abort());
  }

  #register(visit: Visit, requestId: unknown): AbortController {
    const controller = new AbortController();
    const key = keyOf(visit, requestId);
    this.#open.getOrInsertComputed(key, () => new Set()).add(controller);
    const gone = visit.signal();
    if (gone.aborted) controller.abort();
    else gone.addEventListener("abort", () => controller.abort());
    return controller;
  }

  #forget(key: string, controller: AbortController): void {
    const controllers = this.#open.get(key);
    if (controllers?.delete(controller) && controllers.size === 0) this.#open.delete(key);
  }
}

function keyOf({ caller, hints }: Visit, requestId: unknown): string {
  return JSON.stringify([caller.credentialId, hints.session, requestId]);
}
