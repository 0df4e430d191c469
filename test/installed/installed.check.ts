import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { BuiltPmq } from "../support/built.ts";
import { launchChromium } from "../support/chromium.ts";
import { scratchFolder } from "../support/system.ts";

const run = (cwd, command, ...args) => promisify(execFile)(command, args, { cwd });

/** Each installs into an empty folder, and returns the folder of its commands. */
const INSTALLS = {
  "a tarball, globally": async (folder) => {
    const packed = scratchFolder();
    await run(".", "npm", "pack", "--pack-destination", packed);
    await run(packed, "npm", "install", "--global", "--prefix", folder, `./${readdirSync(packed)[0]}`);
    return { commands: join(folder, "bin"), project: join(folder, "lib") };
  },
  "a git URL, into a project": async (folder) => {
    writeFileSync(join(folder, "package.json"), "{}");
    await run(folder, "npm", "install", `git+${pathToFileURL(".").href}`);
    return { commands: join(folder, "node_modules/.bin"), project: folder };
  },
};

const SCRIPT = `import { Client, PmqError } from "pmq/client";

export async function roundTrip(url: string, credential: string) {
  const pmq = new Client({ url, credential });
  const { project } = await pmq.call("create_project", { name: "Shop", slug: "shop" });
  const slug: string = project.slug;
  const refusal = await pmq.call("get_project", { project_id: "none" }).catch((error: unknown) => error);
  return { slug, status: refusal instanceof PmqError && refusal.status };
}
`;

const MISTAKES = `import type { Client } from "pmq/client";
declare const pmq: Client;
await pmq.call("create_projet");
await pmq.call("get_project", { project_id: "shop", colour: "red" });
await pmq.call("get_project", { project_id: 7 });
await pmq.call("ack");
(await pmq.call("get_project", { project_id: "shop" })).project.colour;
(await pmq.call("get_project", { project_id: "shop" })).project.slug satisfies number;
`;

function compile(project, name, text) {
  writeFileSync(join(project, name), text);
  return run(project, resolve("node_modules/.bin/tsc"), name, "--strict", "--module", "nodenext", "--skipLibCheck");
}

async function signInLinkOf(demo) {
  for await (const line of createInterface(demo.stdout)) {
    const { link } = JSON.parse(line);
    if (link) return link.url;
  }
  throw new Error("pmq demo ended without a link");
}

describe.each(Object.entries(INSTALLS))("pmq installed from %s", (_, install) => {
  let commands, project;
  beforeAll(async () => void ({ commands, project } = await install(scratchFolder())));

  test("runs the demo, whose dashboard loads", async () => {
    const env = { PATH: process.env.PATH, HOME: scratchFolder() };
    const demo = spawn(join(commands, "pmq"), ["demo", "--serve", "--json"], {
      env,
      cwd: env.HOME,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const browser = await launchChromium();
    onTestFinished(async () => void (await Promise.all([browser.close(), demo.kill() && once(demo, "exit")])));
    const page = await browser.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(await signInLinkOf(demo));
    await page.getByRole("button", { name: "Not now" }).click();
    await page.getByRole("region", { name: "Needs you" }).getByRole("listitem").first().waitFor();
    expect(faults).toEqual([]);
  });

  test("has a client that compiles and calls a server", async () => {
    await compile(project, "script.mts", SCRIPT);
    const pmq = await BuiltPmq.create();
    onTestFinished(() => pmq.stop());
    await pmq.serve();
    const call = `console.log(JSON.stringify(await (await import("./script.mjs")).roundTrip(...process.argv.slice(1))))`;
    const { stdout } = await run(
      project,
      "node",
      "--input-type=module",
      "-e",
      call,
      pmq.url,
      await pmq.credential("a"),
    );
    expect(JSON.parse(stdout)).toEqual({ slug: "shop", status: 404 });
  });

  test("has types that catch a wrong tool, field or value", async () => {
    const { stdout } = await compile(project, "mistakes.mts", MISTAKES).catch((failure) => failure);
    expect(stdout.match(/(?<=^mistakes\.mts\()\d+/gm)).toEqual(["3", "4", "5", "6", "7", "8"]);
  });
});
