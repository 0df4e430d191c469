import { jsonSchemaOf } from "../../src/core/index.ts";
import { cases, roleFor, stage } from "../support/staging.ts";
import { Arguments } from "./arguments.ts";

/** Sets up an operation's walk case. `good` are its arguments, and `maker` knows every value that was seen on the way. */
export async function prepare(world, operation, dice) {
  const maker = new Arguments(dice);
  const { scene, records } = await stage(world, roleFor(operation), "rest");
  for (const caller of [scene.me, scene.agent, scene.orchestrator, scene.user]) {
    const note = caller.onResult;
    caller.onResult = (body) => [note(body), maker.learn(body)];
  }
  const good = (await cases[operation.name].given?.(scene)) ?? {};
  maker.learn({ project_id: scene.project, account_id: scene.agent.id, ...good });
  return { scene, records, maker, good };
}

/** A value that was stored without complaint may break whatever reads it next. */
export async function readBack(probe, feature, maker) {
  for (const { name, effect, input } of feature.operations) {
    if (effect !== "read") continue;
    const { required = [] } = jsonSchemaOf(input, "input");
    await probe(name, Object.fromEntries(required.map((field) => [field, maker.latest(field)])));
  }
}
