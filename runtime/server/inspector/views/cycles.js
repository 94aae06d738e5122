// Finding cycles. Each shows as its message and what the brain said to it, newest first.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { altered, href } from "../place.js";
import { cycleLink, hearer, linked } from "../text.js";
import { card, cycleBadge, empty, tabs, time, within } from "../widgets.js";
import { excerpt, FIRST_PAGE, marked, nameFilter, patternOf, searchBox, timeFilter } from "./finding.js";

const PAGE = 40;
const TURNS_SHOWN = 3;
const STATES = {
  "": "All",
  open: "Open",
  parked: "Parked",
  done: "Done",
  dead: "Dead letters",
  dropped: "Dropped",
};
const PERIODS = {
  "": "Any time",
  "1 hour ago": "Last hour",
  "1 day ago": "Last day",
  "1 week ago": "Last week",
};

export async function cyclesView({ query }) {
  const { brain, state, since, until, before, after } = query;
  const criteria = { query: query.query, brain, state, since, until };
  const isNarrowed = Object.values(criteria).some(Boolean);
  const found = await get("inspector/exchanges", { ...criteria, before, after, limit: PAGE }).catch(
    (error) =>
      error.status === 400 ? { items: [], roles: [], refusal: error.message } : Promise.reject(error),
  );
  return h(
    "div.view.reading",
    { "data-key": "Cycles" },
    h("div.heading", h("h1", "Cycles"), isNarrowed && h("a.end", { href: href("cycles") }, "Clear filters")),
    controls(query, found.roles),
    h(
      "div.stack",
      { "data-shows": JSON.stringify(query) },
      found.numbered && card("By number", "", h("ol.rows", row(found.numbered))),
      results(found, isNarrowed),
    ),
  );
}

function controls(query, roles) {
  return h(
    "div.controls",
    { role: "search" },
    searchBox(query.query, 'Words, a "phrase" or a cycle’s number'),
    h(
      "div.fields",
      nameFilter("Role or brain", "brain", query, roles),
      timeFilter("From", "since", query, "datetime-local"),
      timeFilter("To", "until", query, "datetime-local"),
    ),
    h(
      "div.spread",
      tabs("State", "state", STATES, query.state, FIRST_PAGE),
      tabs("Period", "since", PERIODS, query.since ?? (query.until && null), { ...FIRST_PAGE, until: null }),
    ),
  );
}

function results(found, isNarrowed) {
  const { items, phrases, refusal } = found;
  const hint = isNarrowed ? "Try fewer words, or clear the filters." : "A brain runs one for each message.";
  const [first, last] = [items[0], items.at(-1)].map((item) => item?.cycle.id);
  const pattern = patternOf(phrases ?? []);
  const rows = items.map((item) => row(item, pattern));
  const pages = (selector) =>
    (found.has_newer || found.has_older) && h(selector, pageLinks(found, first, last));
  return h(
    "section.card.found",
    { "aria-label": "Cycles" },
    h(
      "header",
      h("h2", isNarrowed ? "Matching cycles" : "Every cycle"),
      items.length > 1 && h("small", `cycle ${first} back to ${last}`),
      pages("nav.end.buttons"),
    ),
    rows.length ? h("ol.rows", { "data-steady": true }, rows) : empty("No such cycles", refusal ?? hint),
    rows.length > 0 && pages("footer.pager"),
  );
}

/** Each link keeps its place when it has nowhere to lead, so that another does not come under the pointer. */
function pageLinks({ has_newer, has_older }, first, last) {
  const link = (label, possible, cursor) =>
    h(
      "a.button",
      possible ? { href: altered({ ...FIRST_PAGE, ...cursor }) } : { "aria-disabled": "true" },
      label,
    );
  return [
    link("Newest", has_newer, {}),
    link("‹ Newer", has_newer && first, { after: first }),
    link("Older ›", has_older, { before: last }),
    link("Oldest", has_older, { after: 0 }),
  ];
}

/** A cycle as a row of a list. */
export const exchange = (item) => row(item);

function row({ cycle, turns }, pattern) {
  const { message } = cycle;
  const tokens = cycle.input_tokens + cycle.output_tokens;
  const line = (kind, label, text) =>
    h(
      `p.turn.${kind}`,
      h("span", label),
      text
        ? h("span", { dir: "auto" }, marked(linked(excerpt(text, pattern, 400)), pattern))
        : h("span.dim", "No text"),
    );
  const matching = turns.filter(({ text }) => pattern?.test(text));
  const shown = (turns.length > TURNS_SHOWN && matching.length ? matching : turns).slice(0, TURNS_SHOWN);
  return h(
    "li.exchange",
    { "data-key": cycle.id },
    h(
      "p.byline",
      h("strong", cycle.brain),
      cycleLink(cycle.id),
      within(cycle.namespace),
      cycle.state !== "done" && cycleBadge(cycle),
      h("span.dim.end", tokens > 0 && `${counted(tokens, "token")} · `, time(cycle.started_at)),
    ),
    line("heard", `from ${message.speaker}`, message.text),
    shown.map((turn) => line("said", `to ${hearer(turn, message)}`, turn.text)),
    turns.length > shown.length && line("heard", "", `and ${turns.length - shown.length} more`),
    cycle.error && line("alarm", "failed", cycle.error),
  );
}
