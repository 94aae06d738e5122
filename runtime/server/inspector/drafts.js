// What the user has typed and not yet sent. It is kept in the browser's storage, for each store and form apart,
// so it outlasts a failed send, a restart of the server, Back and a reload.

import { h } from "./dom.js";
import { session } from "./session.js";

/** The drafts for which the browser's storage had no room. */
const unstored = new Map();

const keyOf = (name) => `brains draft ${JSON.stringify([session.id, name])}`;
const read = (key) => unstored.get(key) ?? localStorage.getItem(key);

function keep(key, text) {
  unstored.delete(key);
  try {
    if (text === null) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {
    unstored.set(key, text);
  }
}

/**
 * The draft of one field. `name` tells it from every other, such as `["edit", id]`.
 * Until the user types, and after `discard`, the text is `initial`.
 *
 *     const reply = draft(["reply", thread]);
 *     const onsubmit = action(() => reply.send((text) => write("POST", "messages", { text })), "Sent.");
 *     h("form", { onsubmit }, reply.field("textarea", { rows: 3 }), h("button", "Send"));
 */
export function draft(name, initial = "") {
  const key = keyOf(name);
  const text = () => read(key) ?? initial;
  const set = (value) => {
    keep(key, value === initial ? null : value);
    show(key, value);
  };

  /** Give `work` the text. If it succeeds, `rest(now, given)` is what remains of the draft. */
  const spend = (rest) => async (work) => {
    const given = text();
    const result = await work(given);
    set(rest(text(), given));
    return result;
  };

  return {
    text,
    set,
    exists: () => read(key) !== null,
    /** Keep the text as it is now, even if `initial` changes. */
    hold: () => keep(key, text()),
    /** Follow `initial` again, unless the user has chosen something else. */
    release: () => read(key) === initial && keep(key, null),
    discard: () => set(initial),

    /** The input, textarea or select that edits the draft. */
    field(selector, attributes = {}, ...options) {
      const oninput = (event) => {
        keep(key, event.target.value === initial ? null : event.target.value);
        attributes.oninput?.(event);
      };
      const element = h(selector, { ...attributes, "data-key": key, oninput }, ...options);
      element.currentValue = text;
      element.value = text();
      return element;
    },

    /** For a message: what was sent leaves the field, and what was typed after it meanwhile stays. */
    send: spend((now, sent) => (now.startsWith(sent) ? now.slice(sent.length).trimStart() : now)),

    /** For an edit: the draft ends, unless it was changed meanwhile. */
    save: spend((now, saved) => (now === saved ? initial : now)),
  };
}

function show(key, text) {
  for (const field of document.querySelectorAll("input, textarea, select")) {
    if (field.dataset.key === key && field.value !== text) field.value = text;
  }
}

// Another tab has the same field, and the user typed there.
addEventListener("storage", ({ key, newValue }) => newValue !== null && show(key, newValue));
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());
