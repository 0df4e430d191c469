export const TOKEN_FIELDS = [
  "input_tokens",
  "cache_write_5m_tokens",
  "cache_write_1h_tokens",
  "cache_read_tokens",
  "output_tokens",
] as const;
export type Tokens = Record<(typeof TOKEN_FIELDS)[number], number>;

/** One request to a model, or the end of a turn where a client records that apart. */
export interface Spend extends Partial<Tokens> {
  /** A later spend with the same id replaces the earlier. Without one, every spend counts. */
  readonly id?: string;
  /** NaN when unknown. */
  readonly time: number;
  readonly model?: unknown;
  readonly turn: boolean;
  readonly sidechain: boolean;
}

export interface Totals extends Tokens {
  turns: number;
  sidechain_turns: number;
  models: string[];
  by_model: (Tokens & { model: string })[];
  window_start?: string;
  window_end?: string;
}

export interface Selection {
  /** Leaves out what was spent before this time. */
  readonly since?: number;
  /** The messages that other conversations have counted. This one's are added to it. */
  readonly counted?: Set<number>;
}

export interface StoredLedger {
  readonly cells: Float64Array;
  readonly models: string[];
}

const [KEY, TIME, MODEL, TURN, SIDECHAIN, FIRST_COUNT] = [0, 1, 2, 3, 4, 5];
const WIDTH = FIRST_COUNT + TOKEN_FIELDS.length;
const NO_KEY = -1;
const LONGEST_MODEL = 128;

/** 53 bits, so two ids among a million collide about once in 18,000 such conversations. */
function keyOf(id: string): number {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < id.length; at++) {
    low = Math.imul(low ^ id.charCodeAt(at), 0x01000193);
    high = Math.imul((high ^ (high >>> 15)) + low, 0x85ebca6b);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

function noTokens(): Tokens {
  return Object.fromEntries(TOKEN_FIELDS.map((name) => [name, 0])) as Tokens;
}

export function hasTokens(tokens: Tokens): boolean {
  return TOKEN_FIELDS.some((name) => tokens[name] > 0);
}

/** Adds each model's counts to `sums`. It is most of a repeated scan and starts uncompiled, so its loop calls nothing. */
function addUp(
  cells: Float64Array,
  { since = -Infinity, counted }: Selection,
  sums: Float64Array,
): Record<"turns" | "sidechainTurns" | "first" | "last", number> {
  const [end, fields] = [cells.length, TOKEN_FIELDS.length];
  let [turns, sidechainTurns, first, last] = [0, 0, Infinity, -Infinity];
  for (let row = 0; row < end; row += WIDTH) {
    const key = cells[row + KEY] ?? NO_KEY;
    const time = cells[row + TIME] ?? NaN;
    if (time < since || counted?.has(key)) continue;
    if (key !== NO_KEY) counted?.add(key);
    if (time < first) first = time;
    if (time > last) last = time;
    if (cells[row + TURN]) turns++;
    if (cells[row + TURN] && cells[row + SIDECHAIN]) sidechainTurns++;
    // As an integer, since a float is a slow index.
    const start = ((cells[row + MODEL] ?? 0) * fields) | 0;
    for (let at = 0; at < fields; at++)
      sums[start + at] = (sums[start + at] ?? 0) + (cells[row + FIRST_COUNT + at] ?? 0);
  }
  return { turns, sidechainTurns, first, last };
}

/** A conversation's spends as rows of numbers, which hold no text and are saved and loaded in one copy. */
export class Ledger {
  #cells: Float64Array;
  #end: number;
  readonly #models: Map<string, number>;
  #keyedRows: Map<number, number> | undefined;

  constructor({ cells, models }: StoredLedger = { cells: new Float64Array(), models: [] }) {
    this.#cells = cells;
    this.#end = cells.length;
    this.#models = new Map(models.map((model, index) => [model, index]));
  }

  /** Made on first use, since some clients' spends have no ids. */
  get #rows(): Map<number, number> {
    if (this.#keyedRows) return this.#keyedRows;
    const rows = new Map<number, number>();
    for (let row = 0; row < this.#end; row += WIDTH) rows.set(this.#cell(row + KEY), row);
    return (this.#keyedRows = rows);
  }

  #cell(at: number): number {
    return this.#cells[at] ?? 0;
  }

  #newRow(key: number): number {
    if (this.#end === this.#cells.length) {
      const larger = new Float64Array(this.#end * 2 + WIDTH);
      larger.set(this.#cells);
      this.#cells = larger;
    }
    if (key !== NO_KEY) this.#rows.set(key, this.#end);
    this.#end += WIDTH;
    return this.#end - WIDTH;
  }

  add(spend: Spend): void {
    const key = spend.id === undefined ? NO_KEY : keyOf(spend.id);
    const known = key === NO_KEY ? undefined : this.#rows.get(key);
    // A side question replays its parent's message, which stays the parent's.
    if (known !== undefined && spend.sidechain && !this.#cell(known + SIDECHAIN)) return;
    const row = known ?? this.#newRow(key);
    const model = typeof spend.model === "string" ? spend.model.trim().slice(0, LONGEST_MODEL) : "";
    if (!this.#models.has(model)) this.#models.set(model, this.#models.size);
    const counts = TOKEN_FIELDS.map((name) => spend[name] ?? 0);
    this.#cells.set([key, spend.time, this.#models.get(model) ?? 0, +spend.turn, +spend.sidechain, ...counts], row);
  }

  stored(): StoredLedger {
    return { cells: this.#cells.subarray(0, this.#end), models: [...this.#models.keys()] };
  }

  totals(selection: Selection = {}): Totals {
    const sums = new Float64Array(this.#models.size * TOKEN_FIELDS.length);
    const { turns, sidechainTurns, first, last } = addUp(this.stored().cells, selection, sums);
    const total = noTokens();
    const byModel = [...this.#models].map(([model, index]) => {
      const part = { model, ...noTokens() };
      TOKEN_FIELDS.forEach((name, at) => (total[name] += part[name] = sums[index * TOKEN_FIELDS.length + at] ?? 0));
      return part;
    });
    const named = byModel.filter((part) => part.model !== "" && hasTokens(part));
    return {
      ...total,
      turns,
      sidechain_turns: sidechainTurns,
      models: named.map(({ model }) => model),
      by_model: named,
      ...(first <= last && { window_start: new Date(first).toISOString(), window_end: new Date(last).toISOString() }),
    };
  }
}
