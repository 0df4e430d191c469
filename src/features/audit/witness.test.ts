import { createHash, createPublicKey, verify } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { BuiltPmq } from "../../../test/support/built.ts";
import { note, post } from "../../../test/support/mail.ts";
import { sdkOverStdio } from "../../../test/support/mcp-clients.ts";
import { scratchFolder, until } from "../../../test/support/system.ts";
import { onBothEngines, onOneEngine } from "../../../test/support/world.ts";
import { Witness } from "../../cli/witness.ts";
import { Client } from "../../client/index.ts";
import { provesConsistency } from "../../core/merkle.ts";
import { GENESIS, hashEntry } from "./chain.ts";

// The definitions of RFC 6962, section 2.1, as plain recursion.
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
const cut = (leaves) => 2 ** Math.ceil(Math.log2(leaves.length) - 1);
const halves = (leaves) => [leaves.slice(0, cut(leaves)), leaves.slice(cut(leaves))];
const rootOf = (leaves) =>
  leaves.length === 1 ? sha256(Buffer.of(0), leaves[0]) : sha256(Buffer.of(1), ...halves(leaves).map(rootOf));

function pathOf(index, leaves) {
  if (leaves.length === 1) return [];
  const [left, right] = halves(leaves);
  return index < left.length
    ? [...pathOf(index, left), rootOf(right)]
    : [...pathOf(index - left.length, right), rootOf(left)];
}

function subproof(size, leaves, whole) {
  if (size === leaves.length) return whole ? [] : [rootOf(leaves)];
  const [left, right] = halves(leaves);
  return size <= left.length
    ? [...subproof(size, left, whole), rootOf(right)]
    : [...subproof(size - left.length, right, false), rootOf(left)];
}

const encoded = (hashes) => hashes.map((hash) => hash.toString("base64url"));
const grow = (me, count) => me.call("send_batch", { messages: Array.from({ length: count }, () => note("me")) });
const entriesOf = (db, { id }) =>
  db.selectFrom("audit_entries").selectAll().where("workspace_id", "=", id).orderBy("sequence").execute();

/** Changes entry 2 and keeps `length` entries, recomputing all after it. With `resign`, as someone with the secret key would. */
function rewrite(world, workspace, { length = Infinity, change = true, resign = true }) {
  return world.tamper(async (db) => {
    const { id } = workspace;
    let last: any = GENESIS;
    const entries = (await entriesOf(db, workspace)).slice(0, length).map((entry) => {
      const forged = change && entry.sequence === 2 ? { ...entry, actor_id: "someone" } : entry;
      return (last = { ...forged, hash: hashEntry(last.hash, forged) });
    });
    await db.deleteFrom("audit_entries").where("workspace_id", "=", id).execute();
    await db.insertInto("audit_entries").values(entries).execute();
    await db
      .updateTable("audit_heads")
      .set({ sequence: last.sequence, hash: last.hash })
      .where("id", "=", id)
      .execute();
    const restart = {
      size: 1,
      chain_hash: entries[0].hash,
      peaks: rootOf([Buffer.from(entries[0].hash, "hex")]).toString("base64"),
    };
    if (resign) await db.updateTable("audit_signed_heads").set(restart).where("id", "=", id).execute();
  });
}

