// The shell: signing in, the side bar, and which page an address means.

import { api, ApiError, forgetToken, hasToken, keepToken } from "./api.js";
import { div, fill, h, icon } from "./dom.js";
import { dagPage, dagsPage } from "./pages/dags.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { machinePage, machinesPage } from "./pages/machines.js";
import { overviewPage } from "./pages/overview.js";
import { usersPage } from "./pages/users.js";
import { iconButton, notice } from "./parts/widgets.js";
import { restoreTheme, switchTheme } from "./theme.js";
import { address, failure, View } from "./view.js";

/** @import { Me } from "./api.js" */
/** @import { Child, Icon } from "./dom.js" */

/** @type {{path: string, title: string, icon: Icon, all: (view: View) => Child[], one?: (view: View, id: string) => Child[]}[]} */
const SECTIONS = [
  { path: "", title: "Overview", icon: "pulse", all: overviewPage },
  { path: "jobs", title: "Jobs", icon: "jobs", all: jobsPage, one: jobPage },
  { path: "dags", title: "Workflows", icon: "graph", all: dagsPage, one: dagPage },
  { path: "machines", title: "Machines", icon: "machines", all: machinesPage, one: machinePage },
  { path: "users", title: "Users", icon: "users", all: usersPage },
];

const [page, nav, account] = ["page", "nav", "account"].map((id) => /** @type {Element} */ (document.getElementById(id)));
/** @type {Me | undefined} */
let me;
/** @type {View | undefined} */
let view;

/** @param {string} [current] */
function showSideBar(current) {
  const links = SECTIONS.map((section) =>
    h("a", { href: address(section.path), "aria-current": section.path === current && "page" }, icon(section.icon), section.title));
  fill(nav, me && links);
  fill(account,
    h("span", { class: "who", title: me && `${me.user} on ${me.pool}, Kuntur ${me.version}` }, me?.user),
    iconButton("theme", "Switch between light and dark", switchTheme),
    me && iconButton("leave", "Sign out", () => signOut(false)));
}

/** @param {boolean} refused */
function signOut(refused) {
  forgetToken();
  view?.close();
  me = undefined;
  const field = h("input", { type: "password", placeholder: "Token", "aria-label": "Token", required: true, pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    keepToken(field.value.trim());
    route();
  };
  const box = notice("lock", "Sign in", "Open the link that ", h("code", {}, "kuntur web"), " printed, or paste one of the pool's tokens.");
  box.append(h("form", { class: "tools", onsubmit }, field, h("button", { class: "solid blue" }, "Sign in")));
  document.title = "Sign in · Kuntur";
  showSideBar();
  fill(page, refused && div("banner red", "That token is wrong or no longer valid."), div("card", box));
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {Me} user */
function showPage(user) {
  const [, path = "", encodedId, query = ""] = location.hash.match(/^#\/([^/?]*)(?:\/([^?]+))?\/?(\?.*)?$/) ?? [];
  const id = encodedId && decoded(encodedId);
  const section = SECTIONS.find((candidate) => candidate.path === path);
  view?.close();
  view = new View(user, path, id, Object.fromEntries(new URLSearchParams(query)));
  const content = id ? section?.one?.(view, id) : section?.all(view);
  document.title = [id, section?.title, "Kuntur"].filter(Boolean).join(" · ");
  showSideBar(path);
  fill(page, view.banner, content ?? div("card", notice("search", "No such page", h("a", { href: "#/" }, "Go to the overview"))));
  scrollTo(0, 0);
}

async function route() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    keepToken(token);
    history.replaceState(null, "", "#/");
    me = undefined;
  }
  if (!hasToken()) return signOut(false);
  try {
    me ??= await api.me();
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return;
    showSideBar();
    return fill(page, div("card", failure(error, route)));
  }
  showPage(me);
}

restoreTheme();
addEventListener("hashchange", route);
addEventListener("token-refused", () => signOut(true));
route();
