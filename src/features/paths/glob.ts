import { ANY, CONTENTS, exactName } from "./path-set.ts";
import type { Character, CharacterClass, Name, PathSet, Shape } from "./path-set.ts";
import { parsePath } from "./path.ts";
import { namesIn, normalisePath } from "./spelling.ts";

const MOST_ALTERNATIVES = 64;
const MOST_EXPANDED_CHARACTERS = 4_096;

/** As in git, what follows this is a path, in which no character is special. */
export const LITERAL = ":(literal)";

const INNERMOST_BRACES = /\{([^{},]*,[^{}]*)\}/;
/** Other tools give these a meaning. Read as text they would match nothing, in silence. */
const FOREIGN_SYNTAX = /^!|!\(|\([^()|]*\|[^()]*\)|\{\w+\.\.\w+\}/;
const WILDCARD = /[*?]/;
const TOKEN = /\*+|\[[^[\]]+\]|./gsu;
/** Digits, ranges, a negation or one letter in both cases: what no framework would call a route parameter. */
const PLAINLY_A_CLASS = /^\[(?:[!^].+|(?:\w-\w|[\d_])+|(\w)\1)\]$/i;
const ONE_CHARACTER: CharacterClass = { negated: true, ranges: [] };

/** Its message continues a sentence that starts with the field's name. */
export class GlobError extends Error {}

/** Counts as it goes, which the brace libraries do not: they build every alternative first. */
function expandBraces(glob: string): string[] {
  const alternatives = new Set([glob]);
  let characters = glob.length;
  // A set's iterator also visits what is added on the way.
  for (const text of alternatives) {
    const braces = INNERMOST_BRACES.exec(text);
    if (!braces) continue;
    alternatives.delete(text);
    characters -= text.length;
    for (const choice of (braces[1] ?? "").split(",")) {
      const expanded = text.replace(INNERMOST_BRACES, () => choice);
      if (!alternatives.has(expanded)) characters += expanded.length;
      if (alternatives.add(expanded).size > MOST_ALTERNATIVES || characters > MOST_EXPANDED_CHARACTERS) {
        throw new GlobError(
          `has braces that expand past ${MOST_ALTERNATIVES} alternatives or ${MOST_EXPANDED_CHARACTERS} characters`,
        );
      }
    }
  }
  return [...alternatives];
}

function readClass(token: string): CharacterClass {
  const negated = /^\[[!^]./.test(token.slice(0, -1));
  const members = token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu);
  const point = (character = ""): number => character.codePointAt(0) ?? 0;
  return { negated, ranges: Array.from(members, ([, first, last]) => [point(first), point(last ?? first)]) };
}

function readCharacters(text: string, isClass: (token: string) => boolean): (Character | typeof ANY)[] {
  return (text.match(TOKEN) ?? []).flatMap<Character | typeof ANY>((token) => {
    if (token.startsWith("*")) return [ANY];
    if (token === "?") return [ONE_CHARACTER];
    return isClass(token) ? [readClass(token)] : Array.from(token);
  });
}

/** Brackets always match themselves, as in `[id]`. Beside a wildcard, or when plainly a class, they are one as well. */
function readName(text: string): Name {
  const wild = WILDCARD.test(text);
  const isClass = (token: string): boolean => (wild ? /^\[(?!\.\.\.)./.test(token) : PLAINLY_A_CLASS.test(token));
  const hasClass = text.match(TOKEN)?.some(isClass);
  if (!wild && !hasClass) return exactName(text);
  const asText = readCharacters(text, () => false);
  return { exactly: undefined, readings: hasClass ? [asText, readCharacters(text, isClass)] : [asText] };
}

function shapesOf(glob: string, roots: readonly string[]): Shape[] {
  const path = normalisePath(glob, roots);
  const names = namesIn(path).map((text) => (text === "**" ? ANY : readName(text)));
  const last = names.at(-1);
  if (last === ANY) return [[...names.slice(0, -1), ...CONTENTS]];
  if (last === undefined || path.endsWith("/")) return [[...names, ...CONTENTS]];
  if (!/[/\\]/.test(glob) && WILDCARD.test(glob)) return [[ANY, ...names]];
  const mayBeFolder = last.exactly?.includes(".") === false;
  return mayBeFolder ? [names, [...names, ...CONTENTS]] : [names];
}

/** Reads a glob that `globField` has accepted. docs/lessons-and-rules.md gives the syntax. */
export function parseGlob(text: string, roots: readonly string[] = []): PathSet {
  if (text.startsWith(LITERAL)) return parsePath(text.slice(LITERAL.length), roots);
  if (FOREIGN_SYNTAX.test(text)) {
    throw new GlobError("uses negation, (a|b) or {1..9}, which globs here lack. List what should match, as in {a,b}");
  }
  // A backslash is a Windows separator, unless one before a closing bracket shows that they are escapes.
  const unescaped = /\\[\])]/.test(text) ? text.replaceAll(/\\(?=[[\]()])/g, "") : text;
  return expandBraces(unescaped).flatMap((glob) => (glob === "" ? [] : shapesOf(glob, roots)));
}

/** The glob for one path: the path itself, unless it would be misread. */
export function globOfPath(path: string): string {
  const misread =
    [FOREIGN_SYNTAX, INNERMOST_BRACES].some((syntax) => syntax.test(path)) ||
    path.startsWith(LITERAL) ||
    namesIn(path).some((name) => readName(name).exactly === undefined);
  return misread ? LITERAL + path : path;
}