onBothEngines("signed tree heads", (world) => {
  test("roots and proofs agree with RFC 6962, and the verifier takes only true ones", async () => {
    const { me, workspace } = await world.workspace({ me: "agent" });
    const anyone = me.with({ credential: undefined }).over("rest");
    const tenant_id = workspace.id;
    for (const count of [29, 100, 70]) {
      await grow(me, count);
      await anyone.call("get_signed_tree_head", { tenant_id });
    }
    const all = (await entriesOf(world.server.runtime.store.reader, workspace)).map((entry) =>
      Buffer.from(entry.hash, "hex"),
    );
    expect((await anyone.call("get_signed_tree_head", { tenant_id })).data.merkle_root).toBe(encoded([rootOf(all)])[0]);

    const size = fc.oneof(fc.integer({ min: 1, max: all.length }), fc.constantFrom(1, 32, 64, 128, all.length));
    const agree = async (one, other) => {
      const [from, tree_size] = [Math.min(one, other), Math.max(one, other)];
      const leaves = all.slice(0, tree_size);
      const inclusion = await anyone.call("get_inclusion_proof", { tenant_id, position: from, tree_size });
      expect(inclusion.data.proof).toEqual(encoded(pathOf(from - 1, leaves)));
      const proof = subproof(from, leaves, true);
      expect((await anyone.call("get_consistency_proof", { tenant_id, from, tree_size })).data.proof).toEqual(
        encoded(proof),
      );

      const [old, next] = [from, tree_size].map((length) => ({ size: length, root: rootOf(all.slice(0, length)) }));
      const wrong = sha256("wrong");
      expect(provesConsistency(old, next, proof)).toBe(true);
      expect(
        provesConsistency({ ...old, root: wrong }, next, proof) ||
          provesConsistency(old, { ...next, root: wrong }, proof),
      ).toBe(false);
      for (const index of proof.keys()) expect(provesConsistency(old, next, proof.with(index, wrong))).toBe(false);
    };
    await fc.assert(fc.property(size, size, agree), { seed: 7467, numRuns: 40 });
    expect((await anyone.refusal("get_inclusion_proof", { tenant_id, position: 999 })).details.field).toBe("position");
  });

  test("a checkpoint is a signed note that plain Ed25519 verifies", async () => {
    const { me, workspace } = await world.workspace({ me: "agent" });
    const { checkpoint, verifier_key, merkle_root } = (
      await me.call("get_signed_tree_head", { tenant_id: workspace.id })
    ).data;
    const [, name, keyId, key] = /^(.+?)\+(.{8})\+(.+)$/.exec(verifier_key);
    const text = `${name}\n3\n${Buffer.from(merkle_root, "base64url").toString("base64")}\n`;
    const stamp = Buffer.from(checkpoint.replace(`${text}\n— ${name} `, ""), "base64");
    const typed = Buffer.from(key, "base64");
    const publicKey = createPublicKey({
      format: "jwk",
      key: { kty: "OKP", crv: "Ed25519", x: typed.toString("base64url", 1) },
    });
    expect([stamp.toString("hex", 0, 4), sha256(`${name}\n`, typed).toString("hex", 0, 4)]).toEqual([keyId, keyId]);
    expect(verify(null, Buffer.from(text), publicKey, stamp.subarray(4))).toBe(true);
  });

  test.for([
    ["a rebuilt chain", { resign: false }, "its own signed head"],
    ["a rebuilt and re-signed chain", {}, "not the ones seen before"],
    ["a rollback", { length: 4, change: false }, "rolled back from 8 entries to 5"],
  ])("a witness that holds an earlier head catches %s", async ([, how, words]: any) => {
    const { me, workspace } = await world.workspace({ me: "user" });
    const witness = new Witness(new Client({ url: world.url, ...me.identity }), {
      file: join(scratchFolder(), "heads"),
    });
    expect(await witness.check()).toBeUndefined();
    await grow(me, 5);
    expect(await witness.check()).toBeUndefined();
    await rewrite(world, workspace, how);
    await post(me, me);
    expect(await witness.check()).toContain(words);
    expect((await me.call("verify_audit_log")).verification.fault?.kind).toBe(
      how.resign === false ? "rewritten" : undefined,
    );
  });

  test("a witness is not shaken off by a vanished head, or by its credential turning up in a new workspace", async () => {
    const [{ me, workspace }, other] = [await world.workspace({ me: "agent" }), await world.workspace({ me: "agent" })];
    const file = join(scratchFolder(), "heads");
    const check = ({ identity }, credential) =>
      new Witness(new Client({ url: world.url, ...identity }), { file, credential }).check();
    expect(await check(me, "one")).toBeUndefined();
    expect(await check(other.me, "one")).toContain("not signed by the key");
    expect(await check(other.me, "two")).toBeUndefined();
    await world.tamper((db) => db.deleteFrom("audit_heads").where("id", "=", workspace.id).execute());
    expect(await check(me, "one")).toContain("will not prove");
  });

  test("loopctl's headers are answered, and a mark from another history is refused", async () => {
    const { me } = await world.workspace({ me: "agent" });
    await world.runJobs(60_000);
    const ask = (headers) => me.fetch("/api/v1/tenants/me", { headers });
    const mark = (await ask({ "x-loopctl-sth-bootstrap": "true" })).headers.get("x-loopctl-current-sth");
    const marks = [mark, `2${mark.slice(1)}`, `3:${"A".repeat(22)}`, `4${mark.slice(1)}`, "nonsense"];
    const statuses = await Promise.all(
      marks.map(async (known) => (await ask({ "x-loopctl-last-known-sth": known })).status),
    );
    expect(statuses).toEqual([200, 200, 409, 409, 412]);
  });
});

onOneEngine("the built command as a witness", (world) => {
  test("the bridge raises the alarm after a rollback, until a person accepts it", async () => {
    const { me, workspace } = await world.workspace({ me: "agent" });
    await grow(me, 5);
    const pmq = await BuiltPmq.create({}, { PMQ_URL: world.url, POSTMQ_CREDENTIAL: me.identity.credential });
    await pmq.json(["audit", "accept"]);
    await rewrite(world, workspace, { length: 4, change: false });
    const agent = await sdkOverStdio("1.x", pmq.env);
    onTestFinished(agent.close);
    expect(await until(async () => (await agent.call("list_templates")).audit_alarm)).toContain("rolled back");
    await pmq.json(["audit", "accept"]);
    const file = join(pmq.env.HOME, ".local/state/pmq/tree-heads.json");
    expect(await new Witness(new Client({ url: world.url, ...me.identity }), { file }).check()).toBeUndefined();
  });

  test("an export verifies with no store, and not once it is changed or cut short", async () => {
    const { me, workspace } = await world.workspace({ me: "agent" });
    await grow(me, 5);
    const { slug } = (await me.call("get_tenant")).tenant;
    const file = join(scratchFolder(), "log");
    await (await BuiltPmq.create(world.settings)).json(["audit", "export", file, "--workspace", slug]);
    const { verifyAuditFile } = await import("../../cli/audit-file.ts");
    const text = readFileSync(file, "utf8");
    const faultOf = async (content, key?) => (
      writeFileSync(`${file}2`, content),
      (await verifyAuditFile(`${file}2`, key)).fault
    );
    expect((await (await BuiltPmq.create()).json(["audit", "verify", file])).workspaces).toMatchObject([
      { intact: true, entries: 8 },
    ]);
    expect(await faultOf(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toBeNull();
    expect(await faultOf(text.replace("account.created", "account.changed"))).toMatchObject({
      sequence: 2,
      kind: "changed",
    });
    await expect(faultOf('{"format":"pmq-audit/1","checkpoint":5}')).rejects.toThrow("was not written by");
    expect(await faultOf(text.replace(/.*\n$/, ""))).toMatchObject({ sequence: 8, kind: "missing" });
    expect(await faultOf(text, `pmq/${workspace.id}+00000000+${Buffer.alloc(33, 1).toString("base64")}`)).toMatchObject(
      { kind: "rewritten" },
    );
  });
});
