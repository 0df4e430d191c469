import { expect, test } from "vitest";
import { ROLES, scopesAllowedTo } from "../src/core/index.ts";
import { operations } from "./support/http-caller.ts";
import { cases, idsIn, roleFor, stage } from "./support/staging.ts";
import { onBothEngines } from "./support/world.ts";

const PUBLIC_OPERATIONS = [
  "get_signed_tree_head",
  "get_inclusion_proof",
  "get_consistency_proof",
  "redeem_link",
  "begin_passkey_sign_in",
  "finish_passkey_sign_in",
  "signup",
];

test("every operation has a walk case, and only the pinned ones are public", () => {
  expect(Object.keys(cases).toSorted()).toEqual([...operations.keys()].toSorted());
  expect([...operations.values()].filter(({ access }) => access.public).map(({ name }) => name)).toEqual(
    PUBLIC_OPERATIONS,
  );
});

/** Either nothing happened, or what happened shows none of the `hidden` ids that were not passed in. */
function expectNothingRevealed({ body }, args, hidden) {
  expect(idsIn(body).filter((id) => hidden.has(id) && !idsIn(args).includes(id))).toEqual([]);
}

function succeeded({ ok, body }) {
  return ok && body.meta?.succeeded !== 0;
}

async function expectGatesHold({ name, access }, { me, workspace }, args, role) {
  for (const credential of [undefined, "pmq_unknown"]) {
    expect((await me.with({ credential }).refusal(name, args)).code).toBe("POSTMQ_UNAUTHENTICATED");
  }
  for (const other of ROLES.filter((candidate) => access.roles?.includes(candidate) === false)) {
    const outsider = (await workspace.account(`wrong-${other}`, other)).over(me.via);
    expect((await outsider.refusal(name, args)).code).toBe("insufficient_role");
  }
  if (access.scope) {
    const scopes = scopesAllowedTo(role).filter((scope) => scope !== access.scope);
    const lacking = (await workspace.credential(me, { scopes })).over(me.via);
    expect((await lacking.refusal(name, args)).code).toBe("POSTMQ_SCOPE_INSUFFICIENT");
  }
}

async function walk(world, operation, via) {
  const { name, access, effect } = operation;
  const role = roleFor(operation);
  const { given, check, projectless, unaudited, auditedRead } = cases[name];
  const { scene, known, records } = await stage(world, role, via);
  const { me, workspace } = scene;
  const args = (await given?.(scene)) ?? {};

  if (!access.public) {
    await expectGatesHold(operation, scene, args, role);
    const elsewhere = (await workspace.operator("create_project", { name: "Elsewhere" })).project.project_id;
    const limited = (await workspace.credential(me, { projects: [elsewhere] })).over(via);
    const stranger = (await world.workspace({ me: role })).me.over(via);
    const before = await workspace.auditLength();

    if (!projectless) {
      const outOfReach = await limited.attempt(name, args);
      if (effect !== "read" || access.wholeWorkspace || idsIn(args).some((id) => records.has(id)))
        expect(succeeded(outOfReach)).toBe(false);
      expectNothingRevealed(outOfReach, args, records);
    }
    const foreign = await stranger.attempt(name, args);
    if (idsIn(args).length > 0) expect(succeeded(foreign)).toBe(false);
    expectNothingRevealed(foreign, args, new Set([...known, ...records]));
    expect(await workspace.auditLength()).toBe(before);
  }

  const before = await workspace.auditLength();
  const result = await me.call(name, args);
  expect((await workspace.auditLength()) > before).toBe(auditedRead ?? (effect !== "read" && !unaudited));
  const { assertionCalls } = expect.getState();
  await check(result, { ...scene, args });
  expect(expect.getState().assertionCalls).toBeGreaterThan(assertionCalls);
}

onBothEngines(
  "every operation",
  (world) => {
    // Between them, the two engines cover both interfaces.
    const via = world.engine === "sqlite" ? "rest" : "mcp";
    test.for([...operations.keys()].filter((name) => name in cases))("%s works, and refuses whom it must", (name) =>
      walk(world, operations.get(name), via),
    );
  },
  { settings: { signup: true } },
);
