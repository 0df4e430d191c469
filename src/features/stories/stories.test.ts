import { expect, test } from "vitest";
import { advance, CRITERIA, dispatched, plan, team } from "../../../test/support/stories.ts";
import { onBothEngines } from "../../../test/support/world.ts";
import { HOUR } from "../../core/index.ts";

const code = async (caller, tool, args) => (await caller.refusal(tool, args)).code;
const read = async (caller, on) => (await caller.call("get_story", on)).story;
const inbox = async (caller) => JSON.stringify((await caller.call("get_pending", { max: 100 })).data);
const ready = async (caller) => (await caller.call("list_ready_stories")).data.map(({ number }) => number);
const only = (story) => ({ epics: [{ number: 1, title: "E", stories: [{ number: "1.1", title: "S", ...story }] }] });

onBothEngines("stories", (world) => {
  test.for(["accounts", "sessions"])("50 %s racing for 20 stories give each one winner", async (kind) => {
    const { ann, lead, workspace } = await team(world);
    await plan(
      lead,
      Array.from({ length: 20 }, (_, index) => `1.${index}`),
    );
    const racers = await Promise.all(
      Array.from({ length: 50 }, async (_, index) =>
        kind === "accounts" ? workspace.account(`a${index}`) : ann.with({ session: `s${index}` }),
      ),
    );
    const won = (await Promise.all(racers.map((racer) => racer.call("claim_next_story")))).flatMap(
      ({ story }) => story?.id ?? [],
    );
    expect([won.length, new Set(won).size]).toEqual([20, 20]);
  });

  test("dependencies gate the queue, refuse deadlocks and wake a waiter", async () => {
    const { ann, bob, lead } = await team(world);
    const stories = await plan(lead, ["1.1", "2.1"], { epic_dependencies: [{ epic: 2, depends_on: 1 }] });
    const backwards = { story_id: stories["1.1"].id, depends_on_story_id: stories["2.1"].id };
    expect(await code(lead, "add_dependency", backwards)).toBe("dependency_cycle");
    const on = await advance(stories["1.1"], "reviewed", ann, lead);
    const waiting = bob.call("claim_next_story", { wait: "PT20S" });
    await world.clock.sleepers(1, 20_000);
    await lead.call("verify_story", on);
    const { story } = await waiting;
    expect(story.number).toBe("2.1");
    await bob.call("release_story", { story_id: story.id });
    await lead.call("reject_story", { ...on, reason: "It broke" });
    expect(await ready(bob)).toEqual(["1.1"]);
    expect(await inbox(ann)).toContain("It broke");
    await expect(advance(story, "assigned", bob)).rejects.toThrow("dependencies_not_met");
  });

  test("a cycle is found through epics that the new dependency does not name", async () => {
    const { lead } = await team(world);
    const stories = await plan(lead, ["1.1", "2.1", "3.1", "4.1"], {
      story_dependencies: [
        { story: "2.1", depends_on: "1.1" },
        { story: "4.1", depends_on: "3.1" },
      ],
      epic_dependencies: [{ epic: 3, depends_on: 2 }],
    });
    const closing = { story_id: stories["1.1"].id, depends_on_story_id: stories["4.1"].id };
    expect(await code(lead, "add_dependency", closing)).toBe("dependency_cycle");
  });

  test("progress and the board count a lapsed claim as pending, and an empty epic as unfinished", async () => {
    const { ann, lead } = await team(world);
    const stories = await plan(lead, ["1.1", "1.2", "2.1"]);
    await lead.call("create_epic", { number: 3, title: "Empty" });
    await advance(stories["2.1"], "verified", ann, lead);
    await advance(stories["1.1"], "implementing", ann);
    const lane = async (name) => (await lead.call("list_board_lane", { lane: name })).data.map((row) => row.number);
    const board = () => Promise.all(["todo", "doing", "done"].map(lane));
    expect(await board()).toEqual([["1.2"], ["1.1"], ["2.1"]]);
    world.clock.advance(24 * HOUR);
    expect(await board()).toEqual([["1.1", "1.2"], [], ["2.1"]]);
    expect((await lead.call("get_progress")).progress).toMatchObject({
      total_stories: 3,
      stories_by_agent_status: { pending: 2, implementing: 0, reported_done: 1 },
      total_epics: 3,
      epics_completed: 1,
    });
  });

  test("calls keep a lease alive; a silent holder loses the story and its late writes", async () => {
    const { ann, lead } = await team(world);
    const [one, two] = [ann.with({ session: "one" }), ann.with({ session: "two" })];
    const on = await advance((await plan(lead))["1.1"], "implementing", one);
    world.clock.advance(13 * HOUR);
    await one.call("get_tenant");
    await expect.poll(async () => Date.parse((await read(lead, on)).claimed_until)).toBe(world.clock.now() + 24 * HOUR);
    world.clock.advance(24 * HOUR);
    expect(await ready(lead)).toEqual(["1.1"]);
    expect(await code(one, "request_review", on)).toBe("stale_claim_epoch");
    expect((await two.call("claim_next_story")).claim_epoch).toBe(3);
    expect(await code(one, "start_story", on)).toBe("not_claimant");
    expect(await code(one, "renew_story_claim", { ...on, claim_epoch: 1 })).toBe("stale_claim_epoch");
  });

  test("the implementing session is barred by every route, and a person is told once", async () => {
    const { ann, lead, pat } = await team(world);
    const story = (await plan(lead))["1.1"];
    const on = await advance(story, "reviewed", ann.with({ session: "s" }), lead);
    const same = lead.with({ session: "s" });
    expect(await code(ann, "report_story", on)).toBe("self_report_blocked");
    expect(await code(same, "review_complete", { ...on, review_type: "code" })).toBe("self_review_blocked");
    expect(await code(same, "verify_story", { ...on, session_id: "other" })).toBe("self_verify_blocked");
    expect(await code(same, "update_story", { ...on, acceptance_criteria: [] })).toBe("self_edit_blocked");
    expect(await code(same, "import_stories", { merge: true, payload: only({ acceptance_criteria: [] }) })).toBe(
      "self_edit_blocked",
    );
    const all = { epic_id: story.epic_id, review_type: "code", summary: "Fine" };
    expect((await same.call("verify_all_in_epic", all)).verified_count).toBe(0);
    expect(await read(lead, on)).toMatchObject({ title: "Story 1.1", ac_count: 2 });
    expect((await pat.call("get_pending")).data).toHaveLength(1);
    await pat.call("update_project_settings", { project_id: "main", same_session_review: true });
    expect((await same.call("verify_all_in_epic", all)).verified_count).toBe(1);
  });

  test("releasing, deleting and re-creating never opens the way to backfill", async () => {
    const { ann, lead, pat } = await team(world);
    const on = await advance((await plan(lead))["1.1"], "assigned", ann);
    await lead.call("force_unclaim_story", on);
    expect(await code(lead, "backfill_story", { ...on, reason: "Old" })).toBe("story_entered_lifecycle");
    await pat.call("delete_story", on);
    const payload = only({ initial_verified_status: "verified" });
    expect(await code(lead, "import_stories", { merge: true, payload })).toBe("invalid_import");
    const { story } = await lead.call("create_story", { epic_number: 1, story: { number: "01.01", title: "Again" } });
    expect(await code(lead, "backfill_story", { story_id: story.id, reason: "Old" })).toBe("story_entered_lifecycle");
  });

  test("a lineage bars ancestors and descendants, admits siblings, and is revoked whole", async () => {
    const { ann, bob, lead, pat, workspace } = await team(world);
    expect(await code(lead, "dispatch", { role: "agent", agent_id: "ann" })).toBe("root_dispatch_forbidden");
    const root = await dispatched(pat, lead, "orchestrator");
    await expect(dispatched(root, pat, "agent")).rejects.toThrow("Nobody may act as a person");
    const [worker, sibling] = [await dispatched(root, ann, "agent"), await dispatched(root, bob, "orchestrator")];
    const on = await advance((await plan(lead))["1.1"], "reviewed", worker, sibling);
    const promoted = await dispatched(root, ann, "orchestrator");
    const puppet = await dispatched(promoted, await workspace.account("cy"), "orchestrator");
    for (const barred of [root, lead, promoted, puppet])
      expect(await code(barred, "verify_story", on)).toBe("self_verify_blocked");
    expect(await code(await workspace.account("dee", "orchestrator"), "verify_story", on)).toBe(
      "caller_lineage_required",
    );
    await sibling.call("verify_story", on);
    await root.call("revoke_dispatch", { dispatch_id: promoted.dispatchId });
    expect(await code(puppet, "get_story", on)).toBe("POSTMQ_UNAUTHENTICATED");
    expect((await read(worker, on)).verifier_dispatch_id).toBe(sibling.dispatchId);
  });

  test("a conversation or dispatch that works under the holder's session is an implementer too", async () => {
    const { ann, bob, lead, pat } = await team(world);
    const on = await advance((await plan(lead))["1.1"], "assigned", ann.with({ session: "first" }));
    const root = await dispatched(pat, lead, "orchestrator");
    const worker = await dispatched(root, ann, "agent");
    await worker.with({ session: "second" }).call("start_story", { ...on, session_id: "first" });
    for (const barred of [root, bob.with({ session: "second" })])
      expect(await code(barred, "report_story", on)).toBe("self_report_blocked");
  });

  test("revoking a credential ends its dispatch, those that it made, and no others", async () => {
    const { ann, bob, lead, pat, workspace } = await team(world);
    const root = await dispatched(pat, lead, "orchestrator");
    const middle = await dispatched(root, ann, "orchestrator");
    const leaf = await dispatched(middle, bob, "agent");
    const alive = () =>
      Promise.all([root, middle, leaf].map(async (caller) => (await caller.attempt("get_tenant")).ok));
    const { data } = await workspace.operator("list_credentials", { account: "ann" });
    const { credential_id } = data.find((row) => row.credential_id !== ann.credentialId);
    await workspace.operator("revoke_credential", { credential_id });
    expect(await alive()).toEqual([true, false, false]);
    await workspace.operator("revoke_credential", { credential_id: pat.credentialId });
    expect(await alive()).toEqual([false, false, false]);
    expect((await lead.call("list_dispatches")).data.filter((row) => row.revoked_at)).toHaveLength(3);
  });

  test("an escalation resolved as done awaits a sign-off, and one that failed is closed", async () => {
    const { ann, lead, pat } = await team(world);
    const stories = await plan(lead, ["1.1", "1.2", "1.3"], {
      story_dependencies: [{ story: "1.3", depends_on: "1.1" }],
    });
    const resolved = async (story, to) => {
      const on = await advance(story, "implementing", ann);
      await ann.call("escalate_story", { ...on, claim_epoch: 1, reason: "Is this enough?" });
      await pat.call("resolve_escalation", { ...on, to });
      return on;
    };
    const [done, failed] = [await resolved(stories["1.1"], "done"), await resolved(stories["1.2"], "failed")];
    expect((await pat.call("list_waiting_stories")).data).toMatchObject([{ number: "1.1", awaits: "review" }]);
    expect(await ready(ann)).toEqual([]);
    expect(await code(lead, "report_story", done)).toBe("story_held");
    expect(await code(pat, "sign_off_story", { ...failed, decision: "accept" })).toBe("story_held");
    expect(await code(pat, "resolve_escalation", { ...failed, to: "queued" })).toBe("not_escalated");
    await pat.call("sign_off_story", { ...done, decision: "accept" });
    expect([await ready(ann), (await pat.call("list_waiting_stories")).data]).toEqual([["1.3"], []]);
  });

  test("a failed criterion or new criteria prevent verification, and a later change shows", async () => {
    const { ann, lead } = await team(world);
    const on = await advance((await plan(lead))["1.1"], "reviewed", ann, lead);
    expect(await code(lead, "verify_story", { ...on, criteria: [{ ac_id: "AC-2", status: "failed" }] })).toBe(
      "criteria_failed",
    );
    expect(await code(lead, "verify_story", on)).toBe("criteria_failed");
    await lead.call("update_story", { ...on, acceptance_criteria: [{ description: "It works" }] });
    expect(await code(lead, "verify_story", on)).toBe("review_not_conducted");
    expect(await code(lead, "review_complete", { ...on, review_type: "code", findings_count: 1 })).toBe(
      "findings_unresolved",
    );
    await lead.call("review_complete", { ...on, review_type: "code" });
    await lead.call("verify_story", on);
    const { story } = await lead.call("update_story", { ...on, acceptance_criteria: [] });
    expect(story.criteria_changed_after_verification).toBe(true);
  });

  test("one agent plans, escalates and is signed off; a reviewer is asked once it connects", async () => {
    const { ann, lead, pat } = await team(world);
    expect(await code(ann, "create_epic", { number: 1, title: "E" })).toBe("insufficient_role");
    await pat.call("update_project_settings", { project_id: "main", agents_plan_stories: true });
    const story = (await plan(ann))["1.1"];
    const on = await advance(story, "assigned", ann);
    await ann.call("escalate_story", { ...on, claim_epoch: 1, reason: "Which one?" });
    expect(await inbox(pat)).toContain("Which one?");
    expect(await code(ann, "start_story", on)).toBe("story_held");
    await pat.call("resolve_escalation", { ...on, to: "queued", reason: "Both" });
    expect((await ann.call("claim_next_story")).story.escalation_answer).toBe("Both");
    await ann.call("start_story", on);
    expect((await ann.call("request_review", on)).notified).toEqual(["pat"]);
    await lead.call("get_tenant");
    expect((await ann.call("request_review", on)).notified).toEqual(["lead"]);
    world.clock.advance(48 * HOUR);
    expect((await pat.call("sign_off_story", { ...on, decision: "accept" })).story.verified_status).toBe("verified");
  });

  test("a promoted backlog item is in progress until its story is verified, and makes one story", async () => {
    const { ann, lead } = await team(world);
    await lead.call("create_epic", { number: 1, title: "E" });
    const filed = { title: "Slow login", body_markdown: "It takes 4 s.", priority: "high", category: "bug" };
    const { backlog_item_id } = (await ann.call("file_backlog_item", filed)).backlog_item;
    const status = async () => (await ann.call("get_backlog_item", { backlog_item_id })).backlog_item.status;
    const promotion = { backlog_item_id, epic_number: 1, acceptance_criteria: CRITERIA };
    const on = await advance((await lead.call("promote_backlog_item", promotion)).story, "reviewed", ann, lead);
    expect((await lead.refusal("promote_backlog_item", promotion)).details).toMatchObject(on);
    expect(await status()).toBe("in_progress");
    await lead.call("verify_story", on);
    expect(await status()).toBe("resolved");
  });

  test("an export imports again, with its completions as backfill", async () => {
    const { ann, lead } = await team(world);
    const stories = await plan(lead, ["1.1", "1.2"], { story_dependencies: [{ story: "1.2", depends_on: "1.1" }] });
    await advance(stories["1.1"], "verified", ann, lead);
    const payload = await lead.call("export_stories");
    expect((await lead.refusal("import_stories", { payload })).details.duplicate_story_numbers).toEqual(["1.1", "1.2"]);
    expect((await lead.call("import_stories", { payload, merge: true })).import).toMatchObject({
      stories_updated: 2,
      dependencies_existing: 1,
    });
    await lead.call("create_project", { name: "Copy" });
    await lead.call("import_stories", { project_id: "copy", payload });
    expect((await lead.call("list_stories", { project_id: "copy" })).data).toMatchObject([
      { verified_via: "backfill" },
      { blocked: false },
    ]);
  });
});
