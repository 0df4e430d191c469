import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { KINDS } from "../entry.ts";
import { readLedger } from "./read.ts";

const read = (kind, text, dateOrder?) => readLedger(text, { fileName: "notes.md", kind, dateOrder });
const titles = (kind, text) => read(kind, text).entries.map(({ title }) => title);

/** Each form of a decision log, holding the same two decisions. */
const DECISIONS = {
  "plain headings": "# Decisions\n\nWhy things are so.\n\n## Use tabs\nThey align.\n\n## Drop IE\nNobody has it.",
  "headings with fields":
    "# Log\n## Overview\nText.\n### Use tabs\n**Decision:** Tabs.\n---\n### Drop IE\n**Decision:** Drop.\n---",
  "headings with parts":
    "## Use tabs\n### Context\nA.\n### Decision\nB.\n## Drop IE\n### Context\nC.\n### Decision\nD.",
  "parts in an unlisted language":
    "# Päätökset\n## Use tabs\n### Tausta\nA.\n### Syy\nB.\n## Drop IE\n### Tausta\nC.\n### Syy\nD.",
  "fields in an unlisted language": "## Use tabs\n- Tausta: a\n- Syy: b\n## Drop IE\n- Tausta: c\n- Syy: d",
  "parts at the entry's own level": "## Decision: Use tabs\n## Rationale\nA.\n## Decision: Drop IE\n## Rationale\nB.",
  "a bare Decision heading":
    "# Log\n## Decision\n* Use tabs\n## Rationale\n* A\n## Decision\n* Drop IE\n## Rationale\n* B",
  "top-level headings": "# Use tabs\nThey align.\n# Drop IE\nNobody has it.",
  "underlined headings": "Decisions\n=====\n\nUse tabs\n-----\nThey align.\n\nDrop IE\n-----\nNobody has it.",
  "headings under topics": "# Decisions\n## Style\n### Use tabs\nThey align.\n## Browsers\n### Drop IE\nNobody has it.",
  "dated headings":
    "## [2026-01-05] - Use tabs\n- fast\n- neat\n## 6 janvier 2026 — Drop IE\nGone.\n### Update 2026-02-01\nStill gone.\n### Risks\nNone.",
  "headings under a day": "## 2026-01-05\n### Use tabs\nThey align.\n### Drop IE\nNobody has it.",
  "bullets under a day": "## 2026-01-05\n- Use tabs\n- Drop IE",
  "fields under a day": "## 2026-01-05\n- Decision: Use tabs\n- Why: a\n## 2026-01-06\n- Decision: Drop IE\n- Why: b",
  "bullets under topics": "# Decisions\n## Style\n- **Use tabs** since they\n  align.\n- **Drop IE** at last.",
  "bold paragraphs": "# Decisions\n\n**Use tabs**\nThey align.\n\n**Drop IE**\nNobody has it.",
  "bold dated lines":
    "# Decisions\nFormat:\n**[YYYY-MM-DD] Title**\n\n**[2026-01-05] Use tabs**\nWhy: a\n\n**[2026-01-06] Drop IE**\nWhy: b",
  "headings under a named day": "## 2026-01-05 — Kickoff\n### Use tabs\nThey align.\n### Drop IE\nNobody has it.",
  "headings with options":
    "## Use tabs\n### Option A: Yes\n- Pros: a\n- Cons: b\n### Option B: No\n- Pros: c\n## Drop IE\n**Decision:** go",
  "lines appended to a part": "## Decision\n* Use tabs\n## Rationale\n* A\n\n[2026-01-06 10:00] - Drop IE",
  "bullets under the title": "# Decisions\n- Use tabs\n- Drop IE\n## Open questions\n- Fonts?",
  "bare fields":
    "# Decisions\n\nDate: 2026-01-05\nDecision: Use tabs\nWhy: a\n\nDate: 2026-01-06\nDecision: Drop IE\nWhy: b",
  "timestamped lines": "# Log\n[2026-01-05 10:00:00] - Use tabs\n[2026-01-06 10:00:00]: Drop IE\n- Why: b",
  "timestamped bullets":
    "# Log\n* **[YYYY-MM-DD] - Decision:** ...\n* **[2026-01-05 10:00] - Decision:** Use tabs\n  * Why: a\n* 2026-01-06: Drop IE",
  "a table": "| Date | Decision | Why |\n|-|-|-|\n| 2026-01-05 | Use tabs | a |\n| | | |\n| 2026-01-06 | Drop IE | b |",
  "a table in an unlisted language":
    "| Pvm | Päätös | Syy |\n|-|-|-|\n| 2026-01-05 | Use tabs | a |\n| 2026-01-06 | Drop IE | b |",
  "a table and a heading":
    "# Log\n| Date | Decision |\n|-|-|\n| 2026-01-05 | Use tabs |\n\n## 2026-01-06 Drop IE\nGone.",
  "a table with gaps":
    "| Date | Decision |\n|-|-|\n\n| 2026-01-05 | Use tabs |\n<!-- next -->\n\n| 2026-01-06 | Drop IE |\n\n| Key | Meaning |\n|-|-|\n| a | b |",
  "folded parts":
    "# Log\n<details>\n<summary>2026-01-05 — Use tabs</summary>\n\na\n</details>\n<details><summary><b>2026-01-06 Drop IE</b></summary>\nb\n</details>",
  "lines with only a date before them": "# Log\n2026-01-05 Use tabs\n2026-01-06 Drop IE",
  "headings without their space": "##2026-01-05 Use tabs\na\n##2026年1月6日（火） Drop IE\nb",
  "bullets by verdict": "## Accepted\n- 2026-01-05: Use tabs\n## Rejected\n- 2026-01-06: Drop IE",
  "headings above the file's own history":
    "## Use tabs\na\n## Drop IE\nb\n## Change history\n| Date | Change |\n|-|-|\n| 2026-01-05 | Created |",
  "headings below house rules":
    "## What belongs here\nChoices.\n## Rules\nNever delete.\n## Use tabs\na\n## Drop IE\nb",
  "a table with a blank row":
    "| Date | Decision |\n|-|-|\n| YYYY-MM-DD | What we chose |\n| 2026-01-05 | Use tabs |\n| 2026-01-06 | Drop IE |",
  "bullets with wrapped fields": "- 2026-01-05: Use tabs\n  Reason: a\n- 2026-01-06: Drop IE\n  Reason: b",
  "comparison tables":
    "## Use tabs\nSee:\n\n| Option | Cost |\n|-|-|\n| Tabs | 1 |\n## Drop IE\n| Field | Value |\n|-|-|\n| Date | 2026-01-06 |\n| Status | Accepted |",
  "templates, fences and comments":
    "---\ntitle: Log\n---\n# Log\n## How to use\n- Add one\n- Date it\n## ADR-XXX: [Title]\n**Decision:** what\n<!--\n## Hidden\n-->\n## Use tabs\nYes.\n```\n## Fenced\n```\n## Drop IE\nYes.\n## Open questions\n- Fonts?",
};

