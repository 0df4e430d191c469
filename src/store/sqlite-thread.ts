import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import Database from "better-sqlite3";
import type { QueryResult } from "kysely";
import type { Connection } from "./db.ts";
import { CACHED_STATEMENTS, compiledOnce, sqliteValues } from "./sqlite-connection.ts";

interface ThreadSettings {
  readonly file: string;
  readonly timeout: number;
  readonly readonly: boolean;
}

type Reply = { rows: unknown[] } | { message: string; code: string };

/** All that the thread runs. As text, it starts the same way from the sources and from the bundle. */
const PROGRAM = `
  const { parentPort: port, workerData } = require("node:worker_threads");
  const { driver, vectors, file, timeout, readonly, cachedStatements } = workerData;
  const statements = new Map();
  let database;
  function open() {
    const opened = new (require(driver))(file, { readonly, timeout });
    opened.exec("pragma synchronous = full; pragma fullfsync = on");
    try {
      require(vectors).load(opened);
    } catch {
      // Some platforms have no build of it. Search is then by keyword, and vectorObstacle says why.
    }
    return opened;
  }
  port.on("message", (request) => {
    if (request === "close") {
      database?.close();
      return port.close();
    }
    try {
      database ??= open();
      if (statements.size >= cachedStatements) statements.clear();
      const statement = statements.getOrInsertComputed(request.text, (text) => database.prepare(text));
      port.postMessage({ rows: statement.all(request.values) });
    } catch ({ message, code = "SQLITE_ERROR" }) {
      port.postMessage({ message, code });
    }
  })`;

const onlyQueries = (): Promise<never> => Promise.reject(new Error("This connection only runs queries"));

/** A connection on a thread of its own, which starts with the first query and again if it dies. */
export class SqliteThread implements Connection {
  readonly engine = "sqlite";
  readonly script = onlyQueries;
  readonly insertRows = onlyQueries;
  readonly updateRows = onlyQueries;
  readonly #settings: ThreadSettings;
  /** The thread answers in the order that it was asked. */
  readonly #waiting: ((reply: Reply) => void)[] = [];
  #worker: Worker | undefined;
  #closed = false;

  constructor(settings: ThreadSettings) {
    this.#settings = settings;
  }

  async query<Row>(text: string, parameters: readonly unknown[]): Promise<QueryResult<Row>> {
    if (this.#closed) throw new Error("The store is closed");
    (this.#worker ??= this.#start()).postMessage({ text: compiledOnce(text), values: sqliteValues(parameters) }, []);
    const reply = await new Promise<Reply>((resolve) => this.#waiting.push(resolve));
    if ("code" in reply) throw new Database.SqliteError(reply.message, reply.code);
    return { rows: reply.rows as Row[] };
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (!this.#worker) return;
    this.#worker.postMessage("close", []);
    await once(this.#worker, "exit");
  }

  #start(): Worker {
    let message = "The database's thread ended";
    const require = createRequire(import.meta.url);
    const workerData = {
      ...this.#settings,
      cachedStatements: CACHED_STATEMENTS,
      driver: require.resolve("better-sqlite3"),
      vectors: require.resolve("sqlite-vec"),
    };
    return new Worker(PROGRAM, { eval: true, workerData, execArgv: [] })
      .on("message", (reply: Reply) => this.#waiting.shift()?.(reply))
      .on("error", (error: Error) => (message = error.message))
      .on("exit", () => {
        this.#worker = undefined;
        for (const answer of this.#waiting.splice(0)) answer({ message, code: "SQLITE_ABORT" });
      });
  }
}
