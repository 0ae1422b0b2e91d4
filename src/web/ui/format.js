// Numbers and times as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});

export const count = WHOLE.format;
export const brief = BRIEF.format;

/** @param {number} amount @param {string} noun */
export function plural(amount, noun) {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  return `${count(whole ? (100 * part) / whole : 0)}%`;
}

/** @param {number} megabytes */
export function size(megabytes) {
  const units = ["MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(megabytes, 1)) / 10), units.length - 1);
  const scaled = megabytes / 1024 ** power;
  return `${scaled < 10 ? Number(scaled.toFixed(1)) : count(scaled)} ${units[power]}`;
}

/** The two largest units: "3h 20m". @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const amounts = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(Math.floor);
  const first = amounts.findIndex(Boolean);
  if (first < 0) return "0s";
  return [first, first + 1].filter((unit) => amounts[unit]).map((unit) => amounts[unit] + "dhms"[unit]).join(" ");
}

/** @param {number} time in seconds since 1970 */
export function moment(time) {
  return MOMENT.format(time * 1000);
}

export function now() {
  return Date.now() / 1000;
}

/** @param {number} time */
export function ago(time) {
  return now() - time < 60 ? "just now" : `${duration(now() - time).split(" ")[0]} ago`;
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
