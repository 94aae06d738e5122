// A memory's history: what each version changed, and what has moved it between tiers.

import { action } from "../actions.js";
import { segment, write } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { href } from "../place.js";
import { cycleLink } from "../text.js";
import { badge, card, pager, time } from "../widgets.js";
import { periodNote } from "./validity.js";

const EVENTS = {
  mention: "Mentioned",
  pin: "Pinned",
  forget: "Forgotten",
  unforget: "Brought back",
  expire: "Faded",
  erase: "Erased",
};

/** What happened, and its cause if that says more. */
export function happening({ kind, cause }) {
  const what = EVENTS[kind] ?? kind;
  return cause === what.toLowerCase() ? what : `${what}: ${cause}`;
}

export const origin = ({ author, cycle, committed_at }) => [
  `by ${author}`,
  cycle && [" in ", cycleLink(cycle)],
  ", ",
  time(committed_at),
];

export function history({ changes, has_older, head }, subject) {
  const entries = changes.flatMap((change) => [
    ...change.events.map(eventEntry),
    versionEntry(change, subject),
  ]);
  return card(
    "History",
    counted(head.version, "version"),
    h("ol.steps", { "data-steady": true, "data-shows": subject.older ?? "" }, entries),
    pager("older", subject.older, has_older && changes.at(-1).version.version),
  );
}

function eventEntry(event) {
  return h(
    "li.event",
    { "data-key": [event.kind, event.committed_at] },
    h("p.byline", h("span", happening(event)), badge(event.tier), h("span.dim.end", origin(event))),
  );
}

function versionEntry({ version, text, meta }, { memory, head, mayWrite, query }) {
  const onclick = action(
    () => write("POST", `inspector/memories/${segment(version.id)}/restore`),
    (outcome) =>
      outcome.is_new
        ? `Restored, as version ${outcome.memory.version}.`
        : `Nothing to restore: version ${outcome.memory.version} already says the same.`,
  );
  const mayRestore = mayWrite && head.tier !== "gone" && version.version < head.version;
  return h(
    version.version === memory.version ? "li.version.current" : "li.version",
    { "data-key": version.id },
    h(
      "p.byline",
      h("a", { href: href("memories", version.id, query) }, h("strong", `Version ${version.version}`)),
      periodNote(version),
      h("span.dim.end", origin(version)),
      mayWrite && h("span.restore", mayRestore && h("button.small", { onclick }, "Restore")),
    ),
    h("div.prose", { dir: "auto" }, diff(text)),
    meta.length > 0 && h("pre", diff(meta)),
  );
}
