// The only place that makes elements. Strings become text nodes, so nothing that a job says can become markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Element} element @param {...(Child | Child[])} children */
export function fill(element, ...children) {
  const shown = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
}

/**
 * A function is a listener. A "style" goes through the object model, which the content security policy allows.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (name === "style") element.style.cssText = String(value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} [attributes] @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag @param {Attributes} [attributes] @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} classes @param {...(Child | Child[])} children */
export function div(classes, ...children) {
  return h("div", { class: classes }, ...children);
}

/** @param {...Child} children */
export function muted(...children) {
  return h("span", { class: "muted" }, children);
}

const ICONS = {
  pulse: "M3 12h4l3-8 4 16 3-8h4",
  machines: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  jobs: "M9 6h12M9 12h12M9 18h12M4 6h.01M4 12h.01M4 18h.01",
  graph: "M3 9h6v6H3zM16 3h5v5h-5zM16 16h5v5h-5zM9 12h3M16 5.5h-4v13h4",
  users: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4 21a8 6 0 0 1 16 0",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5",
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  hold: "M8 5v14M16 5v14",
  release: "M7 4l13 8-13 8z",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  drain: "M12 4v11M7 10l5 5 5-5M5 20h14",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  warning: "M12 3l10 18H2zM12 10v4M12 17.5h.01",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  terminal: "M4 6l6 6-6 6M13 19h7",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}
