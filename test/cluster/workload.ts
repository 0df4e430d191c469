import { setTimeout as pause } from "node:timers/promises";
import { Client, nodeTransport } from "../../src/client/index.ts";
import { held, note } from "../support/mail.ts";

const PATIENCE_MS = 2_500;
const CONTESTED_FILES = ["a.ts", "b.ts"];

/** Callers that keep one workspace busy through a proxy, and the history of what each was told. */
export class Workload {
  /** `{ tool, who, args, start, end }`, with `result` if it succeeded and `code` if not. */
  history = [];
  running = true;
  #url;
  #credentials;

  constructor(url, credentials) {
    this.#url = url;
    this.#credentials = credentials;
  }

  /** Resolves once `running` has been cleared and every caller has stopped. */
  run() {
    const roles = [this.#send, this.#receive, this.#claim, this.#lock, this.#decide];
    const loops = roles.flatMap((role, kind) =>
      [0, 1, 2].map(async (index) => {
        const call = this.caller(role === this.#send ? "alice" : "bob", `${kind}-${index}`);
        for (let round = 0; this.running; round++) await role.call(this, call, `${kind}-${index}/${round}`, round);
      }),
    );
    return Promise.all(loops);
  }

  /** A function that makes one recorded call, and resolves with its record. */
  caller(account, who) {
    const credential = this.#credentials[account];
    const client: any = new Client({
      url: this.#url,
      credential,
      session: who,
      project: "main",
      transport: nodeTransport,
    });
    return async (tool, args) => {
      const record: any = { tool, who, args, start: Date.now() };
      try {
        record.result = await client.call(tool, args, { signal: AbortSignal.timeout(PATIENCE_MS) });
      } catch (error) {
        Object.assign(record, { code: error.code, status: error.status ?? 0 });
      }
      this.history.push(Object.assign(record, { end: Date.now() }));
      if (!record.result) await pause(20);
      return record;
    };
  }

  /** Every other send has a key, and is repeated until it is answered. */
  async #send(call, label, round) {
    const args = note("bob", label, round % 2 === 0 && { idempotency_key: label });
    while (!(await call("send", args)).result && args.idempotency_key && this.running);
  }

  async #receive(call) {
    const { result } = await call("get_pending", { max: 3, wait: "PT1S", visibility_timeout: "PT10S" });
    await Promise.all((result?.data ?? []).map((message) => call("ack", held(message))));
  }

  async #claim(call) {
    const { result } = await call("claim_next_story", { wait: "PT1S", lease_seconds: 60 });
    if (!result?.story) return;
    await pause(20);
    await this.#letGo(call, "release_story", { story_id: result.story.id, claim_epoch: result.claim_epoch });
  }

  async #lock(call, _, round) {
    const target = CONTESTED_FILES[round % CONTESTED_FILES.length];
    const { result, code } = await call("channel_lock", { target, exclusive: true, ttl_seconds: 60 });
    if (result) await pause(20);
    if (code !== "lock_conflict") await this.#letGo(call, "channel_unlock", { target });
  }

  async #decide(call, label) {
    await call("append_decision_log", { project_id: "main", title: label, body_markdown: "Because." });
  }

  async #letGo(call, tool, args) {
    while (isUnknown(await call(tool, args)) && this.running);
  }
}

/** The call may or may not have happened, and may happen yet. */
export function isUnknown({ result, status }) {
  return !result && (status === 0 || status >= 500);
}
