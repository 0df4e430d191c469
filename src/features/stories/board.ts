import { sql, type RawBuilder } from "kysely";
import { z } from "zod";
import { defineOperation, id, listOf, OffsetPaging, untrusted } from "../../core/index.ts";
import { chooseProject, projectRef } from "../projects/index.ts";
import { totalOf } from "./listing.ts";
import { DONE, OPEN } from "./migrations.ts";
import { summarise, summarySchema } from "./record.ts";
import { asOf, statusAt } from "./state.ts";

const LANES = ["todo", "doing", "waiting", "done"] as const;

function inLane(lane: (typeof LANES)[number], now: number): RawBuilder<boolean> {
  if (lane === "waiting") return sql`awaits is not null`;
  if (lane === "done") return sql.raw(DONE);
  return sql`${sql.raw(OPEN)} and ${statusAt(now)} ${sql.raw(lane === "todo" ? "in" : "not in")} ('pending', 'contracted')`;
}

const paging = new OffsetPaging({ usual: 30, most: 100 });

export const listBoardLane = defineOperation({
  name: "list_board_lane",
  description: "List one column of a project's board of stories, by number. Finished work comes highest number first.",
  effect: "read",
  access: {},
  route: "GET /stories/board",
  mcp: false,
  input: z.object({ project_id: projectRef.optional(), epic_id: id.optional(), lane: z.enum(LANES), ...paging.fields }),
  output: listOf(summarySchema.extend({ untrusted }), paging.meta),
  async run(input, context) {
    const { db, now } = context;
    const project = await chooseProject(context, input.project_id);
    const lane = db
      .selectFrom("stories")
      .where((eb) => eb.and({ project_id: project.id, epic_id: input.epic_id }))
      .where(inLane(input.lane, now));
    const { offset, limit } = paging.read(input);
    const order = input.lane === "done" ? "desc" : "asc";
    const page = lane.selectAll().orderBy("sort_key", order).orderBy("id", order).offset(offset).limit(limit);
    const rows = (await page.execute()).map((story) => ({ ...summarise(asOf(story, now)), untrusted: true as const }));
    return paging.page(input, rows, offset === 0 && rows.length < limit ? rows.length : await totalOf(lane));
  },
});
