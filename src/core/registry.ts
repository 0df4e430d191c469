import { nearest, quote, Refusal } from "./errors.ts";
import type { Feature, Operation } from "./operation.ts";

export interface Entry {
  readonly operation: Operation;
  readonly area: string;
}

/** Every operation, by name, in a stable order. */
export class Registry {
  readonly features: readonly Feature[];
  readonly entries: readonly Entry[];
  /** Several features may make up one area. */
  readonly areas = new Map<string, Operation[]>();
  readonly #byName = new Map<string, Operation>();

  constructor(features: readonly Feature[]) {
    this.features = features;
    this.entries = features.flatMap(({ area, operations }) => operations.map((operation) => ({ operation, area })));
    for (const { operation, area } of this.entries) {
      this.areas.getOrInsert(area, []).push(operation);
      if (this.#byName.has(operation.name)) throw new Error(`Two operations are named ${operation.name}`);
      this.#byName.set(operation.name, operation);
    }
  }

  find(name: string): Operation | undefined {
    return this.#byName.get(name);
  }

  require(name: string): Operation {
    const operation = this.#byName.get(name);
    if (!operation) throw unknownTool(name, [...this.#byName.keys()]);
    return operation;
  }
}

export function unknownTool(name: string, known: readonly string[]): Refusal {
  const near = nearest(name, known, 3);
  return new Refusal(404, "POSTMQ_UNKNOWN_TOOL", `No tool is named ${quote(name)}. Nearest: ${near.join(", ")}.`, {
    nearest: near,
  });
}
