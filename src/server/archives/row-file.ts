import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import type { Progress } from "./staging.ts";

/*
 * JSON lines: a header, then for each table a line that names it and its columns and a list of values for each row,
 * and last the SHA-256 of all before.
 */

const tableLine = z.object({ table: z.string(), columns: z.array(z.string()) });
const lastLine = z.object({ sha256: z.string() });

export type TableHeading = z.infer<typeof tableLine>;
export type RowCounts = Record<string, number>;

export interface Section extends TableHeading {
  readonly rows: AsyncIterable<unknown[][]>;
}

const CHUNK_BYTES = 256 * 1024;
/** Far more than any row holds. */
const LONGEST_LINE = 64 * 1024 * 1024;

export function totalOf(counts: RowCounts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** Returns the number of rows in each table that has any. */
export async function writeRowFile(
  file: string,
  header: object,
  sections: readonly Section[],
  progress: Progress,
): Promise<RowCounts> {
  const hash = createHash("sha256");
  const counts: RowCounts = {};
  const linesOf = (values: readonly unknown[]): Buffer => {
    const bytes = Buffer.from(values.map((value) => `${JSON.stringify(value)}\n`).join(""));
    hash.update(bytes);
    return bytes;
  };
  async function* content(): AsyncGenerator<Buffer | string> {
    yield linesOf([header]);
    for (const { table, columns, rows } of sections) {
      for await (const some of rows) {
        if (some.length === 0) continue;
        yield linesOf(table in counts ? some : [{ table, columns }, ...some]);
        counts[table] = (counts[table] ?? 0) + some.length;
        progress(`Writing ${table}`, totalOf(counts));
      }
    }
    yield `${JSON.stringify({ sha256: hash.digest("hex") })}\n`;
  }
  await pipeline(content, createWriteStream(file, { mode: 0o600 }));
  return counts;
}

function damaged(file: string, how: string): Error {
  return new Error(`${file} is damaged: ${how}. Nothing was changed. Copy it again, or make a new one.`);
}

/** Without empty lines, or what a copy in text mode puts around the others. */
async function* linesIn(file: string): AsyncGenerator<string[]> {
  let unfinished = "";
  for await (const chunk of createReadStream(file, { encoding: "utf8", highWaterMark: CHUNK_BYTES })) {
    const lines = (chunk as string).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    if (unfinished.length > LONGEST_LINE) throw damaged(file, "a line is too long");
    yield lines.map((line) => line.trim()).filter(Boolean);
  }
  yield [unfinished.trim()].filter(Boolean);
}

function parsed(line: string | undefined): unknown {
  try {
    return JSON.parse(line ?? "");
  } catch {
    return undefined;
  }
}

/** The first line's value, if it has one. */
export async function headerOf(file: string): Promise<unknown> {
  for await (const [first] of linesIn(file)) return parsed(first);
  return undefined;
}

/** Each table's rows, unparsed and a few at a time. Only reaching the end shows that the file is whole. */
export async function* readRowFile(file: string): AsyncGenerator<TableHeading & { lines: string[] }> {
  const hash = createHash("sha256");
  let heading: TableHeading | undefined;
  let [started, ended] = [false, false];
  for await (const lines of linesIn(file)) {
    let rows: string[] = [];
    for (const line of lines) {
      if (ended) throw damaged(file, "something follows its checksum");
      if (heading && line.startsWith("[")) rows.push(line);
      else if (started) {
        if (heading && rows.length > 0) yield { ...heading, lines: rows };
        rows = [];
        heading = tableLine.safeParse(parsed(line)).data;
        ended = !heading;
        if (ended && lastLine.safeParse(parsed(line)).data?.sha256 !== hash.copy().digest("hex"))
          throw damaged(file, "it does not match its checksum");
      }
      started = true;
      hash.update(`${line}\n`);
    }
    if (heading && rows.length > 0) yield { ...heading, lines: rows };
  }
  if (!ended) throw damaged(file, "it is cut short");
}
