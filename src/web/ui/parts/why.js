// The answer of `kuntur why`.

import { api } from "../api.js";
import { div, h } from "../dom.js";
import { card } from "./widgets.js";

/** @import { View } from "../view.js" */

const PERIOD_MS = 5000;
/** @type {Record<string, string>} */
const TONES = { well: "green", waiting: "amber", stuck: "red" };

/** @param {string[]} sentences */
function list(sentences) {
  return sentences.length > 0 && h("ul", {}, sentences.map((sentence) => h("li", {}, sentence)));
}

/** @param {View} view @param {"jobs" | "machines"} kind @param {string} id */
export function whyCard(view, kind, id) {
  return card({ title: "Why" }, view.live(() => api.why(kind, id), (why) =>
    div(`why ${TONES[why.outlook] ?? "grey"}`,
      h("p", {}, why.summary), list(why.details), why.advice.length > 0 && h("h3", {}, "What to do"), list(why.advice)), PERIOD_MS));
}
