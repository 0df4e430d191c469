import { internalCaller, newId } from "../../src/core/index.ts";
import { draftMessage, sendInput } from "../../src/features/messaging/draft.ts";
import { acceptMessage, storeMessages } from "../../src/features/messaging/enqueue.ts";
import { operatorIn } from "../../src/cli/operator.ts";
import { anyOf } from "../../src/store/index.ts";
import { held } from "../../test/support/mail.ts";
import { restCaller } from "../support/callers.ts";
import { WIDTH } from "../support/cycles.ts";
import { emptyStore } from "../support/filling.ts";
import { MESSAGE, sendRate } from "../support/mcp-load.ts";
import { inParallel, median, timed } from "../support/measure.ts";

const STORED = Number(process.env.PMQ_BENCH_MESSAGES ?? 1_000_000);
const BATCH = 2_000;
const CYCLES = 5_000;

/** Nine tenths acked, each with its three audit entries, and the newest tenth waiting in the inbox that is measured. */
async function fill(acting, sender, recipient, count) {
  const caller = { ...internalCaller("system", acting.caller.workspaceId), accountId: sender, accountName: "alice" };
  const draft = draftMessage(sendInput.parse(MESSAGE), sender);
  for (let done = 0; done < count; done += BATCH) {
    await acting.as(caller).write(async (tx) => {
      const messages = Array.from({ length: BATCH }, () => acceptMessage(tx, draft, { id: recipient, name: "bob" }));
      await storeMessages(tx, messages);
      if (done >= 0.9 * count) return;
      const ids = messages.map(({ id }) => id);
      await tx.db
        .updateTable("deliveries")
        .set({ status: "acked", attempts: 1, lease_id: newId(tx.now), leased_at: tx.now, settled_at: tx.now })
        .where(anyOf(tx.db, "id", ids))
        .execute();
      for (const type of ["message.leased", "message.acked"]) for (const subject of ids) tx.audit(type, { subject });
    });
  }
}

async function serverWith(bench, engine, count) {
  const { runtime, acting, serve } = await emptyStore(bench, engine);
  const operator = operatorIn(runtime, acting.caller.workspaceId);
  const [alice, bob] = [
    await operator("create_account", { name: "alice" }),
    await operator("create_account", { name: "bob" }),
  ];
  await fill(acting, alice.account_id, bob.account_id, count);
  await operator("get_signed_tree_head", { tenant_id: acting.caller.workspaceId });
  const { url } = await serve();
  const [sender, recipient] = [restCaller(url, alice.credential), restCaller(url, bob.credential)];
  const receive = async () => {
    let pulled;
    while (!pulled) [pulled] = (await recipient.call("get_pending", { max: 1, wait: "PT1S" })).data;
    await recipient.call("ack", held(pulled));
  };
  // As many are taken as are sent, so the backlog stays as it is.
  const cycles = () =>
    Promise.all([inParallel(CYCLES, WIDTH, () => sender.call("send", MESSAGE)), inParallel(CYCLES, WIDTH, receive)]);
  return {
    "send, receive and ack over REST": async () => (1_000 * CYCLES) / (await timed(cycles)),
    "send over MCP": () => sendRate(url, alice.credential, {}, 2),
  };
}

export default async function run(bench) {
  for (const engine of bench.engines) {
    const full = await serverWith(bench, engine, STORED);
    for (const work of Object.keys(full)) {
      const empty = await serverWith(bench, engine, 0);
      const [ours, peer] = [[], []];
      // The two take turns, and the first turn only warms up.
      for (let turn = 0; turn < 6; turn++) {
        ours.push(await full[work]());
        peer.push(await empty[work]());
      }
      bench.report({
        name: `${work}, ${STORED.toLocaleString("en")} stored, beside an empty store, ${engine}`,
        unit: "messages/s",
        ours: median(ours.slice(1)),
        peer: median(peer.slice(1)),
        times: 0.8,
      });
    }
    await bench.cleanUp();
  }
}
