import type { Db } from "../../store/index.ts";

export interface Column {
  readonly name: string;
  /** `floats` is PostgreSQL's `real[]`, which SQLite keeps as bytes. */
  readonly type: "text" | "number" | "bytes" | "floats";
}

/** A column that holds the `key` of a row of `table`. */
export interface Link {
  readonly column: string;
  readonly table: string;
  readonly key: string;
  /** Set when it holds that key negated, as a `TokenIndex` does on SQLite. */
  readonly negated?: boolean;
}

export interface TableShape {
  readonly name: string;
  readonly columns: readonly Column[];
  /** The primary key, or else a unique index: what tells its rows apart and puts them in order. */
  readonly key: readonly string[];
  readonly foreignKeys: readonly Link[];
  /** A `TokenIndex`, which SQLite can search and change but cannot read back. */
  readonly isTokenIndex: boolean;
}

const SQLITE_TABLES = "from pragma_table_list t, pragma_table_info(t.name) c where t.schema = 'main'";
/** Another program's tables may share the schema. Only pmq's have a column of its own text type, or are token indexes. */
const POSTGRES_TABLES = `(
  select oid, relname from pg_class t
  where relkind = 'r' and relnamespace = current_schema()::regnamespace and exists (
    select 1 from pg_attribute where attrelid = t.oid
    and (atttypid = to_regtype('ctext') or (attname = 'tokens' and atttypid = 'tsvector'::regtype)))) t`;

const QUERIES = {
  sqlite: {
    columns: `select t.name as owner, c.name, iif(t.type = 'virtual', 'tsvector', lower(c.type)) as type ${SQLITE_TABLES}
      and t.type in ('table', 'virtual') and t.name not glob 'sqlite_*' order by t.name, c.cid`,
    keys: `select t.name as owner, '' as "index", c.name, c.pk as position ${SQLITE_TABLES} and c.pk > 0
      union all select t.name, i.name, c.name, c.seqno
      from pragma_table_list t, pragma_index_list(t.name) i, pragma_index_info(i.name) c where i."unique" and not i.partial
      order by 1, 2, 4`,
    links: `select t.name as owner, f."from" as "column", f."table", f."to" as key
      from pragma_table_list t, pragma_foreign_key_list(t.name) f order by 1, 2`,
  },
  postgres: {
    columns: `select relname as owner, attname as name, format_type(atttypid, null) as type
      from ${POSTGRES_TABLES} join pg_attribute on attrelid = t.oid
      where attnum > 0 and not attisdropped order by relname, attnum`,
    keys: `select relname as owner, indexrelid::regclass::text as "index", attname as name
      from ${POSTGRES_TABLES} join pg_index on indrelid = t.oid
      cross join unnest(indkey) with ordinality part (number, position)
      join pg_attribute on attrelid = t.oid and attnum = number
      where indisunique and indpred is null order by 1, not indisprimary, indexrelid::regclass::name, position`,
    links: `select relname as owner, own.attname as "column", confrelid::regclass::text as "table", other.attname as key
      from ${POSTGRES_TABLES} join pg_constraint on conrelid = t.oid and contype = 'f'
      join pg_attribute own on own.attrelid = conrelid and own.attnum = conkey[1]
      join pg_attribute other on other.attrelid = confrelid and other.attnum = confkey[1] order by 1, 2`,
  },
};

const TYPES: Record<string, Column["type"]> = {
  ctext: "text",
  tsvector: "text",
  blob: "bytes",
  bytea: "bytes",
  "real[]": "floats",
};

/** pmq's tables as the database has them now, by name. */
export async function readSchema(db: Db): Promise<TableShape[]> {
  const ask = async <Row>(what: keyof typeof QUERIES.sqlite): Promise<(Row & { owner: string })[]> =>
    (await db.raw.query<Row & { owner: string }>(QUERIES[db.engine][what], [])).rows;
  const columns = await ask<{ name: string; type: string }>("columns");
  const keys = await ask<{ index: string; name: string }>("keys");
  const links = await ask<Link>("links");

  return [...new Set(columns.map((column) => column.owner))].map((table) => {
    const isOwn = ({ owner }: { owner: string }): boolean => owner === table;
    const own = columns.filter(isOwn);
    const firstIndex = keys.find(isOwn)?.index;
    return {
      name: table,
      columns: own.map(({ name, type }) => ({ name, type: TYPES[type] ?? "number" })),
      key: keys.filter((part) => isOwn(part) && part.index === firstIndex).map((part) => part.name),
      foreignKeys: links.filter(isOwn).map((link) => ({ column: link.column, table: link.table, key: link.key })),
      isTokenIndex: own.some((column) => column.type === "tsvector"),
    };
  });
}
