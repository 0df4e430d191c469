import { rules } from "@secretlint/secretlint-rule-preset-recommend";

export interface Finding {
  readonly kind: string;
  /** Where in the text it starts. */
  readonly at: number;
}

const RULE_PREFIX = "@secretlint/secretlint-rule-";
/** The first would let a text switch the other rules off with a comment. The second takes long names for tokens. */
const UNUSED_RULES = new Set([`${RULE_PREFIX}filter-comments`, `${RULE_PREFIX}vercel`]);
/** A whole token only: a URL with a made-up host may still hold a real password. */
const PLACEHOLDER = /^(?=[\w-]+$).*(x{8}|YOUR_?(KEY|TOKEN))/i;

/** What secretlint's rules pass. Mixed case tells a token from a long name or a placeholder. */
const FORMATS = {
  pmq: /pmq_(?=[\w-]{0,42}[A-Z])(?=[\w-]{0,42}[a-z])[\w-]{43}(?![A-Za-z0-9])/,
  openai: /\bsk-(?:proj|svcacct|admin)-(?=[\w-]{0,39}[A-Z])(?=[\w-]{0,39}[a-z])[\w-]{40}/,
  stripe: /\b[sr]k_live_(?=\w{0,23}[A-Z])(?=\w{0,23}[a-z])[A-Za-z0-9]{24}/,
  vercel: /\bvc[piark]_(?=(?:[A-Za-z]{0,59}\d){3})[A-Za-z0-9]{20,60}\b/,
  google: /\bAIza(?=[\w-]{0,34}\d)[\w-]{35}(?![\w-])/,
  aws: /\b(?:AKIA|ASIA)(?!X{16})[A-Z0-9]{16}(?<!EXAMPLE)\b/,
  jwt: /(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20}/,
};

type Rule = (typeof rules)[number];

function firstMatch(rule: Rule, content: string): number {
  let first = -1;
  const context = {
    createTranslator: () => (): string => "",
    report({ range: [start, end] }: { range: [number, number] }): void {
      if ((first < 0 || start < first) && !PLACEHOLDER.test(content.slice(start, end))) first = start;
    },
  };
  // The rules are run directly, because secretlint's own runner keeps profiling marks of every run for good.
  const scanner = rule.create(context, {});
  void scanner.file?.({ content, filePath: "text", ext: "" });
  return first;
}

/** The first credential in a text. */
export function findCredential(text: string): Finding | undefined {
  const findings = rules
    .filter((rule) => !UNUSED_RULES.has(rule.meta.id))
    .map((rule) => ({ kind: rule.meta.id.slice(RULE_PREFIX.length), at: firstMatch(rule, text) }));
  return [...findings, ...Object.entries(FORMATS).map(([kind, format]) => ({ kind, at: text.search(format) }))]
    .filter(({ at }) => at >= 0)
    .toSorted((one, other) => one.at - other.at)[0];
}
