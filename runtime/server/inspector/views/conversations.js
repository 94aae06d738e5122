// Conversations: the recent ones on one side, and on the other a thread with its send box.

import { get } from "../api.js";
import { h } from "../dom.js";
import { altered, href } from "../place.js";
import { start } from "../text.js";
import { card, empty, time } from "../widgets.js";
import { composer } from "./composer.js";
import { searchBox } from "./finding.js";
import { blockers } from "./blockers.js";
import { turnList } from "./turns.js";

const LONGEST_SEARCH = 200;

export async function conversationsView({ id: thread, query: { namespace, before, query, to }, mayWrite }) {
  const [status, recent, found] = await Promise.all([
    get("status"),
    get("inspector/conversations", { query }),
    thread && get("inspector/conversation", { thread, namespace, before }),
  ]);
  const last = found?.turns?.findLast(({ message }) => message.kind === "user" && message.recipient)?.message;
  const box =
    mayWrite &&
    composer(status, recent, { thread, namespace, to: last?.recipient ?? to, speaker: last?.speaker });
  return h(
    "div.view.talking",
    { "data-key": "Conversations" },
    h("h1.unseen", "Conversations"),
    h(
      thread ? "div.talk.chosen" : "div.talk",
      h(
        "section.card.thread",
        { "aria-label": "Conversation", "data-key": JSON.stringify([namespace, thread]) },
        thread ? heading(thread, namespace, query) : h("header", h("h2", "New conversation")),
        h(
          "div.scroller",
          { "data-shows": before },
          thread ? await turns(found, before, mayWrite) : welcome(status, mayWrite),
        ),
        h("div.causes", blockers(concerning(status, found?.turns ?? []))),
        box,
      ),
      finder(recent, { thread, namespace, query }),
    ),
  );
}

/** The status, with only those causes of delay that may bear on these turns. */
function concerning(status, turns) {
  const all = (work) => [work, ...work.delegated.flatMap(all)];
  const due = turns
    .flatMap(all)
    .filter(({ queued, cycle }) => queued || (cycle?.state === "open" && !cycle.parked));
  const awaited = new Set(due.map(({ message }) => message.recipient));
  const brains = status.brains.filter(({ address, role }) => awaited.has(address) || awaited.has(role));
  const roles = status.roles.filter(({ address }) => brains.some(({ role }) => role === address));
  const subjects = {
    stopped: due.map(() => ""),
    down: roles.map(({ model }) => model),
    paused: brains.map(({ address }) => address),
  };
  const bearing = status.blockers.filter(({ kind, subject }) => subjects[kind].includes(subject));
  return { ...status, waiting: due.length, roles, blockers: bearing };
}

function heading(thread, namespace, query) {
  return h(
    "header",
    h("a.up", { href: href("conversations", null, { query }), "aria-label": "All conversations" }, "‹"),
    h("h2", { dir: "auto" }, thread),
    h("span.dim", namespace ? ["namespace ", h("bdi", namespace)] : "shared namespace"),
  );
}

async function turns({ turns, earlier }, before, mayWrite) {
  if (!turns.length) return empty("Nothing has been said here", "A message to this thread will begin it.");
  const link = (label, to) => h("p.paging", h("a.button", { href: altered({ before: to }) }, label));
  return h(
    "div",
    earlier && link("Earlier turns", earlier),
    await turnList(turns, mayWrite),
    before && link("Latest turns", null),
  );
}

function welcome({ roles }, mayWrite) {
  if (!roles.length)
    return empty("No swarm has run on this store", "Start one with ", h("code", "brains run FILE"), ".");
  if (!mayWrite)
    return empty("Choose a conversation", "With the read-only link, you can follow but not send.");
  return empty(
    "Talk to a brain",
    "Its answers show here, with what it recalled, learned and gave others to do.",
  );
}

function finder(recent, { thread, namespace = "", query = "" }) {
  const entry = (message) =>
    h(
      "li",
      { "data-key": JSON.stringify([message.namespace, message.thread]) },
      h(
        "a.recent",
        {
          href: href("conversations", message.thread, { namespace: message.namespace, query }),
          "aria-current": message.thread === thread && (message.namespace ?? "") === namespace && "true",
        },
        h("p.byline", h("strong.line", { dir: "auto" }, message.thread), h("span.dim.end", time(message.at))),
        h("p.line.dim", [message.namespace, message.recipient].filter(Boolean).join(" · ")),
        h("p.line", h("bdi.dim", `${message.speaker}: `), h("bdi", start(message.text, 120))),
      ),
    );
  return card(
    "Recent",
    h("a.button", { href: href("conversations", null, { query }) }, "New"),
    h("div.filter", searchBox(query, "Find a thread, name or message", LONGEST_SEARCH)),
    recent.length
      ? h("ol.rows", { "data-steady": true, "data-shows": query }, recent.map(entry))
      : empty(
          query ? "Nothing matches" : "No conversations yet",
          query && "To search the answers too, use the list of cycles.",
        ),
  );
}
