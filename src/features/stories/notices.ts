import type { Reading, Tx } from "../../core/index.ts";
import { accountsOf, projectsOf, type AccountRow } from "../identity/index.ts";
import { sendNotice } from "../messaging/index.ts";
import { presentCriteria } from "./criteria.ts";
import type { StoryRow } from "./tables.ts";

export interface Contact {
  readonly account: AccountRow;
  readonly credentialId: string;
}

/** The live credentials that reach the story's project, of people or else those named. */
export async function contactsFor(
  reading: Reading,
  story: { workspace_id: string; project_id: string | null },
  credentialIds?: readonly string[],
): Promise<Contact[]> {
  const live = reading.db
    .selectFrom("accounts")
    .innerJoin("credentials", "credentials.account_id", "accounts.id")
    .selectAll("accounts")
    .select(["credentials.id as credentialId", "project_ids"])
    .where("accounts.workspace_id", "=", story.workspace_id)
    .where("revoked_at", "is", null)
    .where((eb) => eb("expires_at", "is", null).or("expires_at", ">", reading.now));
  const rows = await (
    credentialIds
      ? live.where("credentials.id", "in", credentialIds)
      : live.where("kind", "=", "human").where("role", "=", "user")
  ).execute();
  return rows
    .filter((row) => projectsOf(row)?.some((id) => id === story.project_id) ?? true)
    .map((account) => ({ account, credentialId: account.credentialId }));
}

async function notify(
  tx: Tx,
  story: StoryRow,
  contacts: readonly Pick<Contact, "account">[],
  { headline, ...notice }: { headline: string; template: string; payload: Record<string, unknown>; priority?: "high" },
): Promise<string[]> {
  const accounts = [...new Map(contacts.map(({ account }) => [account.id, account])).values()];
  await sendNotice(tx, accounts, {
    ...notice,
    subject: `${headline}: story ${story.number}`,
    correlation_id: story.id,
  });
  return accounts.map((account) => account.name);
}

function named(story: StoryRow): string {
  return `story ${story.number}, "${story.title}" (story_id ${story.id})`;
}

/** Returns the names of those asked: the reviewers given, or with none, the people. */
export async function askForReview(
  tx: Tx,
  story: StoryRow,
  reviewers: readonly Contact[],
  summary: string | undefined,
): Promise<string[]> {
  const how =
    reviewers.length > 0
      ? "Check the work against get_acceptance_criteria. Then call report_story, review_complete, and verify_story or reject_story."
      : `Check the work, then run \`pmq story sign-off ${story.id} --accept\`, or \`--reject\` with a reason.`;
  return notify(tx, story, reviewers.length > 0 ? reviewers : await contactsFor(tx, story), {
    headline: "Review requested",
    template: "directive",
    payload: {
      directive_kind: "review",
      summary: `Review ${named(story)}`,
      instructions: summary ? `${how}\n\nThe implementer says:\n${summary}` : how,
    },
  });
}

/** `story` is as it stood before its release, with the verdicts that sank it. */
export async function tellOfRejection(tx: Tx, story: StoryRow, reason: string): Promise<void> {
  if (story.assigned_agent_id === null) return;
  const holders = await accountsOf(tx)
    .where("id", "=", story.assigned_agent_id)
    .where("disabled_at", "is", null)
    .execute();
  const failed = presentCriteria(story).filter(({ status }) => status === "failed");
  await notify(
    tx,
    story,
    holders.map((account) => ({ account })),
    {
      headline: "Rejected",
      template: "assessment",
      payload: {
        assessment_kind: "code_review",
        verdict: "fail",
        summary: reason,
        failures: failed.map(({ ac_id }) => `${ac_id} failed; get_acceptance_criteria has the evidence.`),
        next_action_suggested: `Claim ${named(story)} again and mend it.`,
      },
    },
  );
}

export async function tellPeople(tx: Tx, story: StoryRow, headline: string, text: string): Promise<string[]> {
  const payload = { body: `${headline}: ${named(story)}.\n\n${text}` };
  return notify(tx, story, await contactsFor(tx, story), {
    headline,
    template: "freeform_note",
    payload,
    priority: "high",
  });
}
