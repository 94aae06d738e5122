// The memory: a list or a search on one side, one memory on the other, both as of the slider.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { altered, href } from "../place.js";
import { cycleLink, latest, memLink, plain, start, wrapping } from "../text.js";
import { card, empty, pager, tabs, tierBadge, time, within } from "../widgets.js";
import { newMemory } from "./editor.js";
import { excerpt, FIRST_PAGE, marked, nameFilter, patternOf, searchBox, timeFilter } from "./finding.js";
import { happening } from "./history.js";
import { memoryPane } from "./memory.js";
import { timeSlider } from "./slider.js";
import { periodNote } from "./validity.js";

const TIERS = { "": "Live", salient: "Salient", fading: "Fading", gone: "Gone" };
const MODES = { "": "Both", keyword: "Words", vector: "Meaning" };
const FILTERS = ["namespace", "agent", "author", "valid_at"];
const PAGE = 50;
const [HITS, MOST_HITS] = [25, 400];
const [CHANGES_READ, CHANGED_SHOWN] = [100, 10];
const NAMES_LAST = 30_000;

let names = { until: 0 };

/** `edit`, `add` and `older` are about the open pane, so links to another memory leave them behind. */
export async function memoriesView({ id, query: { edit, add, older, ...query }, mayWrite }) {
  const { as_of } = query;
  const moment = await get("inspector/moment", { as_of }).catch((error) =>
    error.status === 400 ? null : Promise.reject(error),
  );
  if (!moment) return noSuchMoment(as_of);
  const context = { query, now: moment.at, mayWrite: mayWrite && !as_of };
  const failed = (error) =>
    error.status >= 400 && error.status < 500 && error.status !== 401
      ? h("div.card", empty("Nothing to show", error.message))
      : Promise.reject(error);
  const searching = query.query?.trim() ? search(query) : null;
  const isAdding = add && context.mayWrite;
  const [results, pane, known] = await Promise.all([
    (searching ? searching.then((found) => hits(found, id, context)) : listing(id, context)).catch(failed),
    isAdding
      ? newMemory(query)
      : (id ? memoryPane(id, { ...context, edit, older, searching }) : changes(query)).catch(failed),
    knownNames(),
  ]);
  return h(
    "div.view",
    { "data-key": "Memory" },
    h("h1.unseen", "Memory"),
    timeSlider(moment, Boolean(as_of)),
    h(
      id || isAdding ? "div.panes.chosen" : "div.panes",
      h("div.stack.finder", controls(context, known), results),
      h("div.stack", h("a.back", { href: href("memories", null, query) }, "‹ All memories"), pane),
    ),
  );
}

function noSuchMoment(as_of) {
  const hint = `This link asks for the memory as of “${as_of.slice(0, 80)}”, which is no time or commit of this store. `;
  const now = h("a", { href: altered({ as_of: null }) }, "Show it as it stands");
  return h("div.view", { "data-key": "No such moment" }, empty("No such moment", hint, now));
}

/** They are only suggestions, and not worth reading anew at each change of the store. */
async function knownNames() {
  if (Date.now() > names.until)
    names = { known: await get("inspector/names"), until: Date.now() + NAMES_LAST };
  return names.known;
}

function controls({ query, mayWrite }, known) {
  return h(
    "div.controls",
    { role: "search" },
    h(
      "div.spread",
      searchBox(query.query, "Search by words and meaning"),
      mayWrite && h("a.button.add", { href: href("memories", null, { ...query, add: 1 }) }, "Add memory"),
    ),
    h(
      "div.fields",
      nameFilter("Namespace", "namespace", query, known.namespace),
      nameFilter("Agent", "agent", query, known.agent),
      nameFilter("Author", "author", query, known.author),
      timeFilter("True on", "valid_at", query, "date"),
    ),
    h(
      "div.spread",
      tabs("Tier", "tier", TIERS, query.tier, FIRST_PAGE),
      query.query && tabs("Match by", "mode", MODES, query.mode, FIRST_PAGE),
    ),
  );
}

const pick = (query, ...keys) => Object.fromEntries(keys.map((key) => [key, query[key]]));
const isFiltered = (query) => FILTERS.some((key) => query[key]);
const clearing = (query) =>
  isFiltered(query) && h("a", { href: altered({ ...pick({}, ...FILTERS), ...FIRST_PAGE }) }, "Clear filters");

/** It shows its top again for another search or page, but not for more hits or another moment. */
const resultList = ({ hits, as_of, ...shown }, rows) =>
  h("ol.rows.results", { "data-shows": JSON.stringify(shown), "data-steady": true }, rows);

async function listing(chosen, context) {
  const { query } = context;
  const { items, next } = await get("memories", {
    ...pick(query, ...FILTERS, "as_of", "tier", "after"),
    limit: PAGE,
  });
  const rows = items.map((memory) => result(memory, chosen, context, summary(memory)));
  return card(
    "Memories",
    clearing(query) || "by id",
    rows.length ? resultList(query, rows) : empty("No memories", whyNone(query)),
    pager("after", query.after, next),
  );
}

function whyNone(query) {
  if (isFiltered(query)) return "None passes these filters.";
  if (query.tier) return "None is in this tier.";
  return query.as_of ? "There were none at that moment." : "What brains remember will show here.";
}

