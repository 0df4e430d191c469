import { realpathSync } from "node:fs";
import { join } from "node:path";
import { SKILL_FOLDERS, skillFile, SKILLS } from "../features/kit/index.ts";
import { hookSettings, serverSetting } from "./clients.ts";
import { displacing, withoutSettings, withSettings, type Setting } from "./config/settings.ts";
import { removeFile, replaceFile, replacePrivateFile } from "./files.ts";
import { linkFolder, readText, type StoredAccount } from "./stored.ts";

/** One client, as an agent or as the reviewer. */
export type Seat = Pick<StoredAccount, "client" | "reviewer">;

/** A file without pmq (undefined: there was none) and as pmq left it. */
interface Receipt {
  readonly before?: string;
  readonly after: string;
}

type Receipts = Record<string, Receipt | undefined>;

export interface Change {
  /** From the top of the checkout. */
  readonly file: string;
  readonly action: "create" | "change" | "remove";
  readonly text?: string;
  readonly settings: readonly Setting[];
  readonly receipt?: Receipt;
}

export interface Plan {
  readonly changes: Change[];
  /** What the person should know before agreeing. */
  readonly notes: string[];
}

function receiptsFile(linkId: string): string {
  return join(linkFolder(linkId), "receipts.json");
}

function readReceipts(linkId: string): Receipts {
  return JSON.parse(readText(receiptsFile(linkId)) ?? "{}") as Receipts;
}

function settingsByFile(seats: readonly Seat[]): Map<string, Setting[]> {
  const files = new Map<string, Setting[]>();
  for (const { client, reviewer } of seats) {
    for (const setting of [serverSetting(client, reviewer), ...(reviewer ? [] : hookSettings(client))]) {
      files.getOrInsert(setting.file, []).push(setting);
    }
  }
  return files;
}

function skillsByFile(seats: readonly Seat[]): Map<string, string> {
  const folders = seats.map(({ client }) => SKILL_FOLDERS[client === "claude-code" ? "claude" : "others"]);
  return new Map(folders.flatMap((folder) => SKILLS.map((skill) => [skillFile(folder, skill), skill.text] as const)));
}

/** A file that nobody has touched since goes back byte for byte. */
function withoutPmq(file: string, text: string, settings: readonly Setting[], receipt: Receipt): string | undefined {
  return text === receipt.after ? receipt.before : withoutSettings(file, text, settings, receipt.before);
}

/** What must be written for all of `seats` to work in this worktree. It writes nothing. */
export function planInstall(root: string, linkId: string, seats: readonly Seat[]): Plan {
  const receipts = readReceipts(linkId);
  const plan: Plan = { changes: [], notes: [] };
  for (const [file, settings] of settingsByFile(seats)) {
    const present = readText(join(root, file));
    const text = withSettings(file, present ?? "", settings);
    if (text === present) continue;
    const earlier = receipts[file];
    const before = present !== undefined && earlier ? withoutPmq(file, present, settings, earlier) : present;
    const action = present === undefined ? "create" : "change";
    plan.changes.push({ file, action, text, settings, receipt: { before, after: text } });
    const real = present === undefined ? undefined : realpathSync(join(root, file));
    if (real && !real.startsWith(`${realpathSync(root)}/`))
      plan.notes.push(`${file} is a link to ${real}, outside this folder.`);
    for (const { path } of displacing(file, present ?? "", settings)) {
      plan.notes.push(`${path.join(".")} in ${file} is replaced. \`pmq disconnect\` puts yours back.`);
    }
  }
  for (const [file, text] of skillsByFile(seats)) {
    const present = readText(join(root, file));
    if (present === text) continue;
    if (present === undefined || present === receipts[file]?.after) {
      const action = present === undefined ? "create" : "change";
      plan.changes.push({ file, action, text, settings: [], receipt: { after: text } });
    } else plan.notes.push(`${file} differs from the kit's, and is left as it is.`);
  }
  return plan;
}

/** Undoes what was written from this clone for `leaving`. What came with the repository has no receipt, and stays. */
export function planRemoval(root: string, linkId: string, leaving: readonly Seat[], staying: readonly Seat[]): Plan {
  const receipts = readReceipts(linkId);
  const plan: Plan = { changes: [], notes: [] };
  for (const [file, settings] of settingsByFile(leaving)) {
    const [present, receipt] = [readText(join(root, file)), receipts[file]];
    if (present === undefined || !receipt) continue;
    const text = withoutPmq(file, present, settings, receipt);
    if (text !== present)
      plan.changes.push({ file, action: text === undefined ? "remove" : "change", text, settings: [] });
  }
  const stillUsed = skillsByFile(staying);
  for (const file of skillsByFile(leaving).keys()) {
    const [present, receipt] = [readText(join(root, file)), receipts[file]];
    if (present === undefined || !receipt || stillUsed.has(file)) continue;
    if (present === receipt.after) plan.changes.push({ file, action: "remove", settings: [] });
    else plan.notes.push(`${file} was edited, and is left as it is.`);
  }
  return plan;
}

export function applyPlan(root: string, linkId: string, { changes }: Plan): void {
  if (changes.length === 0) return;
  // Receipts go first, so that a run which is cut short can still be undone.
  const written = changes.flatMap(({ file, receipt }) => (receipt ? [[file, receipt] as const] : []));
  replacePrivateFile(receiptsFile(linkId), JSON.stringify({ ...readReceipts(linkId), ...Object.fromEntries(written) }));
  for (const { file, text } of changes) {
    if (text === undefined) removeFile(root, file);
    else replaceFile(join(root, file), text);
  }
}
