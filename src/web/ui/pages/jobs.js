// The queue or history, a page at a time.

import { api } from "../api.js";
import { div, fill, h, muted } from "../dom.js";
import { capital, count, plural } from "../format.js";
import { jobButtons } from "../parts/actions.js";
import { jobColumns } from "../parts/job_table.js";
import { choices, heading, notice, pager, searchField, table } from "../parts/widgets.js";
import { address } from "../view.js";

/** @import { Job } from "../api.js" */
/** @import { Column } from "../parts/widgets.js" */
/** @import { View } from "../view.js" */

const STATUSES = { queue: ["running", "idle", "held"], history: ["completed", "failed", "removed"] };
const SCOPES = { owner: "Owner", machine: "Machine", dag: "Workflow" };

/** A column of check boxes, and the buttons that act on what is ticked. @param {View} view */
function selection(view) {
  /** @type {Set<string>} */
  let ticked = new Set();
  const tools = div("tools");

  /** @param {Job[]} jobs @returns {Column<Job>} */
  function column(jobs) {
    ticked = new Set(jobs.map((job) => job.id).filter((id) => ticked.has(id)));
    /** @param {string} label @param {Job[]} covered */
    const checkBox = (label, covered) => h("input", {
      type: "checkbox", "aria-label": label,
      onchange: (event) => {
        for (const { id } of covered) ticked[event.target.checked ? "add" : "delete"](id);
        show();
      },
    });
    const all = checkBox("Select all on this page", jobs);
    const boxes = new Map(jobs.map((job) => [job.id, checkBox(`Select ${job.id}`, [job])]));
    function show() {
      boxes.forEach((box, id) => (box.checked = ticked.has(id)));
      all.checked = ticked.size === jobs.length;
      fill(tools, ticked.size > 0 && [muted(`${ticked.size} selected`), ...jobButtons(view, jobs.filter((job) => ticked.has(job.id)))]);
    }
    show();
    return { title: all, cell: (job) => boxes.get(job.id) };
  }
  return { tools, column };
}

/** Links that each drop one limit that another page has set. @param {View} view */
function scopes(view) {
  return Object.entries(SCOPES).filter(([key]) => view.query[key]).map(([key, label]) =>
    h("a", { class: "button", title: "Remove this filter", href: address("jobs", undefined, { ...view.query, [key]: "", cursor: "" }) },
      muted(label), view.query[key], muted("×")));
}

/** @param {View} view @param {string} source */
function nothing(view, source) {
  if (["q", "status", "cursor", ...Object.keys(SCOPES)].some((key) => view.query[key])) {
    const other = source === "queue" ? "history" : "queue";
    return notice("search", "No jobs match", "Change the search, or ",
      h("a", { href: address("jobs", undefined, { ...view.query, source: other, status: "", cursor: "" }) }, `look in the ${other}`), ".");
  }
  if (source === "history") return notice("jobs", "No job has finished yet", "Jobs come here when they leave the queue.");
  return notice("jobs", "The queue is empty", "Try ", h("code", {}, "kuntur run -- hostname"), ", or submit a file with ", h("code", {}, "kuntur submit"), ".");
}

/** @param {View} view */
export function jobsPage(view) {
  const source = view.query.source === "history" ? "history" : "queue";
  const statuses = choices(view, "status", [["", "All"], ...STATUSES[source].map((status) => /** @type {[string, string]} */ ([status, capital(status)]))]);
  const sources = Object.keys(STATUSES).map((name) => h("button", {
    "aria-pressed": String(name === source),
    onclick: () => (location.hash = address("jobs", undefined, { ...view.query, source: name, status: "", cursor: "" })),
  }, capital(name)));
  const [selected, pages] = [selection(view), pager(view)];

  function load() {
    const { q = "", owner, machine, dag, cursor } = view.query;
    const search = q.startsWith("=") ? { constraint: q.slice(1) } : { q };
    return api.jobs({ source, status: statuses.current(), owner, machine, dag, cursor, ...search });
  }

  const list = view.live(load, ({ jobs, next, total }) => {
    const ticks = source === "queue" && view.me.can_write ? [selected.column(jobs)] : [];
    if (!jobs.length) return nothing(view, source);
    const summary = total === undefined ? `${plural(jobs.length, "job")} on this page` : `${count(jobs.length)} of ${plural(total, "job")}`;
    return [table([...ticks, ...jobColumns()], jobs), pages(summary, next)];
  });
  return [
    heading("Jobs", selected.tools),
    div("tools", div("choices", sources), searchField(view, "Search by ID, owner, command or name, or = expression"), scopes(view), statuses.element),
    div("card", div("body", list)),
  ];
}
