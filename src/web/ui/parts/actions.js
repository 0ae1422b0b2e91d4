// Hold, release, remove and drain. Whatever stops running jobs asks first.

import { api } from "../api.js";
import { div, h, icon, muted } from "../dom.js";
import { capital, plural } from "../format.js";
import { messageOf } from "../view.js";

/** @import { Job, Machine } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { View } from "../view.js" */

const TOAST_MS = { green: 4000, red: 12000 };
/** @satisfies {Record<string, {past: string, from: Job["status"][], warning: string}>} */
const ACTIONS = {
  hold: { past: "Held", from: ["idle", "running", "suspended"], warning: "A held job stops, and waits until it is released." },
  release: { past: "Released", from: ["held"], warning: "" },
  remove: { past: "Removed", from: ["idle", "running", "suspended", "held"], warning: "A removed job stops and leaves the queue. This cannot be undone." },
};

/** @param {"green" | "red"} tone @param {string} text */
function toast(tone, text) {
  const box = div(`banner ${tone}`, text);
  document.getElementById("toasts")?.append(box);
  setTimeout(() => box.remove(), TOAST_MS[tone]);
}

/**
 * Gives the reason that the user typed, or null if they cancelled.
 * @param {string} verb @param {string} subject @param {string} warning @param {...Child} fields
 * @returns {Promise<{reason?: string} | null>}
 */
function ask(verb, subject, warning, ...fields) {
  const reason = h("input", { type: "text", name: "reason", autocomplete: "off" });
  const dialog = h("dialog", {}, h("form", { method: "dialog", class: "stack" },
    h("h2", {}, `${capital(verb)} ${subject}?`), muted(warning), fields, h("label", {}, "Reason (optional)", reason),
    div("tools", h("button", { value: "yes", class: `solid ${verb === "remove" ? "red" : "blue"}` }, capital(verb)), h("button", {}, "Cancel"))));
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes" ? { reason: reason.value || undefined } : null);
  }));
}

/** @param {View} view @param {keyof typeof ACTIONS} action @param {Job[]} jobs */
async function actOnJobs(view, action, jobs) {
  const { past, warning } = ACTIONS[action];
  const name = (/** @type {Job[]} */ some) => (some.length === 1 ? `job ${some[0].id}` : plural(some.length, "job"));
  const answer = warning ? await ask(action, name(jobs), warning) : {};
  if (!answer) return;
  const [done, failed, errors] = /** @type {[Job[], Job[], unknown[]]} */ ([[], [], []]);
  for (const job of jobs) {
    try {
      await api.act(job.id, action, answer.reason);
      done.push(job);
    } catch (error) {
      failed.push(job);
      errors.push(error);
    }
  }
  if (done.length) toast("green", `${past} ${name(done)}.`);
  if (failed.length) toast("red", `Could not ${action} ${name(failed)}. ${messageOf(errors[0])}`);
  view.refresh();
}

/** Each acts on those of the jobs that it suits. @param {View} view @param {Job[]} jobs */
export function jobButtons(view, jobs) {
  if (!view.me.can_write) return [];
  return /** @type {(keyof typeof ACTIONS)[]} */ (Object.keys(ACTIONS)).map((action) => {
    const suited = jobs.filter((job) => ACTIONS[action].from.some((status) => status === job.status));
    const onclick = () => actOnJobs(view, action, suited);
    return h("button", { class: action === "remove" && "red", disabled: !suited.length, onclick }, icon(action), capital(action));
  });
}

/** @param {View} view @param {Promise<unknown>} request @param {string} success */
async function announce(view, request, success) {
  await request.then(() => toast("green", success), (error) => toast("red", messageOf(error)));
  view.refresh();
}

/** @param {View} view @param {string} name */
async function drain(view, name) {
  const how = h("select", {},
    h("option", { value: "graceful" }, "Give them their retirement time"),
    h("option", { value: "quick" }, "Ask them to stop now"),
    h("option", { value: "fast" }, "Kill them now"));
  const after = h("select", {}, h("option", { value: "" }, "Stay drained"), h("option", { value: "resume" }, "Take jobs again"));
  const answer = await ask("drain", name, "It takes no new jobs. Jobs that it stops go back to the queue.",
    h("label", {}, "Running jobs", how), h("label", {}, "Once it is empty", after));
  if (answer) await announce(view, api.drain(name, { ...answer, how: how.value, resume: Boolean(after.value) }), `Draining ${name}.`);
}

/** @param {View} view @param {Machine} machine */
export function machineButton(view, { name, state }) {
  if (!view.me.can_administer) return null;
  if (state !== "draining" && state !== "drained") return h("button", { onclick: () => drain(view, name) }, icon("drain"), "Drain");
  return h("button", { onclick: () => announce(view, api.resume(name), `Cancelled the drain of ${name}.`) }, icon("release"), "Resume");
}
