import { note } from "../../test/support/mail.ts";
import { bothInterfaces, mcpCaller } from "../support/callers.ts";
import { COMMON, seeded } from "../support/prose.ts";
import { warmLatencies } from "../support/warm.ts";
import { isHidden, STORED, tagsOf } from "./articles.ts";

function keywordQueries(prose) {
  const random = seeded(7);
  const common = (count) => Array.from({ length: count }, () => COMMON[random(COMMON.length)]).join(" ");
  return {
    "one or two words": () => prose.stretch(random, 6),
    "a sentence": () => prose.stretch(random, 60),
    "common words": (index) => common(1 + (index % 3)),
  };
}

/** A quick search must still be right: every other word of an old passage should bring that passage up first. */
async function percentFound(caller, prose) {
  let found = 0;
  for (let index = 0; index < 110; index++) {
    if (isHidden(index)) continue;
    const words = prose.record(index, 1_000).body.split(" ").slice(20, 36);
    const query = words.filter((_, place) => place % 2).join(" ");
    const { data } = await caller.call("search", { query, kinds: ["article"] });
    if (data[0]?.snippet.includes(words.slice(6, 10).join(" "))) found++;
  }
  return found;
}

/** So must a quick create: an old article with one word in ten changed should be flagged beside its original. */
async function percentFlagged(caller, prose) {
  let flagged = 0;
  for (let index = 0; index < 110; index++) {
    if (isHidden(index)) continue;
    const { title, body } = prose.record(index, 1_000);
    const words = body
      .split(" ")
      .map((word, place) => (place % 10 === 9 ? prose.stretch(seeded(STORED * place + index), 1) : word));
    const { gate } = await caller.call("knowledge_create", { title: `${title} again`, body: words.join(" ") });
    if (gate.flagged && gate.nearest.title === title) flagged++;
  }
  return flagged;
}

async function sendsDuring(search, caller) {
  const searching = new AbortController();
  const searches = (async () => {
    while (!searching.signal.aborted) await search();
  })();
  const sends = await warmLatencies(() => caller.call("send", note("alice", "x".repeat(1_024))), 1_000);
  searching.abort();
  await searches;
  return sends;
}

export async function measureKeyword({ pmq, credential, prose, report }) {
  const caller = mcpCaller(pmq.url, credential);
  const queries = keywordQueries(prose);
  for (const [shape, next] of Object.entries(queries)) {
    for (const [via, each] of bothInterfaces(pmq.url, credential)) {
      const search = (index) => each.call("search", { query: next(index), kinds: ["article"] });
      report(`search p95, ${shape}, ${via}`, { ours: (await warmLatencies(search, 120)).p95, under: 25 });
    }
  }
  report("a passage comes first, from eight of its words", { unit: "%", ours: await percentFound(caller, prose) });

  const sends = await sendsDuring(() => caller.call("search", { query: queries["a sentence"]() }), caller);
  report("send p99 while searches run", { ours: sends.p99, under: 10 });

  const creates = await warmLatencies((index) =>
    caller.call("knowledge_create", {
      ...prose.record(STORED + index, 1_000),
      tags: tagsOf(index),
      metadata: { visibility: "shared" },
    }),
  );
  report("knowledge_create median", { ours: creates.p50 });
  report("knowledge_create p95", { ours: creates.p95, under: 10 });
  report("a reworded copy is flagged", { unit: "%", ours: await percentFlagged(caller, prose) });
}
