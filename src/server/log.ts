import { pino, type DestinationStream } from "pino";
import { SECOND, type Clock } from "../core/clock.ts";
import type { Log } from "../core/context.ts";
import type { Store } from "../store/index.ts";

/** The fields of database and system errors that hold only names. PostgreSQL's `detail` and `where` quote rows. */
const NAMING_FIELDS = ["code", "syscall", "table", "column", "constraint", "routine"];

/** Leaves the message out, since parsers and databases repeat in it the text that they failed on. */
function describe(error: unknown): object {
  if (!(error instanceof Error)) return { type: typeof error };
  const { stack = "", message, cause } = error;
  const names = Object.entries(error).filter(([key]) => NAMING_FIELDS.includes(key));
  const frames = stack.replace(message, "").match(/(?<=^ {4}at ).*/gm);
  return {
    type: error.constructor.name,
    ...Object.fromEntries(names),
    stack: frames,
    cause: cause === undefined ? undefined : describe(cause),
  };
}

function standardError(): DestinationStream {
  // It may be a file on a disk that has filled, which must not end the server.
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  return process.stderr;
}

/** JSON lines that hold nothing which a caller sent. An outage fails every call alike, so it gets one line a second. */
export function createLog(store: Pick<Store, "describeOutage">, clock: Clock, destination = standardError()): Log {
  const logger = pino({ serializers: { err: describe } }, destination);
  let quietUntil = 0;
  let unlogged = 0;
  return {
    error(facts, message): void {
      const outage = "err" in facts ? store.describeOutage(facts.err) : undefined;
      if (!outage) return logger.error(facts, message);
      if (clock.now() < quietUntil) {
        unlogged++;
        return;
      }
      logger.error({ ...facts, outage, unlogged }, message);
      quietUntil = clock.now() + SECOND;
      unlogged = 0;
    },
  };
}
