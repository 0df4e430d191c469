import { z } from "zod";
import {
  defineOperation,
  HOW_TO_ANCHOR,
  internalCaller,
  iso,
  malformed,
  mayCall,
  needsAnchor,
  newId,
  ROLES,
  SCOPES,
  time,
  type Acting,
  type Tx,
} from "../../core/index.ts";
import type { Db } from "../../store/index.ts";
import { CREDENTIALS_TOPIC } from "./authentication.ts";
import type { WorkspaceRow } from "./tables.ts";

export const DEFAULT_WORKSPACE = "default";

export function listWorkspaces(db: Db): Promise<WorkspaceRow[]> {
  return db.selectFrom("workspaces").selectAll().orderBy("id").execute();
}

export function findWorkspace(db: Db, slug: string): Promise<WorkspaceRow | undefined> {
  return db.selectFrom("workspaces").selectAll().where("slug", "=", slug.toLowerCase()).executeTakeFirst();
}

/** Returns it as it is stored. */
export function checkSlug(slug: string): string {
  if (!/^[a-z0-9][a-z0-9_-]{0,63}$/i.test(slug)) throw malformed("slug", "must be 1-64 of a-z, 0-9, - and _.");
  return slug.toLowerCase();
}

/** Makes the caller's workspace, unless the slug is taken. It has no lock yet, so another process may get there first. */
export async function insertWorkspace(
  tx: Tx,
  draft: Pick<WorkspaceRow, "slug" | "name" | "trust_tier">,
): Promise<boolean> {
  const row: WorkspaceRow = { ...draft, id: tx.caller.workspaceId, slug: checkSlug(draft.slug), created_at: tx.now };
  const insert = tx.db
    .insertInto("workspaces")
    .values(row)
    .onConflict((clash) => clash.doNothing());
  if (!(await insert.returning("id").executeTakeFirst())) return false;
  tx.audit("workspace.created", { subject: row.id, content: row, facts: { trust_tier: row.trust_tier } });
  return true;
}

/** The workspace with this slug, made by the operator if there is none. */
export async function ensureWorkspace(acting: Acting, slug: string): Promise<WorkspaceRow> {
  const existing = await findWorkspace(acting.db, slug);
  if (existing) return existing;
  const operator = acting.as(internalCaller("operator", newId(acting.now)));
  await operator.write((tx) => insertWorkspace(tx, { slug, name: slug, trust_tier: "human_anchored" }));
  return ensureWorkspace(acting, slug);
}

export async function anchorWorkspace(tx: Tx): Promise<void> {
  const raised = await tx.db
    .updateTable("workspaces")
    .set({ trust_tier: "human_anchored" })
    .where((eb) => eb.and({ id: tx.caller.workspaceId, trust_tier: "agent_rooted" }))
    .returning("id")
    .executeTakeFirst();
  if (!raised) return;
  tx.audit("workspace.anchored", { subject: raised.id });
  tx.wake(CREDENTIALS_TOPIC);
}

export const getTenant = defineOperation({
  name: "get_tenant",
  description:
    "Who am I: this credential's workspace, account, role, scopes and projects, and the areas that it can use.",
  effect: "read",
  access: {},
  route: "GET /tenants/me",
  origin: ["loopctl"],
  input: z.object({}),
  output: z.object({
    tenant: z.object({
      id: z.string(),
      workspace_id: z.string(),
      slug: z.string(),
      name: z.string(),
      trust_tier: z.string(),
      capabilities: z.object({
        allowed: z.array(z.string()),
        blocked: z.array(z.string()),
        surfaces: z.record(z.string(), z.enum(["allowed", "requires_human_anchor"])),
        remediation: z.string().optional(),
      }),
      inserted_at: time,
    }),
    account: z.object({
      account_id: z.string(),
      friendly_name: z.string(),
      role: z.enum(ROLES),
      credential_id: z.string().nullable(),
      scopes: z.array(z.enum(SCOPES)),
      project_ids: z.array(z.string()).nullable().describe("Null: every project."),
    }),
  }),
  async run(_, { db, caller, services }) {
    const query = db.selectFrom("workspaces").selectAll().where("id", "=", caller.workspaceId);
    const { id, slug, name, trust_tier, created_at } = await query.executeTakeFirstOrThrow();
    const capabilities = {
      allowed: [] as string[],
      blocked: [] as string[],
      surfaces: {} as Record<string, "allowed" | "requires_human_anchor">,
      remediation: caller.humanAnchored ? undefined : HOW_TO_ANCHOR,
    };
    for (const [area, operations] of services.registry.areas) {
      capabilities[operations.some(({ access }) => mayCall(access, caller)) ? "allowed" : "blocked"].push(area);
      const held = !caller.humanAnchored && operations.some(({ access }) => needsAnchor(access));
      capabilities.surfaces[area] = held ? "requires_human_anchor" : "allowed";
    }
    return {
      tenant: { id, workspace_id: id, slug, name, trust_tier, capabilities, inserted_at: iso(created_at) },
      account: {
        account_id: caller.accountId,
        friendly_name: caller.accountName,
        role: caller.role,
        credential_id: caller.credentialId,
        scopes: [...caller.scopes],
        project_ids: caller.projectIds && [...caller.projectIds],
      },
    };
  },
});
