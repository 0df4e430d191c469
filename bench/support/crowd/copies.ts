import { encodeTime } from "ulid";
import { iso } from "../../../src/core/index.ts";
import { insertRows } from "../../../src/store/index.ts";
import { ledgerText } from "../ledger-text.ts";
import { literal, TABLES } from "./schema.ts";

export const STORIES_PER_EPIC = 100;
const TICK_MS = 5_000;
const TICKS_PER_INSERT = 10_000;
const HOLDS_ID = /[0-7][0-9A-HJKMNP-TV-Z]{25}/;
const isTime = (value) => typeof value === "number" && value > 1e12;

/** What follows the time in the ids of a table's copies. */
export const idEnding = (table) => String(TABLES.findIndex(({ name }) => name === table)).padStart(16, "0");

/** Row `n` of every table is made at one moment, `n` ticks before `now`, and takes its id, date and text from it. */
export function tick(n, now) {
  const { title, body_markdown: body } = ledgerText(n);
  const age = (n + 1) * TICK_MS;
  const rows = [n, n + 1, Math.floor(n / STORIES_PER_EPIC)];
  const [stamp, older, epic] = rows.map((row) => encodeTime(now - (row + 1) * TICK_MS));
  return { n, age, stamp, older, epic, day: iso(now - age).slice(0, 10), title: `${title} ${n}`, body };
}

export async function createTicks(db, count, now) {
  await db.raw.script(`create table ticks (
    n integer primary key, age bigint, stamp ctext, older ctext, epic ctext, day ctext, title ctext, body ctext)`);
  for (let start = 0; start < count; start += TICKS_PER_INSERT) {
    const length = Math.min(TICKS_PER_INSERT, count - start);
    await insertRows(
      db,
      "ticks" as any,
      Array.from({ length }, (_, offset) => tick(start + offset, now)),
    );
  }
}

/** Each column of a seed row's copies, as SQL over `ticks`. */
function copyOf(table, seed, { homeOf, fixedIds, columns }) {
  const copy = {};
  const firstIds = {};
  const unique = new Set();
  for (const [column, value] of Object.entries(seed)) {
    const home = homeOf.get(value);
    const own = columns[`${table.name}.${column}`] ?? (value ? columns[column] : undefined);
    // A second id from one table, such as a prerequisite's, names the copy that is one tick older.
    const stamp = home && ((firstIds[home] ??= value) === value ? "stamp" : "older");
    const id = home && (fixedIds[home] ? literal(fixedIds[home]) : `${stamp} || '${idEnding(home)}'`);
    copy[column] = own ?? id ?? (isTime(value) ? `${literal(value)} - age` : literal(value));
    if (copy[column] !== literal(value) && !fixedIds[home]) unique.add(column);
  }
  for (const key of fixedIds[table.name] ? [] : table.keys) {
    if (key.some((column) => unique.has(column) || seed[column] === null)) continue;
    const plain = key.filter((column) => !HOLDS_ID.test(seed[column]));
    for (const column of plain.length > 0 ? plain : key.slice(-1)) {
      copy[column] = typeof seed[column] === "string" ? `${literal(seed[column])} || '-' || n` : "1000 + n";
    }
  }
  return copy;
}

/**
 * A query for `count` rows, oldest first, that repeat the seed rows in turn. In `rules`, `homeOf` gives the table of
 * each id in the seeds, `fixedIds` the one id that stands for all of a table's, and `columns` any SQL of one's own.
 */
export function selectCopies(table, seeds, count, rules) {
  const copies = seeds.map((seed) => copyOf(table, seed, rules));
  const columns = table.columns.filter((column) => copies.some((copy) => copy[column] !== "null"));
  const choices = columns.map((column) => {
    const turns = new Map();
    copies.forEach((copy, turn) => turns.set(copy[column], [...(turns.get(copy[column]) ?? []), turn]));
    const branches = [...turns].map(([value, some]) => `when n % ${seeds.length} in (${some}) then ${value}`);
    return `${turns.size === 1 ? copies[0][column] : `case ${branches.join(" ")} end`} as ${column}`;
  });
  return { columns, query: `select ${choices.join()} from ticks where n < ${count} order by n desc` };
}
