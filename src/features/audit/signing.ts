import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import {
  defineJob,
  Frontier,
  internalCaller,
  MINUTE,
  Refusal,
  signCheckpoint,
  verifierKeyOf,
  type Acting,
  type Tx,
} from "../../core/index.ts";
import { insertRows, type Db, type Tables } from "../../store/index.ts";
import { GENESIS } from "./chain.ts";
import type { SignedHeadRow } from "./tables.ts";
import { leafOf, NARROWEST_STORED, spanKey } from "./tree.ts";

/** A few milliseconds of hashing, so that signing never holds the workspace's lock for long. */
const ENTRIES_PER_STEP = 1_024;

export function signedHead(db: Db, workspaceId: string): Promise<SignedHeadRow | undefined> {
  return db.selectFrom("audit_signed_heads").selectAll().where("id", "=", workspaceId).executeTakeFirst();
}

export function historyChanged(): Refusal {
  const message = "The audit log no longer matches its signed tree head. The operator should run `pmq audit verify`.";
  return new Refusal(409, "witness_divergence", message);
}

function signingKey(
  { services: { vault }, caller }: Tx,
  last: SignedHeadRow | undefined,
): { key: KeyObject; sealed: string } {
  const purpose = `audit key ${caller.workspaceId}`;
  if (last) return { key: createPrivateKey(vault.open(last.sealed_key, purpose)), sealed: last.sealed_key };
  const key = generateKeyPairSync("ed25519").privateKey;
  return { key, sealed: vault.seal(key.export({ format: "pem", type: "pkcs8" }), purpose) };
}

/** Under the workspace's lock, so that two nodes can never sign heads that disagree. */
async function signStep(tx: Tx): Promise<SignedHeadRow> {
  const id = tx.caller.workspaceId;
  const last = await signedHead(tx.db, id);
  const frontier = new Frontier(
    last?.size,
    last?.peaks.split(" ").map((peak) => Buffer.from(peak, "base64")),
  );
  const rows = await tx.db
    .selectFrom("audit_entries")
    .select(["sequence", "hash"])
    .where("workspace_id", "=", id)
    .where("sequence", ">=", frontier.size)
    .orderBy("sequence")
    .limit(ENTRIES_PER_STEP + 1)
    .execute();
  // The last signed entry's hash stands for all before it.
  const anchor = last ? rows.shift() : GENESIS;
  const unbroken = rows.every((row, index) => row.sequence === frontier.size + index + 1);
  if (!unbroken || anchor?.hash !== (last?.chain_hash ?? GENESIS.hash)) throw historyChanged();
  const newest = rows.at(-1);
  if (!newest) return last ?? Promise.reject(historyChanged());

  const completed: Tables["audit_subtrees"][] = [];
  for (const row of rows) {
    frontier.add(leafOf(row.hash), (span, root) => {
      if (span[1] - span[0] >= NARROWEST_STORED)
        completed.push({ workspace_id: id, span: spanKey(span), root: root.toString("base64") });
    });
  }
  const { key, sealed } = signingKey(tx, last);
  const { checkpoint, signature } = signCheckpoint(`pmq/${id}`, frontier, key);
  const head: SignedHeadRow = {
    id,
    size: frontier.size,
    chain_hash: newest.hash,
    peaks: frontier.peaks.map((peak) => peak.toString("base64")).join(" "),
    root: frontier.root.toString("base64url"),
    checkpoint,
    signature: signature.toString("base64url"),
    signed_at: tx.now,
    verifier_key: verifierKeyOf(`pmq/${id}`, key),
    sealed_key: sealed,
  };
  await insertRows(tx.db, "audit_subtrees", completed);
  await tx.db
    .insertInto("audit_signed_heads")
    .values(head)
    .onConflict((clash) => clash.column("id").doUpdateSet(head))
    .execute();
  return head;
}

/** A signed head that covers every entry written before this call, or nothing for an unknown workspace. */
export async function currentHead(acting: Acting, workspaceId: string): Promise<SignedHeadRow | undefined> {
  let head = await signedHead(acting.db, workspaceId);
  const chain = await acting.db.selectFrom("audit_heads").selectAll().where("id", "=", workspaceId).executeTakeFirst();
  if (!chain) return undefined;
  if (head && head.size >= chain.sequence && head.chain_hash !== chain.hash) throw historyChanged();
  const signer = acting.as(internalCaller("system", workspaceId));
  while (!head || head.size < chain.sequence) {
    const next = await signer.write(signStep);
    if (next.size === head?.size) throw historyChanged();
    head = next;
  }
  return head;
}

/** Keeps the heads close behind, so that whoever asks for one seldom waits for much hashing. */
export const signTreeHeads = defineJob({
  name: "sign_tree_heads",
  everyMs: MINUTE,
  async run(_, context) {
    const behind = await context.db
      .selectFrom("audit_heads")
      .leftJoin("audit_signed_heads as signed", "signed.id", "audit_heads.id")
      .select("audit_heads.id")
      .where((eb) => eb("size", "is", null).or("size", "<", eb.ref("sequence")))
      .execute();
    for (const { id } of behind) {
      // A changed history is reported to whoever asks for that head, and must not stop the others.
      await currentHead(context, id).catch((error: unknown) =>
        error instanceof Refusal ? undefined : Promise.reject(error),
      );
    }
  },
});
