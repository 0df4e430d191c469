import { decodeTime } from "ulid";
import { expect, test } from "vitest";
import { held, note, post } from "../../../test/support/mail.ts";
import { hookUp } from "../../../test/support/receiver.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { DAY, newId } from "../../core/index.ts";

onBothEngines("retention", (world) => {
  test("finished messages and deliveries go after 90 days, and dead letters and waiting mail stay", async () => {
    // Ids never go back in one process, and other tests have moved their clocks.
    world.clock.advance(decodeTime(newId(world.clock.now())) - world.clock.now());
    const { ann, bob, owner } = await world.workspace({ ann: "agent", bob: "agent", owner: "user" });
    const stored = async () =>
      (await owner.call("list_messages", { limit: 100 })).data.map((message) => message.state).toSorted();
    for (let batch = 0; batch < 3; batch++) {
      await ann.call("send_batch", { messages: Array.from({ length: 100 }, () => note("bob")) });
      await bob.call("ack_batch", { acks: (await bob.call("get_pending", { max: 100 })).data.map(held) });
    }
    const { hook } = await hookUp(world, owner);
    const message_id = await post(ann, bob);
    await bob.call("nack", { ...held((await bob.call("get_pending")).data[0]), reason: "No", terminate: true });
    await ann.call("send", { ...note("bob"), expires_in: "P1D" });
    await world.runJobs();
    const pushes = async () => (await owner.call("list_webhook_deliveries", hook)).data.length;

    await world.runJobs(89 * DAY);
    await post(ann, bob);
    await world.runJobs();
    expect([(await stored()).length > 20, await pushes()]).toEqual([true, 3]);
    await world.runJobs(1.5 * DAY);
    expect([await stored(), await pushes()]).toEqual([["dead_letter", "expired", "pending"], 1]);

    await owner.call("discard_dead_letter", { message_id });
    await world.runJobs(DAY);
    expect((await ann.call("get_message", { message_id })).message.state).toBe("expired");
    const left = await world.server.runtime.store.reader.selectFrom("messages").select("id").execute();
    expect(left).toHaveLength(2);
  });
});
