import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { features } from "../src/features/index.ts";
import { writeBackup } from "../src/server/archives/backup.ts";
import { restoreBackup } from "../src/server/archives/restore.ts";
import { migrationsOf, openRuntime } from "../src/server/runtime.ts";
import { openStore } from "../src/store/index.ts";
import { appliedMigrations } from "../src/store/migrations.ts";
import { BuiltPmq } from "./support/built.ts";
import { emptyStore, forEachEngine, SECRET_KEY } from "./support/engines.ts";
import { post, progress } from "./support/mail.ts";
import { scratchFolder } from "./support/system.ts";
import { onBothEngines, onOneEngine, World } from "./support/world.ts";

const quiet = () => {};
const newFile = () => join(scratchFolder(), "pmq.tar.gz");
const keylessStore = async (engine): Promise<any> => ({ ...(await emptyStore(engine)), secretKey: undefined });
const restore = (file, store, replace = false) => restoreBackup(file, store, { replace, progress: quiet });

async function backUp({ server, settings }, file = newFile()) {
  await writeBackup(server.runtime.store, settings, file, quiet);
  return file;
}

async function withStore(location, work) {
  const store = await openStore(location);
  return work(store.reader).finally(() => store.close());
}

const accountsIn = (location) =>
  withStore(location, async (db) => (await db.selectFrom("accounts").select("name").execute()).map(({ name }) => name));

onBothEngines("pmq backup and pmq restore", (world) => {
  test("a backup taken under writes holds one moment, and its key", async () => {
    const { ann, pat } = await world.workspace({ ann: "agent", pat: "user" });
    const first = await post(ann, pat);
    const file = newFile();
    const state = { running: true };
    const backup = (await BuiltPmq.create(world.settings))
      .json(["backup", file])
      .finally(() => (state.running = false));
    while (state.running) await post(ann, pat);
    await backup;
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readdirSync(join(file, ".."))).toEqual(["pmq.tar.gz"]);

    const store = await keylessStore(world.engine);
    await (await BuiltPmq.create(store)).json(["restore", file]);
    const restored = await new World(world.engine).start({ settings: store });
    try {
      const reader = pat.at(restored.url);
      expect((await progress(reader, first)).message_id).toBe(first);
      expect((await reader.call("verify_audit_log")).verification.intact).toBe(true);
      const db = restored.server.runtime.store.reader;
      const accepted = db
        .selectFrom("audit_entries")
        .select("subject_id as id")
        .where("event_type", "=", "message.accepted");
      const stored = db.selectFrom("messages").select("id");
      expect(await stored.orderBy("id").execute()).toEqual(await accepted.orderBy("id").execute());
    } finally {
      await restored.stop();
    }
  });

  test("restore refuses a running server, another key, the other engine and a damaged file", async () => {
    const file = await backUp(world);
    await expect(restore(file, world.settings, true)).rejects.toThrow("pmq server is using");
    const store = await keylessStore(world.engine);
    await expect(restore(file, { ...store, secretKey: Buffer.alloc(32).toString("base64") })).rejects.toThrow(
      "not this backup's key",
    );
    const databaseUrl = store.databaseUrl ? undefined : "postgres://unused";
    await expect(restore(file, { ...store, databaseUrl })).rejects.toThrow("To change engines");

    const bytes = readFileSync(file);
    const flipped = (buffer, at = buffer.length >> 1) => Buffer.from(buffer).fill(buffer[at] ^ 1, at, at + 1);
    const archive = gunzipSync(bytes);
    const damaged = [
      ...[0, 20, bytes.length >> 1, bytes.length - 1].map((length) => bytes.subarray(0, length)),
      flipped(bytes),
      gzipSync(flipped(archive)),
      gzipSync(archive.subarray(0, archive.length >> 1)),
      gzipSync("Something else"),
    ];
    for (const content of damaged) {
      writeFileSync(file, content);
      await expect(restore(file, store)).rejects.toThrow("is damaged");
    }
    expect(readdirSync(store.dataFolder)).toEqual([]);
    expect(await withStore(store, appliedMigrations)).toEqual([]);
  });

  test("restore keeps the store that was there", async () => {
    const file = await backUp(world);
    const other = await new World(world.engine).start();
    await other.workspace({ earlier: "agent" });
    await other.stop();
    await expect(restore(file, other.settings)).rejects.toThrow("already holds");
    expect(await accountsIn(other.settings)).toEqual(["earlier"]);
    if (world.engine === "postgres") {
      const store = await keylessStore("postgres");
      writeFileSync(join(store.dataFolder, "pmq.db"), "");
      return expect(restore(file, store, true)).rejects.toThrow("holds a SQLite store");
    }

    await withStore(other.settings, () =>
      expect(restore(file, other.settings, true)).rejects.toThrow("Another program"),
    );
    const { setAside } = await restore(file, other.settings, true);
    expect(await accountsIn(other.settings)).toEqual(await accountsIn(world.settings));
    expect(await accountsIn({ dataFolder: setAside })).toEqual(["earlier"]);
    for (const dataFolder of [setAside, other.settings.dataFolder])
      await (await openRuntime({ ...other.settings, dataFolder })).close();
  });
});

