// Made the files beside it: npx vitest run --config test/first-format/vitest.config.ts
// Once a release has stored this format, they must never be made again. A later format gets a folder of its own.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeBackup } from "../../src/server/archives/backup.ts";
import { emptyTables, fillEveryTable } from "../support/whole-workspace.ts";
import { onBothEngines } from "../support/world.ts";

onBothEngines("the first format", (world) => {
  test("is stored", async () => {
    const facts = await fillEveryTable(world);
    const { store } = world.server.runtime;
    expect(await emptyTables(store.reader, facts.workspace_id)).toEqual([]);
    const path = join(import.meta.dirname, world.engine);
    await writeBackup(store, world.settings, `${path}.tar.gz`, () => {});
    writeFileSync(`${path}.json`, `${JSON.stringify(facts, null, 2)}\n`);
  });
});
