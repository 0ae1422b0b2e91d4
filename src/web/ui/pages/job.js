// One job: why it is as it is, its usage, output and timeline.

import { api } from "../api.js";
import { div, fill, h, muted } from "../dom.js";
import { brief, capital, count, duration, moment, size } from "../format.js";
import { jobButtons } from "../parts/actions.js";
import { chart } from "../parts/chart.js";
import { JOB_TONES, jobBadge, machineLink, requests } from "../parts/job_table.js";
import { whyCard } from "../parts/why.js";
import { card, choices, dot, facts, heading, notice, trail } from "../parts/widgets.js";
import { address } from "../view.js";

/** @import { Job, Schemas } from "../api.js" */
/** @import { Line } from "../parts/chart.js" */
/** @import { Tone } from "../theme.js" */
/** @import { View } from "../view.js" */

/** @type {Record<string, Tone>} */
const EVENT_TONES = { ...JOB_TONES, started: "blue", restarted: "blue", evicted: "amber" };
const MEGABYTE_TICKS = [0.1, 0.5, ...Array.from({ length: 24 }, (_, power) => 2 ** power)];

/** @param {Schemas["JobDetail"]["timeline"]} events */
function timeline(events) {
  return h("ol", { class: "timeline" }, events.map(({ time, event, text }, index) => {
    const pause = index ? time - events[index - 1].time : 0;
    return h("li", {}, dot(EVENT_TONES[event] ?? "grey"),
      div("pager", h("strong", {}, capital(event)), muted(pause > 0 && `+${duration(pause)} · `, moment(time))),
      text.toLowerCase() !== event && div("muted", text));
  }));
}

/** @param {Job} job */
function details(job) {
  const ending = job.exit_signal === undefined ? job.exit_code !== undefined && `Exit code ${job.exit_code}` : `Signal ${job.exit_signal}`;
  const dag = job.is_dag ? job.id.split(".")[0] : job.dag;
  return facts([
    ["Owner", h("a", { href: address("jobs", undefined, { owner: job.owner }) }, job.owner)],
    ["Batch", job.batch_name],
    ["Command", h("code", {}, `${job.command} ${job.arguments ?? ""}`)],
    ["Workflow", dag !== undefined && h("a", { href: address("dags", dag) }, job.dag_node ? `${dag}, node ${job.dag_node}` : "Show the graph")],
    ["Requests", requests(job)],
    ["Machine", machineLink(job)],
    ["Run time", job.starts > 0 && duration(job.run_seconds)],
    ["CPU time", job.cpu_seconds && duration(job.cpu_seconds)],
    ["Peak memory", job.memory_mb && size(job.memory_mb)],
    ["Starts", job.starts > 1 && count(job.starts)],
    ["Result", ending],
    ["Hold reason", job.hold_reason],
  ]);
}

/** @param {View} view @param {string} id @param {() => Job} job */
function usageCard(view, id, job) {
  const megabytes = { format: size, ticks: MEGABYTE_TICKS, height: 140 };
  const plots = /** @type {const} */ ([
    ["CPUs", "cpus", "blue", chart(view, { format: brief, height: 140 })],
    ["Memory", "memory_mb", "violet", chart(view, megabytes)],
    ["Disk", "disk_mb", "teal", chart(view, megabytes)],
  ]);
  const grid = div("usage");
  return card({ title: "Usage", note: "against what it requested" }, view.live(() => api.usage(id), (usage) => {
    if (usage.times.length < 2) {
      return notice("pulse", "Nothing to plot", job().starts ? "The job has not run for long enough." : "The job has not started.");
    }
    const charts = plots.map(([label, key, tone, plot]) => {
      const requested = job()[`request_${key}`];
      /** @type {Line[]} */
      const limit = requested ? [{ label: "Requested", tone: "grey", values: usage.times.map(() => requested), limit: true }] : [];
      return plot(usage.times, [{ label, tone, values: usage[key] }, ...limit]);
    });
    if (!grid.firstChild) fill(grid, charts);
    return grid;
  }));
}

/** It follows the end, unless the reader has scrolled up. @param {View} view @param {string} id */
function outputCard(view, id) {
  const stream = choices(view, "stream", [["stdout", "stdout"], ["stderr", "stderr"]]);
  const screen = h("pre", { class: "output", tabindex: 0 });
  return card({ title: "Output", tools: stream.element }, view.live(() => api.output(id, stream.current()), ({ text, truncated, note }) => {
    if (!text) return notice("terminal", "No output", capital(note ?? `The job has written nothing to ${stream.current()}.`));
    const following = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 20;
    fill(screen, truncated && "…", text);
    if (following) requestAnimationFrame(() => screen.scrollTo({ top: screen.scrollHeight }));
    return screen;
  }));
}

function attributeList() {
  /** @type {[string, string][]} */
  let attributes = [];
  const list = div("");
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter attributes", oninput: show });
  function show() {
    const wanted = filter.value.toLowerCase();
    fill(list, facts(attributes.filter((pair) => pair.join(" ").toLowerCase().includes(wanted))));
  }
  /** @param {Record<string, string>} latest */
  function update(latest) {
    attributes = Object.entries(latest).sort(([a], [b]) => a.localeCompare(b));
    show();
  }
  return { element: h("details", { class: "card attributes" }, h("summary", {}, "All attributes"), div("body", filter, list)), update };
}

/** @param {View} view @param {string} id */
export function jobPage(view, id) {
  const [status, buttons, about, events] = [h("span"), div("tools"), div(""), div("")];
  const attributes = attributeList();
  /** @type {Job} */
  let job;
  /** Made once the job is known to exist. @type {HTMLElement | undefined} */
  let body;
  const content = view.live(() => api.job(id), (detail) => {
    job = detail.job;
    fill(status, jobBadge(job));
    fill(buttons, detail.source === "queue" && jobButtons(view, [job]));
    fill(about, details(job));
    fill(events, timeline(detail.timeline));
    attributes.update(detail.attributes);
    return (body ??= div("stack",
      div("split",
        div("stack", whyCard(view, "jobs", id), usageCard(view, id, () => job), outputCard(view, id)),
        div("stack", card({ title: "Details" }, about), card({ title: "Timeline" }, events))),
      attributes.element));
  });
  return [heading([...trail("Jobs", address("jobs"), id), status], buttons), content];
}
