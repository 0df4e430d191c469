import { defineFeature } from "../../core/index.ts";
import { ackBatch, sendBatch } from "./batches.ts";
import { requeueMessage, sweepEndedMessages } from "./dead-letters.ts";
import { getTemplate, listRecipients, listTemplates, resources } from "./discovery.ts";
import { discardDeadLetter, markMessageDone } from "./dismissing.ts";
import { listInbox, listMessages, listSentMessages } from "./lists.ts";
import { getPending } from "./receive.ts";
import { forgetOldMessages } from "./retention.ts";
import { send, validate } from "./send.ts";
import { ack, extendLease, nack } from "./settle.ts";
import { migrations } from "./tables.ts";
import { getMessage } from "./tracking.ts";
import { watchInbox } from "./watching.ts";

export { messagesAccepted } from "./enqueue.ts";
export { sendNotice } from "./notices.ts";
export { watchInbox, type InboxState } from "./watching.ts";
export { messagesAsSent } from "./stored.ts";

export const messaging = defineFeature({
  area: "messaging",
  migrations,
  resources,
  jobs: [sweepEndedMessages, forgetOldMessages],
  operations: [
    send,
    validate,
    getPending,
    ack,
    nack,
    extendLease,
    listRecipients,
    listTemplates,
    getTemplate,
    getMessage,
    listSentMessages,
    listInbox,
    watchInbox,
    listMessages,
    requeueMessage,
    discardDeadLetter,
    markMessageDone,
    sendBatch,
    ackBatch,
  ],
});
