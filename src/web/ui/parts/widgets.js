// The small pieces that pages are made of.

import { div, h, icon, muted } from "../dom.js";
import { capital } from "../format.js";

/** @import { Child, Icon } from "../dom.js" */
/** @import { Tone } from "../theme.js" */
/** @import { View } from "../view.js" */

const TYPING_PAUSE_MS = 250;

/** @param {Child | Child[]} title @param {...(Child | Child[])} tools */
export function heading(title, ...tools) {
  return div("heading", typeof title === "string" ? h("h1", {}, title) : title, div("tools", ...tools));
}

/** "Jobs / 12.0". @param {string} section @param {string} href @param {string} name */
export function trail(section, href, name) {
  return [h("a", { class: "crumb", href }, section), h("span", { class: "crumb" }, "/"), h("h1", {}, name)];
}

/** @param {{title: string, note?: string, tools?: Child | Child[]}} header @param {...(Child | Child[])} content */
export function card({ title, note, tools }, ...content) {
  return h("section", { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), note && muted(note), tools && div("tools", tools)), div("body", ...content));
}

/** What stands in for content that there is none of. @param {Icon} picture @param {string} title @param {...Child} text */
export function notice(picture, title, ...text) {
  return div("notice grey", icon(picture), h("h3", {}, title), h("p", {}, text));
}

/** @param {Tone} tone */
export function dot(tone) {
  return h("span", { class: `dot ${tone}` });
}

/** @param {Tone} tone @param {string} text */
export function badge(tone, text) {
  return h("span", { class: `badge ${tone}` }, dot(tone), capital(text));
}

/** @param {{label: string, value: string, tone: Tone, href: string}} figure @param {Child} footer */
export function stat({ label, value, tone, href }, footer) {
  return h("a", { class: `card stat ${tone}`, href }, div("label", dot(tone), label), div("value", value), muted(footer));
}

/** @param {number} total @param {[Tone, number][]} parts */
export function bar(total, parts) {
  const shown = parts.filter(([, amount]) => amount > 0 && total > 0);
  return div("bar", shown.map(([tone, amount]) => h("span", { class: tone, style: `width: ${(100 * amount) / total}%` })));
}

/** @param {{used: number, total: number}} amount @param {(value: number) => string} format @param {string} [label] */
export function meter({ used, total }, format, label) {
  return div("meter", div("pager", label && muted(label), `${format(used)} of ${format(total)}`), bar(total, [["blue", used]]));
}

/** @param {[Tone, string, string?][]} entries a colour, its meaning and perhaps a figure */
export function legend(entries) {
  return div("legend", entries.map(([tone, label, value]) => h("span", {}, dot(tone), muted(label), value)));
}

/** Rows with no value are left out. @param {[string, Child][]} rows */
export function facts(rows) {
  const known = rows.filter(([, value]) => value);
  return h("dl", { class: "facts" }, known.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/**
 * @template T
 * @typedef {{title: Child, cell: (row: T) => Child | Child[], classes?: string}} Column
 */

/** @template T @param {Column<T>[]} columns @param {T[]} rows */
export function table(columns, rows) {
  return div("scroll", h("table", { class: "listing" },
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { class: column.classes, scope: "col" }, column.title)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, columns.map((column) => h("td", { class: column.classes }, column.cell(row))))))));
}

/** @param {Icon} picture @param {string} label @param {() => void} onclick */
export function iconButton(picture, label, onclick) {
  return h("button", { class: "bare", title: label, "aria-label": label, onclick }, icon(picture));
}

/**
 * Buttons that choose the value of one key of the address. The first is the default.
 * @param {View} view @param {string} key @param {[string, string][]} options values and their labels
 */
export function choices(view, key, options) {
  const current = () => options.find(([value]) => value === view.query[key])?.[0] ?? options[0][0];
  const mark = () => buttons.forEach((button) => button.setAttribute("aria-pressed", String(button.value === current())));
  const buttons = options.map(([value, label]) => {
    const onclick = () => {
      view.change({ [key]: value, cursor: "" });
      mark();
    };
    return h("button", { value, onclick }, label);
  });
  mark();
  return { element: h("div", { class: "choices", role: "group", "aria-label": capital(key) }, buttons), current };
}

/** Sets "q" in the address. @param {View} view @param {string} placeholder */
export function searchField(view, placeholder) {
  let timer = 0;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => view.change({ q: field.value.trim(), cursor: "" }), TYPING_PAUSE_MS);
  };
  const field = h("input", { type: "search", placeholder, "aria-label": "Search", value: view.query.q, oninput });
  return field;
}

/** Moves "cursor" in the address. @param {View} view */
export function pager(view) {
  /** @type {string[]} */
  const earlier = [];
  const back = () => view.change({ cursor: earlier.pop() ?? "" });
  /** @param {string} summary @param {string | null} next */
  return (summary, next) => {
    const cursor = view.query.cursor ?? "";
    if (!cursor) earlier.length = 0;
    const forward = () => {
      if (earlier.at(-1) !== cursor) earlier.push(cursor);
      view.change({ cursor: next ?? "" });
    };
    return div("pager", muted(summary), Boolean(cursor || next) && div("tools",
      h("button", { disabled: !cursor, onclick: back }, "Previous"), h("button", { disabled: !next, onclick: forward }, "Next")));
  };
}
