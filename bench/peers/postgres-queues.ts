import { EventEmitter } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { Logger, run } from "graphile-worker";
import { PgBoss } from "pg-boss";
import { BODY, consumers, WIDTH } from "../support/cycles.ts";

/** With the batching that its performance guide recommends. A job counts as done before its completion is written. */
export function graphileWorker(connectionString) {
  return async (onDone) => {
    const runner = await run({
      connectionString,
      noHandleSignals: true,
      logger: new Logger(() => () => {}),
      events: new EventEmitter().on("job:complete", onDone),
      taskList: { note() {} },
      preset: {
        worker: {
          concurrentJobs: WIDTH,
          maxPoolSize: WIDTH + 1,
          localQueue: { size: 500 },
          completeJobBatchDelay: 0,
          failJobBatchDelay: 0,
        },
      },
    });
    return { send: () => runner.addJob("note", { body: BODY }), close: () => runner.stop() };
  };
}

/** Fetching directly, one job at a time, so that no worker waits for its next poll. */
export function pgBoss(connectionString) {
  return async (onDone) => {
    const boss = await new PgBoss({ connectionString, max: WIDTH }).on("error", () => {}).start();
    await boss.createQueue("work");
    const stop = consumers(async () => {
      const [job] = await boss.fetch("work");
      if (!job) return pause(5);
      await boss.complete("work", job.id);
      onDone();
    });
    return {
      send: () => boss.send("work", { body: BODY }),
      close: () => stop().then(() => boss.stop({ graceful: false })),
    };
  };
}
