import { Link, Outlet, useLocation } from "@tanstack/react-router";
import { LogOut, Search, SunMoon } from "lucide-react";
import { lazy, Suspense, useState, type ReactNode } from "react";
import { call, useMe, useProjects } from "../api/index.ts";
import { useLiveUpdates } from "../api/live.ts";
import { queryClient } from "../api/queries.ts";
import { keepSession, useSession } from "../api/session.ts";
import { Action, Button, Filter, Who } from "../ui/index.ts";
import { Toaster } from "../ui/toast.tsx";
import logo from "./logo.svg";
import { SECTIONS } from "./sections.ts";
import { useShortcuts } from "./shortcuts.ts";
import { switchTheme } from "./theme.ts";

const SignIn = lazy(() => import("./sign-in.tsx"));
const Consent = lazy(() => import("./consent.tsx"));
const Palette = lazy(() => import("./palette.tsx"));

async function signOut(): Promise<void> {
  await call("sign_out");
  keepSession(null);
  queryClient.clear();
}

const SEARCH_KEYS = navigator.userAgent.includes("Mac") ? "⌘ K" : "Ctrl K";

function Sidebar({ onSearch }: { onSearch(): void }): ReactNode {
  const projects = (useProjects() ?? []).map(({ slug, name }) => ({ value: slug, label: name }));
  const current = useLocation({ select: ({ pathname }) => `/${pathname.split("/")[1]}` });
  return (
    <aside className="sidebar">
      <div className="switcher">
        <img src={logo} alt="pmq" width={22} height={22} />
        <Filter name="project" label="Project" any="All projects" options={projects} />
      </div>
      <button type="button" className="search-button" aria-label={`Search ${SEARCH_KEYS}`} onClick={onSearch}>
        <Search />
        <span className="grow">Search</span> <kbd>{SEARCH_KEYS}</kbd>
      </button>
      <nav aria-label="Sections">
        {SECTIONS.map(({ path, label, icon: Icon }) => (
          <Link key={path} to={path} aria-current={path === current ? "page" : undefined}>
            <Icon />
            {label}
          </Link>
        ))}
      </nav>
      <div className="account">
        <Who name={useMe()?.friendly_name} />
        <Button look="quiet" icon={SunMoon} aria-label="Switch theme" onClick={switchTheme} />
        <Action look="quiet" icon={LogOut} aria-label="Sign out" run={signOut} />
      </div>
    </aside>
  );
}

function Workspace(): ReactNode {
  const [searching, setSearching] = useState(false);
  const reached = useLiveUpdates();
  useShortcuts(() => setSearching(true));
  return (
    <div className="shell">
      <Sidebar onSearch={() => setSearching(true)} />
      <main>
        {!reached && (
          <p className="offline" role="status">
            Live updates have stopped. Reconnecting…
          </p>
        )}
        <Outlet />
      </main>
      <Suspense>{searching && <Palette onClose={() => setSearching(false)} />}</Suspense>
    </div>
  );
}

export function Shell(): ReactNode {
  const session = useSession();
  const path = useLocation({ select: ({ pathname }) => pathname });
  const View = !session || path === "/sign-in" ? SignIn : path === "/consent" ? Consent : Workspace;
  return (
    <>
      <Suspense>
        <View />
      </Suspense>
      <Toaster />
    </>
  );
}
