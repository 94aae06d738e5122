// The memory: a list or a search on one side, one memory on the other, both as of the slider.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { adjust, href } from "../place.js";
import { cycleLink, latest, memLink, start } from "../text.js";
import { card, empty, pager, tabs, tierBadge, time } from "../widgets.js";
import { memoryPane } from "./memory.js";
import { timeSlider } from "./slider.js";

const TIERS = { "": "Live", salient: "Salient", fading: "Fading", gone: "Gone" };
const MODES = { "": "Both", keyword: "Words", vector: "Meaning" };
const TYPING_PAUSE = 200;

let typing;

export async function memoriesView({ id, query: { edit, before, ...query }, mayWrite }) {
  const { as_of } = query;
  const moment = await get("inspector/moment", { as_of });
  const context = { query, now: moment.at, mayWrite: mayWrite && !as_of };
  const failed = (error) =>
    error.status && error.status !== 401
      ? h("div.card", empty("Nothing to show", error.message))
      : Promise.reject(error);
  const [results, pane] = await Promise.all([
    (query.query ? hits(id, context) : listing(id, context)).catch(failed),
    (id ? memoryPane(id, { ...context, edit: Number(edit), before }) : changes(query)).catch(failed),
  ]);
  return h(
    "div.view",
    { "data-key": "Memory" },
    h("h1.unseen", "Memory"),
    timeSlider(moment, Boolean(as_of)),
    h(id ? "div.panes.chosen" : "div.panes", h("div.stack.finder", controls(query), results), pane),
  );
}

function controls({ query = "", tier, mode }) {
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(
      () => target.isConnected && adjust({ query: target.value, after: null }),
      TYPING_PAUSE,
    );
  };
  return h(
    "div.controls",
    { role: "search" },
    h("input", {
      type: "search",
      value: query,
      placeholder: "Search by words and meaning",
      "aria-label": "Search",
      "aria-keyshortcuts": "/",
      oninput,
    }),
    tabs("Tier", "tier", TIERS, tier, { after: null }),
    query && tabs("Match by", "mode", MODES, mode),
  );
}

async function listing(chosen, context) {
  const { as_of, tier, after } = context.query;
  const { items, next } = await get("memories", { as_of, tier, after, limit: 50 });
  const hint = as_of
    ? "There were none at that moment."
    : tier
      ? "None is in this tier."
      : "What brains remember will show here.";
  return card(
    "Memories",
    "by id",
    items.length
      ? h(
          "ol.rows.results",
          items.map((memory) => result(memory, chosen, context)),
        )
      : empty("No memories", hint),
    pager("after", after, next),
  );
}

async function hits(chosen, context) {
  const { query, as_of, tier, mode } = context.query;
  const { hits, pending } = await get("search", { query, as_of, tier, mode, k: 20, wait: 1 });
  const rows = hits.map((hit) => result(hit.item, chosen, context, reasons(hit), hit));
  return card(
    "Best matches",
    pending > 0 && `${counted(pending, "text")} not yet embedded`,
    rows.length ? h("ol.rows.results", rows) : empty("Nothing matches", "Try other words, or another tier."),
  );
}

function result(memory, chosen, { query, now }, more, hit) {
  const partial = hit && hit.passage !== memory.text;
  const id = latest(memory.id);
  return h(
    "li",
    { "data-key": id },
    h(
      "a.result",
      {
        href: href("memories", id, query),
        "aria-current": Boolean(chosen) && latest(chosen) === id && "true",
      },
      h("p.byline", h("span.id", memory.id), h("span.end", tierBadge(memory, now))),
      partial && hit.heading && h("p.dim", { dir: "auto" }, hit.heading),
      partial
        ? h("p.passage", { dir: "auto" }, hit.passage.trim())
        : h("p.excerpt", { dir: "auto" }, start(memory.text)),
      more,
    ),
  );
}

function reasons({ score, why }) {
  const parts = Object.entries(why).filter(([, value]) => Math.abs(value) >= 0.005);
  const share = ([name, value]) =>
    h("span", { "data-part": name, style: `width: ${Math.max(0, value) * 66}%` });
  return h(
    "p.reasons",
    h("span.gauge", parts.map(share)),
    h("strong", score.toFixed(2)),
    parts.map(([name, value]) => h("span.reason", { "data-part": name }, `${name} ${value.toFixed(2)}`)),
  );
}

async function changes(query) {
  const entries = await get("log", { until: query.as_of, limit: 20 });
  const entry = ({ id, kind, cause, text, author, cycle, committed_at }) =>
    h(
      "li",
      h(
        "p.byline",
        memLink(id, query),
        h("span.dim.end", author, cycle && [" · ", cycleLink(cycle)], " · ", time(committed_at)),
      ),
      kind === "version" ? h("p.excerpt", { dir: "auto" }, start(text)) : h("p.dim", `${kind}: ${cause}`),
    );
  return card(
    "Latest changes",
    "",
    entries.length
      ? h("ol.rows", entries.reverse().map(entry))
      : empty("No changes", "Each new version will show here."),
  );
}
