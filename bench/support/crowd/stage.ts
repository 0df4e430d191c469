import { readdirSync } from "node:fs";
import { internalCaller, ROLES } from "../../../src/core/index.ts";
import { JobRunner } from "../../../src/core/job-runner.ts";
import { features } from "../../../src/features/index.ts";
import { SECRET_KEY } from "../../../test/support/engines.ts";
import { World } from "../../../test/support/world.ts";
import { UndoLog } from "./undo.ts";

const FEATURES = new URL("../../../src/features/", import.meta.url);
const WALKS = readdirSync(FEATURES, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".walk.ts"));
const cases = {};
for (const file of WALKS) Object.assign(cases, (await import(new URL(file, FEATURES).href)).default);

/** A server in this process, as the walk's cases need one. Its clock stands still, and jobs run only when a case asks. */
async function startWorld(settings) {
  const world = new World("sqlite");
  world.clock.advance(Date.now() - world.clock.now());
  await world.start({ settings: { signup: true, secretKey: SECRET_KEY, ...settings } });
  await world.server.jobs.stop();
  const queued = features.flatMap((feature) => feature.jobs ?? []).filter((job) => !job.everyMs);
  world.runJobs = () => new JobRunner(world.server.runtime, queued).settle();
  return world;
}

/** One workspace with one project, in which any case of the registry walk can be played and then taken back. */
export class Stage {
  world;
  workspace;
  project;
  /** Acts in the workspace, for filling it. */
  system;
  log;
  /** Two accounts of each role: the one under test, `me-ROLE`, and another. */
  callers;

  static async open(settings) {
    const stage = new Stage();
    const world = (stage.world = await startWorld(settings));
    const roles = ROLES.flatMap((role) => [role, `me-${role}`].map((name) => [name, role]));
    const { workspace, ...callers } = await world.workspace(Object.fromEntries(roles));
    const { project } = await workspace.operator("create_project", { name: "Main" });
    const system = world.server.runtime.operator.as(internalCaller("system", workspace.id));
    const log = new UndoLog(world.server.runtime, system);
    return Object.assign(stage, { workspace, callers, project: project.id, system, log });
  }

  /** Sets up an operation's case, runs `work(caller, args, mark)`, and undoes both. The log must be open. */
  async play({ name, access }, work) {
    const { role = access.roles?.[0] ?? "agent", given } = cases[name];
    const { world, workspace, project } = this;
    const me = this.callers[`me-${role}`].with({});
    const [start, undo] = [world.clock.now(), await this.log.mark()];
    try {
      const args = (await given?.({ ...this.callers, me, world, workspace, project })) ?? {};
      await this.saveNotes();
      return await work(me, args, () => this.log.mark(undo));
    } finally {
      await this.saveNotes();
      await undo();
      world.clock.advance(start - world.clock.now());
    }
  }

  /** Lets the server save what reads have noted. */
  saveNotes() {
    this.world.clock.advance(3_000);
    return this.world.server.runtime.writer.idle();
  }
}
