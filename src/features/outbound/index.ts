/** The one way out: every HTTP request that the server makes goes through `requestOutbound`. */
export { OutboundError, requestOutbound, sendOutbound } from "./request.ts";
export { checkAllowOutbound, obstacleTo } from "./rules.ts";
