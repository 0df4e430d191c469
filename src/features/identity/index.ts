import { defineFeature } from "../../core/index.ts";
import { createAccount, disableAccount, listAccounts } from "./accounts.ts";
import { issueCredential, listCredentials, revokeCredential, rotateCredential } from "./credentials.ts";
import { migrations } from "./tables.ts";
import { getTenant } from "./workspaces.ts";

export { accountName, insertAccount } from "./accounts.ts";
export { createAuthenticator, projectsOf, scopesOf, type Alias } from "./authentication.ts";
export { credentialRevoked, requireCredential, revoke } from "./credentials.ts";
export { accountRef, accountsNamed, accountsOf, nearestAccountNames, requireAccount } from "./directory.ts";
export {
  credentialSchema,
  presentCredential,
  reissueLasting,
  renew,
  endOfRights,
  grantFields,
  MANAGE_CREDENTIALS,
  mintCredential,
  mintedSchema,
  mintForDispatch,
} from "./minting.ts";
export type { AccountRow } from "./tables.ts";
export {
  anchorWorkspace,
  checkSlug,
  DEFAULT_WORKSPACE,
  ensureWorkspace,
  findWorkspace,
  insertWorkspace,
  listWorkspaces,
} from "./workspaces.ts";

export const identity = defineFeature({
  area: "identity",
  migrations,
  operations: [
    getTenant,
    createAccount,
    listAccounts,
    disableAccount,
    issueCredential,
    listCredentials,
    rotateCredential,
    revokeCredential,
  ],
});
