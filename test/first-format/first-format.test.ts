import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { restoreBackup } from "../../src/server/archives/restore.ts";
import { emptyStore, forEachEngine } from "../support/engines.ts";
import { expectServedWhole } from "../support/whole-workspace.ts";

// When this fails, add a migration or mend the code. People have stores like these.
forEachEngine("a store of the first format", (engine) => {
  test("is restored, upgraded and served with all that it held", async () => {
    const path = join(import.meta.dirname, engine);
    const store = { ...(await emptyStore(engine)), secretKey: undefined };
    await restoreBackup(`${path}.tar.gz`, store as any, { progress() {} });
    await expectServedWhole(store, JSON.parse(readFileSync(`${path}.json`, "utf8")));
  });
});
