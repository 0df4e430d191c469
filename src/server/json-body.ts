import { malformed } from "../core/errors.ts";
import { DEEPEST_NESTING } from "../core/plain-data.ts";

export const LARGEST_BODY_BYTES = 8 * 1024 * 1024;

/** Shallower bodies are cheap to parse, and the dispatcher then refuses them by field. */
const DEEPEST_PARSED = 256;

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

function nestsTooDeeply(text: string): boolean {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
    else if ((code === OPEN_ARRAY || code === OPEN_OBJECT) && ++depth > DEEPEST_PARSED) return true;
  }
  return false;
}

/** An empty body is no body: some clients send a JSON content type with every request. */
export function parseJsonBody(bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  try {
    const text = utf8.decode(bytes);
    if (!nestsTooDeeply(text)) return JSON.parse(text);
  } catch {
    throw malformed("body", "is not valid JSON in UTF-8.");
  }
  throw malformed("body", `is nested deeper than the limit of ${DEEPEST_NESTING} levels.`, { limit: DEEPEST_NESTING });
}
