/** A workspace may hold this many times what is free: three quarters when alone, and never all that is left. */
const GREED = 3;

/** Bytes of memory, shared between workspaces. */
export class Budget {
  readonly #total: number;
  readonly #held = new Map<string, { bytes: number }>();
  #used = 0;

  constructor(total: number) {
    this.#total = total;
  }

  get used(): number {
    return this.#used;
  }

  hasRoom(workspaceId: string, bytes: number): boolean {
    return (this.#held.get(workspaceId)?.bytes ?? 0) + bytes <= GREED * (this.#total - this.#used - bytes);
  }

  /** Negative to give back. It never refuses, since some bytes exist before they can be counted. */
  charge(workspaceId: string, bytes: number): void {
    this.#used += bytes;
    const held = this.#held.get(workspaceId);
    if (!held) this.#held.set(workspaceId, { bytes });
    else if ((held.bytes += bytes) === 0) this.#held.delete(workspaceId);
  }
}
