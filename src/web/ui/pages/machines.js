// All machines, and one with its jobs.

import { api, ApiError } from "../api.js";
import { div, fill, h, muted } from "../dom.js";
import { ago, count, plural, size } from "../format.js";
import { machineButton } from "../parts/actions.js";
import { jobColumns } from "../parts/job_table.js";
import { machineBadge, machineMap, machineMeters, noMachines } from "../parts/machine_map.js";
import { whyCard } from "../parts/why.js";
import { card, choices, facts, heading, meter, notice, pager, searchField, table, trail } from "../parts/widgets.js";
import { address } from "../view.js";

/** @import { Machine } from "../api.js" */
/** @import { Column } from "../parts/widgets.js" */
/** @import { View } from "../view.js" */

const PAGE_SIZE = 50;
/** @type {Column<Machine>[]} */
const COLUMNS = [
  { title: "Name", cell: ({ name }) => h("a", { href: address("machines", name) }, name) },
  { title: "State", cell: machineBadge },
  { title: "CPUs", cell: ({ cpus }) => meter(cpus, count) },
  { title: "Memory", cell: (machine) => meter(machine.memory_mb, size), classes: "wide-only" },
  { title: "GPUs", cell: ({ gpus }) => (gpus.total ? meter(gpus, count) : muted("–")), classes: "wide-only" },
  { title: "Jobs", cell: ({ jobs }) => count(jobs), classes: "number wide-only" },
  { title: "Note", cell: ({ reason, platform }) => reason || muted(platform), classes: "fill wide-only" },
];

/** @param {View} view */
export function machinesPage(view) {
  const state = choices(view, "state", [["", "All"], ["busy", "Busy"], ["idle", "Idle"], ["drain", "Draining"], ["unhealthy", "Unhealthy"]]);
  const [map, pages] = [machineMap(view), pager(view)];
  const [picture, rows] = [div(""), div("stack")];
  const both = div("stack", card({ title: "Map", note: "by use and health" }, picture), div("card", div("body", rows)));
  const content = view.live(api.machines, (all) => {
    if (!all.length) return div("card", noMachines());
    const wanted = (view.query.q ?? "").toLowerCase();
    const machines = all.filter((machine) => machine.state.startsWith(state.current()) && machine.name.toLowerCase().includes(wanted));
    if (!machines.length) return div("card", notice("search", "No machines match", "Change the search or the state."));
    const drawn = map(machines);
    if (drawn !== picture.firstChild) fill(picture, drawn);
    const first = Math.max(0, Math.min(Number(view.query.cursor) || 0, machines.length - 1));
    const end = Math.min(first + PAGE_SIZE, machines.length);
    fill(rows, table(COLUMNS, machines.slice(first, end)),
      pages(`${count(first + 1)}–${count(end)} of ${plural(machines.length, "machine")}`, end < machines.length ? String(end) : null));
    return both;
  });
  return [heading("Machines"), div("tools", searchField(view, "Search by name"), state.element), content];
}

/** @param {string} name */
async function findMachine(name) {
  const machine = (await api.machines()).find((candidate) => candidate.name === name);
  if (!machine) throw new ApiError(404, `The pool has no machine named ${name}.`);
  return machine;
}

/** @param {View} view @param {string} machine */
function jobsCard(view, machine) {
  const history = h("a", { href: address("jobs", undefined, { machine, source: "history" }) }, "Earlier jobs");
  return card({ title: "Running here", tools: history }, view.live(() => api.jobs({ machine, status: "running" }), ({ jobs, next }) =>
    jobs.length
      ? [table(jobColumns(), jobs), next && h("a", { href: address("jobs", undefined, { machine }) }, "Show all")]
      : notice("jobs", "No jobs", "None of this access point's jobs runs here.")));
}

/** @param {View} view @param {string} name */
export function machinePage(view, name) {
  const [status, button, about] = [h("span"), div(""), div("stack")];
  /** Made once the machine is known to exist. @type {HTMLElement | undefined} */
  let body;
  const content = view.live(() => findMachine(name), (machine) => {
    fill(status, machineBadge(machine));
    fill(button, machineButton(view, machine));
    fill(about, machineMeters(machine), meter(machine.disk_mb, size, "Disk"), facts([
      ["Reason", machine.reason],
      ["Load", machine.load?.toFixed(2)],
      ["Platform", machine.platform],
      ["Started", machine.started_at && ago(machine.started_at)],
    ]));
    return (body ??= div("stack",
      div("columns", whyCard(view, "machines", name), card({ title: "Resources", note: "given to jobs" }, about)), jobsCard(view, name)));
  });
  return [heading([...trail("Machines", address("machines"), name), status], button), content];
}
