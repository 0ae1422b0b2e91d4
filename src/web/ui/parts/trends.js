// The pool's history: throughput, waiting, and share by user.

import { api } from "../api.js";
import { div, fill } from "../dom.js";
import { brief, duration } from "../format.js";
import { chart } from "./chart.js";
import { card, choices, notice } from "./widgets.js";

/** @import { Schemas } from "../api.js" */
/** @import { Tone } from "../theme.js" */
/** @import { View } from "../view.js" */
/** @import { Line, Style } from "./chart.js" */
/** @typedef {{title: string, note: string, nothing: string, style: Style, lines: (series: Schemas["Series"]) => Line[]}} Trend */

const PERIOD_MS = 5000;
/** @type {Tone[]} */
const USER_TONES = ["blue", "violet", "teal", "amber", "pink", "green", "red", "grey"];
const SECOND_TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400, 604800, 2592000];

/** Colours go by name, so that they stay put when one user overtakes another. @param {Schemas["Series"]} series @returns {Line[]} */
function userLines({ users }) {
  const byName = users.toSorted((a, b) => a.name.localeCompare(b.name));
  const named = byName.filter((user) => user.name !== "(others)");
  return [...named, ...byName.filter((user) => !named.includes(user))]
    .map((user, index) => ({ label: user.name, tone: USER_TONES[index] ?? "empty", values: user.running }));
}

/**
 * The last step is not over, and would look like a collapse. It is left out unless it is all that there is.
 * @param {Schemas["Series"]} series @returns {Line[]}
 */
function throughputLines({ completed, failed, step }) {
  const end = [completed, failed].some((counts) => counts.slice(0, -1).some(Boolean)) ? -1 : undefined;
  const perMinute = (/** @type {number[]} */ counts) => counts.slice(0, end).map((jobs) => (jobs * 60) / step);
  return [{ label: "Completed", tone: "green", values: perMinute(completed) }, { label: "Failed or removed", tone: "red", values: perMinute(failed) }];
}

/** @satisfies {Record<string, Trend>} */
export const TRENDS = {
  throughput: {
    title: "Throughput", note: "jobs ended a minute", nothing: "No job ended", style: { format: brief },
    lines: throughputLines,
  },
  share: {
    title: "Share by user", note: "running jobs", nothing: "No job ran", style: { format: brief, stacked: true }, lines: userLines,
  },
  waiting: {
    title: "Waiting", note: "jobs in the queue", nothing: "No job waited", style: { format: brief },
    lines: ({ idle, held }) => [{ label: "Idle", tone: "amber", values: idle }, { label: "Held", tone: "violet", values: held }],
  },
  wait: {
    title: "Time to start", note: "mean, of the jobs that ended", nothing: "No job ended", style: { format: duration, ticks: SECOND_TICKS },
    lines: (series) => [{ label: "Wait", tone: "teal", values: series.wait_seconds }],
  },
};

/** @param {Line} line */
function hasData({ values }) {
  return values.some(Boolean) || (values.includes(null) && values.includes(0));
}

/** Cards for some trends, and the buttons that choose their range. @param {View} view @param {Trend[]} wanted */
export function trends(view, wanted) {
  const range = choices(view, "range", [["15m", "15m"], ["1h", "1h"], ["6h", "6h"], ["24h", "24h"], ["7d", "7d"]]);
  const panels = wanted.map((trend) => ({ trend, plot: chart(view, trend.style), body: div("trend") }));
  const grid = div("trends", panels.map(({ trend, body }) => card(trend, body)));
  const element = view.live(() => api.series(range.current()), (series) => {
    for (const { trend, plot, body } of panels) {
      const lines = trend.lines(series);
      const content = lines.some(hasData) ? plot(series.times, lines) : notice("pulse", trend.nothing, `in the last ${range.current()}`);
      if (content !== body.firstChild) fill(body, content);
    }
    return grid;
  }, PERIOD_MS);
  return { range: range.element, element };
}
