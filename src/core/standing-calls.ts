/** Calls that wait for a topic, so as to join the very commit that raises it. */
export class StandingCalls<Call> {
  readonly #waiting = new Map<string, Set<Call>>();

  /** Returns a function that withdraws the call, and says whether it was still waiting. */
  add(workspaceId: string, topic: string, call: Call): () => boolean {
    const key = `${workspaceId} ${topic}`;
    const calls = this.#waiting.getOrInsertComputed(key, () => new Set()).add(call);
    return () => {
      const waiting = calls.delete(call);
      if (waiting && calls.size === 0) this.#waiting.delete(key);
      return waiting;
    };
  }

  take(workspaceId: string, topics: Iterable<string>): Call[] {
    const taken: Call[] = [];
    for (const topic of topics) {
      const key = `${workspaceId} ${topic}`;
      const calls = this.#waiting.get(key);
      for (const call of calls ?? []) taken.push(call);
      calls?.clear();
      this.#waiting.delete(key);
    }
    return taken;
  }
}
