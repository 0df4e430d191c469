import { statSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder, until } from "../../test/support/system.ts";
import { openStore } from "./index.ts";

async function open(dataFolder = scratchFolder()) {
  const store = await openStore({ dataFolder });
  onTestFinished(() => store.close());
  return store;
}

test("a write waits for another connection's without stopping the process", async () => {
  const folder = scratchFolder();
  const [holder, waiter] = [await open(folder), await open(folder)];
  let waiting: Promise<unknown> | undefined;
  await holder.transaction(async (db) => {
    await sql`create table notes (text)`.execute(db);
    waiting = waiter.transaction((other) => sql`insert into notes values ('after')`.execute(other));
    await new Promise(setImmediate);
  });
  await waiting;
  expect((await sql`select text from notes`.execute(holder.reader)).rows).toEqual([{ text: "after" }]);
});

test("slow reads answer in turn, see each commit, survive an error and cannot write", async () => {
  const store = await open();
  const read = async (query) => (await query.execute(store.reader.slow)).rows;
  await store.transaction((db) => sql`create table notes as select 1 as n`.execute(db));
  const queries = [sql`select n from notes`, sql`delete from notes returning n`, sql`select ${"a"} as n`];
  expect(await Promise.allSettled(queries.map(read))).toMatchObject([
    { value: [{ n: 1 }] },
    { reason: { code: "SQLITE_READONLY" } },
    { value: [{ n: "a" }] },
  ]);
  await store.transaction((db) => sql`update notes set n = 2`.execute(db));
  expect(await read(queries[0])).toEqual([{ n: 2 }]);
});

test("a long log is copied into the database before the writer would do it", async () => {
  const folder = scratchFolder();
  const store = await open(folder);
  await store.transaction((db) => sql`create table notes (bytes)`.execute(db));
  for (let commit = 0; commit < 16; commit++)
    await store.transaction((db) => sql`insert into notes values (zeroblob(500000))`.execute(db));
  expect(await until(() => statSync(join(folder, "pmq.db")).size > 4_000_000)).toBe(true);
});
