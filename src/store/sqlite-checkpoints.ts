import type Database from "better-sqlite3";
import { SqliteThread } from "./sqlite-thread.ts";

const COMMITS_BETWEEN_LOOKS = 8;
/** In pages of the log. */
const COPY_AFTER = 1_000;
export const RESTART_AFTER = 8_000;

/**
 * Copies the write-ahead log into the database on a thread. The checkpoint that restarts the log must be the writer's
 * own, and stops every request while it runs, so it should find little left to copy.
 */
export class Checkpoints {
  readonly #size: Database.Statement<[], { log: number; checkpointed: number }>;
  readonly #thread: SqliteThread;
  #commits = 0;
  #copying = false;

  constructor(writing: Database.Database, timeout: number) {
    this.#size = writing.prepare("pragma wal_checkpoint(noop)");
    this.#thread = new SqliteThread({ file: writing.name, timeout, readonly: false });
  }

  afterCommit(): void {
    if (this.#copying || ++this.#commits % COMMITS_BETWEEN_LOOKS !== 0) return;
    this.#copying = true;
    // What fails here is left to the writer's own checkpoint.
    const ended = (): boolean => (this.#copying = false);
    this.#copyIfLong().then(ended, ended);
  }

  close(): Promise<void> {
    return this.#thread.close();
  }

  async #copyIfLong(): Promise<void> {
    const { log = 0, checkpointed = 0 } = this.#size.get() ?? {};
    if (log - checkpointed >= COPY_AFTER) await this.#thread.query("pragma wal_checkpoint(passive)", []);
  }
}
