// Keeping the page up to date, and saying truthfully whether it is.

import { checkSession, follow } from "./api.js";
import { token } from "./session.js";

const LEAST_GAP = 400;
const RECONNECT = 1500;
const PULSE = 3000;
const PULSE_PATIENCE = 5000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const health = { streaming: false, answering: true, drawn: true };
let following = new AbortController();
let changed = false;

/** Call `redraw` after each change to the store. It returns false if it was too busy to draw. */
export async function keepUp(redraw) {
  document.addEventListener("visibilitychange", listen);
  listen();
  takePulse();
  // A view that is slow to load is redrawn less often, so that watching a swarm does not slow it down.
  for (let took = 0; ;) {
    await pause(Math.max(LEAST_GAP, Math.min(4 * took, 5000)));
    const started = performance.now();
    if (changed) {
      changed = false;
      if (!(await redraw())) changed = true;
    }
    took = performance.now() - started;
  }
}

/** Say whether the page could be brought up to date. If not, it is tried again. */
export function noteDrawn(drawn) {
  note({ drawn });
}

export function redrawSoon() {
  changed = true;
}

/** A hidden tab lets go of its stream, as a browser has only six connections to a server. */
export async function listen() {
  following.abort();
  const { signal } = (following = new AbortController());
  const onChange = () => {
    redrawSoon();
    note({ streaming: true });
  };
  while (!document.hidden && !signal.aborted) {
    await follow(onChange, signal).catch(() => {});
    if (signal.aborted) return;
    note({ streaming: false });
    await pause(RECONNECT);
    redrawSoon();
  }
}

/** A frozen server keeps the stream open, so only a question shows that it is there. */
async function takePulse() {
  for (;;) {
    await pause(PULSE);
    if (document.hidden) continue;
    const answering = await checkSession(PULSE_PATIENCE).then(
      () => true,
      () => false,
    );
    note({ answering });
    if (!health.drawn) redrawSoon();
  }
}

function note(news) {
  const { streaming, answering, drawn } = Object.assign(health, news);
  const badge = document.querySelector("#live");
  const state = !token() ? "" : !(streaming && answering) ? "Offline" : drawn ? "Live" : "Out of date";
  if (badge.textContent === state) return;
  badge.textContent = state;
  badge.className = state === "Live" ? "on" : "off";
}
