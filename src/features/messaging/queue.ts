import { sql, type SelectQueryBuilder } from "kysely";
import { anyOf, precompile, updateRows, type Db, type Statement, type Tables } from "../../store/index.ts";
import { CHANGING_COLUMNS } from "./lease.ts";
import { PRIORITIES, type DeliveryRow } from "./tables.ts";

export function inboxTopic(accountId: string): string {
  return `inbox:${accountId}`;
}

/** One recipient's messages, narrowed by a poll's filter. */
export interface Inbox {
  readonly recipientId: string;
  readonly ranks: readonly number[];
  readonly templates?: readonly string[];
  readonly correlationId?: string;
}

type Values = Required<Inbox> & { now: number; limit: number };
type Deliveries = SelectQueryBuilder<Tables, "deliveries", object>;

/** A literal, because the engines use a partial index only when they can see its condition in the text. */
export const isOpen = sql<boolean>`deliveries.status = 'open'`;

/**
 * One statement per shape of filter, each a union of one index range per priority.
 * A single range would have to step over every leased or delayed message of a higher priority.
 */
function perPriority<Row>(
  narrow: (open: Deliveries, values: Values) => SelectQueryBuilder<Tables, "deliveries", Row>,
  direction: "asc" | "desc" = "asc",
): (db: Db, inbox: Inbox, values: Pick<Values, "now" | "limit">) => Promise<Row[]> {
  const statements = new Map<string, Statement<Values, Row>>();
  const build = (shape: Inbox): Statement<Values, Row> =>
    precompile((db, values: Values) => {
      let open = db.selectFrom("deliveries").where(isOpen).where("recipient_id", "=", values.recipientId);
      if (shape.templates) open = open.where(anyOf(db, "template", values.templates));
      if (shape.correlationId !== undefined) open = open.where("correlation_id", "=", values.correlationId);
      const ranges = shape.ranks.map((rank) => {
        const range = narrow(open.where("rank", "=", sql.lit(rank)).where("ends_at", ">", values.now), values);
        return sql`select * from ${range.orderBy("available_at", direction).orderBy("id", direction).as("part")}`;
      });
      return { compile: () => sql<Row>`${sql.join(ranges, sql` union all `)}`.compile(db) };
    });
  return (db, inbox, values) => {
    const key = `${inbox.ranks.join("")} ${inbox.templates !== undefined} ${inbox.correlationId !== undefined}`;
    const statement = statements.getOrInsertComputed(key, () => build(inbox));
    return statement(db, { ...inbox, ...values } as Values);
  };
}

const soonestPerPriority = perPriority((open) =>
  open.select("available_at").whereRef("available_at", "<", "ends_at").limit(sql.lit(1)),
);

/** When the inbox next has something to claim: in the past if it has now, and Infinity if nothing is coming. */
export async function nextAvailableAt(db: Db, inbox: Inbox, now: number): Promise<number> {
  const rows = await soonestPerPriority(db, inbox, { now, limit: 1 });
  return Math.min(...rows.map((row) => row.available_at));
}

const claimablePerPriority = perPriority((open, { now, limit }) =>
  open.selectAll().where("available_at", "<=", now).limit(limit),
);

/** Most urgent first, then longest waiting. */
export async function claimable(db: Db, inbox: Inbox, now: number, limit: number): Promise<DeliveryRow[]> {
  const rows = await claimablePerPriority(db, inbox, { now, limit });
  return rows
    .toSorted(
      (one, other) => one.rank - other.rank || one.available_at - other.available_at || (one.id < other.id ? -1 : 1),
    )
    .slice(0, limit);
}

const latestPerPriority = perPriority(
  (open, { now, limit }) => open.select(["id", "available_at"]).where("available_at", "<=", now).limit(limit),
  "desc",
);

/** What could be claimed now, counted up to `limit`. The newest is the last to have become available. */
export async function waitingMail(
  db: Db,
  inbox: Inbox,
  now: number,
  limit: number,
): Promise<{ count: number; oldestAt: number; newest?: Pick<DeliveryRow, "id" | "available_at"> }> {
  const rows = await latestPerPriority(db, inbox, { now, limit });
  const [newest] = rows.toSorted((one, other) => other.available_at - one.available_at || (one.id < other.id ? 1 : -1));
  const oldestAt = newest ? await nextAvailableAt(db, inbox, now) : now;
  return { count: Math.min(rows.length, limit), oldestAt: Math.min(oldestAt, newest?.available_at ?? now), newest };
}

export const EVERY_RANK: readonly number[] = PRIORITIES.map((_, rank) => rank);

const byIds = precompile((db, { ids }: { ids: readonly string[] }) =>
  db
    .selectFrom("deliveries")
    .selectAll()
    .where(anyOf(db, "id", ids)),
);

export async function deliveriesById(db: Db, ids: readonly string[]): Promise<Map<string, DeliveryRow>> {
  return new Map((await byIds(db, { ids })).map((row) => [row.id, row]));
}

export function saveDeliveries(db: Db, rows: readonly DeliveryRow[]): Promise<void> {
  return updateRows(db, "deliveries", CHANGING_COLUMNS, rows);
}
