/** A queue for each owner, served in equal shares, so that one with a long backlog delays no other by more than a turn. */
export class FairQueue<Item> {
  readonly #queues = new Map<string, Item[]>();

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  lengthOf(owner: string): number {
    return this.#queues.get(owner)?.length ?? 0;
  }

  push(owner: string, item: Item): void {
    const queue = this.#queues.get(owner);
    if (queue) queue.push(item);
    else this.#queues.set(owner, [item]);
  }

  /** Removes up to `most` items, each owner's in order. */
  take(most: number): Item[] {
    const share = Math.ceil(most / this.#queues.size);
    const taken: Item[] = [];
    for (const [owner, queue] of this.#queues) {
      if (taken.length === most) break;
      taken.push(...queue.splice(0, Math.min(share, most - taken.length)));
      // Whoever has more goes to the back, where this loop meets it again if there is room left.
      this.#queues.delete(owner);
      if (queue.length > 0) this.#queues.set(owner, queue);
    }
    return taken;
  }
}
