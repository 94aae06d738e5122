// The HTTP API, and the token for it.

const KEY = "brains token";

export class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const keepToken = (token) => localStorage.setItem(KEY, token);
export const hasToken = () => Boolean(localStorage.getItem(KEY));

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const segment = (text) => encodeURIComponent(text).replaceAll("%3A", ":");

export async function get(path, query) {
  return (await request(withQuery(path, query))).json();
}

/** With `version`, the write fails if the memory has a newer one. */
export async function write(method, path, body = {}, version) {
  const headers = { "Content-Type": "application/json", ...(version && { "If-Match": `"${version}"` }) };
  const response = await request(path, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** Call `onChange` now and whenever the store changes, until the stream breaks or `signal` aborts. */
export async function follow(onChange, signal) {
  const reader = (await request("stream?records=false", { signal })).body.getReader();
  while (!(await reader.read()).done) onChange();
}

async function request(path, { headers, ...options } = {}) {
  const Authorization = `Bearer ${(localStorage.getItem(KEY) ?? "").replace(/[^!-~]/g, "")}`;
  const response = await fetch(path.startsWith("inspector/") ? `api/${path}` : `api/v1/${path}`, {
    ...options,
    headers: { ...headers, Authorization },
  }).catch(() => {
    throw new Problem(0, "The server cannot be reached. Is it still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Problem(response.status, body.error ?? `The server answered ${response.status}.`);
}
