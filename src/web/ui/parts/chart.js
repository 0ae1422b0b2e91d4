// A plot over time, whose legend gives the values under the pointer.

import { div, fill } from "../dom.js";
import { moment } from "../format.js";
import { colour } from "../theme.js";
import { legend } from "./widgets.js";

/** @import { Tone } from "../theme.js" */
/** @import { View } from "../view.js" */
/** @typedef {{label: string, tone: Tone, values: (number | null)[], limit?: boolean}} Line a limit is dashed */
/** @typedef {{format: (value: number) => string, stacked?: boolean, height?: number, ticks?: number[]}} Style */

const FONT = "11px Inter, system-ui, sans-serif";
const DAY = 86400;
const TIME_LABELS = [
  [DAY, "{MMM} {D}"],
  [60, "{HH}:{mm}"],
  [0, "{HH}:{mm}:{ss}"],
];

/** Each line on top of those before it. @param {Line[]} lines */
function stack(lines) {
  /** @type {number[]} */
  let sums = [];
  return lines.map((line) => (sums = line.values.map((value, index) => (value ?? 0) + (sums[index] ?? 0))));
}

/** @param {Style} style @returns {uPlot.Axis[]} */
function axes(style) {
  const common = { stroke: colour("muted"), font: FONT, ticks: { show: false }, gap: 6 };
  return [
    { ...common, grid: { show: false }, size: 24, space: 80, values: TIME_LABELS },
    {
      ...common, grid: { stroke: colour("line"), width: 1 }, size: 52, space: 32, incrs: style.ticks,
      values: (_, ticks) => ticks.map((tick) => style.format(tick)),
    },
  ];
}

/** @param {Line} line @param {Style} style @returns {uPlot.Series} */
function series(line, style) {
  const stroke = colour(line.tone);
  if (line.limit) return { stroke, width: 1.25, dash: [5, 5], points: { show: false } };
  const hasGaps = line.values.includes(null);
  return {
    stroke, width: 1.5, spanGaps: true, fill: colour(line.tone, style.stacked ? 0.3 : 0.12),
    points: { show: hasGaps || line.values.length < 3, size: 4, fill: stroke },
  };
}

/** @param {View} view @param {Style} style */
export function chart(view, style) {
  const [area, key] = [div("plot"), div("")];
  const element = div("chart", area, key);
  const height = style.height ?? 170;
  area.style.height = `${height}px`;
  /** @type {uPlot | undefined} */
  let plot;
  /** @type {number[]} */
  let times = [];
  /** @type {Line[]} */
  let lines = [];
  let shape = "";

  const data = () => /** @type {uPlot.AlignedData} */ ([times, ...(style.stacked ? stack(lines) : lines.map((line) => line.values))]);

  function describe() {
    const index = plot?.cursor.idx ?? -1;
    const box = legend(lines.map(({ tone, label, values }) => {
      const value = index < 0 ? values.findLast((known) => known !== null) : values[index];
      return [tone, label, typeof value === "number" ? style.format(value) : "–"];
    }));
    fill(key, box);
    area.dataset.time = index < 0 ? "" : moment(times[index]);
  }

  function draw() {
    plot?.destroy();
    plot = undefined;
    if (!area.clientWidth || !lines.length) return;
    plot = new uPlot({
      width: area.clientWidth, height, padding: [8, 14, 0, 0], legend: { show: false }, axes: axes(style),
      cursor: { y: false, drag: { x: false }, points: { size: 6 }, sync: { key: "time" } },
      scales: { y: { range: (_, _least, most) => [0, Math.max(most ?? 0, 1) * 1.08] } },
      series: [{}, ...lines.map((line) => series(line, style))],
      bands: style.stacked ? lines.slice(1).map((_, below) => ({ series: [below + 2, below + 1] })) : [],
      hooks: { setCursor: [describe] },
    }, data(), area);
  }

  view.keepDrawn(area, draw);
  view.signal.addEventListener("abort", () => plot?.destroy());
  /** Shows these, and returns the chart's element. @param {number[]} newTimes @param {Line[]} newLines */
  return (newTimes, newLines) => {
    const oldShape = shape;
    [times, lines, shape] = [newTimes, newLines, newLines.map((line) => line.tone).join()];
    if (plot && shape === oldShape) plot.setData(data());
    else draw();
    describe();
    return element;
  };
}
