import type { z } from "zod";
import { coercerFor, type Coercer } from "./coercion.ts";
import { malformed, Refusal } from "./errors.ts";
import { jsonSchemaOf } from "./json-schema.ts";
import { checkPlainData, fieldName } from "./plain-data.ts";

const MOST_ISSUES_SHOWN = 10;
const UNITS: Record<string, string> = { string: " characters", array: " items" };
const TYPE_NAMES: Record<string, string> = { int: "a whole number", record: "an object", boolean: "true or false" };

const readers = new WeakMap<z.ZodType, Coercer>();

function readerFor(schema: z.ZodType): Coercer {
  const described = jsonSchemaOf(schema, "input");
  const coerce = coercerFor(described);
  if (described.relays) return coerce;
  return (given, path) => {
    const value = coerce(given, path);
    // After coercion, since a string may have held JSON.
    checkPlainData(value, [...path]);
    return value;
  };
}

/** Continues a sentence that starts with the field's name. A schema's own messages must do the same. */
function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined && issue.code !== "custom") return "is required";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${TYPE_NAMES[issue.expected] ?? `${/^[aeiou]/.test(issue.expected) ? "an" : "a"} ${issue.expected}`}`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}`;
    case "too_big":
      return `must be ${issue.inclusive ? "at most" : "below"} ${issue.maximum}${UNITS[issue.origin] ?? ""}`;
    case "too_small":
      if (issue.origin in UNITS && issue.minimum === 1) return "must not be empty";
      return `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}${UNITS[issue.origin] ?? ""}`;
    case "invalid_format":
      return `must be a valid ${issue.format}`;
    default:
      return "is not valid";
  }
}

function refusalFor(issues: readonly z.core.$ZodIssue[], within: readonly PropertyKey[]): Refusal {
  const [first, ...others] = issues.slice(0, MOST_ISSUES_SHOWN).map((issue) => ({
    field: fieldName([...within, ...issue.path]),
    problem: issue.message,
    limit: issue.code === "too_big" ? issue.maximum : issue.code === "too_small" ? issue.minimum : undefined,
  }));
  const rest = others.map(({ field, problem }) => `; ${field} ${problem}`).join("");
  return malformed(first?.field ?? "arguments", `${first?.problem}${rest}.`, {
    limit: first?.limit,
    ...(others.length > 0 && { other_problems: others }),
  });
}

/** Turns what a caller sent into what `schema` describes, or refuses, naming the field. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  given: unknown,
  within: readonly PropertyKey[] = [],
): z.output<Schema> {
  const read = readers.getOrInsertComputed(schema, readerFor);
  const value = read(given ?? {}, within);
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  // Our own wording slows zod's parser, so it is asked for only after a failure.
  throw refusalFor(schema.safeParse(value, { error: describeIssue }).error?.issues ?? [], within);
}
