// The list of workflows, and one with its graph.

import { api } from "../api.js";
import { div, fill, h, muted } from "../dom.js";
import { count, plural } from "../format.js";
import { jobButtons } from "../parts/actions.js";
import { graph, NODE_STATES } from "../parts/graph.js";
import { jobBadge, jobColumns } from "../parts/job_table.js";
import { bar, card, heading, legend, notice, pager, searchField, table, trail } from "../parts/widgets.js";
import { address } from "../view.js";

/** @import { Job, Schemas } from "../api.js" */
/** @import { View } from "../view.js" */

/** @param {Job[]} jobs */
function dagTable(jobs) {
  const columns = jobColumns((job) => address("dags", job.id.split(".")[0]));
  return table(columns.filter(({ title }) => title !== "Requests" && title !== "Machine"), jobs);
}

/** @param {View} view */
export function dagsPage(view) {
  const pages = pager(view);
  const queued = view.live(() => api.jobs({ is_dag: true, q: view.query.q }), ({ jobs, next }) =>
    jobs.length
      ? [dagTable(jobs), next && muted("There are more. Search to find them.")]
      : notice("graph", "No workflows in the queue", "Start one with ", h("code", {}, "condor_submit_dag"), "."));
  const finished = view.live(() => api.jobs({ is_dag: true, source: "history", q: view.query.q, cursor: view.query.cursor }), ({ jobs, next }) =>
    jobs.length
      ? [dagTable(jobs), pages(`${plural(jobs.length, "workflow")} on this page`, next)]
      : notice("graph", "No finished workflows", "Workflows come here when they leave the queue."));
  return [
    heading("Workflows"), div("tools", searchField(view, "Search by ID, owner or name")),
    card({ title: "In the queue" }, queued), card({ title: "Finished" }, finished),
  ];
}

/** @param {Schemas["Dag"]} dag */
function progress({ counts, total, truncated, nodes }) {
  const present = Object.entries(NODE_STATES).filter(([state]) => counts[state]);
  return [
    div("pager", h("strong", {}, `${count(counts.done ?? 0)} of ${plural(total, "node")} done`),
      legend(present.map(([state, [tone, label]]) => [tone, label, count(counts[state])]))),
    bar(total, present.filter(([state]) => state !== "waiting").map(([state, [tone]]) => [tone, counts[state]])),
    truncated && div("banner amber", `The graph shows the first ${count(nodes.length)} nodes.`),
  ];
}

/** @param {View} view @param {string} cluster */
export function dagPage(view, cluster) {
  const [status, buttons, summary, picture] = [div("tools"), div("tools"), div("stack"), div("")];
  const draw = graph(view);
  const body = div("stack", summary, picture);
  const drawing = () => view.live(() => api.dag(cluster), (dag) => {
    if (!dag.nodes.length) return notice("graph", "No nodes yet", "The workflow has not been read.");
    fill(summary, progress(dag));
    const drawn = draw(dag);
    if (!picture.firstChild) picture.append(drawn);
    return body;
  });
  const nodeJobs = h("a", { class: "button" }, "Its nodes' jobs");
  const links = [nodeJobs, h("a", { class: "button", href: address("jobs", `${cluster}.0`) }, "Its own job")];
  /** Made once the workflow is known to exist. @type {HTMLElement | undefined} */
  let panel;
  const content = view.live(() => api.job(`${cluster}.0`), ({ job, source }) => {
    if (!job.is_dag) return notice("graph", "Not a workflow", h("a", { href: address("jobs", job.id) }, `Job ${job.id}`), " does not run a DAG.");
    fill(status, jobBadge(job), muted(job.batch_name));
    fill(buttons, source === "queue" && jobButtons(view, [job]));
    nodeJobs.href = address("jobs", undefined, { dag: cluster, source });
    return (panel ??= card({ title: "Graph", tools: links }, drawing()));
  });
  return [heading([...trail("Workflows", address("dags"), cluster), status], buttons), content];
}
