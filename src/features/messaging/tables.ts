import type { Migration } from "../../store/index.ts";

/** Most urgent first. A delivery's `rank` is an index into this. */
export const PRIORITIES = ["high", "normal", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

/** What was sent. Never changed once written. */
export interface MessageRow {
  id: string;
  workspace_id: string;
  sender_id: string;
  sender_name: string;
  recipient_id: string;
  recipient_name: string;
  template: string;
  template_version: string;
  subject: string | null;
  correlation_id: string | null;
  in_reply_to: string | null;
  priority: Priority;
  /** The sender's id and its idempotency key. */
  replay_key: string | null;
  request_hash: string | null;
  created_at: number;
  lifetime_ms: number;
  payload: string;
}

/** Where a message stands: a narrow row, since it is rewritten at every step. */
export interface DeliveryRow {
  id: string;
  workspace_id: string;
  recipient_id: string;
  rank: number;
  template: string;
  correlation_id: string | null;
  payload_length: number;
  status: "open" | "acked" | "dead_letter" | "expired";
  /** When it can next be claimed. Under a lease, that is the lease's end. */
  available_at: number;
  /** When it stops being open unless acknowledged: its expiry, or the end of its last allowed lease. */
  ends_at: number;
  expires_at: number;
  attempts: number;
  lease_id: string | null;
  leased_at: number | null;
  extensions: number;
  extended_at: number | null;
  /** The recipient's last word: an ack's summary or a nack's reason. */
  outcome: string | null;
  settled_at: number | null;
}

declare module "../../store/index.ts" {
  interface Tables {
    messages: MessageRow;
    deliveries: DeliveryRow;
  }
}

export const migrations: Migration[] = [
  {
    name: "messaging-1",
    sql: ({ clustered }) => `
      create table messages (
        id ctext primary key,
        workspace_id ctext not null,
        sender_id ctext not null,
        sender_name ctext not null,
        recipient_id ctext not null,
        recipient_name ctext not null,
        template ctext not null,
        template_version ctext not null,
        subject ctext,
        correlation_id ctext,
        in_reply_to ctext,
        priority ctext not null,
        replay_key ctext,
        request_hash ctext,
        created_at bigint not null,
        lifetime_ms bigint not null,
        payload ctext not null
      );
      create index messages_in_order on messages (workspace_id, id);
      create index messages_by_sender on messages (sender_id, id);
      create index messages_by_parent on messages (in_reply_to) where in_reply_to is not null;
      create index messages_by_replay_key on messages (replay_key) where replay_key is not null;
      create index messages_by_correlation on messages (correlation_id, id) where correlation_id is not null;
      create table deliveries (
        id ctext primary key,
        workspace_id ctext not null,
        recipient_id ctext not null,
        rank integer not null,
        template ctext not null,
        correlation_id ctext,
        payload_length integer not null,
        status ctext not null,
        available_at bigint not null,
        ends_at bigint not null,
        expires_at bigint not null,
        attempts integer not null,
        lease_id ctext,
        leased_at bigint,
        extensions integer not null,
        extended_at bigint,
        outcome ctext,
        settled_at bigint
      ) ${clustered};
      create index deliveries_queue on deliveries (recipient_id, rank, available_at, id, ends_at, template)
        where status = 'open';
      create index deliveries_given_up on deliveries (workspace_id, id) where status in ('dead_letter', 'expired');
      create index deliveries_by_correlation on deliveries (recipient_id, correlation_id, rank, available_at, id)
        where status = 'open' and correlation_id is not null`,
  },
];
