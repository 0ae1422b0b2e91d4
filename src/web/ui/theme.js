// Light and dark. A canvas cannot follow the style sheet, so what draws on one asks for colours and listens here.

import { h } from "./dom.js";

/** @typedef {"blue" | "green" | "amber" | "red" | "violet" | "teal" | "pink" | "grey" | "empty"} Tone */

const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const announce = () => dispatchEvent(new Event("theme"));

export function restoreTheme() {
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  systemIsDark.addEventListener("change", announce);
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
  announce();
}

/** A colour of theme.css, as "rgb(...)". @param {Tone | "line" | "muted" | "text" | "card"} name */
export function colour(name, opacity = 1) {
  const probe = root.appendChild(h("i", { style: `color: var(--${name})` }));
  const [red, green, blue] = getComputedStyle(probe).color.match(/\d+/g) ?? [];
  probe.remove();
  return `rgb(${red} ${green} ${blue} / ${opacity})`;
}
