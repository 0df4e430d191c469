import { expect, test } from "vitest";
import { jsonSchemaOf } from "../../src/core/index.ts";
import { features } from "../../src/features/index.ts";
import { onBothEngines } from "../support/world.ts";
import { Dice, ROUNDS, THOROUGH } from "./dice.ts";
import { prober } from "./probe.ts";
import { prepare, readBack } from "./scenes.ts";

const CALLS_PER_ROUND = THOROUGH ? 40 : 8;

async function fuzz(world, feature, operation, round, calls) {
  const { name, input, effect } = operation;
  const { scene, maker, good } = await prepare(world, operation, new Dice(`${name} ${world.engine} ${round}`));
  const findings = [];
  const probe = await prober(world, scene.me, findings);
  const schema = jsonSchemaOf(input, "input");
  for (let call = 0; call < (Object.keys(schema.properties ?? {}).length > 0 ? CALLS_PER_ROUND : 1); call++) {
    const result = await probe(name, maker.vary(schema, good));
    calls[result ? "answered" : "refused"]++;
    maker.learn(result);
  }
  if (effect !== "read" && THOROUGH) {
    await world.runJobs();
    await readBack(probe, feature, maker);
  }
  return findings;
}

onBothEngines(
  "fuzzed arguments get an answer or a refusal",
  (world) => {
    const calls = { answered: 0, refused: 0 };
    for (const feature of features) {
      for (const operation of feature.operations) {
        // A quick run gives each operation to one engine, and the seed says which.
        if (!THOROUGH && new Dice(operation.name).pick(["sqlite", "postgres"]) !== world.engine) continue;
        test(operation.name, { timeout: ROUNDS * 120_000 }, async () => {
          const findings = [];
          for (let round = 0; round < ROUNDS; round++)
            findings.push(...(await fuzz(world, feature, operation, round, calls)));
          expect(findings.slice(0, 3).join("\n\n")).toBe("");
        });
      }
    }

    test("a good share of the calls got past validation and succeeded", ({ annotate }) => {
      expect(calls.answered).toBeGreaterThanOrEqual(calls.refused / 8);
      return annotate(JSON.stringify(calls));
    });
  },
  { settings: { signup: true } },
);
