import { expect, test } from "vitest";
import { jsonSchemaOf, Refusal } from "../../src/core/index.ts";
import { withoutNull } from "../../src/core/json-schema.ts";
import { features } from "../../src/features/index.ts";
import { purgeOfRecords, purgeOfText } from "../../src/features/purge/index.ts";
import { commit, operatorOf } from "../support/purging.ts";
import { onBothEngines } from "../support/world.ts";
import { Dice, THOROUGH } from "./dice.ts";
import { prober } from "./probe.ts";
import { prepare, readBack } from "./scenes.ts";

const MARK = "qzvkxw9mark";
/** The names of what other records rest on, which a purge reports and does not erase. */
const REPORTED = /^(projects|accounts|workspaces|runners|epics|corpora)\.(name|name_key|slug|title|embedding_model)\b/;

/** Makes the call with the mark in every text field that will take it. */
async function callMarked(me, { name, input }, good) {
  const { properties = {} } = jsonSchemaOf(input, "input");
  const texts = Object.keys(properties).filter((field) => {
    const { type, enum: members } = withoutNull(properties[field]).plain;
    return type === "string" && !members && !/_id$|url|repo|model|^account$/.test(field);
  });
  for (;;) {
    const marked = Object.fromEntries(texts.map((field) => [field, `${good[field] ?? ""}${MARK}`]));
    const { ok, body } = await me.attempt(name, { ...good, ...marked });
    if (ok || texts.length === 0) return;
    texts.splice(texts.indexOf(body.error.details.field), 1);
  }
}

onBothEngines("after any write, a purge takes its text and breaks no read", (world) => {
  for (const feature of features) {
    for (const operation of feature.operations) {
      const dice = new Dice(`purging ${operation.name}`);
      const engine = dice.pick(["sqlite", "postgres"]);
      if (operation.effect !== "write" || engine !== world.engine || !(THOROUGH || dice.oneIn(30))) continue;
      test(operation.name, { timeout: 120_000 }, async () => {
        const { scene, records, maker, good } = await prepare(world, operation, dice);
        const findings = [];
        const probe = await prober(world, scene.user, findings);
        const operator = operatorOf(world.server.runtime, scene.workspace);
        await callMarked(scene.me, operation, good);
        await world.runJobs();
        const left = await commit(purgeOfText(operator, MARK));
        await commit(purgeOfRecords(operator, [dice.pick([...records].slice(1)) ?? ""])).catch((error) => {
          if (!(error instanceof Refusal)) throw error;
        });
        await world.runJobs();
        for (const reader of new Set([
          feature,
          ...features.filter(({ area }) => ["briefings", "overview", "usage"].includes(area)),
        ]))
          await readBack(probe, reader, maker);
        expect([...findings, ...left.filter((place) => !REPORTED.test(place))].join("\n")).toBe("");
      });
    }
  }
});