onOneEngine("restoring", (world) => {
  test("replaces a database that is too damaged to open", async () => {
    await world.workspace({ ann: "agent" });
    const store = await keylessStore("sqlite");
    writeFileSync(join(store.dataFolder, "pmq.db"), "rubble".repeat(1_000));
    const { setAside } = await restore(await backUp(world), store, true);
    expect(await accountsIn(store)).toEqual(["ann"]);
    expect(readFileSync(join(setAside, "pmq.db"), "utf8")).toContain("rubble");
  });

  test("sets the old store aside with its key, also when the new one's is given", async () => {
    const store = await keylessStore("sqlite");
    await (await openRuntime({ ...world.settings, ...store })).close();
    const secretKey = world.settings.secretKey ?? readFileSync(join(world.settings.dataFolder, "secret.key"), "utf8");
    const { setAside } = await restore(await backUp(world), { ...store, secretKey: secretKey.trim() }, true);
    expect(readdirSync(setAside)).toEqual(expect.arrayContaining(["pmq.db", "secret.key"]));
  });

  test("--replace overwrites a backup, and no other compressed file", async () => {
    const [pmq, file] = [await BuiltPmq.create(world.settings), await backUp(world)];
    await pmq.json(["backup", file, "--replace"]);
    writeFileSync(file, gzipSync("Photos"));
    expect((await pmq.run(["backup", file, "--replace"])).stderr).toContain("not overwritten");
  });
});

const NEXT = [
  { name: "next-1", sql: "alter table accounts add column nickname ctext; update accounts set name = name || '2'" },
  { name: "next-2", sql: "create table later (workspace_id ctext primary key)" },
];

/** A process that runs the first of `NEXT`, and is killed on reaching the second. */
async function killedWhileMigrating(settings) {
  const root = fileURLToPath(new URL("..", import.meta.url));
  const contents = `
    import { migrate, openStore } from "./src/store/index.ts";
    const { settings, known, next } = JSON.parse(process.argv[2]);
    await migrate(await openStore(settings), [
      ...known.map((name) => ({ name })),
      { name: next[0].name, sql: () => next[0].sql },
      { name: next[1].name, sql: () => process.kill(process.pid, "SIGKILL") },
    ]);`;
  const [script] = buildSync({
    stdin: { contents, resolveDir: root },
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    write: false,
  }).outputFiles;
  const given = JSON.stringify({ settings, known: migrationsOf().map(({ name }) => name), next: NEXT });
  const child = spawn(process.execPath, ["--input-type=module", "-", given], {
    cwd: root,
    stdio: ["pipe", "ignore", "inherit"],
  });
  child.stdin.end(script.text);
  return (await once(child, "exit"))[1];
}

forEachEngine("an upgrade", (engine) => {
  const migrations = NEXT.map(({ name, sql }) => ({ name, sql: () => sql }));
  const later: any = { features: [...features, { area: "later", operations: [], migrations }] };

  test("is undone by a kill, needs its backup to succeed, and then runs again", async () => {
    const world = await new World(engine).start({ settings: { secretKey: SECRET_KEY } });
    await world.workspace({ ann: "agent" });
    await world.stop();
    const { settings } = world;
    expect(existsSync(join(settings.dataFolder, "backups"))).toBe(false);

    expect(await killedWhileMigrating(settings)).toBe("SIGKILL");
    expect(await accountsIn(settings)).toEqual(["ann"]);

    writeFileSync(join(settings.dataFolder, "backups"), "in the way");
    await expect(openRuntime(settings, later)).rejects.toThrow("--upgrade-backup off");
    expect(await accountsIn(settings)).toEqual(["ann"]);
    rmSync(join(settings.dataFolder, "backups"));

    await (await openRuntime(settings, later)).close();
    expect(await accountsIn(settings)).toEqual(["ann2"]);

    const [file, back] = [join(settings.dataFolder, "backups", "before-next-1.tar.gz"), await keylessStore(engine)];
    await expect(restore(file, back)).rejects.toThrow("without its secret key");
    await restore(file, { ...back, secretKey: SECRET_KEY });
    expect(await accountsIn(back)).toEqual(["ann"]);
    expect(existsSync(join(back.dataFolder, "secret.key"))).toBe(false);
  });
});
