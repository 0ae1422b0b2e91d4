// Calls of the REST API. Their types are made from docs/reference/openapi.json.

/** @typedef {import("#openapi").components["schemas"]} Schemas */
/** @typedef {Schemas["Job"]} Job */
/** @typedef {Schemas["Machine"]} Machine */
/** @typedef {Schemas["Me"]} Me */
/** @typedef {{cause: string, outlook: string, summary: string, details: string[], advice: string[]}} Why */
/** @typedef {Record<string, string | number | boolean | undefined>} Query */

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export const keepToken = (token) => localStorage.setItem("token", token);
export const forgetToken = () => localStorage.removeItem("token");
export const hasToken = () => Boolean(localStorage.getItem("token"));

/** With its "?", and without what is empty. @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string[]} path @param {Query} query @param {RequestInit} request @returns {Promise<any>} */
async function call(path, query, request) {
  const url = `/api/v1/${path.map(encodeURIComponent).join("/")}${queryString(query)}`;
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, ...request.headers };
  const response = await fetch(url, { ...request, headers }).catch(() => {
    throw new ApiError(0, "The web server does not answer. Is kuntur web still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) dispatchEvent(new Event("token-refused"));
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error ?? response.statusText);
}

/** @param {string[]} path @param {Query} [query] */
const get = (path, query = {}) => call(path, query, {});

/** @param {string[]} path @param {object} body */
function post(path, body) {
  return call(path, {}, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
}

export const api = {
  /** @type {() => Promise<Me>} */
  me: () => get(["me"]),
  /** @type {() => Promise<Schemas["Pool"]>} */
  pool: () => get(["pool"]),
  /** @type {(range: string) => Promise<Schemas["Series"]>} */
  series: (range) => get(["series"], { range }),
  /** @type {() => Promise<Machine[]>} */
  machines: async () => (await get(["machines"])).machines,
  /** @type {(query: Query) => Promise<Schemas["JobPage"]>} */
  jobs: (query) => get(["jobs"], query),
  /** @type {(id: string) => Promise<Schemas["JobDetail"]>} */
  job: (id) => get(["jobs", id]),
  /** @type {(id: string) => Promise<Schemas["Usage"]>} */
  usage: (id) => get(["jobs", id, "usage"]),
  /** @type {(id: string, stream: string) => Promise<Schemas["Output"]>} */
  output: (id, stream) => get(["jobs", id, "output"], { stream }),
  /** @type {(kind: "jobs" | "machines", id: string) => Promise<Why>} */
  why: (kind, id) => get([kind, id, "why"]),
  /** @type {(cluster: string) => Promise<Schemas["Dag"]>} */
  dag: (cluster) => get(["dags", cluster]),
  /** @type {(id: string, action: "hold" | "release" | "remove", reason?: string) => Promise<Schemas["Acted"]>} */
  act: (id, action, reason) => post(["jobs", id, action], { reason }),
  /** @type {(name: string, options: {how: string, reason?: string, resume: boolean}) => Promise<unknown>} */
  drain: (name, options) => post(["machines", name, "drain"], options),
  /** @type {(name: string) => Promise<unknown>} */
  resume: (name) => post(["machines", name, "resume"], {}),
};
