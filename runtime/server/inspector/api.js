// The HTTP API.

import { noteAccepted, noteRefused, session, token } from "./session.js";

const READ_PATIENCE = 60_000;

/** A refusal or a failure. `status` is the response's, or 0 if none came. */
export class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const segment = (text) => encodeURIComponent(text).replaceAll("%3A", ":");

/** The route of a memory, or of a version. An id from a broken link could name another route. */
export function memoryPath(id) {
  if (/^[^:/]+(:[^:/]+){2}(:-?\d{1,15})?$/.test(id)) return `memories/${segment(id)}`;
  throw new Problem(400, `“${id.slice(0, 80)}” is not a memory’s id. One looks like Agent:Brain:Name.`);
}

export async function get(path, query) {
  const signal = AbortSignal.timeout(READ_PATIENCE);
  return (await request(withQuery(path, query), { signal }).catch(blameTheLink)).json();
}

/** With `version`, the write fails if the memory has a newer one. */
export async function write(method, path, body = {}, version) {
  await checkSession();
  const headers = { "Content-Type": "application/json", ...(version && { "If-Match": `"${version}"` }) };
  const response = await request(path, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** Ask the server which store it has. If that is no longer the one on the page, the page starts again. */
export async function checkSession(patience = READ_PATIENCE) {
  const response = await request("inspector/session", { signal: AbortSignal.timeout(patience) });
  const answer = await response.json();
  // A copy of a store has its id, so the name counts too.
  if (session.id && (answer.id !== session.id || answer.store !== session.store)) {
    location.reload();
    throw new Problem(0, "The server now has another store.");
  }
  noteAccepted(response.token, answer);
}

/** Call `onChange` now and whenever the store changes, until the stream breaks or `signal` aborts. */
export async function follow(onChange, signal) {
  const reader = (await request("stream?records=false", { signal })).body.getReader();
  while (!(await reader.read()).done) onChange();
}

async function request(path, options) {
  const used = token();
  if (!used) throw new Problem(401, "The server needs a token.");
  const response = await fetch(path.startsWith("inspector/") ? `api/${path}` : `api/v1/${path}`, {
    ...options,
    headers: { ...options.headers, Authorization: `Bearer ${used.replace(/[^!-~]/g, "")}` },
  }).catch(() => {
    throw new Problem(0, "The server does not answer. Is it still running?");
  });
  if (response.ok) return Object.assign(response, { token: used });
  if (response.status === 401) {
    noteRefused(used);
    if (token() && !options.method) return request(path, options);
  }
  const body = await response.json().catch(() => ({}));
  throw new Problem(response.status, body.error ?? `The server answered ${response.status}.`);
}

/** What a view reads follows from its URL. So a parameter that the server cannot parse came from there. */
function blameTheLink(problem) {
  const name = problem.status === 400 && /^(\w+): /.exec(problem.message)?.[1];
  if (!name) throw problem;
  const value = new URLSearchParams(location.hash.split("?")[1]).get(name);
  const part = value === null ? "This link" : `In this link, “${name}=${value.slice(0, 80)}”`;
  throw new Problem(400, `${part} is not valid. It may have been mistyped or cut short.`);
}
