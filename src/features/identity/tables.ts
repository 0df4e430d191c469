import type { Role } from "../../core/index.ts";
import type { Migration } from "../../store/index.ts";

export interface WorkspaceRow {
  id: string;
  slug: string;
  name: string;
  /** A workspace that an agent signed up for is agent-rooted until a person's passkey raises it. */
  trust_tier: "human_anchored" | "agent_rooted";
  created_at: number;
}

export interface AccountRow {
  id: string;
  workspace_id: string;
  name: string;
  /** The name in lower case: names differ by more than case. */
  name_key: string;
  kind: "agent" | "human";
  role: Role;
  created_at: number;
  disabled_at: number | null;
}

export interface CredentialRow {
  id: string;
  workspace_id: string;
  account_id: string;
  /** The account that made it or the one it replaced. Null for the operator. */
  issued_by: string | null;
  token_hash: string;
  /** The token's last characters, to tell credentials apart. */
  token_hint: string;
  label: string | null;
  /** Set on a dispatch's credential, which acts in this role whatever its account's. */
  dispatch_role: Role | null;
  /** JSON. Null stands for all that the role allows. */
  scopes: string | null;
  /** JSON. Null stands for every project. */
  project_ids: string | null;
  created_at: number;
  expires_at: number | null;
  /** When its holder's rights end, and so whatever it gives out. A session's expiry alone is no such end. */
  rights_end_at: number | null;
  revoked_at: number | null;
  replaced_by: string | null;
}

declare module "../../store/index.ts" {
  interface Tables {
    workspaces: WorkspaceRow;
    accounts: AccountRow;
    credentials: CredentialRow;
  }
}

export const migrations: Migration[] = [
  {
    name: "identity-1",
    sql: () => `
      create table workspaces (
        id ctext primary key,
        slug ctext not null unique,
        name ctext not null,
        trust_tier ctext not null,
        created_at bigint not null
      );
      create table accounts (
        id ctext primary key,
        workspace_id ctext not null references workspaces (id),
        name ctext not null,
        name_key ctext not null,
        kind ctext not null,
        role ctext not null,
        created_at bigint not null,
        disabled_at bigint
      );
      create unique index accounts_by_name on accounts (name_key, workspace_id);
      create index accounts_in_order on accounts (workspace_id, id);
      create table credentials (
        id ctext primary key,
        workspace_id ctext not null,
        account_id ctext not null references accounts (id),
        issued_by ctext,
        token_hash ctext not null unique,
        token_hint ctext not null,
        label ctext,
        dispatch_role ctext,
        scopes ctext,
        project_ids ctext,
        created_at bigint not null,
        expires_at bigint,
        rights_end_at bigint,
        revoked_at bigint,
        replaced_by ctext
      );
      create index credentials_in_order on credentials (workspace_id, id);
      create index credentials_by_issuer on credentials (issued_by);
      create index credentials_unrevoked on credentials (account_id, expires_at) where revoked_at is null;
      create index credentials_by_account on credentials (account_id, id)`,
  },
];