const BACKLOGS = {
  checkboxes: "# TODO\n## Current state\n- It runs.\n## UI\n- [ ] Add search\n* [X] Fix login",
  "indented checkboxes": "# TODO\n\n    - [ ] Add search\n\nAnd then:\n\t- [ ] Fix login",
  "checkboxes nested too deep": "- [ ] Add search\n        - [ ] Fix login",
  "checkboxes without their space, and folded":
    "-[ ] Add search\n<details>\n<summary>Old</summary>\n- [x] Fix login\n</details>",
  "typed bullets": "# TODO\n• Add search\n• Fix login",
  "requests with details": "## Soon\n### Add search\n- by title\n- by tag\n### Fix login\n- on Safari",
  "a table with totals":
    "| Task | Status |\n|-|-|\n| Add search | open |\n| Fix login | open |\n| **Total** | 2 |\n## Summary\n| Priority | Count |\n|-|-|\n| High | 2 |",
  "checkboxes between a legend and a change log":
    "- [ ] not started\n- [x] = done\n## Work\n- [ ] Add search\n- [x] Fix login\n## Changelog\n- 2026-01-05: tidied",
  "checkboxes below a scale":
    "## Priority scale\n| Priority | Meaning |\n|-|-|\n| 1 | Fix it now |\n## Work\n- [ ] Add search\n- [x] Fix login",
  "hard-wrapped items": "- [ ] Add\n  search\n- [ ] **Fix login** which\n  fails.\n  - a note",
  "plain bullets": "# Backlog\n## Ideas\n- Add search\n## Known issues\nSeen lately:\n1. Fix login",
  "checkboxes and plain bullets": "## Sprint 1\n**Goal:** go\n- [ ] Add search\n## Unscheduled backlog\n- Fix login",
  "checkboxes and blanks":
    "# [NAME] tasks\n- [ ] **[TASK_TITLE]**\n- [ ] Add search\n- [ ] Task description here\n- [ ] Fix login",
  "checkboxes under milestones and topics":
    "## M1 — Basics\n- [ ] Add search\n## Auth\n**Priority:** Low\n- [ ] Fix login",
  "checkboxes under reference words":
    "## Usage\n- [ ] Add search\n## Templates\n- [ ] Fix login\n## Template\n- [ ] Something",
  "checkboxes under a label": "- Web\n  - [ ] Add search\n  - [ ] Fix login",
  "checkboxes without bullets": "# TODO\n[ ] Add search\n[x] Fix login",
  "headings with criteria":
    "## Now\n### Add search\n**Priority:** High\n- [ ] finds\n- [ ] ranks\n### Fix login\n**Status:** Done",
  "headings with prose": "# Backlog\n## Add search\nPeople ask.\n## Fix login\nIt fails.\n## Done\nNothing yet.",
  "a table and its legend":
    "## Legend\n| Status | Meaning |\n|-|-|\n| x | done |\n## Work\n| Task | Status |\n|-|-|\n| Add search | open |\n| Fix login | ✅ |",
};

