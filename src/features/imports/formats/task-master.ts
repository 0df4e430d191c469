import { inPackage, isFields, listOf, oneLine, parseJson, sections, textOf, textsOf, whenOf } from "./source.ts";
import type { Fields, Findings, Place, SourceFile } from "./source.ts";
import { addWork, criteriaIn, priorityNamed, type Progress, type Work } from "./work.ts";

const PROGRESS = new Map<string, Progress>([
  ["pending", "open"],
  ["in-progress", "started"],
  ["review", "review"],
  ["done", "done"],
  ["completed", "done"],
  ["deferred", "parked"],
  ["blocked", "parked"],
  ["cancelled", "cancelled"],
]);

interface Setting {
  readonly place: Place;
  readonly tag: string;
  readonly parent?: Work;
  readonly siblings?: ReadonlySet<string>;
}

/** A subtask's bare dependency means a sibling when there is one, and otherwise a task. */
function fullId(written: string, { parent, siblings }: Setting): string {
  return parent && siblings?.has(written) && !written.includes(".") ? `${parent.key}.${written}` : written;
}

function workOf(task: Fields, setting: Setting): Work {
  const { title, description, details, testStrategy, acceptanceCriteria, subtasks: _, ...rest } = task;
  const { place, tag, parent } = setting;
  const [key, status, warnings] = [fullId(textOf(task.id), setting), textOf(task.status) || "pending", [] as string[]];
  const criteria = textsOf(acceptanceCriteria).join("\n");
  const own = PROGRESS.get(status.toLowerCase().replace("_", "-"));
  const above = parent?.progress;
  // A subtask of a task that was closed or put off is not work to offer.
  const follows =
    (own === "open" || own === "started") && (above === "done" || above === "cancelled" || above === "parked");
  if (follows) warnings.push(`It is ${status}, but follows its task, which is ${parent?.status}.`);
  return {
    place,
    id: `${tag} task ${key}`,
    key,
    identity: `task-master\0${tag}\0${key}`,
    epic: `Task Master: ${tag}`,
    title: oneLine(title),
    body: sections(description, { Details: details, "Test strategy": testStrategy, "Acceptance criteria": criteria }),
    status: follows ? (parent?.status ?? status) : status,
    progress: follows ? above : own,
    priority: priorityNamed(textOf(task.priority)) ?? parent?.priority,
    created: whenOf(task.createdAt, warnings),
    closed: own === "done" || own === "cancelled" ? whenOf(task.updatedAt, warnings) : undefined,
    criteria: criteriaIn(criteria),
    waitsFor: textsOf(task.dependencies).map((written) =>
      fullId(written, setting) === key && parent ? written : fullId(written, setting),
    ),
    parent: parent?.key,
    details: rest,
    warnings,
  };
}

function worksIn(tasks: unknown, setting: Setting, findings: Findings): Work[] {
  return listOf(tasks).flatMap((task) => {
    findings.see();
    if (!isFields(task) || textOf(task.id) === "") {
      const where = setting.parent?.id ?? `tag ${setting.tag}`;
      findings.fault(setting.place, isFields(task) ? oneLine(task.title) : "", `A task in ${where} has no id.`);
      return [];
    }
    const parent = workOf(task, setting);
    if (setting.parent) return [parent];
    const siblings = new Set(
      listOf(task.subtasks)
        .filter(isFields)
        .map(({ id }) => textOf(id)),
    );
    return [parent, ...worksIn(task.subtasks, { ...setting, parent, siblings }, findings)];
  });
}

export function readTaskMaster(files: readonly SourceFile[], findings: Findings): void {
  for (const { path, folder, content } of files) {
    const [whole, place] = [parseJson(content), { file: path, line: 1 }];
    if (!isFields(whole)) {
      findings.fault(place, path, "This file is not a whole JSON object. Look for a merge conflict or a cut-off end.");
      continue;
    }
    const { tasks, metadata: _, ...others } = whole;
    const tags = Array.isArray(tasks) ? [["master", whole] as const, ...Object.entries(others)] : Object.entries(whole);
    for (const [name, group] of tags) {
      const tag = inPackage(folder, oneLine(name).slice(0, 200));
      if (isFields(group) && Array.isArray(group.tasks))
        addWork(worksIn(group.tasks, { place, tag }, findings), findings);
      else findings.leaveOut(place, tag, "a key without tasks");
    }
  }
}
