import fs from "node:fs";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { SqliteThread } from "./sqlite-thread.ts";

const COMMITS_BETWEEN_LOOKS = 8;
/** In pages of the log. */
const COPY_AFTER = 1_000;
export const RESTART_AFTER = 8_000;

/**
 * Does the write-ahead log's waiting for the disk away from the main thread, where `synchronous=FULL` would stop every
 * request for each commit. It makes the same flush, and no write or read is answered before that has ended.
 */
export class WriteAheadLog {
  readonly #path: string;
  readonly #size: Database.Statement<[], { log: number; checkpointed: number }>;
  readonly #copier: SqliteThread;
  #descriptor: number | undefined;
  #commits = 0;
  #copying = false;
  #failure: Error | undefined;
  /** Set while something is committed but not yet on disk. Never rejects. */
  flushing: Promise<void> | undefined;

  constructor(writing: Database.Database, timeout: number) {
    this.#path = `${writing.name}-wal`;
    this.#size = writing.prepare("pragma wal_checkpoint(noop)");
    this.#copier = new SqliteThread({ file: writing.name, timeout, readonly: false });
  }

  /** After a failed flush the system may have dropped those pages, and a later commit would be lost with them. */
  check(): void {
    if (this.#failure) throw this.#failure;
  }

  /** Call straight after a commit. Resolves once that is on disk. */
  async flush(): Promise<void> {
    const flushing: Promise<void> = this.#flushOnce().finally(() => {
      if (this.flushing === flushing) this.flushing = undefined;
    });
    await (this.flushing = flushing);
    this.check();
  }

  async close(): Promise<void> {
    await Promise.all([this.flushing, this.#copier.close()]);
    if (this.#descriptor !== undefined) fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  async #flushOnce(): Promise<void> {
    try {
      const flushed = promisify(fs.fdatasync)((this.#descriptor ??= fs.openSync(this.#path, "r+")));
      if (++this.#commits % COMMITS_BETWEEN_LOOKS === 0) this.#copyIfLong();
      await flushed;
    } catch (error) {
      this.#failure = new Database.SqliteError((error as Error).message, "PMQ_UNFLUSHED");
    }
  }

  /** So that the checkpoint which restarts the log, and which the writer must make itself, finds little left to copy. */
  #copyIfLong(): void {
    const { log = 0, checkpointed = 0 } = this.#size.get() ?? {};
    if (this.#copying || log - checkpointed < COPY_AFTER) return;
    this.#copying = true;
    // What fails here is left to the writer's own checkpoint.
    const ended = (): boolean => (this.#copying = false);
    this.#copier.query("pragma wal_checkpoint(passive)", []).then(ended, ended);
  }
}
