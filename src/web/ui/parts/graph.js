// A DAG's graph, which can be zoomed and scrolled.

import { div, fill, svg } from "../dom.js";
import { address } from "../view.js";
import { arrange } from "./layers.js";
import { iconButton } from "./widgets.js";

/** @import { Schemas } from "../api.js" */
/** @import { Tone } from "../theme.js" */
/** @import { View } from "../view.js" */
/** @typedef {Schemas["Dag"]["nodes"][number]} DagNode */
/** @typedef {{x: number, y: number, row: number, layer: number}} Point */

const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [140, 42, 192, 54, 32];
const MOST_LETTERS = 16;
const [LEAST_FIT, ZOOM_STEP] = [0.55, 1.4];
/** @type {Record<DagNode["state"], [Tone, string]>} */
export const NODE_STATES = {
  done: ["green", "Done"], failed: ["red", "Failed"], submitted: ["blue", "Submitted"], pre: ["teal", "PRE script"],
  post: ["teal", "POST script"], ready: ["amber", "Ready"], futile: ["pink", "Cannot run"], waiting: ["grey", "Waiting"],
};

/** @param {DagNode} node @param {Point} at */
function box({ name, state, cluster, retries }, { x, y }) {
  const [tone, label] = NODE_STATES[state];
  const letters = [...name];
  return svg("a", { class: `node ${tone}`, href: cluster ? address("jobs", `${cluster}.0`) : undefined, transform: `translate(${x} ${y})` },
    svg("title", {}, name),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 7 }),
    svg("text", { x: 12, y: 18 }, letters.length > MOST_LETTERS ? `${letters.slice(0, MOST_LETTERS - 1).join("")}…` : name),
    svg("text", { x: 12, y: 33, class: "state" }, retries ? `${label}, retry ${retries}` : label));
}

/** An edge that skips a layer runs between two rows, so as not to hide behind their nodes. @param {Point} from @param {Point} to */
function curve(from, to) {
  const gap = COLUMN - WIDTH;
  const [x, y, endX, endY] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const bend = (/** @type {number} */ left, /** @type {number} */ a, /** @type {number} */ b) =>
    `C${left + gap / 2} ${a} ${left + gap / 2} ${b} ${left + gap} ${b}`;
  const arrow = "m-5 -3.5l5 3.5l-5 3.5";
  if (endX - x === gap) return `M${x} ${y}${bend(x, y, endY)}${arrow}`;
  const fannedOut = to.layer === from.layer + 1;
  const lane = (fannedOut && Math.abs(from.row) < Math.abs(to.row) ? endY : y) - ROW / 2;
  return `M${x} ${y}${bend(x, y, lane)}H${endX - gap}${bend(endX - gap, lane, endY)}${arrow}`;
}

/** @param {View} view */
export function graph(view) {
  const picture = svg("svg", { role: "group", "aria-label": "The graph" });
  const frame = div("frame", picture);
  let [width, zoom] = [1, 0];

  const scale = () => zoom || Math.min(1, Math.max(LEAST_FIT, frame.clientWidth / width));
  const resize = () => picture.style.setProperty("width", `${Math.floor(width * scale())}px`);
  const zoomBy = (/** @type {number} */ factor) => () => {
    zoom = Math.min(2, Math.max(0.05, scale() * factor));
    resize();
  };
  const element = div("graph", frame,
    div("zoom card", iconButton("minus", "Zoom out", zoomBy(1 / ZOOM_STEP)), iconButton("plus", "Zoom in", zoomBy(ZOOM_STEP))));
  view.keepDrawn(frame, resize);

  /** @param {Schemas["Dag"]} dag */
  return ({ nodes, edges }) => {
    const { places, columns, rows } = arrange(nodes.length, edges);
    const points = new Map([...places].map(([node, place]) =>
      [node, { ...place, x: MARGIN + place.column * COLUMN, y: MARGIN + (place.row + (rows - 1) / 2) * ROW }]));
    const curves = edges.map(([parent, child]) => {
      const [from, to] = [points.get(parent), points.get(child)];
      return from && to ? curve(from, to) : "";
    });
    width = 2 * MARGIN + (columns - 1) * COLUMN + WIDTH;
    picture.setAttribute("viewBox", `0 0 ${width} ${2 * MARGIN + (rows - 1) * ROW + HEIGHT}`);
    fill(picture, svg("path", { class: "edges", d: curves.join("") }), [...points].map(([node, at]) => box(nodes[node], at)));
    resize();
    // A tall graph opens at its middle, where its first nodes are.
    if (!frame.isConnected) requestAnimationFrame(() => frame.scrollTo({ top: (frame.scrollHeight - frame.clientHeight) / 2 }));
    return element;
  };
}
