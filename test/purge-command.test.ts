import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { BuiltPmq } from "./support/built.ts";
import { HttpCaller } from "./support/http-caller.ts";
import { appendDecision } from "./support/ledgers.ts";
import { filesMatching } from "./support/purging.ts";

const pmq = await BuiltPmq.create();
afterAll(() => pmq.stop());

test("pmq purge previews, then erases from the files of a running server, and the export follows", async () => {
  await pmq.serve();
  const ann = new HttpCaller(pmq.url, { credential: await pmq.credential("ann") });
  const leaked = await appendDecision(ann, { body_markdown: "The key is qzvkxw9secret." });
  const folder = join(pmq.env.HOME, "memory");
  expect(await pmq.json(["export", "--markdown", folder])).toMatchObject({ written: 1 });

  const input = "qzvkxw9secret\n";
  const preview = await pmq.run(["purge", "text"], { input });
  expect(preview.stdout).toContain(`${leaked.decision_log_entry_id}  decisions  Use SQLite`);
  expect(filesMatching(pmq.env.PMQ_DATA, /qzvkxw9/)).not.toEqual([]);
  await ann.call("get_decision_log_entry", leaked);

  expect(await pmq.json(["purge", "text", "--commit"], { input })).toMatchObject({
    committed: true,
    scrubbed: true,
    left: [],
  });
  expect(filesMatching(pmq.env.PMQ_DATA, /qzvkxw9/)).toEqual([]);
  expect((await ann.refusal("get_decision_log_entry", leaked)).code).toBe("POSTMQ_NOT_FOUND");
  await pmq.json(["export", "--markdown", folder]);
  expect(readdirSync(join(folder, "decisions"))).toEqual([]);
  await appendDecision(ann);
  expect(await pmq.json(["audit", "verify"])).toMatchObject({ intact: true });
});
