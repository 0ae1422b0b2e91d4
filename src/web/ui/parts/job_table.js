// How jobs are listed, on any page.

import { h, muted } from "../dom.js";
import { ago, count, duration, moment, size } from "../format.js";
import { address } from "../view.js";
import { badge } from "./widgets.js";

/** @import { Job } from "../api.js" */
/** @import { Tone } from "../theme.js" */
/** @import { Column } from "./widgets.js" */

/** @type {Record<Job["status"], Tone>} */
export const JOB_TONES = {
  idle: "amber", running: "blue", suspended: "teal", held: "violet", completed: "green", failed: "red", removed: "grey",
};

/** @param {Job} job */
export function jobBadge(job) {
  return badge(JOB_TONES[job.status], job.status);
}

/** @param {Job} job */
export function machineLink({ machine }) {
  return machine && h("a", { href: address("machines", machine) }, machine);
}

/** @param {Job} job */
export function requests({ request_cpus: cpus, request_memory_mb: memory, request_gpus: gpus }) {
  return [cpus && `${count(cpus)} CPU`, memory && size(memory), gpus && `${count(gpus)} GPU`].filter(Boolean).join(" · ");
}

/** @param {Job} job */
function description(job) {
  const command = `${job.command.split("/").at(-1)} ${job.arguments ?? ""}`;
  const name = job.dag_node ?? job.batch_name;
  return h("span", { title: job.hold_reason ?? command }, name ? `${name} ` : command, name && !job.is_dag && muted(command));
}

/** @param {(job: Job) => string} target where a job's id leads @returns {Column<Job>[]} */
export function jobColumns(target = (job) => address("jobs", job.id)) {
  return [
    { title: "ID", cell: (job) => h("a", { href: target(job) }, job.id) },
    { title: "Status", cell: jobBadge },
    { title: "Name", cell: description, classes: "fill" },
    { title: "Owner", cell: (job) => job.owner, classes: "wide-only" },
    { title: "Requests", cell: (job) => muted(requests(job)), classes: "wide-only" },
    { title: "Machine", cell: (job) => machineLink(job) || muted("–"), classes: "wide-only" },
    { title: "Run time", cell: (job) => (job.starts ? duration(job.run_seconds) : muted("–")), classes: "number wide-only" },
    {
      title: "Submitted", classes: "number wide-only",
      cell: (job) => h("span", { class: "muted", title: moment(job.submitted_at) }, ago(job.submitted_at)),
    },
  ];
}
