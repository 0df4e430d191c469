import { userInfo } from "node:os";
import type { Command } from "commander";
import type { Output } from "../../client/types.ts";
import { allPages, asOperator, operatorCommand, type OperatorCall, type OperatorFlags } from "../operator.ts";
import { print, usageError } from "../output.ts";

type Link = Output<"issue_sign_in_link">["link"];

/** The login name, unless an account could not have it or already does. */
function nameForFirstPerson(taken: readonly string[]): string {
  const login = /^[a-z\d][\w.@-]{0,63}$/i.exec(userInfo().username)?.[0];
  const free = (name: string): boolean => !taken.some((other) => other.toLowerCase() === name.toLowerCase());
  return [login ?? "admin", "admin"].find(free) ?? `admin-${taken.length}`;
}

/** A link for the named account, or else for the first administrator, who is created if there is none. */
export async function signInLink(call: OperatorCall, account?: string): Promise<Link> {
  if (account !== undefined) return (await call("issue_sign_in_link", { account })).link;
  const { data } = await allPages((page) => call("list_accounts", page));
  const first = data.find(({ role, kind, disabled_at }) => role === "user" && kind === "human" && !disabled_at);
  if (first) return signInLink(call, first.account_id);
  const name = nameForFirstPerson(data.map((row) => row.friendly_name));
  await call("invite_account", { name, role: "user" });
  // The invitation's own link lasts two days, too long for one left in a terminal. It is never shown.
  return signInLink(call, name);
}

export function describeLink({ url, friendly_name }: Link): string {
  return `Open the dashboard as ${friendly_name}. This link works once, within ten minutes:\n\n  ${url}`;
}

/** The link has been printed, so a machine without a browser loses nothing. */
export async function openInBrowser({ url }: Link): Promise<void> {
  const { default: open } = await import("open");
  (await open(url).catch(() => undefined))?.on("error", () => {});
}

export function addOpenCommand(program: Command): void {
  operatorCommand(program, "open [account]", "sign in to the dashboard, in your browser")
    .option("--no-browser", "only print the link")
    .action(async (account: string | undefined, flags: OperatorFlags & { json?: boolean; browser: boolean }) => {
      if (!process.stdout.isTTY && !flags.json) {
        throw usageError(
          "The link is a secret, so it is shown only in a terminal. Add --json to pass it to a program.",
        );
      }
      const link = await asOperator(flags, (call) => signInLink(call, account));
      print(link, describeLink);
      if (flags.browser && !flags.json) await openInBrowser(link);
    });
}
