import { execFileSync, spawnSync } from "node:child_process";
import { openSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BuiltPmq } from "./support/built.ts";
import { emptyStore, forEachEngine } from "./support/engines.ts";
import { HttpCaller } from "./support/http-caller.ts";
import { note, post } from "./support/mail.ts";
import { scratchFolder, until } from "./support/system.ts";

async function start(engine, stderr?) {
  const pmq = await BuiltPmq.create(await emptyStore(engine));
  onTestFinished(() => pmq.stop());
  const me = new HttpCaller(pmq.url, { credential: await pmq.credential("me") }, { name: "me" }).over("rest");
  await pmq.serve([], stderr);
  return { pmq, me };
}

async function storedIds(me) {
  const ids = [];
  await until(async () => {
    const { data, meta } = await me.call("get_pending", { max: 100, visibility_timeout: "PT10M" });
    ids.push(...data.map(({ envelope }) => envelope.message_id));
    return !meta.has_more;
  });
  return new Set(ids);
}

forEachEngine("SIGTERM under load", (engine) => {
  test("answers every call that it carried out, ends long polls and exits cleanly", async () => {
    const { pmq, me } = await start(engine);
    const poll = me.call("get_pending", { wait: "PT20S", filter: { correlation_id: "none" } });
    const acknowledged = [];
    const writers = Array.from({ length: 20 }, async () => {
      for (;;) acknowledged.push(await post(me, me));
    }).map((writer) => writer.catch((error) => error.message));
    await until(() => acknowledged.length > 100);
    expect(await pmq.stop("SIGTERM")).toBe(0);
    expect((await poll).data).toEqual([]);
    expect(new Set(await Promise.all(writers))).toEqual(new Set(["fetch failed"]));
    await pmq.serve();
    expect(await storedIds(me)).toEqual(new Set(acknowledged));
  });
});

// util-linux's prlimit sets how far the server's files may grow, which needs no privilege.
test.skipIf(spawnSync("prlimit", ["--version"]).error)(
  "a disk with no room refuses writes, serves reads, and recovers with nothing lost",
  async () => {
    const logFile = join(scratchFolder(), "log");
    const { pmq, me } = await start("sqlite", openSync(logFile, "a"));
    const limit = (bytes) => execFileSync("prlimit", [`--pid=${pmq.process.pid}`, `--fsize=${bytes}:`]);
    const readiness = async () => (await me.fetch("/readyz")).json();
    const acknowledged = [await post(me, me)];
    const room = statSync(join(pmq.env.PMQ_DATA, "pmq.db-wal")).size + 1_000_000;
    // The server's own log has no room either.
    truncateSync(logFile, room);
    limit(room);

    const writers = Array.from({ length: 8 }, async () => {
      for (;;) {
        const reply = await me.attempt("send", note("me", "x".repeat(10_000)));
        if (!reply.ok) return reply;
        acknowledged.push(reply.body.message.message_id);
      }
    });
    for (const { status, headers, body } of await Promise.all(writers)) {
      expect([status, headers.get("retry-after"), body.error.message]).toEqual([
        503,
        "1",
        expect.stringContaining("the disk"),
      ]);
    }
    expect(acknowledged.length).toBeGreaterThan(1);
    expect((await me.call("get_message", { message_id: acknowledged.at(-1) })).message.state).toBe("pending");
    expect(await readiness()).toEqual({ status: "unavailable", reads: true, writes: false });

    limit("unlimited");
    acknowledged.push(await post(me, me));
    await until(async () => (await readiness()).writes);
    await pmq.stop("SIGKILL");
    await pmq.serve();
    expect(await storedIds(me)).toEqual(new Set(acknowledged));
    expect((await pmq.json(["audit", "verify"])).workspaces).toMatchObject([{ intact: true }]);
  },
);
