import { malformed, type Refusal } from "../core/errors.ts";
import { DEEPEST_NESTING } from "../core/plain-data.ts";

export const LARGEST_BODY_BYTES = 8 * 1024 * 1024;

/** Shallower bodies are cheap to parse, and the dispatcher then refuses them by field. */
const DEEPEST_PARSED = 256;

/** Each takes many times its few bytes once parsed. */
const MOST_PARTS = 500_000;

const utf8 = new TextDecoder("utf-8", { fatal: true });
const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let escapes = 0;
    while (text.charCodeAt(end - 1 - escapes) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return end;
  }
  return text.length;
}

function limitPassedBy(text: string): Refusal | undefined {
  let [depth, parts] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT) depth++;
    else {
      if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
      continue;
    }
    if (depth > DEEPEST_PARSED)
      return malformed("body", `is nested deeper than the limit of ${DEEPEST_NESTING} levels.`, {
        limit: DEEPEST_NESTING,
      });
    if (++parts > MOST_PARTS)
      return malformed("body", `has over ${MOST_PARTS} strings, keys, arrays and objects. Send it in parts.`, {
        limit: MOST_PARTS,
      });
  }
  return undefined;
}

/** An empty body is no body: some clients send a JSON content type with every request. */
export function parseJsonBody(bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  let refusal: Refusal | undefined;
  try {
    const text = utf8.decode(bytes);
    if (!(refusal = limitPassedBy(text))) return JSON.parse(text);
  } catch {
    refusal = malformed("body", "is not valid JSON in UTF-8.");
  }
  throw refusal;
}
