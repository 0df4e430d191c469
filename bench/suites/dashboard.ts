import { findChromium, launchChromium, NO_CHROMIUM } from "../../test/support/chromium.ts";
import { until } from "../../test/support/system.ts";
import { crowdedStage } from "../support/crowd/fill.ts";
import { RECORDS } from "../support/filling.ts";
import { median } from "../support/measure.ts";

const QUIET_MS = 300;

/** Every page. `:table` stands for the id of that table's newest row. */
const PAGES =
  `/ /messages /messages/inbox /messages/sent /messages/all/:messages /channels /channels/posts/:channel_posts
  /work/stories /work/stories/:stories /work/backlog /work/backlog/:backlog_items /work/graph /work/delivery
  /memory /memory/decisions/:decisions /memory/sessions/:build_sessions /memory/lessons /memory/lessons/:lessons
  /memory/candidates/:lesson_candidates /memory/rules /memory/rules/:rules /memory/wiki /memory/wiki?q=cache
  /memory/wiki/new /memory/wiki/:articles /memory/wiki/:articles/edit /memory/import /memory/import/:import_runs
  /memory/notes/:memories /cost /cost/budgets /audit /settings/accounts /settings/accounts/:accounts /settings/access
  /settings/projects /settings/policies /settings/models /settings/webhooks /settings/webhooks/:webhooks /settings/api
  /settings/api/send`.split(/\s+/);

/** Notes when the page last drew a change. The audit log is usable while its chain is still being verified. */
const WATCH = `new MutationObserver((changes) => {
  if (changes.some(({ target }) => !(target.closest ? target : target.parentElement)?.closest(".chain")))
    requestAnimationFrame(() => (window.drawnAt = performance.now()));
}).observe(document, { childList: true, subtree: true })`;

async function addressOf({ system }, page) {
  const [field, table] = /:(\w+)/.exec(page) ?? [];
  if (!table) return page;
  const newest = system.db.selectFrom(table).select("id").where("workspace_id", "=", system.caller.workspaceId);
  return page.replace(field, (await newest.orderBy("id", "desc").limit(1).executeTakeFirst()).id);
}

/** By the page's own clock, from the start of a full load to the last change before nothing is left to come. */
function loadTimer(page) {
  const awaited = new Set();
  page.on("request", (request) => request.url().includes("watch_changes") || awaited.add(request));
  for (const end of ["requestfinished", "requestfailed"]) page.on(end, (request) => awaited.delete(request));
  const settled = `!document.querySelector(".loading") && performance.now() - window.drawnAt > ${QUIET_MS} && drawnAt`;
  return async (path) => {
    awaited.clear();
    await page.goto(path);
    const time = await until(async () => awaited.size === 0 && page.evaluate(settled));
    const [failure] = await page.locator("[role=alert], h1:text('Not found')").allTextContents();
    if (failure) throw new Error(`${path} did not load: ${failure}`);
    return time;
  };
}

async function timePages(bench, engine, stage) {
  const browser = await launchChromium();
  bench.defer(() => browser.close());
  const { link } = await stage.callers["me-user"].call("create_sign_in_link");
  const page = await browser.newPage({ baseURL: link.url });
  await page.addInitScript(WATCH);
  await page.goto(link.url);
  await page.getByRole("button", { name: "Not now" }).click();
  const loadTime = loadTimer(page);
  for (const name of PAGES) {
    const path = await addressOf(stage, name);
    const ours = median([await loadTime(path), await loadTime(path), await loadTime(path)]);
    const where = `${RECORDS} records a table, median of 3, ${engine}`;
    bench.report({ name: `load ${name}, ${where}`, unit: "ms", ours, under: 1_000 });
    if (path !== "/") continue;
    const scripts = `performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".js"))`;
    const bytes = await page.evaluate(`${scripts}.reduce((sum, entry) => sum + entry.encodedBodySize, 0)`);
    bench.report({ name: `compressed script for Home, ${engine}`, unit: "KB", ours: bytes / 1_000, under: 200 });
  }
}

export default async function run(bench) {
  if (!findChromium()) return console.log(NO_CHROMIUM);
  for (const engine of bench.engines) {
    await timePages(bench, engine, await crowdedStage(bench, engine));
    await bench.cleanUp();
  }
}
