import pg from "pg";
import { Db } from "./db.ts";
import { PostgresConnection } from "./postgres-connection.ts";
import { Presence } from "./postgres-presence.ts";
import { StartupError, type Store } from "./store.ts";

const POOL_SIZE = 10;

// A kept plan that was made while a table was small would go on scanning it whole as it grows.
// Starting parallel workers takes longer than almost any query here.
const PLANNER = "-c jit=off -c enable_seqscan=off -c max_parallel_workers_per_gather=0";
// The time-outs stop a frozen node from holding a workspace's lock.
const WRITING = "-c synchronous_commit=on -c lock_timeout=15s -c idle_in_transaction_session_timeout=10s";
// Every search reads GIN's list of recent rows in full, so that list is kept short.
const INDEXING = "-c gin_pending_list_limit=512";
const READING = "-c default_transaction_read_only=on";

/** SQLSTATE classes and codes: connection, resources, operator intervention, disk, time-outs. */
const OUTAGE_STATES = /^(08|53|57|58|55P03|25P03)/;
const LOCK_TIMED_OUT = "55P03";
const LOST_CONNECTION =
  /ECONN|EPIPE|ETIMEDOUT|ENOENT|ENOTFOUND|EAI_AGAIN|UNREACH|Connection terminated|not queryable|timeout exceeded/;

/** PostgreSQL's idle time-out misses a node that froze halfway through sending a statement or reading its rows. */
const END_STALLED_WRITERS = `
  select pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and application_name = 'pmq' and backend_xid is not null
    and wait_event in ('ClientRead', 'ClientWrite')
    and state_change < now() - nullif(current_setting('idle_in_transaction_session_timeout'), '0')::interval`;

const types = new pg.TypeOverrides();
// Times, counts and sums all fit a double, and SQLite returns them as numbers too.
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

function describeOutage(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof pg.DatabaseError) return OUTAGE_STATES.test(error.code ?? "") ? error.message : undefined;
  const { code = "" } = error as NodeJS.ErrnoException;
  return LOST_CONNECTION.test(code + error.message) ? "PostgreSQL cannot be reached" : undefined;
}

function openPool(config: pg.ClientConfig, ours: string): pg.Pool {
  // `options` in the URL would replace ours, so they are taken out of it and put after them.
  const [given = "", theirs = ""] = /(?<=[?&])options=([^&]*)/.exec(config.connectionString ?? "") ?? [];
  const connectionString = config.connectionString?.replace(given, "");
  const options = `${ours} ${decodeURIComponent(theirs.replaceAll("+", " "))}`;
  const pool = new pg.Pool({ ...config, connectionString, options, max: POOL_SIZE });
  // A lost connection fails the query that needs it; without a listener it would also end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

async function checkDatabase(db: Db): Promise<void> {
  const { rows } = await db.raw.query<{ server_encoding: string }>("show server_encoding", []);
  if (rows[0]?.server_encoding !== "UTF8") throw new Error("the database must be created with ENCODING 'UTF8'");
}

export async function openPostgres(url: string): Promise<Store> {
  const config: pg.ClientConfig = {
    connectionString: url,
    application_name: "pmq",
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    types,
  };
  const readers = openPool(config, `${PLANNER} ${READING}`);
  const writers = openPool(config, `${PLANNER} ${WRITING} ${INDEXING}`);
  const presence = new Presence(config);
  const writerOf = new WeakMap<pg.PoolClient, Db>();

  const store: Store = {
    reader: new Db(new PostgresConnection(readers)),
    parallelWriters: true,
    describeOutage,
    broadcast: (db, topics) => presence.broadcast(db, topics),
    serve: (listener) => presence.join(listener),
    withoutServers: (work) => presence.withoutServers(work),

    async transaction(work) {
      const client = await writers.connect();
      const db = writerOf.get(client) ?? new Db(new PostgresConnection(client));
      writerOf.set(client, db);
      let broken = false;
      try {
        await client.query("begin");
        const result = await work(db);
        // After a failed statement that the work swallowed, COMMIT succeeds by rolling back.
        if ((await client.query("commit")).command !== "COMMIT") throw new Error("The transaction was rolled back");
        return result;
      } catch (error) {
        await client.query("rollback").catch(() => (broken = true));
        if (error instanceof pg.DatabaseError && error.code === LOCK_TIMED_OUT) {
          await client.query(END_STALLED_WRITERS).catch(() => (broken = true));
        }
        throw error;
      } finally {
        client.release(broken);
      }
    },

    async close() {
      await Promise.all([presence.close(), readers.end(), writers.end()]);
    },
  };

  try {
    await checkDatabase(store.reader);
  } catch (error) {
    await store.close();
    const { message, code } = error as NodeJS.ErrnoException;
    throw new StartupError(`Cannot use the PostgreSQL database: ${message || code}. Check PMQ_DATABASE_URL.`);
  }
  return store;
}