const summary = ({ text }) =>
  h(text ? "p.excerpt" : "p.dim", { dir: "auto" }, text ? start(text) : "No text");

/** A hit is weak if a search for only the relevant ones leaves it out. */
async function search(query) {
  const k = Math.min(Math.max(parseInt(query.hits) || 0, HITS), MOST_HITS);
  const asked = { ...pick(query, ...FILTERS, "query", "as_of", "tier", "mode"), k, wait: 1 };
  const [all, relevant] = await Promise.all([
    get("search", asked),
    get("search", { ...asked, relevant: true }),
  ]);
  return { all, k, strong: new Set(relevant.hits.map(({ item }) => latest(item.id))) };
}

function hits({ all, k, strong }, chosen, context) {
  const { query } = context;
  const pattern = patternOf(tellingWords(query.query));
  const rows = all.hits.map((hit) => {
    const isWeak = !strong.has(latest(hit.item.id));
    return result(hit.item, chosen, { ...context, isWeak }, [matched(hit, pattern), reasons(hit, isWeak)]);
  });
  const more = h("a.button", { href: altered({ hits: 2 * k }) }, "More hits");
  return card(
    "Best matches",
    [all.pending > 0 && `${counted(all.pending, "text")} not yet embedded `, clearing(query)],
    rows.length > 0 &&
      strong.size === 0 &&
      h("p.notice", "Nothing matches well. These are only the nearest."),
    rows.length ? resultList(query, rows) : empty("Nothing matches", "Try other words, filters or tiers."),
    rows.length === k &&
      h(
        "footer.pager",
        k < MOST_HITS ? more : h("span.dim", `These are the best ${k}. Narrow the search for others.`),
      ),
  );
}

/** Short words are everywhere, and not worth a mark beside longer ones. */
function tellingWords(query) {
  const words = query.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const long = words.filter((word) => word.length > 3 || /\d/.test(word));
  return long.length ? long : words;
}

function matched({ item, passage, heading }, pattern) {
  const isPart = passage !== item.text;
  const text = isPart
    ? withoutHeading(plain(passage).trim(), heading).replace(/\n\s+/g, "\n")
    : excerpt(passage, pattern, 300);
  return [
    isPart && heading && h("p.dim", { dir: "auto" }, marked([heading], pattern)),
    h(isPart ? "p.passage" : "p", { dir: "auto" }, marked([text], pattern)),
  ];
}

/** A passage that begins a section begins with the heading that already stands above it. */
function withoutHeading(text, heading) {
  const [line, title] = /^#+ (.+)\n\s*/.exec(text) ?? [];
  return title && heading?.endsWith(title.trim()) ? text.slice(line.length) : text;
}

/** With `valid_at`, it is that version which is meant, and not whichever is the latest. */
function result(memory, chosen, { query, now, isWeak }, content) {
  const id = latest(memory.id);
  return h(
    "li",
    { "data-key": id },
    h(
      isWeak ? "a.result.weak" : "a.result",
      {
        href: href("memories", query.valid_at ? memory.id : id, query),
        "aria-current": Boolean(chosen) && latest(chosen) === id && "true",
      },
      h("p.byline", h("span.id", wrapping(memory.id)), h("span.end", tierBadge(memory, now))),
      h("p.about", within(memory.namespace), periodNote(memory)),
      content,
    ),
  );
}

function reasons({ score, why }, isWeak) {
  const parts = Object.entries(why).filter(([, value]) => Math.abs(value) >= 0.005);
  const share = ([name, value]) =>
    h("span", { "data-part": name, style: `width: ${Math.max(0, value) * 66}%` });
  const weakness = "It is not close in meaning, and shares no telling word.";
  return h(
    "p.reasons",
    h("span.gauge", parts.map(share)),
    h("strong", score.toFixed(2)),
    parts.map(([name, value]) => h("span.reason", { "data-part": name }, `${name} ${value.toFixed(2)}`)),
    isWeak && h("span.badge.end", { title: weakness }, "weak match"),
  );
}

/** One row for each memory, or one that is written all the time would have them all. */
async function changes(query) {
  const entries = await get("log", {
    ...pick(query, "namespace", "agent", "author"),
    until: query.as_of,
    limit: CHANGES_READ,
  });
  const changed = [...Map.groupBy(entries.reverse(), ({ id }) => latest(id)).values()];
  const entry = ([last, ...earlier]) => {
    const change =
      earlier.find(
        ({ kind, commit }) => kind === "version" && commit === last.commit && last.kind === "mention",
      ) ?? last;
    const { id, kind, author, cycle, committed_at } = change;
    return h(
      "li",
      { "data-key": latest(id) },
      h(
        "p.byline",
        memLink(id, query),
        h("span.dim.end", author, cycle && [" · ", cycleLink(cycle)], " · ", time(committed_at)),
      ),
      kind === "version" ? summary(change) : h("p.dim", happening(change)),
    );
  };
  return card(
    "Latest changes",
    "",
    entries.length
      ? h("ol.rows", { "data-steady": true }, changed.slice(0, CHANGED_SHOWN).map(entry))
      : empty("No changes", "Each new version will show here."),
  );
}