describe("forms", () => {
  it.each(Object.entries(DECISIONS))("reads decisions kept as %s", (_, text) => {
    expect(titles("DecisionLog", text)).toEqual(["Use tabs", "Drop IE"]);
  });

  it.each(Object.entries(BACKLOGS))("reads a backlog kept as %s", (_, text) => {
    expect(titles("Backlog", text)).toEqual(["Add search", "Fix login"]);
  });

  it("reads numbered entries under topics, and does not repeat them from an index", () => {
    const index = "| ID | Title |\n|-|-|\n| [ADR-1](#a) | Tabs |\n| ADR-2 | IE |\n";
    expect(titles("DecisionLog", `${index}## Phase 1\n### ADR-001: Tabs\n- a\n- b\n### ADR-002 IE\nc`)).toEqual([
      "ADR-001: Tabs",
      "ADR-002 IE",
    ]);
    expect(titles("DecisionLog", "## 1. Style\n### 1.1 Tabs\na\n## 2. IE\n- b\n- c")).toEqual(["1.1 Tabs", "2. IE"]);
    expect(titles("DecisionLog", "# 5. Use tabs\nDate: 2026-01-05\n## Status\nAccepted\n## Decision\nTabs.")).toEqual([
      "5. Use tabs",
    ]);
  });

  it("finds the next of a series at the wrong level, and skips a numbered index", () => {
    expect(titles("DecisionLog", "## D-1: A\nx\n### D-1.1: Detail\ny\n### D-2: B\nz")).toEqual(["D-1: A", "D-2: B"]);
    expect(titles("DecisionLog", "| # | Decision |\n|-|-|\n| 1 | a |\n| 2 | b |\n## 1. A\nx\n## 2. B\ny")).toEqual([
      "1. A",
      "2. B",
    ]);
  });

  it("keeps entries that only mention a template or a date format", () => {
    const text = "## Template engine is Eta\nSmall.\n## Write dates as YYYY-MM-DD\nSorts.";
    expect(titles("DecisionLog", text)).toHaveLength(2);
  });

  it("keeps tasks that only mention a blank", () => {
    expect(titles("Backlog", "- [ ] Show {date} in the footer\n- [ ] Replace <title> tags")).toHaveLength(2);
  });

  it("keeps every cell of a row that has too many bars", () => {
    expect(read("DecisionLog", "| Decision | Why |\n|-|-|\n| Use `a | b` | this | that |").entries).toMatchObject([
      { title: "Use `a | b`", body: expect.stringContaining("this | that") },
    ]);
  });

  it("keeps a decision that has one subheading, and skips a summary table", () => {
    expect(titles("DecisionLog", "## A\nx\n## B\ny\n### Why not C\nz\n## D\nw")).toEqual(["A", "B", "D"]);
    const summary = "## Summary of decisions\n| Decision | Choice |\n|-|-|\n| Indent | Tabs |";
    expect(titles("DecisionLog", `## 决策一：A\nx\n## D-2 B\ny\n${summary}`)).toEqual(["决策一：A", "D-2 B"]);
  });

  it("keeps the undated sessions of a series", () => {
    const text =
      "## Patterns (as of 2026-01-09)\n- a\n## S01 2026-01-05\nb\n## S02\nc\n## Day 3\nd\n## Session Four\ne";
    expect(titles("BuildSession", text)).toEqual(["S01 2026-01-05", "S02", "Day 3", "Session Four"]);
  });

  it("keeps a session whole, with its subheadings and checkboxes", () => {
    const text =
      "# Log\n## Project\nAbout.\n## Session 2\n**Date:** Jan 6, 2026\n### Done\n#### 1. A\n- [x] a\n## 2026-01-05\n- b\n## Session [Date TBD]: later\nc";
    expect(read("BuildSession", text).entries).toMatchObject([
      { title: "Session 2", when: { day: "2026-01-06" }, body: expect.stringContaining("- [x] a") },
      { title: "2026-01-05", body: "- b" },
    ]);
  });

  it("reads sessions under a day, in a table and as lines", () => {
    const days = (text) => read("BuildSession", text).entries.map(({ when }) => when.day);
    expect(days("## 2026-01-05\n### Session 1\na\n### Session 2\nb")).toEqual(["2026-01-05", "2026-01-05"]);
    expect(days("| Date | Summary |\n|-|-|\n| 2026-01-05 | a |\n| 2026-01-06 | b |")).toEqual([
      "2026-01-05",
      "2026-01-06",
    ]);
    expect(days("# Log\n- 2026-01-05: a\n- 2026-01-06: b")).toEqual(["2026-01-05", "2026-01-06"]);
  });
});

