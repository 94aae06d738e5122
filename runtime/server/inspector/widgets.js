// The small parts that several views share.

import { h } from "./dom.js";
import { between, brief, instant } from "./format.js";
import { altered } from "./place.js";

export { action } from "./actions.js";

export const badge = (kind, label = kind) => h(`span.badge.${kind}`, label);
export const time = (iso) => h("time", { datetime: iso, title: instant(iso) }, brief(iso));
export const empty = (title, ...hint) => h("div.empty", h("strong", title), h("p", ...hint));
/** What is left of an erased namespace is in "/". */
export const within = (namespace) =>
  namespace && h("span.dim", namespace === "/" ? "in an erased namespace" : ["in ", h("bdi", namespace)]);
export const stat = (label, value) => h("div.stat", h("dt", label), h("dd", value));

export function card(title, aside, ...content) {
  return h(
    "section.card",
    { "aria-label": title },
    h("header", h("h2", title), h("span.dim", aside)),
    ...content,
  );
}

/** `now` is the instant of the read, from which a fading memory's time is counted. */
export function tierBadge({ tier, expires_at }, now) {
  return badge(tier, tier === "fading" ? `fading · ${between(now, expires_at)} left` : tier);
}

export const cycleBadge = ({ state, parked }) =>
  parked ? badge("waiting", "parked") : badge(state, state === "dead" ? "dead letter" : state);

/** Links that set one key of the query. `choices` maps each value to its label. */
export function tabs(label, key, choices, chosen = "", reset = {}) {
  const tab = ([value, text]) =>
    h("a", { href: altered({ ...reset, [key]: value }), "aria-current": value === chosen && "true" }, text);
  return h("div.tabs", { role: "group", "aria-label": label }, Object.entries(choices).map(tab));
}

export function pager(key, current, next) {
  return (
    Boolean(current || next) &&
    h(
      "footer.pager",
      current && h("a.button", { href: altered({ [key]: null }) }, "First page"),
      next && h("a.button", { href: altered({ [key]: next }) }, "Next page"),
    )
  );
}

export const isControlEnter = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey);

export function submitOnControlEnter(event) {
  if (isControlEnter(event)) event.currentTarget.requestSubmit();
}
