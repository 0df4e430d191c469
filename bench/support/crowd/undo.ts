import { indexRecords, removeRecords } from "../../../src/features/search/index.ts";
import { literal, TABLES } from "./schema.ts";

/** For each kind of change to a row, an SQL expression for the statement that reverses it. */
function reversals({ name, columns, keys: [key] }, quote) {
  const value = (row, column) => `' || ${quote}(${row}.${column}) || '`;
  const pairs = (row, some, joint) => some.map((column) => `${column} = ${value(row, column)}`).join(joint);
  return Object.entries({
    insert: `'delete from ${name} where ${pairs("new", key, " and ")}'`,
    update: `'update ${name} set ${pairs("old", columns, ", ")} where ${pairs("new", key, " and ")}'`,
    delete: `'insert into ${name} (${columns}) values (${columns.map((column) => value("old", column))})'`,
  });
}

function triggersOf(table, engine) {
  return reversals(table, engine === "sqlite" ? "quote" : "quote_nullable").map(([change, reversal]) => {
    const name = `undo_${change}_${table.name}`;
    const note = `insert into undo_log (source, reversal) values (${literal(table.name)}, ${reversal});`;
    const trigger = `create trigger ${name} after ${change} on ${table.name} for each row`;
    return engine === "sqlite"
      ? `${trigger} begin ${note} end`
      : `create function ${name}() returns trigger language plpgsql as $$ begin ${note} return null; end $$;
         ${trigger} execute function ${name}()`;
  });
}

/**
 * Takes back what operations wrote, so that the walk's cases, which each expect a workspace of their own, can share one
 * and be repeated. Triggers note each change, which a timed write pays for. The audit log keeps its entries.
 */
export class UndoLog {
  #runtime;
  #system;

  /** `system` acts in the workspace. */
  constructor(runtime, system) {
    this.#runtime = runtime;
    this.#system = system;
  }

  open() {
    const { engine } = this.#system.db;
    const step = engine === "sqlite" ? "integer" : "bigserial";
    const log = `create table undo_log (step ${step} primary key, source text, reversal text)`;
    return this.#run([log, ...TABLES.flatMap((table) => triggersOf(table, engine))]);
  }

  close() {
    const sqlite = this.#system.db.engine === "sqlite";
    const names = TABLES.flatMap(({ name }) =>
      ["insert", "update", "delete"].map((change) => `undo_${change}_${name}`),
    );
    const drops = names.map((name) => (sqlite ? `drop trigger ${name}` : `drop function ${name} cascade`));
    return this.#run([...drops, "drop table undo_log"]);
  }

  async changedTables() {
    return (await this.#system.db.selectFrom("undo_log").select("source").distinct().execute()).map(
      (row) => row.source,
    );
  }

  /** Returns a function that puts the store back as it is now, as often as it is called. `since` is an earlier mark. */
  async mark(since?) {
    const { db } = this.#system;
    const highest = async (table, column) =>
      (await db.selectFrom(table).select(db.fn.max(column).as("top")).executeTakeFirst()).top ?? 0;
    const step = await highest("undo_log", "step");
    const floor = since?.floor ?? (await highest("search_records", "num"));
    const indexed = (from) => from.selectFrom("search_records").selectAll().where("num", ">", floor).execute();
    const kept = (await indexed(db)).map((row) => ({ ...row, projectId: row.project_id, ownerId: row.owner_id }));

    const undo = async () => {
      await this.#system.write(async (tx) => {
        const added = (await indexed(tx.db)).map((row) => row.id);
        await removeRecords(tx, added);
        await indexRecords(tx, kept);
      });
      await this.#reverseAfter(step);
    };
    return Object.assign(undo, { floor });
  }

  /** Not as a write, since inside its savepoint SQLite takes longer for each statement than for the one before. */
  async #reverseAfter(step) {
    await this.#runtime.writer.idle();
    await this.#runtime.store.transaction(async (db) => {
      const notes = db.selectFrom("undo_log").select("reversal").where("step", ">", step).orderBy("step", "desc");
      for (const { reversal } of await notes.execute()) await db.raw.script(reversal);
      await db.raw.script(`delete from undo_log where step > ${step}`);
    });
  }

  #run(statements) {
    return this.#system.write((tx) => tx.db.raw.script(statements.join(";")));
  }
}
