import { expect } from "vitest";
import { walkCases } from "../../../test/support/walk.ts";

const inMain =
  (args = {}) =>
  ({ project }) => ({ project_id: project, ...args });

/** Makes one call first, and passes on only the named arguments. */
function after(tool, args, kept: string[] = []) {
  return async (scene) => {
    await scene.me.call(tool, inMain(args)(scene));
    return inMain(Object.fromEntries(kept.map((name) => [name, args[name]])))(scene);
  };
}

const lists = (tool, key, rows) => async (_, scene) =>
  expect((await scene.agent.call(tool, inMain()(scene)))[key]).toMatchObject(rows);
const posted = async (scene) => ({ post_id: (await scene.agent.call("channel_post", inMain(POST)(scene))).post.id });

const POST = { body: "The cache needs warming after a deploy." };
const HANDOFF = { anchor: "shop#1", body: "Finish the cart." };
const CLAIM = { ref: "job" };
const LOCK = { target: "src/a.ts" };

export default walkCases({
  handoff: { given: inMain(HANDOFF), check: lists("channel_handoffs", "data", [{ ref: "handoff:shop#1" }]) },
  channel_handoffs: {
    given: after("handoff", HANDOFF),
    check: ({ data }) => expect(data).toMatchObject([{ body_preview: HANDOFF.body }]),
  },
  channel_claim: {
    given: inMain(CLAIM),
    check: lists("channel_claims", "claims", [{ ...CLAIM, same_session: false }]),
  },
  channel_claims: {
    given: after("channel_claim", CLAIM),
    check: ({ claims }) => expect(claims).toMatchObject([{ same_session: true }]),
  },
  channel_release: { given: after("channel_claim", CLAIM, ["ref"]), check: lists("channel_claims", "claims", []) },
  channel_done: {
    given: after("channel_claim", CLAIM, ["ref"]),
    check: lists("channel_claims", "claims", [{ done: true }]),
  },
  channel_post: { given: inMain(POST), check: lists("channel_recent", "data", [{ body_preview: POST.body }]) },
  channel_recent: {
    given: after("channel_post", POST),
    check: ({ data }) => expect(data).toMatchObject([{ truncated: false }]),
  },
  channel_get: { given: posted, check: ({ post }) => expect(post).toMatchObject(POST) },
  channel_graduate: {
    given: async (scene) => ({ ...(await posted(scene)), title: "Cold cache" }),
    check: async ({ data }, { agent, args }) =>
      expect((await agent.call("knowledge_get", { article_id: data.id })).data).toMatchObject({
        ...POST,
        category: "finding",
        source_id: args.post_id,
      }),
  },
  channel_lock: { given: inMain(LOCK), check: lists("channel_locks", "data", [LOCK]) },
  channel_locks: { given: after("channel_lock", LOCK), check: ({ data }) => expect(data).toMatchObject([LOCK]) },
  channel_unlock: { given: after("channel_lock", LOCK, ["target"]), check: lists("channel_locks", "data", []) },
  channel_unlock_all: { given: after("channel_lock", LOCK), check: lists("channel_locks", "data", []) },
});
