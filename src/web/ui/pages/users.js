// Who has jobs, and what share of the pool each gets.

import { api } from "../api.js";
import { div, h, muted } from "../dom.js";
import { brief, count, percent } from "../format.js";
import { TRENDS, trends } from "../parts/trends.js";
import { bar, card, heading, notice, table } from "../parts/widgets.js";
import { address } from "../view.js";

/** @import { Schemas } from "../api.js" */
/** @import { View } from "../view.js" */

/** A job in an accounting group is charged to that name, and not to its owner's. @param {string} name */
function jobsOf(name) {
  return address("jobs", undefined, { q: `= (AccountingGroup ?: Owner) == ${JSON.stringify(name)}` });
}

/** @param {Schemas["Pool"]} pool */
function userTable({ users, cpus }) {
  if (!users.length) return notice("users", "Nobody has jobs in the queue", "Users appear here once they submit.");
  const busiestFirst = users.toSorted((a, b) => b.running - a.running || a.name.localeCompare(b.name));
  return table([
    { title: "User", cell: (user) => h("a", { href: jobsOf(user.name) }, user.name) },
    {
      title: "Share of the pool's CPUs", classes: "fill wide-only",
      cell: ({ cpus: used = 0 }) => div("share", bar(cpus.total, [["blue", used]]), muted(percent(used, cpus.total))),
    },
    { title: "Running", cell: (user) => count(user.running), classes: "number" },
    { title: "Idle", cell: (user) => count(user.idle), classes: "number" },
    { title: "Held", cell: (user) => count(user.held), classes: "number" },
    { title: "Priority", cell: (user) => (user.priority === undefined ? muted("–") : brief(user.priority)), classes: "number" },
  ], busiestFirst);
}

/** @param {View} view */
export function usersPage(view) {
  const history = trends(view, [TRENDS.share]);
  return [
    heading("Users", history.range),
    history.element,
    card({ title: "Now", note: "a lower priority figure is served first" }, view.live(api.pool, userTable)),
  ];
}
