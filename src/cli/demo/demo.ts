import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startServer } from "../../server/server.ts";
import { describeLink, openInBrowser } from "../commands/open.ts";
import { chosenWorkspace, operatorIn } from "../operator.ts";
import { print, say } from "../output.ts";
import { readSettings } from "../settings.ts";
import { playExchange } from "./exchange.ts";
import type { Stage } from "./fleet.ts";
import { LaggingClock } from "./lagging-clock.ts";
import { startScriptedModel } from "./scripted-model.ts";
import { fillWeek, WEEK_MS } from "./week.ts";

async function showWeek(stage: Stage, inBrowser: boolean): Promise<void> {
  const stopped = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, resolve);
  });
  say("Filling the workspace with a week of a small fleet's work…");
  const { maya } = await fillWeek(stage);
  const { link } = await maya.call("create_sign_in_link");
  print({ link }, () => `\n${describeLink(link)}\n\nCtrl-C stops it, and nothing is kept.`);
  if (inBrowser) await openInBrowser(link);
  await stopped;
}

export async function runDemo(flags: { serve?: boolean; json?: boolean }): Promise<void> {
  const isWatched = process.stdout.isTTY && !flags.json;
  const serving = flags.serve ?? isWatched;
  const data = mkdtempSync(join(tmpdir(), "pmq-demo-"));
  const model = await startScriptedModel();
  const clock = new LaggingClock(serving ? WEEK_MS : 0);
  const settings = await readSettings({ data, port: "0", allowOutbound: `models=${new URL(model.url).host}` });
  const server = await startServer(settings, { clock });
  try {
    const operator = operatorIn(server.runtime, await chosenWorkspace(server.runtime, undefined));
    const exchange = await playExchange(server, operator);
    const { verification } = await operator("verify_audit_log");
    const chain = `The audit chain has ${verification.entries} entries and is ${verification.intact ? "intact" : "BROKEN"}.`;
    const next = serving ? "" : " Nothing was kept; `pmq demo --serve` goes on to the dashboard.";
    print({ ...exchange, verification }, () => `\n${chain}${next}`);
    if (serving) await showWeek({ url: server.url, operator, clock, modelUrl: model.url }, isWatched);
  } finally {
    await Promise.all([server.close(), model.close()]);
    rmSync(data, { recursive: true });
  }
}
