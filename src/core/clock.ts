export const SECOND = 1_000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** All time in pmq comes from here, in milliseconds since 1970, so that tests can move it. */
export interface Clock {
  now(): number;
  /** Calls back once `now()` has reached `time`. Returns a function that cancels. */
  at(time: number, callback: () => void): () => void;
}

/** Far timers fall on a beat, so that a fleet's idle polls end in bunches. One at a time they cost three times the CPU. */
const FAR_MS = 15 * SECOND;
const BEAT_MS = 250;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, callback) {
    const now = Date.now();
    const due = time - now > FAR_MS ? Math.ceil(time / BEAT_MS) * BEAT_MS : time;
    const timer = setTimeout(callback, Math.max(0, due - now));
    return () => clearTimeout(timer);
  },
};

const TIMES_REMEMBERED = 256;
/** The calls of one commit share their times, and spelling one costs as much as a hash. */
const lately = new Map<number, string>();

export function iso(time: number): string;
export function iso(time: number | null): string | null;
export function iso(time: number | null): string | null {
  if (time === null) return null;
  let text = lately.get(time);
  if (text === undefined) {
    if (lately.size >= TIMES_REMEMBERED) lately.clear();
    lately.set(time, (text = new Date(time).toISOString()));
  }
  return text;
}
