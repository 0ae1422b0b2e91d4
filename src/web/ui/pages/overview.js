// The first page: the pool at a glance.

import { api } from "../api.js";
import { div, h, muted } from "../dom.js";
import { count, percent, plural, size } from "../format.js";
import { machineMap, noMachines } from "../parts/machine_map.js";
import { TRENDS, trends } from "../parts/trends.js";
import { card, heading, stat } from "../parts/widgets.js";
import { address } from "../view.js";

/** @import { Schemas } from "../api.js" */
/** @import { View } from "../view.js" */

/** @param {Schemas["Pool"]} pool */
function figures({ jobs, users, machines, cpus, memory_mb: memory }) {
  const ofJobs = /** @type {const} */ ([["running", "Running", "blue"], ["idle", "Idle", "amber"], ["held", "Held", "violet"]]);
  const troubles = [machines.unhealthy && `${count(machines.unhealthy)} unhealthy`, machines.draining && `${count(machines.draining)} draining`];
  const href = address("machines");
  return div("stats",
    ofJobs.map(([status, label, tone]) => stat({ label, tone, value: count(jobs[status]), href: address("jobs", undefined, { status }) },
      jobs[status] ? `jobs of ${plural(users.filter((user) => user[status]).length, "user")}` : "no jobs")),
    stat({ label: "Machines", tone: machines.unhealthy ? "red" : "green", value: count(machines.total), href },
      troubles.filter(Boolean).join(", ") || (machines.total ? "all healthy" : "none has joined")),
    stat({ label: "CPUs in use", tone: "teal", value: percent(cpus.used, cpus.total), href }, `${count(cpus.used)} of ${count(cpus.total)}`),
    stat({ label: "Memory in use", tone: "teal", value: percent(memory.used, memory.total), href }, `${size(memory.used)} of ${size(memory.total)}`));
}

/** @param {View} view */
export function overviewPage(view) {
  const history = trends(view, Object.values(TRENDS));
  const map = machineMap(view);
  return [
    heading([h("h1", {}, "Overview"), muted(view.me.pool)], history.range),
    view.live(api.pool, figures),
    card({ title: "Machines", note: "by use and health", tools: h("a", { href: address("machines") }, "List") },
      view.live(api.machines, (machines) => (machines.length ? map(machines) : noMachines()))),
    history.element,
  ];
}
