// Showing the view that the URL names.

import { guardingClicks } from "./actions.js";
import { checkSession } from "./api.js";
import { h, holdingStill, isLive, morph } from "./dom.js";
import { keepUp, listen, noteDrawn, redrawSoon } from "./live.js";
import { here, href, refresh } from "./place.js";
import { notePosition, restorePosition } from "./position.js";
import { session, spareWriter, token, useToken } from "./session.js";
import { conversationsView } from "./views/conversations.js";
import { cycleView } from "./views/cycle.js";
import { cyclesView } from "./views/cycles.js";
import { lineageView } from "./views/lineage.js";
import { memoriesView } from "./views/memories.js";
import { swarmView } from "./views/swarm.js";
import { tokenView } from "./views/token.js";
import { empty } from "./widgets.js";

const VIEWS = {
  swarm: swarmView,
  conversations: conversationsView,
  memories: memoriesView,
  lineage: (place) => (place.id ? lineageView(place) : memoriesView(place)),
  cycles: (place) => (place.id ? cycleView(place) : cyclesView(place)),
};

const main = document.querySelector("main");
let checkedToken = null;
let newest = 0;
let drawing = 0;
let navigating = false;

/**
 * `cause` is "navigation", "user" (who asked for something else), "action" (who changed something) or "store".
 * Only the newest drawing reaches the page.
 */
async function draw(cause) {
  const [turn, place] = [++newest, here()];
  navigating ||= cause === "navigation";
  drawing++;
  if (cause !== "store") main.setAttribute("aria-busy", "true");
  let failed = false;
  const view = await build(place).catch((error) => {
    failed = !error.status || error.status >= 500;
    if (error.status === undefined) console.error(error);
    if (error.status === 401) return tokenView();
    // While the server is away, the page stays, as the user may be typing in it. The header says so.
    const stays = !navigating && (error.status === 0 || (failed && isLive(cause)));
    return stays ? null : trouble(error.message, place);
  });
  drawing--;
  if (turn !== newest) return;
  main.removeAttribute("aria-busy");
  noteDrawn(!failed);
  if (view) guardingClicks(() => present(view, place, navigating ? "navigation" : cause));
  navigating = false;
}

async function build(place) {
  await checkSession(); // Each time, so that one store's rows never show under another's name.
  if (token() !== checkedToken) {
    checkedToken = token();
    listen();
  }
  if (!Object.hasOwn(VIEWS, place.view)) return trouble("There is no such view.", { view: "swarm" });
  return VIEWS[place.view]({ ...place, mayWrite: session.may_write });
}

function trouble(message, { view }) {
  const start = h("a", { href: href(view) }, "Start again");
  return h("div.view", { "data-key": "Nothing to show" }, empty("Nothing to show", message, " ", start));
}

function present(view, place, cause) {
  const title = view.dataset.key;
  const isNew = main.firstElementChild.dataset.key !== title;
  const render = () => morph(main.firstElementChild, view, cause);
  if (isLive(cause)) holdingStill(render);
  else render();
  presentHeader(place, title);
  if (cause !== "navigation") return;
  const isReturn = restorePosition();
  if (isNew && !isReturn) scrollTo(0, 0);
  const target = main.querySelector("[autofocus]");
  if (target || isNew) (target ?? main).focus({ preventScroll: true });
  if (!isReturn) main.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
}

function presentHeader(place, title) {
  document.title = `${place.view !== "cycles" && place.id ? place.id : title} · Brains`;
  const section = place.view !== "lineage" ? place.view : /^\d+$/.test(place.id) ? "cycles" : "memories";
  for (const link of document.querySelectorAll("nav [data-view]")) {
    link.ariaCurrent = link.dataset.view === section ? "page" : null;
  }
  const isOpen = Boolean(token() && session.id);
  const writer = spareWriter();
  const onclick = () => {
    useToken(writer);
    refresh();
  };
  const access = writer
    ? h("button.small", { onclick, title: "This browser also has a token that writes" }, "Leave read-only")
    : h("span.badge", "read-only");
  const fresh = h(
    "span",
    { id: "store" },
    h("code", isOpen && session.store),
    isOpen && !session.may_write && access,
  );
  morph(document.querySelector("#store"), fresh);
}

function navigate() {
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (given) {
    useToken(given);
    history.replaceState(null, "", "#/");
  }
  draw("navigation");
}

addEventListener("scrollend", () => navigating || notePosition(), true);
addEventListener("click", ({ target }) => navigating || (target.closest("a[href]") && notePosition()));
addEventListener("hashchange", navigate);
addEventListener("refresh", (event) => draw(event.detail));
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("textarea, input:not([type=range])")) return;
  event.preventDefault();
  search.focus();
});
main.addEventListener("pointerleave", ({ target }) => "held" in target.dataset && redrawSoon(), true);
navigate();
keepUp(async () => !drawing && (await draw("store"), true));
