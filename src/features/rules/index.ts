import { defineFeature } from "../../core/index.ts";
import { createRule, deriveRule } from "./creating.ts";
import { archiveRule, deleteRule, unlinkDeletedLesson, updateRule } from "./editing.ts";
import { enrichOnceConfigured, enrichPendingRules, enrichRule, reenrichRule } from "./enrichment.ts";
import { getRule, listRules, queryApplicableRules } from "./reading.ts";
import { migrations } from "./tables.ts";

export { touchRuleSet } from "./rule-set.ts";
export { checkoutsOf } from "./checkouts.ts";
export { insertRule, SETTLED_BY_AUTHOR } from "./creating.ts";
export { applicableRules, applicableRuleSchema, standingRules } from "./matching.ts";

export const rules = defineFeature({
  area: "rules",
  migrations,
  operations: [
    queryApplicableRules,
    createRule,
    deriveRule,
    getRule,
    listRules,
    updateRule,
    archiveRule,
    deleteRule,
    enrichRule,
    reenrichRule,
  ],
  listeners: [unlinkDeletedLesson, enrichOnceConfigured],
  jobs: [enrichPendingRules],
});
