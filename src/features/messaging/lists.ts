import { sql, type SqlBool } from "kysely";
import { z } from "zod";
import { CursorPaging, defineOperation, type Reading } from "../../core/index.ts";
import { STATES, type State } from "./lease.ts";
import { isOpen } from "./queue.ts";
import { summarySchema, type Heading } from "./record.ts";
import { messagesOf, OVERSEE_MESSAGES, repliesTo, summarise, type Messages } from "./tracking.ts";

const MOST_REPLY_IDS = 10;

const paging = new CursorPaging("messages", { usual: 20, most: 100 });
const listInput = z.object({
  state: z.enum(STATES).optional(),
  correlation_id: z.string().max(64).optional(),
  ...paging.fields,
});
const itemSchema = summarySchema.extend({ reply_count: z.int(), reply_ids: z.array(z.string()) });
const listOutput = paging.output(itemSchema);

async function itemsOf(reading: Reading, rows: readonly Heading[]): Promise<z.output<typeof itemSchema>[]> {
  const replyIds = new Map(rows.map((row): [string | null, string[]] => [row.id, []]));
  const replies = repliesTo(
    reading,
    rows.map((row) => row.id),
  )
    .clearSelect()
    .select(["messages.id", "in_reply_to"]);
  for (const reply of await replies.execute()) replyIds.get(reply.in_reply_to)?.push(reply.id);
  return (await summarise(reading, rows)).map(({ row, summary }) => {
    const ids = replyIds.get(row.id) ?? [];
    return { ...summary, reply_count: ids.length, reply_ids: ids.slice(0, MOST_REPLY_IDS) };
  });
}

/** `stateOf`, for the database. The conditions after the first only spare it the acked history. */
function inState({ now, caller }: Reading, messages: Messages, state: State): Messages {
  const matching = messages.where(sql<SqlBool>`${state} = case
    when status <> 'open' then status
    when ends_at <= ${now} then case when ends_at < expires_at then 'dead_letter' else 'expired' end
    when lease_id is not null and available_at > ${now} then 'leased'
    else 'pending' end`);
  if (state === "acked") return matching;
  const open = sql`select id from deliveries where ${isOpen}`;
  if (state === "leased") return matching.where(sql<SqlBool>`messages.id in (${open} and available_at > ${now})`);
  // The concatenation keeps the planner on the queue's index.
  if (state === "pending")
    return matching.where(sql<SqlBool>`messages.id >= (select min(id || '') from (${open}) as queued)`);
  return matching.where(sql<SqlBool>`messages.id in (
    select id from deliveries where status in ('dead_letter', 'expired') and workspace_id = ${caller.workspaceId}
    union all ${open} and ends_at <= ${now})`);
}

async function listPage(
  reading: Reading,
  messages: Messages,
  input: z.output<typeof listInput>,
): Promise<z.output<typeof listOutput>> {
  const { after, take } = paging.read(input);
  let query = input.state ? inState(reading, messages, input.state) : messages;
  if (input.correlation_id) query = query.where("messages.correlation_id", "=", input.correlation_id);
  if (after) query = query.where("messages.id", "<", after);
  const rows = await query.orderBy("messages.id", "desc").limit(take).execute();
  return paging.page(input, await itemsOf(reading, rows), (item) => item.message_id);
}

export const listSentMessages = defineOperation({
  name: "list_sent_messages",
  description: "List what you have sent, newest first, with each message's state, outcome and reply ids.",
  effect: "read",
  access: { scope: "send" },
  route: "GET /messages/sent",
  input: listInput,
  output: listOutput,
  run: (input, context) =>
    listPage(context, messagesOf(context).where("sender_id", "=", context.caller.accountId), input),
});

const inboxPaging = new CursorPaging("inbox", { usual: 20, most: 100 });

export const listInbox = defineOperation({
  name: "list_inbox",
  description: "See your unfinished messages in the order that they would come, without taking a lease.",
  effect: "read",
  access: { scope: "get_pending" },
  route: "GET /messages/inbox",
  input: z.object(inboxPaging.fields),
  output: listOutput,
  async run(input, context) {
    const { after = "0 0 0", take } = inboxPaging.read(input, /^\d \d{1,15} \w+$/);
    const [rank, time, id] = after.split(" ");
    const rows = await messagesOf(context)
      .select(["rank", "available_at"])
      .where(isOpen)
      .where("deliveries.recipient_id", "=", context.caller.accountId)
      .where("ends_at", ">", context.now)
      .where(sql<SqlBool>`(rank, available_at, deliveries.id) > (${Number(rank)}, ${Number(time)}, ${id})`)
      .orderBy("rank")
      .orderBy("available_at")
      .orderBy("deliveries.id")
      .limit(take)
      .execute();
    const places = new Map(rows.map((row) => [row.id, `${row.rank} ${row.available_at} ${row.id}`]));
    return inboxPaging.page(input, await itemsOf(context, rows), (item) => places.get(item.message_id) ?? "");
  },
});

export const listMessages = defineOperation({
  name: "list_messages",
  description: "List everyone's messages, newest first. With state dead_letter, it shows what could not be delivered.",
  effect: "read",
  access: OVERSEE_MESSAGES,
  route: "GET /messages",
  input: listInput,
  output: listOutput,
  run(input, context) {
    const all = messagesOf(context);
    // Says the same again in the words of an index, unless a narrower one is to be used.
    const ordered = input.correlation_id ? all : all.where("messages.workspace_id", "=", context.caller.workspaceId);
    return listPage(context, ordered, input);
  },
});
