import { setMaxListeners } from "node:events";
import { expressionBuilder } from "kysely";
import { anyOf, precompile, type Tables } from "../store/index.ts";
import { Actor, type Machinery } from "./actor.ts";
import { internalCaller } from "./caller.ts";
import { HOUR, MINUTE, SECOND } from "./clock.ts";
import { jobsTopic, type Job } from "./jobs.ts";
import { Watch } from "./signals.ts";
import type { JobRow } from "./tables.ts";

const ANY_JOB_TOPIC = "jobs";
const USUAL_LEASE_MS = 5 * MINUTE;
/** Finds what no wake-up announces: lapsed leases, and jobs queued by operator commands. */
const LONGEST_SLEEP_MS = 30 * SECOND;

function backoffMs(attempts: number): number {
  return Math.min(5 * SECOND * 2 ** (attempts - 1), HOUR);
}

const soonestOfKind = precompile((db, { kind, now, room }: { kind: string; now: number; room: number }) =>
  db
    .selectFrom("jobs")
    .select(["id", "run_at"])
    .where("kind", "=", kind)
    .where("leased_until", "<=", now)
    .orderBy("run_at")
    .limit(room),
);

export class JobRunner {
  readonly #machinery: Machinery;
  readonly #jobs: readonly Job<never>[];
  readonly #running = new Map<Promise<void>, Job<never>>();
  readonly #stopping = new AbortController();
  /** Acts on the job table itself, outside any workspace. */
  readonly #clerk: Actor;
  #ended = 0;
  #loop: Promise<void> | undefined;
  #lastPass: Promise<unknown> = Promise.resolve();

  constructor(machinery: Machinery, jobs: readonly Job<never>[]) {
    this.#machinery = machinery;
    this.#jobs = jobs;
    this.#clerk = this.#actorIn("");
    setMaxListeners(0, this.#stopping.signal);
  }

  async start(): Promise<void> {
    await this.#clerk.write(async (tx) => {
      // SQLite has one server, so any lease that it finds was left by a crash.
      if (tx.db.engine === "sqlite")
        await tx.db.updateTable("jobs").set({ leased_until: 0 }).where("leased_until", ">", 0).execute();
      for (const job of this.#jobs) {
        if (job.everyMs) await tx.enqueue(job, null, { key: "sweep", delayMs: job.everyMs });
      }
    });
    this.#loop = this.#runUntilStopped();
  }

  /** Resolves once nothing is due or running on this node. */
  async settle(): Promise<void> {
    for (let quiet = false; !quiet; await Promise.all(this.#running.keys())) {
      const ended = this.#ended;
      const nextDue = await this.#pass(this.#jobs);
      // A job that ended during the pass may have left work that the pass had already looked for.
      quiet = nextDue > this.#clerk.now && this.#running.size === 0 && ended === this.#ended;
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#loop;
    await Promise.all(this.#running.keys());
  }

  async #runUntilStopped(): Promise<void> {
    const { signal } = this.#stopping;
    const { services } = this.#machinery;
    const watch = new Watch(services, ANY_JOB_TOPIC);
    const woken = new Set<Job<never>>();
    for (const job of this.#jobs) {
      services.signals.watch(jobsTopic(job.name), () => {
        woken.add(job);
        services.signals.raise([ANY_JOB_TOPIC]);
      });
    }
    // A wake-up costs a look at its own kind alone, since a busy webhook brings one with every commit.
    for (let lookAtAll = 0; !signal.aborted; await watch.sleep(lookAtAll, signal)) {
      const everyKind = this.#clerk.now >= lookAtAll;
      const kinds = everyKind ? this.#jobs : [...woken];
      woken.clear();
      const nextDue = await this.#pass(kinds).catch((error: unknown) => {
        services.log.error({ err: error }, "Could not look for jobs");
        return this.#clerk.now + 5 * SECOND;
      });
      lookAtAll = Math.min(nextDue, everyKind ? this.#clerk.now + LONGEST_SLEEP_MS : lookAtAll);
    }
    watch.stop();
  }

  /** Starts what is due and has room, and returns when the next job of these kinds falls due. Passes never overlap. */
  #pass(kinds: readonly Job<never>[]): Promise<number> {
    const pass = this.#lastPass.then(async () => {
      let nextDue = Infinity;
      for (const job of kinds) nextDue = Math.min(nextDue, await this.#startDue(job));
      return nextDue;
    });
    this.#lastPass = pass.catch(() => {});
    return pass;
  }

  async #startDue(job: Job<never>): Promise<number> {
    const room = (job.concurrency ?? 1) - [...this.#running.values()].filter((other) => other === job).length;
    if (room <= 0) return Infinity;
    const { db, now } = this.#clerk;
    const soonest = await soonestOfKind(db, { kind: job.name, now, room });
    const due = soonest.filter((row) => row.run_at <= now).map((row) => row.id);
    if (due.length === 0) return soonest[0]?.run_at ?? Infinity;
    for (const row of await this.#lease(due, job.leaseMs)) {
      const run = this.#run(job, row).finally(() => {
        this.#running.delete(run);
        this.#ended++;
        this.#machinery.services.signals.raise([jobsTopic(job.name)]);
      });
      this.#running.set(run, job);
    }
    return now;
  }

  #lease(ids: readonly string[], leaseMs = USUAL_LEASE_MS): Promise<JobRow[]> {
    return this.#clerk.write(({ db, now }) =>
      db
        .updateTable("jobs")
        .set((eb) => ({ leased_until: now + leaseMs, attempts: eb("attempts", "+", 1) }))
        .where(anyOf(db, "id", ids))
        .where("run_at", "<=", now)
        .where("leased_until", "<=", now)
        .returningAll()
        .execute(),
    );
  }

  async #run(job: Job<never>, row: JobRow): Promise<void> {
    const report = (error: unknown): void => {
      if (!this.#stopping.signal.aborted)
        this.#machinery.services.log.error({ err: error, job: job.name }, "Job failed");
    };
    let againInMs: number | undefined;
    try {
      const context = Object.assign(this.#actorIn(row.workspace_id), { attempt: row.attempts });
      againInMs = (await job.run(JSON.parse(row.payload) as never, context))?.againInMs ?? job.everyMs;
    } catch (error) {
      report(error);
      againInMs = job.everyMs ?? backoffMs(row.attempts);
    }
    await this.#finish(row, againInMs).catch(report);
  }

  #finish({ id, generation, leased_until }: JobRow, againInMs: number | undefined): Promise<void> {
    return this.#clerk.write(async ({ db, now }) => {
      const eb = expressionBuilder<Tables, "jobs">();
      // A node that was frozen past its lease must not free or end the run that another has begun.
      const stillOurs = eb.and({ id, leased_until });
      const unchanged = eb.and({ id, leased_until, generation });
      if (againInMs === undefined) await db.deleteFrom("jobs").where(unchanged).execute();
      else
        await db
          .updateTable("jobs")
          .set({ run_at: now + againInMs })
          .where(unchanged)
          .execute();
      await db.updateTable("jobs").set({ leased_until: 0 }).where(stillOurs).execute();
    });
  }

  #actorIn(workspaceId: string): Actor {
    return new Actor(this.#machinery, internalCaller("system", workspaceId), {}, () => this.#stopping.signal);
  }
}
