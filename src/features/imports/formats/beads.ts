import type { Priority } from "../entry.ts";
import { eachRecord, inPackage, isFields, listOf, oneLine, sections, textOf, textsOf, whenOf } from "./source.ts";
import type { Fields, Findings, Place, SourceFile } from "./source.ts";
import { addWork, criteriaIn, type Progress, type Work } from "./work.ts";

const PROGRESS = new Map<string, Progress>([
  ["open", "open"],
  ["blocked", "open"],
  ["in_progress", "started"],
  ["hooked", "started"],
  ["deferred", "parked"],
  ["pinned", "draft"],
  ["closed", "done"],
]);
const PRIORITIES: readonly Priority[] = ["critical", "high", "medium", "low", "low"];
const ORDERING = new Set(["blocks", "waits-for", "conditional-blocks"]);

function machinery({ _type = "issue", _schema, status, ephemeral, is_template }: Fields): string | undefined {
  if (_type !== "issue" || _schema) return "neither an issue nor a memory";
  if (status === "tombstone") return "deleted";
  if (is_template) return "a template";
  return ephemeral ? "ephemeral" : undefined;
}

interface Issue extends Work {
  readonly folder?: string;
}

function issueOf(record: Fields, place: Place, { folder }: SourceFile, now: number): Issue {
  const { title, description, design, acceptance_criteria, notes, comments, close_reason, dependencies, ...details } =
    record;
  const [id, stated, warnings] = [textOf(record.id), textOf(record.status) || "open", [] as string[]];
  const status = stated === "open" && Date.parse(textOf(record.defer_until)) > now ? "deferred" : stated;
  const links = listOf(dependencies)
    .filter(isFields)
    .filter(({ issue_id = id }) => textOf(issue_id) === id)
    .map((link) => ({ type: textOf(link.type) || "blocks", to: textOf(link.depends_on_id) }));
  const waitsFor = links.filter(({ type }) => ORDERING.has(type)).map(({ to }) => to);
  const remarks = listOf(comments)
    .filter(isFields)
    .map(({ author, created_at, text }) => `**${textOf(author)}**, ${textOf(created_at)}: ${textOf(text)}`);
  const criteria = textsOf(acceptance_criteria).join("\n");
  const minutes = Number(textOf(record.estimated_minutes));
  const progress = PROGRESS.get(status.toLowerCase());
  return {
    place,
    id,
    folder,
    key: inPackage(folder, id),
    identity: `beads\0${inPackage(folder, id)}`,
    epic: inPackage(folder, "Beads"),
    title: oneLine(title),
    body: sections(description, {
      Design: design,
      "Acceptance criteria": criteria,
      Notes: notes,
      Comments: remarks,
      Links: links.flatMap(({ type, to }) => (ORDERING.has(type) ? [] : `- ${type}: ${to}`)).join("\n"),
      Labels: textsOf(record.labels).join(", "),
      "Close reason": close_reason,
    }),
    status,
    // Blocked by something that the file does not name, so nothing in pmq would hold it back.
    progress: status === "blocked" && waitsFor.length === 0 ? "parked" : progress,
    priority: PRIORITIES[Number.parseInt(textOf(record.priority).replace(/^p/i, ""))],
    created: whenOf(record.created_at, warnings),
    closed: progress === "done" ? whenOf(record.closed_at ?? record.updated_at, warnings) : undefined,
    criteria: criteriaIn(criteria),
    hours: minutes > 0 && minutes <= 6e6 ? minutes / 60 : undefined,
    waitsFor,
    parent: links.find(({ type }) => type === "parent-child")?.to ?? /^(.+)\.\d+$/.exec(id)?.[1],
    details,
    warnings,
  };
}

/** An id means the issue in the same package, or else one in another. */
function withLinksResolved(issues: ReadonlyMap<string, Issue>): Map<string, Work> {
  const anywhere = new Map(Array.from(issues.values(), ({ id, key }) => [id, key]));
  return new Map(
    Array.from(issues, ([key, issue]) => {
      const keyOf = (id: string): string => issues.get(inPackage(issue.folder, id))?.key ?? anywhere.get(id) ?? id;
      return [key, { ...issue, waitsFor: issue.waitsFor.map(keyOf), parent: issue.parent && keyOf(issue.parent) }];
    }),
  );
}

const DEEPEST = 10;

/** The nearest Beads epic, which may be the issue itself. */
function epicOf(work: Work, all: ReadonlyMap<string, Work>): string {
  let above: Work | undefined = work;
  for (let depth = 0; above && depth < DEEPEST; depth++, above = all.get(above.parent ?? ""))
    if (above.details.issue_type === "epic" && above.title) return above.title;
  return work.epic;
}

function addMemory({ key, value }: Fields, place: Place, { folder }: SourceFile, findings: Findings): void {
  const [title, body] = [oneLine(key), textOf(value)];
  if (!title || !body) return findings.fault(place, title, "This memory needs a key and a value.");
  const article = { category: "insight", source_type: "beads" } as const;
  const identity = `beads memory\0${inPackage(folder, title)}`;
  findings.add({ ...place, kind: "Article", title, body, identity, content: body, article });
}

export function readBeads(files: readonly SourceFile[], findings: Findings): void {
  const issues = new Map<string, Issue>();
  for (const file of files) {
    eachRecord(file, findings, (record, place) => {
      if (record["_type"] === "memory") return addMemory(record, place, file, findings);
      const reason = machinery(record);
      if (reason) return findings.leaveOut(place, `${textOf(record.id)} ${oneLine(record.title)}`, reason);
      const work = issueOf(record, place, file, findings.options.now);
      if (!work.id) return findings.fault(place, work.title, "This issue has no id.");
      // A merge can leave two copies of an issue.
      const twin = issues.get(work.key);
      const updated = ({ details }: Work): number => Date.parse(textOf(details.updated_at));
      const [older, newer] = twin && updated(twin) > updated(work) ? [work, twin] : [twin, work];
      if (older) findings.leaveOut(older.place, `${older.id} ${older.title}`, "an older copy");
      issues.set(work.key, newer);
    });
  }
  const works = withLinksResolved(issues);
  addWork(
    [...works.values()].map((work) => ({ ...work, epic: epicOf(work, works) })),
    findings,
  );
}
