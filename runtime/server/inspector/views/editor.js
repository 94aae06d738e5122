// Writing a memory: a new one, or a new version of one. All that is typed here is a draft.

import { action } from "../actions.js";
import { segment, write } from "../api.js";
import { h } from "../dom.js";
import { draft } from "../drafts.js";
import { href } from "../place.js";
import { latest, plain, relinked, start } from "../text.js";
import { card, submitOnControlEnter } from "../widgets.js";
import { instantOf, labelled, YEARS } from "./finding.js";

const TEXT = { rows: 6, dir: "auto", "aria-label": "Text" };

export function newMemory(query) {
  const [id, text] = ["id", "text"].map((field) => draft(["new memory", field]));
  const namespace = draft(["new memory", "namespace"], query.namespace ?? "");
  const period = periodDraft(["new memory"]);
  const add = async (form) => {
    const place = { id: id.text().trim(), namespace: namespace.text().trim() || null };
    const body = (typed) => ({ ...place, text: typed, ...period.instants() });
    const made = await text.save((typed) => write("POST", "memories", body(typed)).catch(explainTakenId));
    for (const each of [id, namespace, period]) each.discard();
    if (form.isConnected) location.replace(href("memories", latest(made.id), query));
    return made;
  };
  const example = `${query.agent ?? "Agent"}:Shared:Name`;
  return card(
    "New memory",
    "It will be salient",
    h(
      "form.editor",
      {
        onsubmit: action(add, (made) => `Added ${latest(made.id)}.`),
        oninput: namespace.hold,
        onkeydown: submitOnControlEnter,
      },
      h(
        "div.fields",
        labelled("Id", id.field("input", { placeholder: example, required: true, autofocus: true })),
        labelled(
          "Namespace",
          namespace.field("input", { placeholder: "Shared by all", list: "known-namespace" }),
        ),
      ),
      text.field("textarea", { ...TEXT, required: true, placeholder: "What the brains should know" }),
      h("div.fields", period.fields()),
      h(
        "p.buttons",
        h("button.primary", "Add"),
        h("a.button", { href: href("memories", null, query) }, "Close"),
      ),
    ),
  );
}

function explainTakenId(error) {
  throw error.status === 409 ? new Error("That id is taken. Choose another, or edit that memory.") : error;
}

/** The version from which a draft of this memory began. Its editor is open for as long as this exists. */
export const editedVersion = (id) => draft(["edit", id, "version"]);

/**
 * `base` is the version that the edit began from. While that is the latest, saving is compare-and-swap.
 * After that, the button says that it saves over the others, and does so however many more have come.
 */
export function editor(base, head, query) {
  const id = latest(base.id);
  const isOvertaken = head.version > base.version;
  const [text, kind] = [
    draft(["edit", id, "text"], editable(base.text)),
    draft(["edit", id, "kind"], "change"),
  ];
  const [version, period] = [editedVersion(id), periodDraft(["edit", id])];
  const close = (control) => {
    for (const each of [text, kind, version, period]) each.discard();
    if (control.isConnected) location.replace(href("memories", id, query));
  };
  const send = async (typed) => {
    const body = {
      text: stored(typed, base),
      correction: kind.text() === "correction",
      ...period.instants(),
    };
    const path = `inspector/memories/${segment(isOvertaken ? id : base.id)}/save`;
    return { ...(await write("POST", path, body).catch(explainRace)), sent: body.text };
  };
  const save = async (form) => {
    const outcome = await text.save(send);
    if (text.exists()) version.set(String(outcome.memory.version));
    else close(form);
    return outcome;
  };
  return h(
    "form.editor",
    {
      "data-key": "editor",
      onsubmit: action(save, told),
      oninput: () => version.set(String(base.version)),
      onkeydown: !isOvertaken && submitOnControlEnter,
    },
    text.field("textarea", { ...TEXT, autofocus: true, required: Boolean(base.text) }),
    h(
      "div.fields",
      labelled(
        "The old text",
        kind.field(
          "select",
          {},
          h("option", { value: "change" }, "was true until now"),
          h("option", { value: "correction" }, "was never true"),
        ),
      ),
      period.fields(),
    ),
    h(
      "p.buttons",
      h("button.primary", { disabled: head.tier === "gone" }, isOvertaken ? "Save anyway" : "Save"),
      h("button.end", { type: "button", onclick: action(close) }, "Discard"),
    ),
    isOvertaken && rival(head),
  );
}

/** It stands below the buttons, so that they keep still however often it changes. */
const rival = ({ author, version, text }) =>
  h(
    "div.notice",
    h(
      "p",
      `${author} has written version ${version} meanwhile. Yours would replace it, and the history keeps both.`,
    ),
    h("blockquote.prose", { dir: "auto" }, start(text, 600)),
  );

function explainRace(error) {
  throw error.status === 409 ? new Error("Not saved: there is a newer version. Your draft is kept.") : error;
}

function told({ memory, is_new, sent }) {
  if (!is_new) return `Nothing has changed, so it is still version ${memory.version}.`;
  if (memory.text !== sent)
    return "Saved in the history, as it is about an earlier time. The present text stays.";
  return `Saved as version ${memory.version}.`;
}

function periodDraft(name) {
  const [from, until] = ["from", "until"].map((end) => draft([...name, end]));
  const date = { type: "date", ...YEARS.date };
  return {
    fields: () => [
      labelled("True from", from.field("input", date)),
      labelled("True until", until.field("input", date)),
    ],
    instants() {
      if (until.text() && until.text() <= from.text())
        throw new Error("“True until” must be later than “True from”.");
      return { valid_from: instantOf(from.text()), valid_until: instantOf(until.text()) };
    },
    discard: () => [from, until].forEach((end) => end.discard()),
  };
}

/** A text as a textarea holds it: without the delimiters of links, and with one kind of line end. */
export const editable = (text) => plain(text).replace(/\r\n?/g, "\n");

/** The reverse. A text that was changed gets the kind of line end that most of its lines had. */
export function stored(typed, { text, links }) {
  if (typed === editable(text)) return text;
  const isCrlf = 2 * (text.match(/\r\n/g) ?? []).length > (text.match(/\n/g) ?? []).length;
  return relinked(isCrlf ? typed.replaceAll("\n", "\r\n") : typed, links);
}
