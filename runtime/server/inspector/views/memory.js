// One memory: a version, where it came from and where it went, and the whole history.

import { action } from "../actions.js";
import { get, memoryPath, write } from "../api.js";
import { h } from "../dom.js";
import { href } from "../place.js";
import { cycleLink, latest, linked, memLink, passage, start, versionOf, wrapping } from "../text.js";
import { badge, empty, tierBadge } from "../widgets.js";
import { editedVersion, editor } from "./editor.js";
import { history, origin } from "./history.js";
import { period } from "./validity.js";

export async function memoryPane(id, context) {
  const { query, older, mayWrite } = context;
  const [path, as_of] = [latest(memoryPath(id)), query.as_of];
  const [story, backlinks] = await Promise.all([
    get(`inspector/${path}/story`, { as_of, before: older }),
    get(`${path}/backlinks`, { as_of }),
  ]);
  const { head } = story;
  const wanted = versionOf(id) > 0 ? versionOf(id) : head?.version + (versionOf(id) || 0);
  if (!head || (as_of && wanted > head.version)) {
    return h("div.card", empty("Not yet written", `${id} did not exist at that moment.`));
  }
  const begun = mayWrite && parseInt(editedVersion(latest(head.id)).text() || context.edit);
  const edited = begun > 0 && Math.min(begun, head.version);
  const explain = (version) => get(`${path}:${version}/why`, { limit: 1 });
  const [why, base] = await Promise.all([
    explain(wanted > 0 ? wanted : versionOf(id)),
    edited && edited !== wanted && explain(edited),
  ]);
  const subject = { ...context, path, head, memory: why.memory, isErased: story.is_erased, edited };
  const found = await context.searching?.catch(() => null);
  const hit = found?.all.hits.find(({ item, passage }) => item.id === why.memory.id && passage !== item.text);
  const showsText = !story.is_erased && (!edited || Boolean(versionOf(id)));
  return h(
    "div.stack",
    { "data-key": latest(head.id) },
    h(
      "section.card.memory",
      { "aria-label": "Version" },
      heading(subject, !(showsText && hit)),
      head.tier === "gone" && absence(subject),
      showsText && wholeText(why.memory, hit, query),
      edited && editor((base || why).memory, head, query),
      facts(why, backlinks, query),
    ),
    history(story, subject),
  );
}

/** With the passage that a search has matched, if any, picked out. */
function wholeText({ text }, hit, query) {
  if (!hit) return passage("div.prose.text", text, query);
  const at = text.indexOf(hit.passage);
  const matched = passage("span.matched", hit.passage, query);
  matched.toggleAttribute("data-reveal");
  const [before, after] = [text.slice(0, at), text.slice(at + hit.passage.length)].map((part) =>
    passage("span", part, query),
  );
  for (const part of [before, matched, after]) part.removeAttribute("dir");
  return h("div.prose.text", { dir: "auto" }, before, matched, after);
}

const poster = (path) => (label, name, done) =>
  h("button", { "data-key": name, onclick: action(() => write("POST", `${path}/${name}`), done) }, label);

function heading({ memory, head, path, now, mayWrite, isErased, edited, query }, isRevealed) {
  const [id, post] = [latest(head.id), poster(path)];
  const buttons = [
    head.tier === "fading" && post("Pin", "pin", "Pinned."),
    h("a.button", { href: href("memories", id, { ...query, edit: head.version }) }, "Edit"),
    post("Forget", "forget", "Forgotten."),
  ];
  const superseded = badge("waiting", `superseded by version ${head.version}`);
  return h(
    "header",
    { "data-reveal": isRevealed },
    h("h2.id", wrapping(memory.id)),
    isErased ? badge("dead", "erased") : tierBadge(head, now),
    memory.version < head.version && h("a", { href: href("memories", id, query) }, superseded),
    h(
      "span.end.buttons",
      mayWrite && !edited && head.tier !== "gone" && buttons,
      h("a.button", { href: href("lineage", memory.id) }, "Lineage"),
    ),
  );
}

/** Unforget is here, and not where Forget was, so that no second click or key can undo the first. */
function absence({ path, mayWrite, isErased }) {
  if (isErased)
    return h("p.notice.bad", "This memory was erased. Its text is destroyed, and nothing can bring it back.");
  return h(
    "p.notice.byline",
    mayWrite && poster(path)("Unforget", "unforget", "Brought back."),
    "No brain can recall this memory. Its history stays.",
  );
}

function facts({ memory, source, seen, seen_by }, backlinks, query) {
  const ids = (list) =>
    list.length > 0 &&
    h(
      "span.ids",
      [...new Set(list)].slice(0, 100).map((id) => memLink(id, query)),
    );
  const witnesses = seen_by.slice(-8).reverse();
  const rows = {
    Written: origin(memory),
    "Valid time": period(memory),
    "Prompted by": source && [`${source.speaker}: `, h("q", linked(start(source.text, 400), query))],
    "Shown to":
      seen > 0 &&
      h(
        "span.ids",
        witnesses.map(({ id }) => cycleLink(id)),
        seen > witnesses.length && `and ${seen - witnesses.length} more`,
      ),
    Namespace: memory.namespace,
    Keyword: memory.keyword,
    Meta: Object.keys(memory.meta).length > 0 && h("code", JSON.stringify(memory.meta)),
    Links: ids(memory.links),
    Backlinks: ids(backlinks.map(({ id }) => id)),
  };
  return h(
    "dl.facts",
    Object.entries(rows).map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );
}
