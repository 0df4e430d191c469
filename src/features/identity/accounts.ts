import { z } from "zod";
import { conflict, CursorPaging, defineOperation, line, newId, ROLES, type Tx } from "../../core/index.ts";
import { revoke } from "./credentials.ts";
import {
  accountRef,
  accountSchema,
  accountsNamed,
  accountsOf,
  nameKey,
  presentAccount,
  requireAccount,
} from "./directory.ts";
import { grantFields, MANAGE_CREDENTIALS, mintCredential, mintedSchema } from "./minting.ts";
import type { AccountRow } from "./tables.ts";

export const accountName = line(64)
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@-]*$/u,
    "must start with a letter or digit and hold only those, spaces and . _ @ -",
  )
  .describe("What others address messages to.");

export async function insertAccount(
  tx: Tx,
  { name, role, kind }: Pick<AccountRow, "name" | "role"> & Partial<Pick<AccountRow, "kind">>,
): Promise<AccountRow> {
  const holder = (await accountsNamed(tx.db, tx.caller.workspaceId, [name]))(name);
  if (holder) {
    const advice =
      holder.disabled_at === null ? "`pmq credential issue` gives it another credential" : "It is disabled";
    throw conflict(`An account is already named ${holder.name}. ${advice}; or choose another name.`, {
      field: "name",
    });
  }
  const account: AccountRow = {
    id: newId(tx.now),
    workspace_id: tx.caller.workspaceId,
    name,
    name_key: nameKey(name),
    kind: kind ?? (role === "user" ? "human" : "agent"),
    role,
    created_at: tx.now,
    disabled_at: null,
  };
  await tx.db.insertInto("accounts").values(account).execute();
  tx.audit("account.created", { subject: account.id, content: account, facts: { role } });
  return account;
}

export const createAccount = defineOperation({
  name: "create_account",
  description: "Create an agent's or a person's account, with its first credential.",
  effect: "write",
  access: MANAGE_CREDENTIALS,
  route: "POST /accounts",
  mcp: false,
  input: z.object({
    name: accountName,
    role: z.enum(ROLES).default("agent"),
    kind: z.enum(["agent", "human"]).optional().describe("By default, human for role user and agent otherwise."),
    ...grantFields,
  }),
  output: mintedSchema,
  created: () => true,
  async write({ name, role, kind, ...grant }, tx) {
    return mintCredential(tx, await insertAccount(tx, { name, role, kind }), grant);
  },
});

const paging = new CursorPaging("accounts");

export const listAccounts = defineOperation({
  name: "list_accounts",
  description: "List the workspace's accounts, oldest first, disabled ones included.",
  effect: "read",
  access: MANAGE_CREDENTIALS,
  route: "GET /accounts",
  mcp: false,
  input: z.object(paging.fields),
  output: paging.output(accountSchema),
  async run(input, context) {
    const { after = "", take } = paging.read(input);
    const rows = await accountsOf(context).where("id", ">", after).orderBy("id").limit(take).execute();
    return paging.page(input, rows.map(presentAccount), (account) => account.account_id);
  },
});

export const disableAccount = defineOperation({
  name: "disable_account",
  description:
    "Retire an account for good: its credentials, and those that it gave to agents, are revoked, and it gets no more messages. Its records stay.",
  effect: "destructive",
  idempotent: true,
  access: MANAGE_CREDENTIALS,
  route: "DELETE /accounts/:account",
  mcp: false,
  input: z.object({ account: accountRef }),
  output: z.object({ account: accountSchema }),
  async write(input, tx) {
    const account = await requireAccount(tx, input.account);
    if (account.disabled_at !== null) return { account: presentAccount(account) };
    await tx.db.updateTable("accounts").set({ disabled_at: tx.now }).where("id", "=", account.id).execute();
    tx.audit("account.disabled", { subject: account.id });
    const credentials = await tx.db
      .selectFrom("credentials")
      .innerJoin("accounts as holder", "holder.id", "credentials.account_id")
      .selectAll("credentials")
      .where((eb) => eb("account_id", "=", account.id).or(eb.and({ issued_by: account.id, "holder.kind": "agent" })))
      .where("revoked_at", "is", null)
      // One that can never work again needs no revoking, and every dispatch leaves one.
      .where((eb) => eb("rights_end_at", "is", null).or("rights_end_at", ">", tx.now))
      .execute();
    for (const credential of credentials) await revoke(tx, credential);
    return { account: presentAccount({ ...account, disabled_at: tx.now }) };
  },
});
