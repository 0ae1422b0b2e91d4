// The pool at a glance: a tile for each of a few machines, or a square on a canvas for each of thousands.

import { div, fill, h } from "../dom.js";
import { count, plural, size } from "../format.js";
import { colour } from "../theme.js";
import { address } from "../view.js";
import { badge, choices, legend, meter, notice } from "./widgets.js";

/** @import { Machine } from "../api.js" */
/** @import { Tone } from "../theme.js" */
/** @import { View } from "../view.js" */
/** @typedef {"cpus" | "memory_mb" | "gpus"} Resource */

const MOST_TILES = 12;
const [LEAST_PITCH, MOST_PITCH] = [5, 34]; // pixels from one square to the next
const WANTED_HEIGHT = 170;
const SHADES = 8;
/** @type {Record<Machine["state"], Tone>} */
const TONES = { idle: "grey", busy: "blue", draining: "amber", drained: "amber", unhealthy: "red" };

/** @param {Machine} machine */
export function machineBadge(machine) {
  return badge(TONES[machine.state], machine.state);
}

export function noMachines() {
  return notice("machines", "No machines yet", "Add one to the pool with ", h("code", {}, "kuntur join"), ".");
}

/** @param {Machine} machine */
export function machineMeters(machine) {
  return [
    meter(machine.cpus, count, "CPUs"),
    meter(machine.memory_mb, size, "Memory"),
    machine.gpus.total > 0 && meter(machine.gpus, count, "GPUs"),
  ];
}

/** @param {Machine} machine */
function tile(machine) {
  return h("a", { class: `tile ${TONES[machine.state]}`, href: address("machines", machine.name) },
    div("pager", h("strong", {}, machine.name), machineBadge(machine)),
    machineMeters(machine),
    div("muted", machine.reason || `${plural(machine.jobs, "job")} running`));
}

/** @param {Machine[]} machines */
function key(machines) {
  const amount = (/** @type {Tone} */ tone) => count(machines.filter((machine) => TONES[machine.state] === tone).length);
  const box = legend([["amber", "Draining or drained", amount("amber")], ["red", "Unhealthy", amount("red")]]);
  box.prepend(h("span", { class: "muted" }, "Empty", h("span", { class: "ramp" }), "Full"));
  return box;
}

/** @param {View} view @param {() => Resource} resource */
function squares(view, resource) {
  const canvas = h("canvas", { role: "img" });
  const [tip, ring] = [div("tip"), div("ring")];
  const element = div("squares", canvas, ring, tip);
  /** @type {Machine[]} */
  let machines = [];
  let [columns, pitch] = [1, 1];

  function draw() {
    const [width, pen] = [element.clientWidth, canvas.getContext("2d")];
    if (!width || !pen) return;
    pitch = Math.min(MOST_PITCH, Math.max(LEAST_PITCH, Math.round(Math.sqrt((width * WANTED_HEIGHT) / machines.length))));
    columns = Math.floor(width / pitch);
    const height = Math.ceil(machines.length / columns) * pitch;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    canvas.style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const shades = Array.from({ length: SHADES + 1 }, (_, shade) => (shade ? colour("blue", 0.2 + (0.8 * shade) / SHADES) : colour("empty")));
    /** @type {Record<string, string>} */
    const alarms = { draining: colour(TONES.draining), drained: colour(TONES.drained), unhealthy: colour(TONES.unhealthy) };
    const side = pitch - Math.max(1, Math.round(pitch / 8));
    machines.forEach((machine, index) => {
      const { used, total } = machine[resource()];
      pen.fillStyle = alarms[machine.state] ?? shades[total ? Math.min(SHADES, Math.ceil((SHADES * used) / total)) : 0];
      pen.beginPath();
      pen.roundRect((index % columns) * pitch, Math.floor(index / columns) * pitch, side, side, Math.floor(side / 6));
      pen.fill();
    });
  }

  /** Shows the machine under the pointer, if any, and returns it. @param {MouseEvent} event */
  function point({ offsetX, offsetY }) {
    const [column, row] = [Math.floor(offsetX / pitch), Math.floor(offsetY / pitch)];
    const machine = column < columns ? machines[row * columns + column] : undefined;
    element.classList.toggle("pointed", Boolean(machine));
    if (!machine) return undefined;
    fill(tip, tile(machine));
    ring.style.cssText = `left: ${column * pitch - 2}px; top: ${row * pitch - 2}px; width: ${pitch + 2}px`;
    tip.style.cssText = `left: ${Math.min(offsetX, element.clientWidth - tip.offsetWidth)}px; top: ${(row + 1) * pitch + 8}px`;
    return machine;
  }

  canvas.addEventListener("mousemove", point);
  canvas.addEventListener("mouseleave", () => element.classList.remove("pointed"));
  canvas.addEventListener("click", (event) => {
    const machine = point(event);
    if (machine) location.hash = address("machines", machine.name);
  });
  view.keepDrawn(element, draw);
  /** @param {Machine[]} latest */
  return (latest) => {
    machines = latest;
    canvas.ariaLabel = `A map of ${plural(machines.length, "machine")}`;
    draw();
    return element;
  };
}

/** Returns what shows a list of machines. @param {View} view */
export function machineMap(view) {
  const shade = choices(view, "shade", [["cpus", "CPUs"], ["memory_mb", "Memory"], ["gpus", "GPUs"]]);
  const paint = squares(view, () => /** @type {Resource} */ (shade.current()));
  const [picture, caption] = [div(""), div("")];
  const element = div("stack", picture, div("pager", caption, shade.element));
  /** @param {Machine[]} machines */
  return (machines) => {
    if (machines.length <= MOST_TILES) return div("tiles", machines.map(tile));
    const painted = paint(machines);
    if (!picture.firstChild) picture.append(painted);
    fill(caption, key(machines));
    return element;
  };
}
