const ULID = /\b[0-7][0-9A-HJKMNP-TV-Z]{25}\b/g;

const files = import.meta.glob("../../src/features/**/*.walk.ts", { eager: true, import: "default" });
/** Every feature's walk cases, by operation. */
export const cases = Object.assign({}, ...Object.values(files));
export const idsIn = (value) => JSON.stringify(value).match(ULID) ?? [];
export const roleFor = ({ name, access }) => cases[name].role ?? access.roles?.[0] ?? "agent";

/** The scene that a walk case starts with. */
export async function stage(world, role, via) {
  const { workspace, ...callers } = await world.workspace({
    me: role,
    agent: "agent",
    orchestrator: "orchestrator",
    user: "user",
  });
  const project = (await workspace.operator("create_project", { name: "Main" })).project.project_id;
  const known = new Set([
    workspace.id,
    ...Object.values<any>(callers).flatMap((caller) => [caller.id, caller.credentialId]),
  ]);
  /** The ids of every record that the case makes. */
  const records = new Set([project]);
  for (const caller of Object.values<any>(callers)) {
    caller.via = via;
    caller.onResult = (body) => idsIn(body).forEach((id) => known.has(id) || records.add(id));
  }
  return { scene: { ...callers, project, workspace, world }, known, records };
}
