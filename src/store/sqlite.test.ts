import fs from "node:fs";
import { sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../test/support/system.ts";
import { openStore } from "./index.ts";

function onNextFlush(instead) {
  const spy = vi.spyOn(fs, "fdatasync").mockImplementationOnce((_, done) => instead(done));
  onTestFinished(() => spy.mockRestore());
}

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

test("neither a write nor a read of it is answered before the log is flushed", async () => {
  const store = await open();
  await store.transaction((db) => sql`create table notes (n)`.execute(db));
  const answered = [];
  const flush = await new Promise((resolve) => {
    onNextFlush(resolve);
    void store.transaction((db) => sql`insert into notes values (1)`.execute(db)).then(() => answered.push("write"));
  });
  const read = sql`select n from notes`.execute(store.reader).finally(() => answered.push("read"));
  await new Promise(setImmediate);
  expect(answered).toEqual([]);
  flush(null);
  expect((await read).rows).toEqual([{ n: 1 }]);
});

test("after a failed flush no write is taken, and reads go on", async () => {
  const store = await open();
  const create = (name) => store.transaction((db) => sql`create table ${sql.table(name)} (n)`.execute(db));
  onNextFlush((done) => done(new Error("EIO")));
  for (const name of ["first", "second"])
    expect(await create(name).catch((error) => store.describeOutage(error))).toContain("restarted");
  expect((await sql`select 1 from sqlite_master where name = 'second'`.execute(store.reader)).rows).toEqual([]);
});
