import { defineFeature } from "../../core/index.ts";
import * as managing from "./managing.ts";
import { listeners } from "./outbox.ts";
import { pushToWebhook } from "./pushing.ts";
import * as reading from "./reading.ts";
import { forgetOldPushes } from "./retention.ts";
import { migrations } from "./tables.ts";

export const webhooks = defineFeature({
  area: "webhooks",
  migrations,
  listeners,
  jobs: [pushToWebhook, forgetOldPushes],
  operations: [...Object.values(reading), ...Object.values(managing)],
});
