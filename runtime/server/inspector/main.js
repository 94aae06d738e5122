// Showing the view that the URL names, and keeping it live.

import { follow, get, hasToken, keepToken } from "./api.js";
import { h, morph } from "./dom.js";
import { here } from "./place.js";
import { cycleView } from "./views/cycle.js";
import { cyclesView } from "./views/cycles.js";
import { memoriesView } from "./views/memories.js";
import { swarmView } from "./views/swarm.js";
import { tokenView } from "./views/token.js";
import { empty } from "./widgets.js";

const VIEWS = {
  swarm: swarmView,
  memories: memoriesView,
  cycles: (place) => (place.id ? cycleView(place) : cyclesView(place)),
};
const LIVE_GAP = 400;
const RECONNECT = 1500;

const main = document.querySelector("main");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let session = null;
let following = new AbortController();
let newest = 0;
let drawing = 0;
let changed = false;

/** `cause` is "navigation", "user" or "store". Only the newest drawing reaches the page. */
async function draw(cause) {
  const [turn, place] = [++newest, here()];
  drawing++;
  if (cause !== "store") main.setAttribute("aria-busy", "true");
  const view = await build(place).catch((error) => failure(error, cause));
  drawing--;
  if (turn !== newest) return;
  main.removeAttribute("aria-busy");
  if (view) present(view, place, cause === "navigation");
}

async function build(place) {
  if (!hasToken()) return tokenView(false);
  if (!session) {
    session = await get("inspector/session");
    document.querySelector("#store").textContent = session.store + (session.may_write ? "" : " · read-only");
    listen();
  }
  if (!Object.hasOwn(VIEWS, place.view)) return trouble("There is no such view.");
  return VIEWS[place.view]({ ...place, mayWrite: session.may_write });
}

function failure(error, cause) {
  if (error.status === undefined) console.error(error);
  if (error.status === 401) {
    session = null;
    following.abort();
    return tokenView(true);
  }
  return cause === "store" ? null : trouble(error.message);
}

const trouble = (message) =>
  h("div.view", { "data-key": "Nothing to show" }, empty("Nothing to show", message));

function present(view, place, navigated) {
  const title = view.dataset.key;
  const isNew = main.firstElementChild?.dataset.key !== title;
  morph(main.firstElementChild, view, navigated);
  document.title = `${place.view === "memories" && place.id ? place.id : title} · Brains`;
  for (const link of document.querySelectorAll("nav [data-view]")) {
    link.ariaCurrent = link.dataset.view === place.view ? "page" : null;
  }
  if (!navigated) return;
  if (isNew) scrollTo(0, 0);
  const target = main.querySelector("[autofocus]");
  if (target || isNew) (target ?? main).focus({ preventScroll: true });
  main.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
}

/** A hidden tab lets go of its stream, as a browser has only six connections to a server. */
async function listen() {
  following.abort();
  const { signal } = (following = new AbortController());
  while (session && !document.hidden && !signal.aborted) {
    await follow(noteChange, signal).catch(() => {});
    if (signal.aborted) return;
    showLive(false);
    await pause(RECONNECT);
    changed = true;
  }
}

function noteChange() {
  changed = true;
  showLive(true);
}

function showLive(live) {
  const badge = document.querySelector("#live");
  if (badge.className === (live ? "on" : "off")) return;
  badge.className = live ? "on" : "off";
  badge.textContent = live ? "Live" : "Offline";
}

/** A view that is slow to load is redrawn less often, so that watching a swarm does not slow it down. */
async function keepUp() {
  for (let took = 0; ;) {
    await pause(Math.max(LIVE_GAP, Math.min(4 * took, 5000)));
    const started = performance.now();
    if (changed && session && !drawing) {
      changed = false;
      await draw("store");
    }
    took = performance.now() - started;
  }
}

function navigate() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    keepToken(token);
    history.replaceState(null, "", "#/");
    session = null;
  }
  draw("navigation");
}

addEventListener("hashchange", navigate);
addEventListener("refresh", () => draw("user"));
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("textarea, input:not([type=range])")) return;
  event.preventDefault();
  search.focus();
});
document.addEventListener("visibilitychange", listen);
navigate();
keepUp();
