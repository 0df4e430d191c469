import { sql } from "kysely";
import { precompile } from "../store/index.ts";
import type { Acting, Tx } from "./context.ts";
import { newId } from "./ids.ts";
import type { JobRow } from "./tables.ts";

export function jobsTopic(kind: string): string {
  return `jobs:${kind}`;
}

export interface JobContext extends Acting {
  /** 1 on the first try. */
  readonly attempt: number;
}

/**
 * Durable background work, run at least once and by one node at a time, as `system` in the workspace that
 * queued it. A job that throws is tried again after a growing delay.
 */
export interface Job<Payload> {
  readonly name: string;
  /** Makes it a sweep: always scheduled, in no workspace. It enters one with `context.as`. */
  readonly everyMs?: number;
  /** How many run at once on a node. One by default. */
  readonly concurrency?: number;
  /** The longest that one run takes, and so how long a node that died keeps the job. Five minutes by default. */
  readonly leaseMs?: number;
  run(payload: Payload, context: JobContext): Promise<void | { againInMs: number }>;
}

export interface Schedule {
  /** Requests with the same key are one job, due at the earliest time asked for. */
  readonly key?: string;
  readonly delayMs?: number;
}

export function defineJob<Payload = null>(job: Job<Payload>): Job<Payload> {
  return job;
}

const request = precompile(
  (db, job: Pick<JobRow, "id" | "workspace_id" | "kind" | "job_key" | "run_at" | "payload">) => {
    const { id, workspace_id, kind, job_key, run_at, payload } = job;
    return db
      .insertInto("jobs")
      .values({ id, workspace_id, kind, job_key, run_at, payload, attempts: 0, leased_until: 0, generation: 0 })
      .onConflict((clash) =>
        clash.columns(["kind", "workspace_id", "job_key"]).doUpdateSet((eb) => ({
          payload,
          attempts: 0,
          run_at: sql<number>`case when jobs.run_at < excluded.run_at then jobs.run_at else excluded.run_at end`,
          generation: eb("jobs.generation", "+", 1),
        })),
      );
  },
);

export async function enqueue(tx: Tx, kind: string, payload: unknown, schedule: Schedule = {}): Promise<void> {
  const id = newId(tx.now);
  await request(tx.db, {
    id,
    workspace_id: tx.caller.workspaceId,
    kind,
    job_key: schedule.key ?? id,
    run_at: tx.now + (schedule.delayMs ?? 0),
    payload: JSON.stringify(payload),
  });
  tx.wake(jobsTopic(kind));
}
