import { sql } from "kysely";
import { expect, test } from "vitest";
import { onBothEngines } from "../../../test/support/world.ts";
import { ownedBy, readCatalogue } from "./index.ts";

const unowned = (catalogue) =>
  catalogue
    .filter((table) => table.holds !== "server" && !ownedBy(catalogue, table, { workspaceId: "any" }))
    .map((table) => table.name);

onBothEngines("the catalogue of tables", (world) => {
  test("knows whose every row is, and lists each table after those that it names", async () => {
    const db = world.server.runtime.store.reader;
    const catalogue = await readCatalogue(db);
    expect(unowned(catalogue), "give these a workspace_id, or list them in catalogue.ts").toEqual([]);

    const names = catalogue.map((table) => table.name);
    const stored = (await db.introspection.getTables()).map((table) => table.name);
    const isShadow = (name) => catalogue.some((table) => table.isTokenIndex && name.startsWith(`${table.name}_`));
    expect(names.toSorted()).toEqual(stored.filter((name) => !isShadow(name)).toSorted());

    for (const [position, table] of catalogue.entries()) {
      const named = [...table.parents, ...table.foreignKeys].map((link) => link.table);
      expect(names.slice(0, position + 1), table.name).toEqual(expect.arrayContaining(named));
      expect(table.isTokenIndex || table.key.length > 0, `${table.name} needs a unique key`).toBe(true);
      for (const owner of [{ workspaceId: "none" }, { projectId: "none" }]) {
        const owned = ownedBy(catalogue, table, owner);
        if (owned) expect((await sql`select 1 from ${sql.id(table.name)} where ${owned}`.execute(db)).rows).toEqual([]);
      }
    }
  });

  test("covers a later table by its columns, and notices one that it cannot place", async () => {
    await world.tamper((db) =>
      db.raw.script(`
        create table pins (id ctext primary key, project_id ctext);
        create table pin_notes (pin_id ctext primary key references pins (id));
        create table strays (id ctext primary key)`),
    );
    expect(unowned(await readCatalogue(world.server.runtime.store.reader))).toEqual(["strays"]);
  });
});
