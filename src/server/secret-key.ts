import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../core/settings.ts";
import { Vault } from "../core/vault.ts";
import { StartupError, type Db, type Store } from "../store/index.ts";

export const KEY_FILE = "secret.key";
const KEY_BYTES = 32;
/** A value sealed at the first start, which only the same key opens. */
const CHECK = "secret_key_check";

export async function storedCheck(db: Db): Promise<string | undefined> {
  return (await db.selectFrom("installation").select("value").where("name", "=", CHECK).executeTakeFirst())?.value;
}

/** Whether a key in base64 is the one that sealed a store's check. */
export function keyOpens(key: string, check: string): boolean {
  try {
    return vaultFor(key).open(check, CHECK) === CHECK;
  } catch {
    return false;
  }
}

function vaultFor(key: string): Vault {
  return new Vault(Buffer.from(key, "base64"));
}

function readKey({ secretKey }: Settings, file: string): string {
  if (!secretKey && !existsSync(file)) {
    throw new StartupError(`The database's secret key is missing. Restore ${file}, or set PMQ_SECRET_KEY to it.`);
  }
  const key = secretKey ?? readFileSync(file, "utf8");
  if (Buffer.from(key, "base64").length === KEY_BYTES) return key;
  throw new StartupError(`${secretKey ? "PMQ_SECRET_KEY" : file} must hold ${KEY_BYTES} bytes in base64.`);
}

/** Ties a new database to its key. The row is claimed first, so that of two first starts only one writes a key file. */
function adoptKey(store: Store, settings: Settings, file: string): Promise<void> {
  return store.transaction(async (db) => {
    const claim = db.insertInto("installation").values({ name: CHECK, value: "" });
    if (
      !(await claim
        .onConflict((clash) => clash.doNothing())
        .returning("name")
        .executeTakeFirst())
    )
      return;
    if (!settings.secretKey && !existsSync(file)) {
      writeFileSync(file, `${randomBytes(KEY_BYTES).toString("base64")}\n`, { mode: 0o600, flush: true });
    }
    const value = vaultFor(readKey(settings, file)).seal(CHECK, CHECK);
    await db.updateTable("installation").set({ value }).where("name", "=", CHECK).execute();
  });
}

export async function openVault(store: Store, settings: Settings): Promise<Vault> {
  const file = join(settings.dataFolder, KEY_FILE);
  if ((await storedCheck(store.reader)) === undefined) await adoptKey(store, settings, file);
  const key = readKey(settings, file);
  if (keyOpens(key, (await storedCheck(store.reader)) ?? "")) return vaultFor(key);
  const source = settings.secretKey ? "PMQ_SECRET_KEY" : file;
  throw new StartupError(`${source} is not this database's secret key. Set PMQ_SECRET_KEY to the one it began with.`);
}
