import type { Reading } from "../../core/index.ts";
import { anyOf } from "../../store/index.ts";
import type { Catalogue } from "../transfer/index.ts";
import { CONTAINERS, DERIVATIONS } from "./layout.ts";
import { ID, naming, planFor, recordsNamed, tableNamed } from "./plan.ts";
import { rowsOf, valuesOf, within, type Row } from "./rows.ts";

/** The columns that hold what someone wrote, as opposed to states, names and ids. */
const PROSE = /title|body|markdown|description|reason|answer|detail|criteria|payload|scope_name|^(text|subject)$/;
/** A shorter line in common is as likely to be chance. */
const SHORTEST_LINE = 8;

function stringsIn(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(stringsIn);
  if (typeof value !== "string") return [];
  try {
    return /^[[{]/.test(value) ? [value, ...stringsIn(JSON.parse(value))] : [value];
  } catch {
    return [value];
  }
}

function proseIn(rows: readonly Row[]): string[] {
  return rows.flatMap((row) =>
    Object.entries(row).flatMap(([column, value]) => (PROSE.test(column) ? stringsIn(value) : [])),
  );
}

/** What is written in a record and its parts, earlier revisions included. */
async function proseOf(reading: Reading, catalogue: Catalogue, id: string): Promise<string[]> {
  const { ids, places } = await planFor(reading, catalogue, [id]);
  const texts = [];
  for (const place of places) texts.push(proseIn(await rowsOf(reading.db, naming(reading, place, ids))));
  return texts.flat();
}

function quotes(copy: readonly string[], original: readonly string[]): boolean {
  const whole = copy.join("\n");
  const lines = new Set(original.flatMap((text) => text.split("\n")).map((line) => line.trim()));
  return [...lines].some((line) => line.replaceAll(ID, "").length >= SHORTEST_LINE && whole.includes(line));
}

/** Pairs of one of `ids` and a record that pmq made from it, or made it from. */
async function relativesOf(
  reading: Reading,
  catalogue: Catalogue,
  ids: readonly string[],
): Promise<[string, string][]> {
  const pairs: [string, string][] = [];
  for (const { table: name, column, bothWays } of DERIVATIONS) {
    const table = tableNamed(catalogue, name);
    for (const [near, far] of bothWays
      ? ([
          [column, "id"],
          ["id", column],
        ] as const)
      : ([[column, "id"]] as const)) {
      for (const row of await rowsOf(reading.db, naming(reading, { table, column: near }, ids)))
        if (typeof row[far] === "string") pairs.push([String(row[near]), row[far]]);
    }
  }
  // A merged article links to each of its sources.
  const links = { table: tableNamed(catalogue, "article_links"), column: "target_id" };
  for (const link of await rowsOf(reading.db, naming(reading, links, ids)))
    if (link.type === "derived_from") pairs.push([String(link.target_id), String(link.source_id)]);
  return pairs;
}

/** The imports that made any of the records, whose reports keep titles and lines of the file. */
async function importsOf(reading: Reading, catalogue: Catalogue, ids: readonly string[]): Promise<string[]> {
  const { db } = reading;
  const wanted = new Set(ids);
  const fingerprints = naming(
    reading,
    { table: tableNamed(catalogue, "import_fingerprints"), column: "record_id" },
    ids,
  );
  const projects = await valuesOf(db, fingerprints, "project_id");
  const runs = await valuesOf(
    db,
    within(reading, tableNamed(catalogue, "import_runs"), anyOf(db, "project_id", projects)),
    "id",
  );
  const chunks = await rowsOf(db, {
    table: tableNamed(catalogue, "import_chunks"),
    where: anyOf(db, "import_id", runs),
  });
  const made = chunks.filter((chunk) =>
    String(chunk.outcomes)
      .match(ID)
      ?.some((id) => wanted.has(id)),
  );
  return [...new Set(made.map((chunk) => String(chunk.import_id)))];
}

/** The records into which pmq copied a line of any of these, and so on from those. */
export async function copiesOf(reading: Reading, catalogue: Catalogue, ids: readonly string[]): Promise<string[]> {
  const found = new Set(ids);
  const texts = new Map<string, string[]>();
  const textOf = async (id: string): Promise<string[]> => {
    if (!texts.has(id)) texts.set(id, await proseOf(reading, catalogue, id));
    return texts.get(id) ?? [];
  };
  for (let fresh = ids; fresh.length > 0;) {
    const known = found.size;
    for (const [id, relative] of await relativesOf(reading, catalogue, fresh)) {
      if (found.has(relative) || !(await isErasable(reading, catalogue, relative))) continue;
      if (quotes(await textOf(relative), await textOf(id))) found.add(relative);
    }
    fresh = [...found].slice(known);
  }
  return [...[...found].slice(ids.length), ...(await importsOf(reading, catalogue, [...found]))];
}

/** An article's `source_id` is whatever its author says, so it may name anything, in any workspace. */
async function isErasable(reading: Reading, catalogue: Catalogue, id: string): Promise<boolean> {
  const [record] = await recordsNamed(reading, catalogue, [id]);
  return record !== undefined && !CONTAINERS.includes(record.table);
}
