import { at, claudeTurn, codexLines } from "../support/transcripts.ts";

/** Good inputs, for the fuzzer to damage. An array stands for a file of JSON lines. */

export const LEDGERS = {
  "DECISIONS.md": `# Decisions\n\n## 2025-03-01: Use tabs (#12)\n**Status:** accepted\n**Commit:** abc1234\n\nThey align.\n\`\`\`js\n## not a heading\n\`\`\`\n\n## March 4, 2025 - Use [spaces](https://example.com/a/b/pull/3)\nSupersedes: Use tabs\n\n| Date | Decision | Why |\n|---|---|---|\n| 03/04/2025 | One file | Simple |\n`,
  "BACKLOG.md": `# Backlog\n\n## High priority\n- [ ] **Retry uploads** (P1, 2-4h) #bug\n  - [x] Find the cause, done 2025-01-02\n- ~~Old idea~~\n\n## Done\n### B-12: Faster login\nPriority: high\nEstimate: 3 hours\nClosed: 2025-02-03\n\n<!-- note -->\n| ID | Title | Status |\n|--|--|--|\n| 1 | A thing | open |\n`,
  "SESSIONS.md": `---\ntitle: Log\n---\n# Sessions\n\n## Session 12 — 2025-03-01 14:30 (desk)\nBranch: main\nPRs: #3, #4\n\n### Done\n1. Wrote it\n\nSetext 2025-02-28\n-----------------\n> Quoted\n`,
};

const bead = (id, more = {}) => ({ id, title: id, status: "open", priority: 2, created_at: at(0), ...more });
const task = (id, more = {}) => ({
  id,
  title: `Task ${id}`,
  status: "pending",
  priority: "high",
  details: "Do.",
  ...more,
});

/** Path, format and content. */
export const TOOL_FILES = [
  [
    ".beads/issues.jsonl",
    "beads",
    [
      bead("a", { dependencies: [{ depends_on_id: "b", type: "blocks" }], estimated_minutes: 30, labels: ["x"] }),
      bead("b", { status: "closed", closed_at: at(9), acceptance_criteria: "- [x] one", issue_type: "epic" }),
      bead("c", { dependencies: [{ depends_on_id: "b", type: "parent-child" }], defer_until: at(99) }),
      { _type: "memory", key: "port", value: "It is 8443." },
    ],
  ],
  [
    "tasks.json",
    "task-master",
    {
      master: {
        tasks: [
          task(1, { subtasks: [task(1), task(2, { dependencies: [1] })] }),
          task(2, { dependencies: ["1.2"], updatedAt: at(0) }),
        ],
      },
    },
  ],
  [
    "backlog/tasks/back-2 - b.md",
    "backlog-md",
    "---\nid: BACK-2\ntitle: B\nstatus: Done\ncreated_date: '2025-06-01 08:30'\nlabels: [a, b]\nordinal: 3\ndependencies:\n  - back-1\n---\n## Acceptance Criteria\n- [x] #1 Works\n",
  ],
  [
    "adr/0001-tabs.md",
    "adr",
    "# 1. Tabs\n\nDate: 2020-01-01\n\n## Status\n\nSuperseded by [2. Spaces](0002-spaces.md)\n\n## Context\nWhy.",
  ],
  [
    ".cursor/rules/web.mdc",
    "cursor-rules",
    "---\ndescription: Web\nglobs: **/*.{ts,tsx}, *.css\nalwaysApply: false\n---\n# Web\nDo so.",
  ],
  [".claude/rules/web.md", "claude-rules", '---\npaths:\n  - "src/**"\n---\n# Web\nDo so.'],
  [
    "memory.jsonl",
    "server-memory",
    [
      { type: "entity", name: "Shop", entityType: "Web service", observations: ["Sells"] },
      { type: "entity", name: "Bank", entityType: "Partner", observations: ["Lends"] },
      { type: "relation", from: "Shop", to: "Bank", relationType: "calls" },
    ],
  ],
] as const;

export const CONCEPT =
  "---\ntype: pattern\ntitle: Retries\ntags: [a, b]\ntimestamp: 2025-01-02T03:04:05Z\nextra: &x {k: [1, 2]}\nagain: *x\npmq_metadata: {a: 1}\n---\n\nBack off.\n\n# Related\n<!-- okf:related -->\n\n- [Other](/pattern/other.md) — relates_to\n";

const geminiMessage = {
  id: "a",
  type: "gemini",
  model: "g",
  timestamp: at(1),
  tokens: { input: 9, output: 2, cached: 1, thoughts: 1, tool: 1 },
};

/** By client: a file's name and lines. */
export const TRANSCRIPTS = {
  "claude-code": [
    "s.jsonl",
    [claudeTurn("a", { cache_creation: { ephemeral_1h_input_tokens: 200 } }), claudeTurn("b")],
  ],
  codex: [
    "rollout-1.jsonl",
    [codexLines.meta("t"), codexLines.model("m"), codexLines.count(1, 1), codexLines.count(2, 2), codexLines.done(3)],
  ],
  "gemini-cli": [
    "chats/session-1.jsonl",
    [{ sessionId: "s", startTime: at(0) }, geminiMessage, { $set: { messages: [geminiMessage] } }],
  ],
  zcode: [
    "model-io-sess_1.jsonl",
    [
      {
        type: "model_io",
        sessionId: "sess_1",
        requestId: "r",
        completedAt: at(1),
        model: { modelId: "m" },
        response: { usage: { inputTokens: 9, outputTokens: 2, cacheReadTokens: 1 } },
      },
    ],
  ],
} as const;

export const CONFIGS = {
  "settings.json":
    '{\n  // mine\n  "mcpServers": { "other": { "command": "x", "args": [1, 2] } },\n  "hooks": { "Stop": [{ "hooks": [{ "command": "y" }] }] },\n}\n',
  "config.toml":
    '# mine\nmodel = "m"\nwhen = 2025-01-02\n\n[mcpServers.other]\ncommand = "x"\nargs = ["a", 2]\nenv = { A = "b" }\n',
};
