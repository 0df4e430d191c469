import type { Reading } from "../../core/index.ts";
import { anyOf, precompile } from "../../store/index.ts";
import { globOfPath, LITERAL, normalisePath, overlaps, parseGlob, parsePath, type PathSet } from "../paths/index.ts";
import { checkoutsOf } from "../rules/index.ts";
import { sameHolder } from "./holder.ts";
import { liveLocks } from "./lock-record.ts";
import type { Holder, LockRow } from "./tables.ts";

const MOST_REMEMBERED_TARGETS = 10_000;
/** Wildcards and escapes, which normalising would change the meaning of. */
const PATTERN = /[*?]|\\[\])]/;

/** One spelling for each plain path, so that locking it again refreshes the same lock. */
export async function spellTarget(reading: Reading, projectId: string, text: string): Promise<string> {
  const isLiteral = text.startsWith(LITERAL);
  const path = normalisePath(isLiteral ? text.slice(LITERAL.length) : text);
  const relative = path.startsWith("/") ? normalisePath(path, await checkoutsOf(reading, projectId)) : path;
  if (isLiteral) return globOfPath(relative);
  if (!path.startsWith("/")) return PATTERN.test(text) ? text : path;
  // Without a slash, a glob would match in every folder.
  return PATTERN.test(relative) && !relative.includes("/") ? `./${relative}` : relative;
}

const parsedTargets = new Map<string, PathSet>();

export function filesOf(target: string): PathSet {
  let files = parsedTargets.get(target);
  if (!files) {
    if (parsedTargets.size >= MOST_REMEMBERED_TARGETS) parsedTargets.clear();
    files = target.startsWith("/") && !PATTERN.test(target) ? parsePath(target) : parseGlob(target);
    parsedTargets.set(target, files);
  }
  return files;
}

/** "", "src/", "src/app/" and so on, as far as the shape's names are plain text. */
function prefixesOf(shape: PathSet[number]): string[] {
  const prefixes = [""];
  for (const name of shape) {
    if (name?.exactly === undefined) break;
    prefixes.push(`${prefixes.at(-1)}${name.exactly}/`);
  }
  return prefixes;
}

export function anchorOf(files: PathSet): string {
  const [first = [], ...others] = files.map(prefixesOf);
  return first.findLast((prefix) => others.every((prefixes) => prefixes.includes(prefix))) ?? "";
}

const anchoredAt = precompile((db, values: { projectId: string; anchors: string[]; now: number }) =>
  liveLocks({ db, now: values.now }, values.projectId).where(anyOf(db, "anchor", values.anchors)),
);

const anchoredUnder = precompile((db, values: { projectId: string; from: string; to: string; now: number }) =>
  liveLocks({ db, now: values.now }, values.projectId)
    .where("anchor", ">", values.from)
    .where("anchor", "<", values.to),
);

/** Two targets can overlap only if one's anchor leads to the other's, so the index rules out most locks unread. */
async function candidates({ db, now }: Reading, projectId: string, sets: readonly PathSet[]): Promise<LockRow[]> {
  const anchors = new Set<string>();
  const openEnded = new Set<string>();
  for (const shape of sets.flat()) {
    const prefixes = prefixesOf(shape);
    for (const prefix of prefixes) anchors.add(prefix);
    if (prefixes.length <= shape.length) openEnded.add(prefixes.at(-1) ?? "");
  }
  const found = [await anchoredAt(db, { projectId, anchors: [...anchors], now })];
  for (const from of openEnded) found.push(await anchoredUnder(db, { projectId, from, to: `${from}\u{10FFFF}`, now }));
  return [...new Map(found.flat().map((lock) => [lock.id, lock])).values()];
}

/** For each set of files, the locks that others hold on any of them: exclusive ones first. */
export async function locksOfOthers(reading: Reading, me: Holder, sets: readonly PathSet[]): Promise<LockRow[][]> {
  const others = (await candidates(reading, me.project_id, sets))
    .filter((lock) => !sameHolder(lock, me))
    .toSorted((one, other) => other.is_exclusive - one.is_exclusive || other.expires_at - one.expires_at);
  return sets.map((files) => others.filter((lock) => overlaps(files, filesOf(lock.target))));
}
