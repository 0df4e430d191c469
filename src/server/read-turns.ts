/** Fewer than PostgreSQL's reading connections, so that one workspace leaves some for the rest. */
const READS_AT_ONCE = 8;
/** A read that lasts longer is probably waiting for a model, and must not hold up those behind it. */
const LONGEST_TURN_MS = 100;

interface Line {
  running: number;
  readonly waiting: Set<() => void>;
}

/** Lets each workspace start only a few reads at a time, which bounds the rows in memory and keeps the store shared. */
export class ReadTurns {
  readonly #lines = new Map<string, Line>();

  /** Resolves with a function that ends the turn, and may be called more than once. */
  async take(workspaceId: string): Promise<() => void> {
    const line = this.#lines.get(workspaceId) ?? { running: 0, waiting: new Set() };
    this.#lines.set(workspaceId, line);
    if (line.running < READS_AT_ONCE) line.running++;
    else await new Promise<void>((resolve) => line.waiting.add(resolve));
    let ended = false;
    const end = (): void => {
      if (ended) return;
      ended = true;
      clearTimeout(timer);
      this.#pass(workspaceId, line);
    };
    const timer = setTimeout(end, LONGEST_TURN_MS);
    return end;
  }

  #pass(workspaceId: string, line: Line): void {
    const [next] = line.waiting;
    if (next) {
      line.waiting.delete(next);
      // SQLite's reads never yield, so without this a backlog would run to its end before any socket was read.
      setImmediate(next);
    } else if (--line.running === 0) {
      this.#lines.delete(workspaceId);
    }
  }
}
