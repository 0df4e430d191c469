import { execFile } from "node:child_process";
import { join } from "node:path";
import { namesIn } from "../conversation.ts";
import { findCheckout } from "../stored.ts";

const MOST_COMMITS = 100;
const MOST_REFLOG_ENTRIES = 2_000;

/** The lines that git prints; none when it fails. It takes no lock that could get in the agent's way. */
function git(cwd: string, ...args: string[]): Promise<string[]> {
  const options = { cwd, timeout: 10_000, maxBuffer: 1 << 26 };
  return new Promise((resolve) => {
    execFile("git", ["--no-optional-locks", "-c", "core.quotePath=false", ...args], options, (error, output) =>
      resolve(error ? [] : output.split("\n").filter(Boolean)),
    );
  });
}

export async function positionOf(root: string): Promise<{ branch: string; head?: string }> {
  const [head, branch] = await git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD");
  // Before the first commit, HEAD names nothing.
  return { head, branch: branch ?? (await git(root, "branch", "--show-current"))[0] ?? "(no branch)" };
}

async function distanceFromTrunk(root: string): Promise<string | undefined> {
  const candidates = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
  const refs = candidates.map((name) => `refs/${name.includes("/") ? "remotes" : "heads"}/${name}`);
  const format = "--format=%(refname) last changed %(committerdate:relative) (%(objectname:short))";
  const lines = await git(root, "for-each-ref", format, ...refs);
  const [trunk] = refs.flatMap((ref) => lines.filter((line) => line.startsWith(`${ref} `)));
  if (!trunk) return undefined;
  const [counts] = await git(root, "rev-list", "--left-right", "--count", `${trunk.split(" ")[0]}...HEAD`);
  const [behind, ahead] = counts?.split("\t") ?? [];
  return (
    counts && `${behind} behind and ${ahead} ahead of ${trunk.replace(/^refs\/\w+\//, "").replace(" ", ", which ")}`
  );
}

/** How far this worktree is from the default branch, as last fetched. */
export async function driftOf(root: string): Promise<string[]> {
  const [distance, changes] = await Promise.all([distanceFromTrunk(root), git(root, "status", "--porcelain")]);
  // Git keeps a folder for each worktree but the first, and counting them saves starting it once more.
  const others = namesIn(join(findCheckout(root)?.sharedFolder ?? root, "worktrees")).length;
  const facts = [
    distance,
    changes.length > 0 && `uncommitted files: ${changes.length}`,
    others > 0 && `other worktrees: ${others}`,
  ];
  return facts.filter((fact) => typeof fact === "string");
}

/** From the worktree's reflog, which tells what was committed here from what was pulled or checked out. */
export async function workBetween(
  root: string,
  start: { at: number; head?: string },
  end: number,
): Promise<{ commits: { sha: string; subject: string }[]; files: string[] }> {
  const entries = await git(root, "log", "-g", `-${MOST_REFLOG_ENTRIES}`, "--date=unix", "--format=%H %gd %gs");
  const commits = entries
    .flatMap((entry) => {
      const [, sha, seconds, subject = ""] = /^(\w+) \S*@\{(\d+)\} commit[^:]*: (.*)/.exec(entry) ?? [];
      const at = Number(seconds) * 1_000;
      const isOurs = sha && sha !== start.head && at > start.at - 1_000 && at <= end;
      return isOurs ? { sha, subject: subject.slice(0, 200).toWellFormed() } : [];
    })
    .slice(0, MOST_COMMITS);
  const shas = commits.map(({ sha }) => sha);
  return { commits, files: shas.length > 0 ? await git(root, "show", "--name-only", "--format=", ...shas) : [] };
}
