// One memory: a version, where it came from and where it went, and the whole history.

import { get, segment, write } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { altered, href } from "../place.js";
import { cycleLink, latest, linked, memLink, passage, plain, relinked, start, versionOf } from "../text.js";
import { action, badge, card, empty, pager, submitOnControlEnter, tierBadge, time } from "../widgets.js";

const VERSIONS_SHOWN = 20;

export async function memoryPane(id, context) {
  const { query, before } = context;
  const [path, as_of] = [`memories/${segment(latest(id))}`, query.as_of];
  const versions = (more) => get(`${path}/history`, { as_of, limit: VERSIONS_SHOWN + 1, ...more });
  const [newest, older, events, backlinks] = await Promise.all([
    versions(),
    before && versions({ before }),
    get(`${path}/events`, { as_of }),
    get(`${path}/backlinks`, { as_of }),
  ]);
  const [head] = newest.items;
  const wanted = context.edit || (versionOf(id) > 0 ? versionOf(id) : head?.version + (versionOf(id) || 0));
  if (!head || (as_of && wanted > head.version)) {
    return h("div.card", empty("Not yet written", `${id} did not exist at that moment.`));
  }
  const why = await get(`${path}:${wanted > 0 ? wanted : versionOf(id)}/why`);
  const subject = { ...context, path, head, memory: why.memory };
  return h(
    "div.stack",
    { "data-key": latest(head.id) },
    h("a.back", { href: href("memories", null, query) }, "‹ All memories"),
    h(
      "section.card.memory",
      { "aria-label": "Version" },
      heading(subject),
      context.edit && context.mayWrite ? editor(subject) : passage("div.prose.text", why.memory.text, query),
      facts(why, backlinks, query),
    ),
    history((older || newest).items, events, subject),
  );
}

function heading({ memory, head, path, now, mayWrite, edit, query }) {
  const post = (label, name, done) =>
    h("button", { onclick: action(() => write("POST", `${path}/${name}`), done) }, label);
  const buttons =
    head.tier === "gone"
      ? [post("Unforget", "unforget", "Brought back.")]
      : [
          h(
            "a.button",
            { href: href("memories", latest(head.id), { ...query, edit: head.version }) },
            "Edit",
          ),
          head.tier === "fading" && post("Pin", "pin", "Pinned."),
          post("Forget", "forget", "Forgotten. Unforget brings it back."),
        ];
  return h(
    "header",
    { "data-reveal": true },
    h("h2.id", memory.id),
    tierBadge(head, now),
    memory.version < head.version &&
      h(
        "a",
        { href: href("memories", latest(head.id), query) },
        badge("waiting", `superseded by version ${head.version}`),
      ),
    h("span.end.buttons", mayWrite && !edit && buttons),
  );
}

/** `memory` is the version that the edit began from. If `head` has moved on, the button says so. */
function editor({ memory, head, path }) {
  const overtaken = head.version > memory.version;
  const onsubmit = action(async ({ elements: { text } }) => {
    await write("PUT", path, { text: relinked(text.value, memory.links) }, head.version);
    location.hash = altered({ edit: null });
  }, "Saved.");
  return h(
    "form.editor",
    { onsubmit, onkeydown: !overtaken && submitOnControlEnter },
    h(
      "textarea",
      { name: "text", rows: 6, autofocus: true, dir: "auto", "aria-label": "Text" },
      plain(memory.text),
    ),
    overtaken &&
      h(
        "p.notice",
        `${head.author} has written version ${head.version} meanwhile. It is in the history below.`,
      ),
    h(
      "p.buttons",
      h("button.primary", overtaken ? `Replace version ${head.version}` : "Save"),
      h("a.button", { href: altered({ edit: null }) }, "Cancel"),
    ),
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

const origin = ({ author, cycle, committed_at }) => [
  `by ${author}`,
  cycle && [" in ", cycleLink(cycle)],
  ", ",
  time(committed_at),
];

/** `versions` has one more than is shown, for the last diff. */
function history(versions, events, subject) {
  const shown = versions.slice(0, VERSIONS_SHOWN);
  const entries = shown.map((version, at) => [
    events
      .filter(({ id }) => versionOf(id) === version.version)
      .slice(-20)
      .reverse()
      .map(eventEntry),
    versionEntry(version, versions[at + 1], subject),
  ]);
  return card(
    "History",
    counted(subject.head.version, "version"),
    h("ol.steps", entries),
    pager("before", subject.before, versions.length > shown.length && shown.at(-1).version),
  );
}

function eventEntry(event) {
  return h(
    "li.event",
    h(
      "p.byline",
      h("span", `${event.kind}: ${event.cause}`),
      badge(event.tier),
      h("span.dim.end", origin(event)),
    ),
  );
}

function versionEntry(version, previous, { memory, head, path, mayWrite, query }) {
  const onclick = action(
    () => write("POST", `${path}:${version.version}/restore`, {}, head.version),
    "Restored, as a new version.",
  );
  const metas = [previous, version].map((side) => JSON.stringify(side?.meta));
  return h(
    version.version === memory.version ? "li.version.current" : "li.version",
    h(
      "p.byline",
      h("a", { href: href("memories", version.id, query) }, h("strong", `Version ${version.version}`)),
      mayWrite &&
        head.tier !== "gone" &&
        version.version < head.version &&
        h("button.small", { onclick }, "Restore"),
      h("span.dim.end", origin(version)),
    ),
    h("div.prose", { dir: "auto" }, previous ? diff(previous.text, version.text) : start(version.text, 600)),
    previous && metas[0] !== metas[1] && h("pre", diff(...metas)),
  );
}
