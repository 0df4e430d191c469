import { setImmediate as nextTurn } from "node:timers/promises";
import type { Db, Store } from "../store/index.ts";
import type { Caller } from "./caller.ts";
import type { Batch, Hints, Services, Standing, Work } from "./context.ts";
import { Refusal, unavailable } from "./errors.ts";
import type { EventListener } from "./events.ts";
import { FairQueue } from "./fair-queue.ts";
import { StandingCalls } from "./standing-calls.ts";
import { CallTx, type AuditRecord, type Group } from "./transaction.ts";

const LARGEST_GROUP = 512;
/** For each workspace. */
const LONGEST_QUEUE = 20_000;

/** The audit chain, as the writer needs it. */
export interface Journal {
  /** Takes the workspace's write lock, and returns the means to append to its chain. */
  open(db: Db, workspaceId: string): Promise<(records: readonly AuditRecord[]) => Promise<void>>;
}

interface Author {
  readonly caller: Caller;
  readonly hints: Hints;
}

interface Call {
  readonly author: Author;
  readonly batch: Batch<never, unknown>;
  readonly input: unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** What became of a call inside a transaction that has yet to commit. */
type Ending = { call: Call; tx: CallTx; result: unknown } | { call: Call; tx?: undefined; error: unknown };

/**
 * The only way to write. Calls that arrive together share one transaction and one fsync, and none of them is
 * answered before it commits. Each workspace has one writer at a time, so handlers have no races to think about.
 */
export class Writer {
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #services: Services;
  readonly #listeners: readonly EventListener[];
  readonly #lanes = new Map<string, { queue: FairQueue<Call>; drained: Promise<void> }>();
  readonly #standing = new StandingCalls<Call>();

  constructor(store: Store, journal: Journal, services: Services, listeners: readonly EventListener[]) {
    this.#store = store;
    this.#journal = journal;
    this.#services = services;
    this.#listeners = listeners;
  }

  write<Result>(author: Author, work: Work<Result>): Promise<Result> {
    // A new function each time, so that it is a batch of one.
    return this.batch(author, (calls) => Promise.all(calls.map(({ tx }) => work(tx))), undefined);
  }

  batch<Input, Result>(author: Author, batch: Batch<Input, Result>, input: Input): Promise<Result> {
    const { workspaceId } = author.caller;
    const key = this.#store.parallelWriters ? workspaceId : "";
    let lane = this.#lanes.get(key);
    if (!lane) {
      const queue = new FairQueue<Call>();
      this.#lanes.set(key, (lane = { queue, drained: this.#drain(key, queue) }));
    }
    const { queue } = lane;
    if (queue.lengthOf(workspaceId) >= LONGEST_QUEUE)
      return Promise.reject(unavailable("Too many writes are waiting. Try again."));
    return new Promise((resolve, reject) => queue.push(workspaceId, { author, batch, input, resolve, reject }));
  }

  standBy<Input, Result>(author: Author, topic: string, batch: Batch<Input, Result>, input: Input): Standing<Result> {
    const { promise: result, resolve } = Promise.withResolvers<Result | undefined>();
    const call: Call = { author, batch, input, resolve, reject: () => resolve(undefined) };
    const withdraw = this.#standing.add(author.caller.workspaceId, topic, call);
    return () => {
      if (withdraw()) resolve(undefined);
      return result;
    };
  }

  async idle(): Promise<void> {
    while (this.#lanes.size > 0) await Promise.all([...this.#lanes.values()].map((lane) => lane.drained));
  }

  async #drain(key: string, queue: FairQueue<Call>): Promise<void> {
    // Waiting a turn lets every request that has already arrived join the group.
    for (await nextTurn(); !queue.isEmpty; await nextTurn()) await this.#commit(queue.take(LARGEST_GROUP));
    this.#lanes.delete(key);
  }

  async #commit(calls: Call[]): Promise<void> {
    const endings: Ending[] = [];
    const topics = new Set<string>();
    try {
      await this.#store.transaction(async (db) => {
        for (const [workspaceId, own] of Map.groupBy(calls, (call) => call.author.caller.workspaceId)) {
          endings.push(...(await this.#writeWorkspace(db, workspaceId, own, (call) => calls.push(call))));
        }
        for (const { tx } of endings) tx?.topics.forEach((topic) => topics.add(topic));
        await this.#store.broadcast(db, [...topics]);
      });
    } catch (error) {
      for (const call of calls) call.reject(error);
      return;
    }
    this.#services.signals.raise(topics);
    for (const ending of endings) {
      if (!ending.tx) ending.call.reject(ending.error);
      else if (ending.result instanceof Refusal) ending.call.reject(ending.result);
      else ending.call.resolve(ending.result);
    }
  }

  async #writeWorkspace(
    db: Db,
    workspaceId: string,
    calls: readonly Call[],
    joined: (call: Call) => void,
  ): Promise<Ending[]> {
    const append = await this.#journal.open(db, workspaceId);
    // The time is read under the lock, so that it follows the order of the writes.
    const group = { db, now: this.#services.clock.now(), services: this.#services, listeners: this.#listeners };
    const endings: Ending[] = [];
    const run = async (some: readonly Call[]): Promise<void> => {
      for (const [batch, members] of Map.groupBy(some, (call) => call.batch)) {
        endings.push(...(await this.#runBatch(group, workspaceId, batch, members)));
      }
    };
    await run(calls);
    const woken = this.#standing.take(workspaceId, new Set(endings.flatMap(({ tx }) => tx?.topics ?? [])));
    woken.forEach(joined);
    await run(woken);
    await append(endings.flatMap(({ tx }) => tx?.records ?? []));
    return endings;
  }

  async #runBatch(group: Group, workspaceId: string, batch: Call["batch"], calls: readonly Call[]): Promise<Ending[]> {
    const { db, now } = group;
    const members = calls.map((call) => ({ call, tx: new CallTx(group, call.author), input: call.input as never }));
    await db.raw.query("savepoint call", []);
    try {
      const results = await batch(members, { db, workspaceId, now });
      await db.raw.query("release call", []);
      return members.map(({ call, tx }, index) => ({ call, tx, result: results[index] }));
    } catch (error) {
      // An outage may have taken the whole transaction with it.
      if (this.#store.describeOutage(error)) throw error;
      await db.raw.query("rollback to call", []);
      await db.raw.query("release call", []);
      if (calls.length === 1) return calls.map((call) => ({ call, error }));
      // One of them spoilt the batch: run each alone, so that only that one fails.
      const endings: Ending[] = [];
      for (const call of calls) endings.push(...(await this.#runBatch(group, workspaceId, batch, [call])));
      return endings;
    }
  }
}
