import { withoutNull } from "../../src/core/json-schema.ts";

const MOST_ITEMS = 120;

/** Makes arguments from a JSON Schema: mostly ones that it allows, at its edges, so that handlers are reached. */
export class Arguments {
  #dice;
  /** Real values that earlier calls took or returned, by field name. */
  #seen = new Map<string, unknown[]>();
  #ids: string[] = [];

  constructor(dice) {
    this.#dice = dice;
  }

  learn(value, name = "") {
    if (Array.isArray(value)) value.slice(0, 5).forEach((item) => this.learn(item, name.replace(/s$/, "")));
    else if (typeof value === "object" && value !== null)
      for (const [key, field] of Object.entries(value)) this.learn(field, key.replace(/^next_/, ""));
    else if (typeof value === "string" && value.length < 300) {
      const values = this.#seen.get(name) ?? [];
      if (!values.includes(value)) this.#seen.set(name, [...values.slice(-8), value]);
      if (/^[0-9A-Z]{26}$/.test(value) && !this.#ids.includes(value)) this.#ids.push(value);
    }
  }

  latest(name) {
    return this.#seen.get(name)?.at(-1);
  }

  /** `good`, which the schema allows, with a field or a few set to something else. */
  vary(schema, good, name = "") {
    const dice = this.#dice;
    const { properties = {}, items } = withoutNull(schema).plain;
    const fields = Object.keys(properties);
    if (Array.isArray(good) && items && good.length > 0 && !dice.oneIn(3))
      return [this.vary(items, good[0], name.replace(/s$/, "")), ...good.slice(dice.below(2))];
    if (fields.length === 0 || typeof good !== "object" || good === null)
      return good !== undefined && dice.oneIn(3) ? dice.damage(good) : this.make(schema, name);
    const varied = { ...good };
    do {
      const field = dice.pick(fields);
      varied[field] = dice.oneIn(15) ? undefined : this.vary(properties[field], varied[field], field);
    } while (dice.oneIn(3));
    return varied;
  }

  make(schema, name = "") {
    const dice = this.#dice;
    if (dice.oneIn(25)) return dice.json();
    const plain = schema.anyOf ? dice.pick(schema.anyOf) : withoutNull(schema).plain;
    if (plain.enum) return dice.pick(plain.enum);
    switch (plain.type) {
      case "boolean":
        return dice.oneIn(2);
      case "integer":
      case "number":
        return this.#number(plain);
      case "string":
        return this.#string(plain, name);
      case "array":
        return this.#array(plain, name.replace(/s$/, ""));
      case "object":
        return this.#object(plain);
      default:
        return dice.json();
    }
  }

  #number({ minimum = -Number.MAX_VALUE, maximum = Number.MAX_VALUE }) {
    const dice = this.#dice;
    const within = Math.min(Math.max(dice.number(), minimum), maximum);
    return dice.pick([minimum, maximum, within, within, within, dice.pick([minimum - 1, maximum + 1])]);
  }

  #string({ maxLength, description = "" }, name) {
    const dice = this.#dice;
    const seen = this.#seen.get(name);
    if (seen && dice.oneIn(2)) return name === "cursor" ? this.#cursor(dice.pick(seen)) : dice.pick(seen);
    if (/(^|_)id$/.test(name) && !dice.oneIn(3)) return dice.pick(this.#ids);
    if (/duration/i.test(description) && !dice.oneIn(4)) return dice.duration();
    if (/(_at|date|since|until|from|to|before|after|start|end|as_of)$/.test(name) && !dice.oneIn(4)) return dice.time();
    return dice.text(maxLength);
  }

  #cursor(real) {
    return Buffer.from(this.#dice.damageText(Buffer.from(real, "base64url").toString())).toString("base64url");
  }

  #array({ items = {}, maxItems = MOST_ITEMS }, name) {
    const length = this.#dice.pick([0, 1, 1, 2, 3]);
    if (this.#dice.oneIn(4)) {
      const item = this.make(items, name);
      return Array.from(
        { length: Math.min(maxItems, JSON.stringify(item ?? 0).length > 500 ? 2 : MOST_ITEMS) },
        () => item,
      );
    }
    return Array.from({ length }, () => this.make(items, name));
  }

  #object({ properties, required = [] as string[] }) {
    const dice = this.#dice;
    if (!properties) return { [dice.text(100)]: dice.json(), [dice.pick([...this.#seen.keys()])]: dice.json() };
    const chosen = Object.keys(properties).filter((field) => required.includes(field) || dice.oneIn(3));
    return Object.fromEntries(chosen.map((field) => [field, this.make(properties[field], field)]));
  }
}
