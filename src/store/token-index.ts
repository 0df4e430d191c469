import { sql, type RawBuilder } from "kysely";
import type { Db, Engine } from "./db.ts";
import { anyOf } from "./statements.ts";

/** A token, any token with a prefix, or a combination of at least one query. */
export type TokenQuery =
  | string
  | { readonly prefix: string }
  | { readonly all: readonly TokenQuery[] }
  | { readonly any: readonly TokenQuery[] };

const SYNTAX = {
  sqlite: { quote: '"', prefix: "*", all: " AND ", any: " OR " },
  postgres: { quote: "'", prefix: ":*", all: " & ", any: " | " },
};

const MANY_ROWS = 100;
/** FTS5 skips whole pages of a common token's rows and steps through the rest, so small pages halve the time of an AND. */
const FTS_PAGE_BYTES = 500;
/** A little more than each write adds to the work of merging. */
const MERGED_PAGES = { perWrite: 16, perToken: 0.02, perRemoval: 2 };
const SIGNS = /[^a-z0-9\u0080-\uffff]/g;

/** Moves the ASCII that an engine would split on, fold or parse into a private-use block, where it is a letter. */
function plain(token: string): string {
  if (token.search(SIGNS) < 0) return token;
  return token.replace(SIGNS, (sign) => String.fromCharCode(0xf700 + sign.charCodeAt(0)));
}

function render(query: TokenQuery, engine: Engine): string {
  const { quote, prefix, all, any } = SYNTAX[engine];
  if (typeof query === "string") return quote + plain(query) + quote;
  if ("prefix" in query) return render(query.prefix, engine) + prefix;
  const [parts, joint] = "all" in query ? [query.all, all] : [query.any, any];
  return `(${parts.map((part) => render(part, engine)).join(joint)})`;
}

/**
 * Finds numbered rows by their tokens, on FTS5 or a `tsvector`. The engine neither analyses nor ranks: tokens are
 * taken as given, so both find the same rows, with no extension and in any locale. A row's tokens must fit in 1 MB.
 *
 * On SQLite a row's `rowid` is its number negated: the highest are wanted first, and FTS5 reads forwards three times
 * as fast as backwards.
 */
export class TokenIndex {
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  /** For a migration. */
  ddl(engine: Engine): string {
    const name = this.#name;
    return engine === "sqlite"
      ? `create virtual table ${name} using fts5(tokens, content='', contentless_delete=1, detail=none, tokenize=ascii);
         insert into ${name} (${name}, rank) values ('pgsz', ${FTS_PAGE_BYTES}), ('automerge', 0)`
      : `create table ${name} (num bigint primary key, tokens tsvector not null);
         create index ${name}_by_token on ${name} using gin (tokens)`;
  }

  async add(db: Db, entries: readonly { num: number; tokens: readonly string[] }[]): Promise<void> {
    if (entries.length === 0) return;
    const rows = entries.map(({ num, tokens }) => ({ num, tokens: tokens.map(plain).join(" ") }));
    if (db.engine === "sqlite") {
      // FTS5 starts a new segment whenever a rowid is lower than the last.
      const rising = rows
        .map(({ num, tokens }) => ({ rowid: -num, tokens }))
        .toSorted((one, other) => one.rowid - other.rowid);
      await db.raw.insertRows(this.#name, ["rowid", "tokens"], rising);
      return this.#merge(db, MERGED_PAGES.perToken * entries.reduce((sum, { tokens }) => sum + tokens.length, 0));
    }
    const insert = (some: typeof rows): Promise<unknown> =>
      db.raw.query(
        `insert into ${this.#name} select num, array_to_tsvector(string_to_array(tokens, ' '))
         from json_to_recordset($1) as given (num bigint, tokens text)`,
        [JSON.stringify(some)],
        true,
      );
    if (rows.length > MANY_ROWS) {
      // Each time GIN empties its list of recent rows it rewrites every common token, so let only the last row do it.
      await db.raw.script("set local gin_pending_list_limit = '64MB'");
      await insert(rows.splice(0, rows.length - 1));
      await db.raw.script("set local gin_pending_list_limit to default");
    }
    await insert(rows);
  }

  async remove(db: Db, nums: readonly number[]): Promise<void> {
    if (nums.length === 0) return;
    const rows =
      db.engine === "sqlite"
        ? anyOf(
            db,
            "rowid",
            nums.map((num) => -num),
          )
        : anyOf(db, "num", nums);
    await sql`delete from ${sql.table(this.#name)} where ${rows}`.execute(db);
    if (db.engine === "sqlite") await this.#merge(db, MERGED_PAGES.perRemoval * nums.length);
  }

  /** A subquery of the `num` of every match. `offset 0` keeps PostgreSQL, which cannot estimate it, on the index. */
  matching(db: Db, query: TokenQuery): RawBuilder<{ num: number }> {
    const [table, text] = [sql.table(this.#name), render(query, db.engine)];
    return db.engine === "sqlite"
      ? sql`(select -rowid as num, rowid from ${table} where ${table} match ${text})`
      : sql`(select num from ${table} where tokens @@ ${text}::tsquery offset 0)`;
  }

  /** The order of falling `num` for the matches named `alias`, in the form that needs no sorting. */
  highestFirst(db: Db, alias: string): RawBuilder<unknown> {
    return db.engine === "sqlite" ? sql.ref(`${alias}.rowid`) : sql`${sql.ref(`${alias}.num`)} desc`;
  }

  /**
   * PostgreSQL only: the same among the last `rows` up to `top`. GIN must visit every match to find the highest, which
   * FTS5 yields first, so for a query that many rows match it is quicker to try these.
   */
  matchingRecent(query: TokenQuery, rows: number, top: number): RawBuilder<{ num: number }> {
    return sql`(select num
      from (select * from ${sql.table(this.#name)} where num <= ${top} order by num desc limit ${rows}) recent
      where tokens @@ ${render(query, "postgres")}::tsquery)`;
  }

  /** Each write does its share. FTS5's own schedule saves the work up, and holds one write in 16 for several milliseconds. */
  async #merge(db: Db, pages: number): Promise<void> {
    const name = this.#name;
    await db.raw.query(`insert into ${name} (${name}, rank) values ('merge', ?)`, [
      MERGED_PAGES.perWrite + Math.ceil(pages),
    ]);
  }
}