describe("tasks", () => {
  it("take state, priority and category from their marks and headings", () => {
    const text =
      "# Backlog\n## High priority\n### Web\n- [ ] a\n- [x] b completed:2026-01-09\n- [-] c\n- [~] d (P3)\n## Done\n- e\n## Fixed price ideas\n- ~~f~~\n- g";
    expect(
      read("Backlog", text).entries.map(({ title, state, priority, category, closed }) =>
        [title, state, priority, category, closed?.day].join(),
      ),
    ).toEqual([
      "a,open,high,Web,",
      "b,resolved,high,Web,2026-01-09",
      "c,dismissed,high,Web,",
      "d (P3),in_progress,low,Web,",
      "e,resolved,,,",
      "f,resolved,,Fixed price ideas,",
      "g,open,,Fixed price ideas,",
    ]);
  });

  it("take a state from a tag, or from a heading", () => {
    const text = "## Ideas\n- DONE: a\n- ~~b~~ (won't do)\n- c (WONTFIX)\n## Hechas\n- d";
    const states = read("Backlog", text).entries.map(({ state }) => state);
    expect(states).toEqual(["resolved", "dismissed", "dismissed", "resolved"]);
    expect(titles("Backlog", "- [ ] a\n- [ ] b\n- [ ] c\n## Hechas\n- d")).toContain("d");
  });

  it("take what only their index row says", () => {
    const text = "| ID | Title | Status | Priority |\n|-|-|-|-|\n| B-1 | a | Done | High |\n## B-1: a\nDetails.";
    expect(read("Backlog", text).entries).toMatchObject([{ body: "Details.", state: "resolved", priority: "high" }]);
  });

  it("hang under the task above them, which keeps only its own text", () => {
    expect(read("Backlog", "- [ ] a\n  - note\n  - [ ] b\n    - [x] c\n- [ ] d").entries).toMatchObject([
      { body: "a\n- note", parent: undefined },
      { body: "b", parent: 0 },
      { body: "c", parent: 1 },
      { body: "d", parent: undefined },
    ]);
  });
});

