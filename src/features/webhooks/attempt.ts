import { clamp, DAY, HOUR, iso, MINUTE, SECOND, type Acting } from "../../core/index.ts";
import { OutboundError, requestOutbound } from "../outbound/index.ts";
import type { Signer } from "./keys.ts";
import type { PushRow } from "./tables.ts";

export const TIMEOUT_MS = 15 * SECOND;
export const GONE = 410;
const LARGEST_REPLY_BYTES = 1024 * 1024;
const EXCERPT_LENGTH = 300;
/** About three days in all. */
const DELAYS_MS = [
  5 * SECOND,
  MINUTE,
  5 * MINUTE,
  30 * MINUTE,
  2 * HOUR,
  5 * HOUR,
  10 * HOUR,
  14 * HOUR,
  20 * HOUR,
  DAY,
];

export interface Attempt {
  readonly delivered: boolean;
  readonly status: number | null;
  readonly excerpt: string | null;
  readonly error: string | null;
  /** Trying again cannot help. */
  readonly final: boolean;
  readonly retryAfterMs: number;
}

/** Retry-After is in seconds, or a date. */
function waitAskedBy(header: string, now: number): number {
  return clamp((/^[\d.]+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - now) || 0, 0, DAY);
}

export async function attempt(
  { services, signal }: Acting,
  url: string,
  sign: Signer,
  event: Pick<PushRow, "id" | "event_type" | "created_at"> & { data: string },
): Promise<Attempt> {
  const body = `{"type":${JSON.stringify(event.event_type)},"timestamp":"${iso(event.created_at)}","data":${event.data}}`;
  const headers = { "content-type": "application/json", "user-agent": "pmq", ...sign(event.id, body) };
  const limits = { timeoutMs: TIMEOUT_MS, maxBytes: LARGEST_REPLY_BYTES, signal };
  try {
    const reply = await requestOutbound(services, {
      purpose: "webhooks",
      url: new URL(url),
      method: "POST",
      headers,
      body,
      ...limits,
    });
    const { status } = reply;
    const ok = status >= 200 && status < 300;
    return {
      delivered: ok,
      status,
      excerpt: reply.body.toString().slice(0, EXCERPT_LENGTH).replaceAll("\0", "").toWellFormed() || null,
      error: ok ? null : `The destination answered ${status}.`,
      final: status === GONE,
      retryAfterMs: waitAskedBy(reply.headers["retry-after"]?.toString() ?? "", services.clock.now()),
    };
  } catch (error) {
    if (!(error instanceof OutboundError)) throw error;
    return {
      delivered: false,
      status: null,
      excerpt: null,
      error: error.message,
      final: error.fault === "blocked",
      retryAfterMs: 0,
    };
  }
}

export function afterAttempt(row: PushRow, result: Attempt, now: number): PushRow {
  const delay = DELAYS_MS[row.attempts];
  const state = result.delivered
    ? "delivered"
    : result.final
      ? "failed"
      : delay === undefined
        ? "exhausted"
        : "pending_retry";
  // Jitter, so that what failed together is not retried together.
  const waitMs = Math.max(result.retryAfterMs, (delay ?? 0) * (0.8 + 0.4 * Math.random()));
  return {
    ...row,
    state,
    attempts: row.attempts + 1,
    next_attempt_at: state === "pending_retry" ? now + Math.round(waitMs) : null,
    last_attempt_at: now,
    last_status: result.status,
    last_excerpt: result.excerpt,
    last_error: result.error,
  };
}
