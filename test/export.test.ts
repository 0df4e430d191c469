import { createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { listWorkspaces } from "../src/features/identity/index.ts";
import { ownedBy, readCatalogue } from "../src/features/transfer/index.ts";
import { exportWorkspace } from "../src/server/archives/export.ts";
import { importWorkspace, inspectExport } from "../src/server/archives/import.ts";
import { openRuntime } from "../src/server/runtime.ts";
import { kindOfArchive } from "../src/cli/archive-kind.ts";
import { BuiltPmq } from "./support/built.ts";
import { emptyStore, forEachEngine } from "./support/engines.ts";
import { scratchFolder } from "./support/system.ts";
import { emptyTables, expectServedWhole, fillEveryTable } from "./support/whole-workspace.ts";
import { write } from "./support/wiki.ts";
import { onBothEngines, World } from "./support/world.ts";

const quiet = () => {};
const newFile = () => join(scratchFolder(), "workspace.jsonl");
const linesOf = (file) => readFileSync(file, "utf8").trimEnd().split("\n");
const slugsIn = async ({ store }) => (await listWorkspaces(store.reader)).map(({ slug }) => slug).toSorted();

async function exported(runtime, id, file = newFile()) {
  const workspace = (await listWorkspaces(runtime.store.reader)).find((row) => row.id === id);
  await exportWorkspace(runtime, { id, slug: workspace.slug }, file, quiet);
  return file;
}

async function imported(runtime, file, { slug, progress = quiet }: any = {}) {
  await importWorkspace(runtime, await inspectExport(file, slug, quiet), progress);
}

/** A stopped store with another key, and a workspace of its own that uses the search index. */
async function occupiedStore(engine) {
  const world = await new World(engine).start({ settings: { secretKey: randomBytes(32).toString("base64") } });
  await world.workspace();
  const { ann, workspace } = await world.workspace({ ann: "agent" });
  await write(ann, "Neighbour", "Idempotency keys, next door.");
  await world.stop();
  const runtime = await openRuntime(world.settings);
  await runtime.store.transaction((db) =>
    db
      .updateTable("workspaces")
      .set((eb) => ({ slug: eb.ref("id") }))
      .execute(),
  );
  return { settings: world.settings, runtime, neighbour: workspace.id };
}

/** A row that belongs to no workspace would be missing from the first export and the second alike. */
async function expectNoStrays({ store: { reader } }) {
  const catalogue = await readCatalogue(reader);
  // A sweep's job has an empty workspace id.
  const ids = ["", ...(await listWorkspaces(reader)).map(({ id }) => id)];
  for (const table of catalogue.filter(({ holds }) => holds === "records")) {
    const owned = sql.join(
      ids.map((workspaceId) => sql`coalesce(${ownedBy(catalogue, table, { workspaceId })}, 0)`),
      sql` or `,
    );
    expect((await sql`select * from ${sql.id(table.name)} where not (${owned})`.execute(reader)).rows).toEqual([]);
  }
}

let filling;
/** One workspace with rows in every table, exported from SQLite. */
function source() {
  return (filling ??= (async () => {
    const world = await new World("sqlite").start();
    try {
      const facts = await fillEveryTable(world);
      const { runtime } = world.server;
      expect(await emptyTables(runtime.store.reader, facts.workspace_id), "fill these in fillEveryTable").toEqual([]);
      await expectNoStrays(runtime);
      return { facts, file: await exported(runtime, facts.workspace_id) };
    } finally {
      await world.stop();
    }
  })());
}

forEachEngine("a workspace with rows in every table", (engine) => {
  test("moves beside others under another key, exports as the same file, and works", async () => {
    const { facts, file } = await source();
    const { settings, runtime, neighbour } = await occupiedStore(engine);
    try {
      const before = linesOf(await exported(runtime, neighbour));
      const interrupted = (doing) => expect(doing).not.toContain("webhook");
      await expect(imported(runtime, file, { progress: interrupted })).rejects.toThrow("Nothing was imported");
      await imported(runtime, file);
      // So what PostgreSQL exports is also what SQLite is shown to import.
      expect(linesOf(await exported(runtime, facts.workspace_id))).toEqual(linesOf(file));
      expect(linesOf(await exported(runtime, neighbour))).toEqual(before);
      await expect(imported(runtime, file, { slug: "again" })).rejects.toThrow("already holds that workspace");
    } finally {
      await runtime.close();
    }
    await expectServedWhole(settings, facts);
  });
});

/** The same file with `change` made to its lines, and a checksum to match. */
function edited(file, change) {
  const text = `${change(linesOf(file).slice(0, -1)).join("\n")}\n`;
  const copy = newFile();
  writeFileSync(copy, `${text}{"sha256":"${createHash("sha256").update(text).digest("hex")}"}\n`);
  return copy;
}

onBothEngines("pmq export and pmq import", (world) => {
  test("preview, then commit, beside running servers, and the unused default gives way", async () => {
    const from = await BuiltPmq.create(world.settings);
    const credential = await from.credential("ann");
    const file = newFile();
    const { rows } = await from.json(["export", file]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect((await from.run(["export", file])).stderr).toContain("--replace");

    const other = await new World("sqlite").start();
    try {
      const to = await BuiltPmq.create(other.settings);
      const whoAmI = () =>
        fetch(`${other.url}/api/v1/tenants/me`, { headers: { authorization: `Bearer ${credential}` } });
      expect(await to.json(["import", file])).toMatchObject({ dry_run: true, rows, tables: { accounts: 1 } });
      expect((await whoAmI()).status).toBe(401);
      await to.json(["import", file, "--commit"]);
      other.clock.advance(1_000);
      expect(await (await whoAmI()).json()).toMatchObject({ tenant: { slug: "default" } });
      expect(await slugsIn(other.server.runtime)).toEqual(["default"]);
    } finally {
      await other.stop();
    }
  });

  test("a damaged, foreign or clashing file is refused and changes nothing", async () => {
    const { file } = await source();
    const { runtime } = world.server;
    const { workspace } = await world.workspace({ ann: "agent" });
    const before = await slugsIn(runtime);
    const text = readFileSync(file, "utf8");
    const holding = (content, copy = newFile()) => (writeFileSync(copy, content), copy);
    const refuses = (copy, words, slug = "new") => expect(imported(runtime, copy, { slug })).rejects.toThrow(words);

    await refuses(file, "--workspace", "test-1");
    await refuses(file, "slug", "not a slug");
    await refuses(holding(text.slice(0, text.length / 2)), /cut short|checksum/);
    await refuses(holding(text.replace("Storefront", "Storefrent")), "checksum");
    expect(kindOfArchive(holding(`# Reformatted\n${text.replaceAll('":', '": ')}`))).toBe("export");
    await refuses(holding(text + text), "follows its checksum");
    await refuses(
      edited(file, (lines) => lines.with(0, lines[0].replace("audit-1", "audit-9"))),
      "another schema",
    );
    const intruding = (table, columns, row) =>
      edited(file, (lines) => [...lines, ...[{ table, columns }, row].map((line) => JSON.stringify(line))]);
    await refuses(intruding("installation", ["name", "value"], ["a", "b"]), "is not as this pmq has it");
    await refuses(intruding("model_configs", ["workspace_id", "config"], [workspace.id, "{}"]), "not its workspace's");
    expect(await slugsIn(runtime)).toEqual(before);

    await imported(runtime, holding(`\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`), { slug: "Moved" });
    expect(await slugsIn(runtime)).toContain("moved");
  });
});

test("a preview makes no store", async () => {
  const { dataFolder } = await emptyStore("sqlite");
  const pmq = await BuiltPmq.create({ dataFolder });
  expect((await pmq.run(["import", (await source()).file])).stdout).toContain("Add --commit");
  expect(readdirSync(dataFolder)).toEqual([]);
});
