// One visit to one page: its address, and the parts of it that keep themselves up to date.

import { ApiError, queryString } from "./api.js";
import { div, fill, h } from "./dom.js";
import { capital } from "./format.js";
import { notice } from "./parts/widgets.js";

/** @import { Me, Query } from "./api.js" */
/** @import { Child } from "./dom.js" */

const PERIOD_MS = 3000;
const REST_FACTOR = 5; // a slow question is asked less often, so that an open page never keeps the pool busy

/** @param {string} section @param {string | number} [id] @param {Query} [query] */
export function address(section, id, query = {}) {
  return `#/${section}${id === undefined ? "" : `/${encodeURIComponent(id)}`}${queryString(query)}`;
}

/** @param {unknown} error */
export function messageOf(error) {
  return capital(error instanceof Error ? error.message : String(error));
}

/** @param {unknown} error @param {() => void} retry */
export function failure(error, retry) {
  const status = error instanceof ApiError ? error.status : 0;
  if (status === 404) return notice("search", "Not found", messageOf(error));
  if (status === 403) return notice("lock", "Not allowed", messageOf(error));
  const box = notice("warning", "This could not be loaded", messageOf(error));
  box.classList.replace("grey", "red");
  box.append(h("button", { onclick: retry }, "Try again"));
  return box;
}

/** Keeps the keyboard's focus and a table's scrolling where they were. @param {HTMLElement} box @param {Child | Child[]} content */
function replace(box, content) {
  if (box.childNodes.length === 1 && box.firstChild === content) return;
  const controls = () => [.../** @type {NodeListOf<HTMLElement>} */ (box.querySelectorAll("a, button, input"))];
  const focused = controls().findIndex((control) => control === document.activeElement);
  const left = box.querySelector(".scroll")?.scrollLeft;
  fill(box, content);
  if (focused >= 0) controls()[focused]?.focus({ preventScroll: true });
  if (left) box.querySelector(".scroll")?.scrollTo({ left });
}

/** @param {Element} box */
function hasSelectedText(box) {
  const selection = getSelection();
  return selection?.type === "Range" && box.contains(selection.anchorNode);
}

export class View {
  #life = new AbortController();
  /** @type {((fresh: boolean) => void)[]} */
  #feeds = [];
  /** Why some parts show old data. @type {Map<Element, string>} */
  #troubles = new Map();
  banner = h("div", { class: "banner amber", role: "alert", hidden: true });

  /** @param {Me} me @param {string} section @param {string | undefined} id @param {Record<string, string>} query */
  constructor(me, section, id, query) {
    this.me = me;
    this.section = section;
    this.id = id;
    this.query = query;
    document.addEventListener("visibilitychange", () => this.refresh(), { signal: this.signal });
  }

  get signal() {
    return this.#life.signal;
  }

  close() {
    this.#life.abort();
  }

  refresh() {
    for (const feed of this.#feeds) feed(false);
  }

  /** Changes the address's query, and loads everything for it. @param {Record<string, string>} changes */
  change(changes) {
    if (this.signal.aborted) return;
    Object.assign(this.query, changes);
    history.replaceState(null, "", address(this.section, this.id, this.query));
    for (const feed of this.#feeds) feed(true);
  }

  /** Calls `draw` whenever the element's width or the theme changes. @param {HTMLElement} element @param {() => void} draw */
  keepDrawn(element, draw) {
    let width = 0;
    const observer = new ResizeObserver(() => {
      if (element.clientWidth === width) return;
      width = element.clientWidth;
      requestAnimationFrame(draw);
    });
    observer.observe(element);
    this.signal.addEventListener("abort", () => observer.disconnect());
    addEventListener("theme", draw, { signal: this.signal });
  }

  /** @param {Element} box @param {string} trouble */
  #report(box, trouble) {
    if (trouble) this.#troubles.set(box, trouble);
    else this.#troubles.delete(box);
    const [first] = this.#troubles.values();
    this.banner.hidden = !first;
    fill(this.banner, h("strong", {}, "This page is out of date. "), first);
  }

  /**
   * An element that shows what `load` gives, again and again while the page is visible. After a failure it keeps
   * the last answer, under a warning. `render` may return the same element each time, which then stays in place.
   * @template T
   * @param {() => Promise<T>} load @param {(data: T) => Child | Child[]} render
   */
  live(load, render, period = PERIOD_MS) {
    const box = div("stack", div("loading"));
    let [shown, latest, timer] = ["", 0, 0];
    /** @param {boolean} fresh the question has changed, so the last answer is of no use */
    const feed = async (fresh) => {
      clearTimeout(timer);
      if (this.signal.aborted || (document.hidden && latest)) return;
      if (fresh) shown = "";
      const [turn, began] = [++latest, performance.now()];
      const [outcome] = await Promise.allSettled([load()]);
      if (turn !== latest || this.signal.aborted) return;
      timer = setTimeout(feed, Math.max(period, REST_FACTOR * (performance.now() - began)), false);
      this.#report(box, outcome.status === "rejected" && shown ? messageOf(outcome.reason) : "");
      if (outcome.status === "rejected") {
        if (!shown) replace(box, failure(outcome.reason, () => this.refresh()));
        return;
      }
      const answer = JSON.stringify([outcome.value, new Date().getMinutes()]); // "5m ago" changes by itself
      if (answer === shown || (shown && hasSelectedText(box))) return;
      shown = answer;
      replace(box, render(outcome.value));
    };
    this.#feeds.push(feed);
    feed(true);
    return box;
  }
}
