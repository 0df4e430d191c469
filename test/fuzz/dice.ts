/** Setting the rounds makes each of them longer too: `PMQ_FUZZ_ROUNDS=3 PMQ_FUZZ_SEED=7 npx vitest run test/fuzz`. */
export const ROUNDS = Number(process.env.PMQ_FUZZ_ROUNDS ?? 1);
export const THOROUGH = process.env.PMQ_FUZZ_ROUNDS !== undefined;
const SEED = Number(process.env.PMQ_FUZZ_SEED ?? 1);

const LONG = 20_000;

/** Text that tends to break a parser, a query, a pattern or a lookup in a plain object. */
const AWKWARD_TEXT = [
  ["", " ", "\n", "\r\n", "\t", "\0", "a\0b", "\ud800", "\udc00x", "\ufeff", "\u2028", "\u202e", "\u200b", "\uffff"],
  ["İ", "ß", "ǆ", "ﷺ", "e\u0301", "\u0301", "😀", "👩‍👩‍👧", "漢字", "٣", "\u001b[2J"],
  ["__proto__", "constructor", "toString", "null", "undefined", "true", "NaN", "[]", "{}", "[null]", '{"a":'],
  ["'", '"', "`", "\\", "%", "_", "%zz", "%00", "$1", "$&", "?", ":", ",", ",,", "|", "#", "@", "=", "-", "--", ";"],
  ["*", "**", "**/**", "[", "[a-", "[z-a]", "{a,", "{,}", "(", ")", "!", "^", ".", "..", "/", "//", "../x", "C:\\"],
  ["AND", "OR OR", "NOT", "NEAR(", '"a b', "-a", "a*", "a:b", "the", "<b", "<!--", "&#0;", "&#xD800;", "```", "---"],
  ["0", "-0", "-1", "1.5", "1.", "1e400", "0x10", "2147483648", "9007199254740993", "9".repeat(30), "1.2.3"],
  ["http://", "https://[", "git@:", "a/b", "0".repeat(26), "Z".repeat(26), "f".repeat(40), "f".repeat(64), "===="],
].flat();

const TIMES = [
  ["0000-01-01", "0001-01-01T00:00:00Z", "1969-12-31T23:59:59.999Z", "1970-01-01", "2030-01-07", "2030-02-30"],
  ["2030-01-07T09:00:00Z", "2030-01-08T09:00:00+23:59", "2016-12-31T23:59:60Z", "2030-13-01", "2030-W02", "2030-01"],
  ["9999-12-31", "9999-12-31T23:59:59.999-23:59", "+275760-09-13T00:00:00Z", "-271821-04-20T00:00:00Z"],
  ["+010000-01-01", "-000001-01-01", "2030-01-07T09:00:00.123456789Z", "2030-01-07T09:00[Asia/Tokyo]"],
].flat();
const DURATIONS = ["PT0S", "PT0.0001S", "PT1S", "PT5M", "-PT1S", "P1D", "P1Y", "P9999Y", "P270000Y", "P", "7d", "0h"];
const NUMBERS = [
  0,
  1,
  -1,
  2,
  0.5,
  1e-320,
  100,
  32_768,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32,
  8.64e15,
  2 ** 53 - 1,
  1e21,
  1e308,
];

/** Seeded choices. The same name and seed give the same ones. */
export class Dice {
  #state = SEED;

  constructor(name) {
    for (const letter of name) this.#state = Math.imul(this.#state, 31) + letter.codePointAt(0);
  }

  /** Mulberry32. */
  below(count) {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * count);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** Makes one of the choices. */
  either(...makers) {
    return this.pick(makers)();
  }

  number() {
    return this.pick(NUMBERS) * (this.oneIn(6) ? -1 : 1);
  }

  time() {
    return this.pick(TIMES);
  }

  duration() {
    return this.pick(DURATIONS);
  }

  /** At most `longest` characters that do not compress, since an index has a limit on what is left of them. */
  noise(longest) {
    return Array.from({ length: Math.min(longest, 4_000) }, () =>
      String.fromCharCode(0x4e00 + this.below(20_000)),
    ).join("");
  }

  text(longest = LONG) {
    const piece = () => this.pick(AWKWARD_TEXT);
    return this.either(
      piece,
      piece,
      () => `a${piece()}b ${piece()}`,
      () =>
        this.either(
          () => this.time(),
          () => this.duration(),
        ),
      () => this.noise(longest),
      () => "".padEnd(Math.min(longest, LONG), this.pick(["a", "a ", piece(), piece() + piece()])),
    );
  }

  /** Any JSON value. */
  json(depth = 2) {
    const several = (make) => Array.from({ length: this.below(3) }, make);
    return this.either(
      () => this.pick([null, true, false, [], {}]),
      () => this.number(),
      () => this.text(),
      () => JSON.parse(`${'{"a":['.repeat(depth * 8)}1${"]}".repeat(depth * 8)}`),
      () => (depth > 0 ? several(() => this.json(depth - 1)) : []),
      () => Object.fromEntries(depth > 0 ? several(() => [this.text(100), this.json(depth - 1)]) : []),
    );
  }

  /** `text` with a stretch cut, doubled, replaced or repeated at length. */
  damageText(text) {
    const from = this.below(text.length + 1);
    const to = Math.min(text.length, from + this.pick([0, 1, 2, 8, 60]));
    const [before, stretch, after] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
    return this.either(
      () => before,
      () => before + after,
      () => before + stretch + stretch + after,
      () => before + "".padEnd(LONG, stretch) + after,
      () => before + this.text() + after,
      () => before + this.pick(AWKWARD_TEXT) + after,
      () => before + text.slice(from).replace(/\d{4}-\d\d-\d\d[\dT:.Z]*/, () => this.time()),
      () => before + text.slice(from).replace(/\d+/, () => String(this.number())),
    );
  }

  /** `value` with one part, at any depth, changed or left out. */
  damage(value) {
    if (typeof value === "string" && !this.oneIn(4)) return this.damageText(value);
    if (typeof value === "number" && !this.oneIn(4)) return this.number();
    const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
    if (keys.length === 0 || this.oneIn(8)) return this.json();
    const [copy, key] = [Array.isArray(value) ? [...value] : { ...value }, this.pick(keys)];
    if (this.oneIn(8)) return Array.isArray(copy) ? [...copy, ...copy] : { ...copy, [key]: undefined };
    return Object.assign(copy, { [key]: this.damage(value[key]) });
  }
}
