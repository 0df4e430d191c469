import { z } from "zod";
import {
  DAY,
  defineOperation,
  iso,
  line,
  MINUTE,
  newSecret,
  ROLES,
  scopesAllowedTo,
  sha256,
  time,
  type Tx,
} from "../../core/index.ts";
import {
  accountName,
  accountRef,
  endOfRights,
  grantFields,
  insertAccount,
  MANAGE_CREDENTIALS,
  mintedSchema,
  projectsOf,
  requireAccount,
  requireCredential,
  revoke,
  type AccountRow,
} from "../identity/index.ts";
import { requireProject } from "../projects/index.ts";
import {
  behind,
  dashboardUrl,
  enter,
  limitsOf,
  OWN_SIGN_IN,
  refusedSignIn,
  requirePerson,
  type Limits,
} from "./entrance.ts";
import type { LinkRow } from "./tables.ts";

const SIGN_IN_MS = 10 * MINUTE;
const INVITATION_MS = 2 * DAY;

const linkResult = z.object({
  link: z.object({
    token: z.string().describe("The secret, shown this once. It works one time."),
    url: z.string().describe("For a browser."),
    friendly_name: z.string(),
    expires_at: time,
  }),
});

async function makeLink(
  tx: Tx,
  account: AccountRow,
  { limits, purpose, lifeMs }: { limits: Limits; purpose: LinkRow["purpose"]; lifeMs: number },
): Promise<z.output<typeof linkResult>> {
  const token = newSecret();
  const expires_at = tx.now + lifeMs;
  const { workspace_id, id: account_id } = account;
  const issued_by = tx.caller.credentialId === null ? null : tx.caller.accountId;
  await tx.db
    .deleteFrom("sign_in_links")
    .where("workspace_id", "=", workspace_id)
    .where("expires_at", "<=", tx.now)
    .execute();
  await tx.db
    .insertInto("sign_in_links")
    .values({
      token_hash: sha256(token),
      workspace_id,
      account_id,
      limits: JSON.stringify(limits),
      purpose,
      issued_by,
      expires_at,
    })
    .execute();
  tx.audit("link.created", { subject: account_id, facts: { purpose } });
  // After the #, so that it reaches no log or proxy, and a chat's preview of the link cannot use it up.
  const url = `${await dashboardUrl(tx)}/sign-in#${token}`;
  return { link: { token, url, friendly_name: account.name, expires_at: iso(expires_at) } };
}

export const createSignInLink = defineOperation({
  name: "create_sign_in_link",
  description: "Make a link that signs you in to the dashboard, once, within ten minutes.",
  effect: "write",
  access: OWN_SIGN_IN,
  route: "POST /sign-in/links",
  mcp: false,
  input: z.object({}),
  output: linkResult,
  created: () => true,
  async write(_, tx) {
    requirePerson(tx.caller);
    const me = await requireAccount(tx, tx.caller.accountId);
    return makeLink(tx, me, { limits: await limitsOf(tx), purpose: "browser", lifeMs: SIGN_IN_MS });
  },
});

/** The projects of an account's latest credential or link, so that a fresh link widens nothing. */
async function lastReach({ db }: Tx, accountId: string): Promise<string[] | null> {
  const credentials = db.selectFrom("credentials").select("project_ids").where("account_id", "=", accountId);
  const credential = await credentials.orderBy("id", "desc").limit(1).executeTakeFirst();
  if (credential) return projectsOf(credential);
  const link = await db
    .selectFrom("sign_in_links")
    .select("limits")
    .where("account_id", "=", accountId)
    .executeTakeFirst();
  return link ? (JSON.parse(link.limits) as Limits).projects : null;
}

async function limitsFor(tx: Tx, account: AccountRow, refs: readonly string[] | null | undefined): Promise<Limits> {
  const projects: string[] = [];
  for (const ref of refs ?? []) projects.push((await requireProject(tx, ref)).id);
  const allowed = scopesAllowedTo(account.role);
  const scopes = allowed.filter((scope) => tx.caller.scopes.has(scope));
  return {
    scopes: scopes.length === allowed.length ? null : scopes,
    projects: refs === undefined ? await lastReach(tx, account.id) : refs && projects,
    expires_at: await endOfRights(tx),
  };
}

export const inviteAccount = defineOperation({
  name: "invite_account",
  description:
    "Create an account and a link to it that works once within two days: a person's signs in, an agent's yields a credential.",
  effect: "write",
  access: MANAGE_CREDENTIALS,
  route: "POST /invitations",
  mcp: false,
  input: z.object({
    name: accountName,
    role: z.enum(ROLES).default("agent").describe("user makes an administrator."),
    kind: z.enum(["agent", "human"]).default("human"),
    projects: grantFields.projects,
  }),
  output: linkResult,
  created: () => true,
  async write({ projects, ...draft }, tx) {
    const account = await insertAccount(tx, draft);
    const purpose = account.kind === "human" ? "browser" : "machine";
    return makeLink(tx, account, { limits: await limitsFor(tx, account, projects), purpose, lifeMs: INVITATION_MS });
  },
});

export const issueSignInLink = defineOperation({
  name: "issue_sign_in_link",
  description: "Make a ten-minute link for an existing account, such as a person who has lost their passkey.",
  effect: "write",
  access: MANAGE_CREDENTIALS,
  route: "POST /accounts/:account/sign-in-links",
  mcp: false,
  input: z.object({
    account: accountRef,
    projects: grantFields.projects.describe("By default, those that it last had."),
  }),
  output: linkResult,
  created: () => true,
  async write(input, tx) {
    const account = await requireAccount(tx, input.account);
    const purpose = account.kind === "human" || account.role === "user" ? "browser" : "machine";
    return makeLink(tx, account, { limits: await limitsFor(tx, account, input.projects), purpose, lifeMs: SIGN_IN_MS });
  },
});

export const redeemLink = defineOperation({
  name: "redeem_link",
  description: "Trade a sign-in link's or an invitation's token for a credential.",
  effect: "write",
  access: { public: true },
  route: "POST /sign-in/redeem",
  mcp: false,
  input: z.object({ token: line(200) }),
  output: mintedSchema,
  created: () => true,
  async run({ token }, context) {
    const spent = refusedSignIn("That link is used or has expired. Ask for a new one, or run `pmq open`.");
    const tokenHash = sha256(token);
    const link = await context.db
      .selectFrom("sign_in_links")
      .selectAll()
      .where("token_hash", "=", tokenHash)
      .executeTakeFirst();
    if (!link) throw spent;
    return behind(context, link, async (tx) => {
      const taken = tx.db
        .deleteFrom("sign_in_links")
        .where("token_hash", "=", tokenHash)
        .where("expires_at", ">", tx.now);
      const issuer = link.issued_by === null ? undefined : await requireAccount(tx, link.issued_by);
      if (issuer?.disabled_at || !(await taken.returning("account_id").executeTakeFirst())) throw spent;
      return enter(tx, link, link.purpose);
    });
  },
});

export const signOut = defineOperation({
  name: "sign_out",
  description: "Revoke the credential that makes this call.",
  effect: "destructive",
  access: OWN_SIGN_IN,
  route: "POST /sign-out",
  mcp: false,
  input: z.object({}),
  output: z.object({ signed_out: z.boolean() }),
  async write(_, tx) {
    await revoke(tx, await requireCredential(tx, tx.caller.credentialId ?? ""));
    return { signed_out: true };
  },
});
