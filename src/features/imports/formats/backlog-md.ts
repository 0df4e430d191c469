import { readDecisions } from "./adr.ts";
import { readHeader, splitFrontMatter, under } from "./front-matter.ts";
import { inPackage, oneLine, stemOf, textOf, textsOf, whenOf, type Findings, type SourceFile } from "./source.ts";
import { addWork, criteriaIn, priorityNamed, type Progress, type Work } from "./work.ts";

const MARKERS = /^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?/gm;
const WORDS: readonly (readonly [RegExp, Progress])[] = [
  [/^(?:done|completed?|closed|finished|shipped)$/, "done"],
  [/^(?:won'?t (?:do|fix)|cancell?ed|rejected|abandoned|dropped)$/, "cancelled"],
  [/^(?:blocked|on hold|deferred|paused)$/, "parked"],
  [/^(?:in )?review$/, "review"],
  [/^(?:in progress|doing)$/, "started"],
  [/^(?:to ?do|open|backlog|ready)$/, "open"],
  [/^draft$/, "draft"],
];

function folderOf({ path }: SourceFile): string {
  return path.split("/").findLast((name) => /^(?:tasks|completed|drafts|decisions|docs|milestones)$/.test(name)) ?? "";
}

const isArchived = ({ path }: SourceFile): boolean => /(?:^|\/)archive\/(?:\w+\/)?[^/]*$/.test(path);
const isConfig = ({ path }: SourceFile): boolean => /\.ya?ml$/.test(path);

/** Old references keep `task-` after the prefix has changed, and ids may be padded with zeros. */
function keyOf(id: string): string {
  const number = /\d[\d.]*$/.exec(id.slice(-40))?.[0].replaceAll(/\b0+(?=\d)/g, "");
  return number ? `${/^draft/i.test(id) ? "draft" : "task"}-${number}` : id.toLowerCase();
}

/** A board's own statuses run from left to right, so the last one means done. */
function progressOf(file: SourceFile, status: string, statuses: readonly string[]): Progress | undefined {
  const name = status.toLowerCase();
  const column = statuses.indexOf(name);
  const byColumn = column < 0 ? undefined : column === statuses.length - 1 ? "done" : "open";
  const progress = WORDS.find(([word]) => word.test(name))?.[1] ?? byColumn;
  if (folderOf(file) === "completed") return progress === "cancelled" ? progress : "done";
  if (isArchived(file)) return progress === "done" ? progress : "cancelled";
  return folderOf(file) === "drafts" ? "draft" : progress;
}

function workOf(file: SourceFile, statuses: readonly string[], milestones: ReadonlyMap<string, string>): Work {
  const { header, body: marked } = splitFrontMatter(file.content);
  const { title, onStatusChange: _, ...details } = header;
  const [idInName = "", ...titleInName] = stemOf(file.path).split(" - ");
  const [id, status, warnings] = [textOf(header.id) || idInName, textOf(header.status) || "To Do", [] as string[]];
  if (!header.id) warnings.push("Its header has no id, so the file's name stands in.");
  const [body, milestone] = [marked.replaceAll(MARKERS, "").trim(), oneLine(header.milestone)];
  const progress = progressOf(file, status, statuses);
  const created = whenOf(header.created_date, warnings);
  return {
    place: { file: file.path, line: 1 },
    id,
    key: keyOf(id),
    // An archived task's id is given out again.
    identity: `backlog-md\0${inPackage(file.folder, keyOf(id))}\0${created?.day ?? ""}`,
    epic: inPackage(file.folder, milestones.get(milestone.toLowerCase()) ?? (milestone || "Backlog.md")),
    title: oneLine(title) || titleInName.join(" - "),
    body,
    status,
    progress,
    priority: priorityNamed(textOf(header.priority)),
    created,
    closed: progress === "done" || progress === "cancelled" ? whenOf(header.updated_date, warnings) : undefined,
    criteria: criteriaIn(under(body, /^acceptance criteria/i) ?? ""),
    waitsFor: textsOf(header.dependencies)
      .flatMap((list) => list.match(/[^\s,[\]]+/g) ?? [])
      .map(keyOf),
    parent: header.parent_task_id ? keyOf(textOf(header.parent_task_id)) : undefined,
    details,
    warnings,
  };
}

function addDocument(file: SourceFile, findings: Findings): void {
  const { header, body } = splitFrontMatter(file.content);
  const [id, warnings] = [textOf(header.id) || stemOf(file.path), [] as string[]];
  const when = whenOf(header.created_date, warnings);
  const article = { category: "reference", source_type: "backlog-md" } as const;
  const title = oneLine(header.title) || id;
  const identity = `backlog-md ${folderOf(file)}\0${inPackage(file.folder, id.toLowerCase())}`;
  findings.add(
    { file: file.path, line: 1, kind: "Article", title, body, identity, content: body, when, article },
    warnings,
  );
}

function readBoard(files: readonly SourceFile[], findings: Findings): void {
  const config = readHeader(files.find(isConfig)?.content ?? "");
  const statuses = textsOf(config.statuses).map((status) => status.toLowerCase());
  const records = files.filter((file) => {
    const isIndex = /^(?:readme|index)$/i.test(stemOf(file.path));
    if (isIndex) findings.leaveOut({ file: file.path, line: 1 }, file.path, "an index");
    return !isIndex && !isConfig(file);
  });
  const inFolders = (...names: string[]): SourceFile[] => records.filter((file) => names.includes(folderOf(file)));
  const headers = inFolders("milestones").map(({ content }) => splitFrontMatter(content).header);
  const milestones = new Map(headers.map(({ id, title }) => [textOf(id).toLowerCase(), oneLine(title) || textOf(id)]));
  milestones.delete("");
  // Of two tasks with one id, dependencies mean the later in this list.
  const tasks = inFolders("", "tasks", "completed", "drafts").toSorted(
    (one, other) => +isArchived(other) - +isArchived(one),
  );
  addWork(
    tasks.map((file) => workOf(file, statuses, milestones)),
    findings,
  );
  readDecisions(inFolders("decisions"), findings);
  for (const file of inFolders("docs", "milestones")) addDocument(file, findings);
}

export function readBacklogMd(files: readonly SourceFile[], findings: Findings): void {
  const boards = new Map(files.map(({ folder }) => [folder, [] as SourceFile[]]));
  for (const file of files) boards.get(file.folder)?.push(file);
  for (const board of boards.values()) readBoard(board, findings);
}
