import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { BIN, BuiltPmq } from "./support/built.ts";
import { scratchFolder, until } from "./support/system.ts";

const AS_TERMINAL = ["--import", "data:text/javascript,process.stdout.isTTY=true"];

test("sign-in links go to a terminal until someone has used one, and never to a log", async () => {
  const pmq = await BuiltPmq.create();
  onTestFinished(() => pmq.stop());
  const greeting = async (flags?) => {
    await pmq.stop();
    return String(await pmq.serve(flags));
  };
  const redeem = (token) =>
    fetch(`${pmq.url}/api/v1/sign-in/redeem`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ token }),
    }).then((reply) => reply.json());

  expect(await greeting()).not.toContain("sign-in#");
  expect(await pmq.run(["open"])).toMatchObject({ code: 1, stdout: "" });

  const [, token] = /http:\/\/localhost:\d+\/sign-in#(\S+)/.exec(await greeting(AS_TERMINAL));
  const { account } = await redeem(token);
  expect(account).toMatchObject({ role: "user", kind: "human" });
  expect(await greeting(AS_TERMINAL)).not.toContain("sign-in#");
  expect((await redeem((await pmq.json(["open"])).token)).account).toEqual(account);
});

// Elsewhere the system's own browser would open.
test.runIf(process.platform === "linux")("in a terminal, open and demo print the link and open it", async () => {
  const [visits, programs] = [scratchFolder(), scratchFolder()];
  const BROWSER = join(programs, "browser");
  writeFileSync(BROWSER, `#!/bin/sh\nprintf %s "$1" > ${programs}/$$; mv ${programs}/$$ ${visits}\n`, { mode: 0o755 });
  const visited = () => readdirSync(visits).map((name) => readFileSync(join(visits, name), "utf8"));
  const pmq = await BuiltPmq.create({}, { BROWSER });
  const { env } = pmq;
  await pmq.serve();
  await pmq.stop();
  const linkIn = (text) => /http\S+sign-in#\S+/.exec(text)?.[0];
  const open = async (...flags) =>
    linkIn((await promisify(execFile)(process.execPath, [...AS_TERMINAL, BIN, "open", ...flags], { env })).stdout);

  const demo = spawn(process.execPath, [...AS_TERMINAL, BIN, "demo"], { env });
  onTestFinished(async () => void (demo.kill() && (await once(demo, "exit"))));
  let shown = "";
  demo.stdout.on("data", (text) => (shown += text));
  await open("--no-browser");
  const links = [await open(), await until(() => linkIn(shown), 50_000)];
  await until(() => visited().length >= 2);
  expect(visited().toSorted()).toEqual(links.toSorted());
});
