import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fleet, racers } from "../../../test/support/fleet.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { MINUTE } from "../../core/index.ts";
import { overlaps, parseGlob } from "../paths/index.ts";

const lock = (caller, target, extra = {}) => caller.call("channel_lock", { target, ...extra });

onBothEngines("file locks", (world) => {
  const secondsLeft = (result) => (Date.parse(result.lock.expires_at) - world.clock.now()) / 1_000;

  test("plain locks share a file and show each other", async () => {
    const { ann, bob } = await fleet(world);
    await lock(ann, "src/**/*.ts", { note: "Renaming" });
    await lock(bob, "src/a.ts");
    expect(await lock(bob, String.raw`.\src\a.ts`)).toMatchObject({
      created: false,
      overlaps: [{ agent_name: "ann", note: "Renaming" }],
    });
  });

  test("an exclusive lock needs its files free and keeps them so, but never stops its holder", async () => {
    const { ann, bob } = await fleet(world);
    const { expires_at } = (await lock(ann.with({ host: "mac" }), "app/[id]/page.tsx")).lock;
    const refusal = await bob.refusal("channel_lock", { target: "app", exclusive: true });
    expect(refusal.message).toContain(`ann on mac holds a lock on "app/[id]/page.tsx" until ${expires_at}`);
    await lock(ann, "app/**", { exclusive: true });
    for (const other of [bob, ann.with({ session: "other" })]) {
      expect((await other.refusal("channel_lock", { target: "app/new.tsx" })).code).toBe("lock_conflict");
    }
    world.clock.advance(15 * MINUTE);
    expect((await lock(bob, "app", { exclusive: true })).overlaps).toEqual([]);
  });

  test("a lock's time is clamped, and a bare refresh neither shortens nor weakens it", async () => {
    const { ann } = await fleet(world);
    expect([secondsLeft(await lock(ann, "a.ts")), secondsLeft(await lock(ann, "a.ts", { ttl_seconds: 1 }))]).toEqual([
      900, 60,
    ]);
    await lock(ann, "a.ts", { ttl_seconds: 99_999, exclusive: true });
    const refreshed = await lock(ann, "a.ts");
    expect([secondsLeft(refreshed), refreshed.lock.exclusive]).toEqual([3_600, true]);
  });

  test("only the holding session unlocks", async () => {
    const { ann, bob } = await fleet(world);
    await lock(ann, "a.ts");
    for (const other of [bob, ann.with({ session: "other" })]) {
      expect((await other.refusal("channel_unlock", { target: "a.ts" })).code).toBe("POSTMQ_NOT_FOUND");
      expect((await other.call("channel_unlock_all")).released).toBe(0);
    }
    expect((await ann.call("channel_unlock", { target: "./a.ts" })).released).toBe(true);
  });

  test("an absolute path is read from the session's worktree, and still collides without one", async () => {
    const { ann, bob } = await fleet(world);
    await ann.call("start_build_session", { computer: "mac", branch: "main", worktree_path: "/repos/shop" });
    expect((await lock(ann, "/repos/shop/src/a.ts")).lock.target).toBe("src/a.ts");
    expect((await lock(bob, String.raw`C:\code\shop\src\a.ts`)).overlap_count).toBe(1);
    expect((await bob.refusal("channel_lock", { target: "/code/shop/**" })).details.field).toBe("target");
  });

  test("one busy account cannot push another off the list", async () => {
    const { ann, bob } = await fleet(world);
    await lock(bob, "b.ts");
    await Promise.all(
      Array.from({ length: 22 }, (_, index) => lock(ann.with({ session: `s${index}` }), `${index}.ts`)),
    );
    const { data, meta } = await bob.call("channel_locks");
    expect([data.length, data.at(-1).target, meta.holders_truncated, meta.overflow]).toEqual([21, "b.ts", true, false]);
    expect((await bob.call("channel_locks", { limit: 5 })).meta.overflow).toBe(true);
  });

  test("the index finds exactly the overlaps that comparing every pair does", async () => {
    const { ann, bob } = await fleet(world);
    const name = fc.constantFrom("a", "a", "b", "ab", "x.ts", "*", "**", "*.ts", "{a,b}", "[id]", "語");
    const glob = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
    const targets = [...new Set(await fc.sample(glob, { seed: 7467, numRuns: 60 }))];
    await Promise.all(targets.map((target) => lock(ann, target)));
    const found = await Promise.all(targets.map(async (target) => (await lock(bob, target)).overlap_count));
    expect(found).toEqual(
      targets.map((one) => targets.filter((other) => overlaps(parseGlob(one), parseGlob(other))).length),
    );
  });

  test("50 racers for one exclusive glob give one winner", async () => {
    const all = await racers(await fleet(world));
    const outcomes = await Promise.all(
      all.map((racer) => racer.attempt("channel_lock", { target: "src/**", exclusive: true })),
    );
    expect(outcomes.map(({ body }) => body.error?.code ?? "won").toSorted()).toEqual([
      ...Array(49).fill("lock_conflict"),
      "won",
    ]);
  });
});
