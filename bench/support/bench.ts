import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { BuiltPmq } from "../../test/support/built.ts";
import { createDatabase, findPostgres, startCluster } from "../../test/support/postgres.ts";

const SECRET_KEY = Buffer.alloc(32, 1).toString("base64");

const round = (value) => (value === undefined ? null : Number(value.toPrecision(3)));

/** What a suite gets: servers to measure, and somewhere to put its figures. */
export class Bench {
  rows = [];
  /** The engines to measure, for suites that cover both. */
  engines;
  #cleanups = [];
  #cluster;

  constructor(engine) {
    this.engines = engine ? [engine] : ["sqlite", ...(findPostgres() ? ["postgres"] : [])];
    if (!engine && !findPostgres()) console.log("PostgreSQL was not found, so it is not measured.");
  }

  /** Runs when the suite ends. */
  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async cleanUp() {
    for (const cleanup of this.#cleanups.splice(0).toReversed()) await cleanup();
    this.#cluster = undefined;
  }

  /** The URL of an empty database in a cluster with PostgreSQL's default settings, fsync included. */
  async database() {
    if (!this.#cluster) {
      const cluster = (this.#cluster = await startCluster(findPostgres(), { durable: true }));
      this.defer(() => cluster.remove());
    }
    return createDatabase(this.#cluster.url);
  }

  /** The built server on an empty store, with authentication, audit and fsync on, and rate limits off. */
  async pmq(engine = "sqlite", env = {}) {
    const store = engine === "postgres" ? { databaseUrl: await this.database(), secretKey: SECRET_KEY } : {};
    const pmq = await BuiltPmq.create(store, env);
    this.defer(() => pmq.stop());
    // PMQ_BENCH_PROFILE names a folder for the server's CPU profiles.
    const profiles = process.env.PMQ_BENCH_PROFILE;
    await pmq.serve(profiles ? ["--cpu-prof", `--cpu-prof-dir=${profiles}`] : []);
    return pmq;
  }

  /** Starts a server in bench/peers, which prints its port. */
  async peer(file) {
    const script = fileURLToPath(new URL(`../peers/${file}`, import.meta.url));
    const child = spawn(process.execPath, [script], { stdio: ["ignore", "pipe", "inherit"] });
    this.defer(() => child.kill());
    return { url: `http://127.0.0.1:${Number((await once(child.stdout, "data"))[0])}`, process: child };
  }

  /**
   * Records one figure. `ratio` is how many times better than the peer we are: rates (a unit ending in "/s") are
   * better high, all else low. The goal is `times` that, or a figure to stay `under`, or one to be `over`.
   */
  report({ name, unit, ours, peer, times, under, over }: any) {
    const ratio = peer === undefined ? undefined : unit.endsWith("/s") ? ours / peer : peer / ours;
    const [goal, met] = times
      ? [`${round(times)}× the peer`, ratio >= times]
      : under
        ? [`under ${under} ${unit}`, ours < under]
        : over
          ? [`over ${over} ${unit}`, ours >= over]
          : [null, null];
    this.rows.push({ name, unit, ours: round(ours), peer: round(peer), ratio: round(ratio), goal, met });
    const versus = peer === undefined ? "" : `, peer ${round(peer)}, ${round(ratio)}×`;
    console.log(
      `  ${met === null ? "      " : met ? "met   " : "MISSED"} ${name}: ${round(ours)} ${unit}${versus}${goal ? ` (goal ${goal})` : ""}`,
    );
  }
}
