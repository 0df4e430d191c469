import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { freePort, scratchFolder } from "./system.ts";

export const BIN = fileURLToPath(new URL("../../dist/pmq.js", import.meta.url));

/** The built `pmq` command, with a home, a store and a port of its own. */
export class BuiltPmq {
  env;
  url;
  process;

  static async create({ dataFolder = scratchFolder(), databaseUrl, secretKey }: any = {}, env = {}) {
    const pmq = new BuiltPmq();
    const port = await freePort();
    pmq.url = `http://127.0.0.1:${port}`;
    pmq.env = {
      PATH: process.env.PATH,
      HOME: scratchFolder(),
      PMQ_DATA: dataFolder,
      PMQ_PORT: String(port),
      PMQ_URL: pmq.url,
      PMQ_RATE_LIMITS: "off",
      PMQ_ALLOW_OUTBOUND: "listed-only",
      ...(databaseUrl && { PMQ_DATABASE_URL: databaseUrl, PMQ_SECRET_KEY: secretKey }),
      ...env,
    };
    return pmq;
  }

  /** Resolves with the server's greeting, once it is listening. */
  serve(nodeFlags = [], stderr: any = "inherit") {
    const child = spawn(process.execPath, [...nodeFlags, BIN, "serve"], {
      env: this.env,
      stdio: ["ignore", "pipe", stderr],
    });
    this.process = child;
    return new Promise((resolve, reject) => {
      child.stdout.once("data", (greeting) => resolve(String(greeting)));
      child.once("exit", () => reject(new Error("pmq serve ended before it was ready")));
    });
  }

  /** Resolves with the exit code. */
  async stop(signal = "SIGTERM") {
    return this.process?.kill(signal) ? (await once(this.process, "exit"))[0] : undefined;
  }

  /** Runs a command to its end and returns `{ code, stdout, stderr }`. */
  run(args, { env, input = "", cwd = this.env.HOME }: any = {}): Promise<any> {
    return new Promise((resolve) => {
      const options = { env: { ...this.env, ...env }, cwd, maxBuffer: 1 << 28 };
      const child = execFile(process.execPath, [BIN, ...args], options, (_, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin.on("error", () => {}).end(input);
    });
  }

  /** Runs a command that must succeed, with `--json`. */
  async json(args, options?) {
    const { code, stdout, stderr } = await this.run([...args, "--json"], options);
    if (code !== 0) throw new Error(`pmq ${args.join(" ")} failed: ${stderr}`);
    return JSON.parse(stdout);
  }

  async credential(name, role = "agent") {
    return (await this.json(["account", "create", name, "--role", role])).credential;
  }
}