describe("dates", () => {
  const dated = (date, order?) => read("DecisionLog", `## Use tabs\nDate: ${date}\nDecision: yes`, order).entries[0];

  it.each([
    "2026-03-25",
    "2026/3/25",
    "2026. 3. 25.",
    "2026年3月25日",
    "2026년 3월 25일",
    "25.03.2026",
    "3/25/26",
    "March 25th, 2026",
    "Wed, 25 Mar 2026",
    "25-Mar-2026",
    "25. März 2026",
    "25 de marzo de 2026",
    "25 марта 2026",
    "20260325",
    "Wed Mar 25 10:11:12 UTC 2026",
  ])("reads %s", (date) => expect(dated(date).when.day).toBe("2026-03-25"));

  it.each(["**D-1** (2026-03-25): a", "D-1 | 2026-03-25 | a", "Decision 2026-03-25: a", "**Use tabs** (2026-03-25) a"])(
    "finds it in %s",
    (item) => expect(read("DecisionLog", `- ${item}`).entries[0].when.day).toBe("2026-03-25"),
  );

  it("keeps the written day, and applies a time's offset", () => {
    expect(dated("2026-03-25T23:30:00-05:00").when).toEqual({ day: "2026-03-25", at: Date.parse("2026-03-26T04:30Z") });
    expect(dated("2026-03-25 10:00-11:30").when.at).toBe(Date.parse("2026-03-25T10:00Z"));
  });

  it("reports an ambiguous one, unless the caller or the file's other dates settle it", () => {
    expect(dated("03/04/2026")).toMatchObject({ error: expect.stringContaining("date_order") });
    expect(dated("03/04/2026", "day_first").when.day).toBe("2026-04-03");
    expect(dated("03/04/2026", "month_first").when.day).toBe("2026-03-04");
    expect(read("DecisionLog", "- 03/04/2026 a\n- 25/04/2026 b").entries[0].when.day).toBe("2026-04-03");
    expect(read("DecisionLog", "- 03/04/2026 a\n- 25/04/2026 b\n- 04/26/2026 c").entries[0].error).toBeDefined();
  });

  it("reports an impossible or partial one", () => {
    expect(dated("2026-02-30").error).toContain("not in the calendar");
    expect(dated("March 2026")).toMatchObject({ warning: expect.stringContaining("not a whole date") });
  });
});

describe("any file", () => {
  const samples = [...Object.values(DECISIONS), ...Object.values(BACKLOGS)];

  it("gives the same entries with CRLF, CR, a BOM, trailing spaces or decomposed accents", () => {
    for (const text of samples) {
      const variants = [
        text.replaceAll("\n", "\r\n"),
        text.replaceAll("\n", "\r"),
        `\ufeff${text}\n\n`,
        text.replaceAll("\n", "  \n"),
        text.normalize("NFD"),
      ];
      const kind = Object.values(BACKLOGS).includes(text) ? "Backlog" : "DecisionLog";
      const expected = read(kind, text);
      for (const variant of variants) expect(read(kind, variant)).toEqual(expected);
    }
  });

  it("has each line in an entry or reported as left out", async () => {
    const shapes = samples.flatMap((text) => text.split("\n"));
    const file = fc.array(fc.tuple(fc.constantFrom(...shapes), fc.boolean()), { maxLength: 25 });
    await fc.assert(
      fc.property(fc.constantFrom(...KINDS), file, (kind, picks) => {
        const lines = picks.map(([line, tagged], index) =>
          tagged && /[a-z]$/.test(line) ? `${line} w${index}w` : line,
        );
        const { entries, leftOut } = read(kind, lines.join("\n"));
        const kept = entries.map(({ title, body }) => title + body).join();
        for (const [index, line] of lines.entries()) {
          const reported = leftOut.some((stretch) => stretch.line <= index + 1 && index < stretch.end_line);
          if (line.endsWith(`w${index}w`) && !reported) expect(kept).toContain(`w${index}w`);
        }
      }),
      { seed: 7, numRuns: 400 },
    );
  });

  it("is told by its name, its title or its content, or refused", () => {
    const kind = (fileName, text) => readLedger(text, { fileName }).kind;
    expect(kind("todo/decisionLog.md", "text")).toBe("DecisionLog");
    expect(kind("LOG.md", "# Session log")).toBe("BuildSession");
    expect(kind("a.md", "- [ ] b")).toBe("Backlog");
    expect(() => kind("a.md", "text")).toThrow("aggregate_type");
  });
});
