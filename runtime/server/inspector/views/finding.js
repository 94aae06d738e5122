// What the lists of memories and of cycles share: fields that narrow them, and showing what was found.

import { h } from "../dom.js";
import { localTime } from "../format.js";
import { adjust } from "../place.js";
import { plain } from "../text.js";

const TYPING_PAUSE = 200;
const LEAD = 60;

/** With another search or filter, a list starts from its top again. */
export const FIRST_PAGE = { before: null, after: null, hits: null };

let typing;

export function searchBox(value = "", placeholder, maxlength) {
  const oninput = ({ target }) => {
    clearTimeout(typing);
    const search = () => target.isConnected && adjust({ ...FIRST_PAGE, query: target.value });
    typing = setTimeout(search, TYPING_PAUSE);
  };
  const labels = { placeholder, "aria-label": "Search", "aria-keyshortcuts": "/" };
  return h("input.search", { type: "search", value, maxlength, dir: "auto", ...labels, oninput });
}

export const labelled = (label, ...field) => h("label.field", h("small", label), ...field);

/** Sets one key of the query to a name, which may be one of the `known`. */
export function nameFilter(label, key, query, known) {
  const onchange = ({ target }) => adjust({ ...FIRST_PAGE, [key]: target.value.trim() });
  const attributes = {
    value: query[key] ?? "",
    placeholder: "Any",
    list: `known-${key}`,
    autocomplete: "off",
  };
  const options = known.map((value) => h("option", { value }));
  return [
    labelled(label, h("input", { ...attributes, onchange })),
    h("datalist", { id: attributes.list }, options),
  ];
}

/** Sets one key of the query to an instant. `type` is "date", for a day's start, or "datetime-local". */
export function timeFilter(label, key, query, type) {
  const given = /^\d{4}-/.test(query[key] ?? "") && !Number.isNaN(Date.parse(query[key]));
  const value = given ? localTime(query[key]).slice(0, type === "date" ? 10 : 16) : "";
  const onchange = ({ target }) =>
    target.validity.valid && adjust({ ...FIRST_PAGE, [key]: instantOf(target.value) });
  return labelled(label, h("input", { type, value, ...YEARS[type], onchange }));
}

/** A year that is still being typed, such as 0020, is out of this range. */
export const YEARS = {
  date: { min: "1000-01-01", max: "9998-12-31" },
  "datetime-local": { min: "1000-01-01T00:00", max: "9998-12-31T00:00" },
};

/** What a date or time field holds, which is in the reader's zone, for the server. */
export const instantOf = (value) =>
  value ? new Date(value.includes("T") ? value : `${value}T00:00`).toISOString() : null;

/** What finds any of the phrases, in any case, or null if there are none. */
export function patternOf(phrases) {
  const escaped = phrases.map((phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return escaped.length
    ? new RegExp(`(${escaped.sort((a, b) => b.length - a.length).join("|")})`, "iu")
    : null;
}

/** So much of a text, from its start or else from just before the first match. */
export function excerpt(text, pattern, length) {
  const found = pattern ? text.search(pattern) : 0;
  const lead = Math.max(0, found - LEAD);
  const from =
    found < length / 2 || text.length <= length ? 0 : lead + text.slice(lead, found).indexOf(" ") + 1;
  return (
    (from ? "…" : "") + plain(text.slice(from, from + length)) + (text.length > from + length ? "…" : "")
  );
}

/** Strings and elements, with each match in the strings marked. */
export const marked = (parts, pattern) =>
  parts.map((part) =>
    pattern && typeof part === "string"
      ? part.split(pattern).map((piece, at) => (at % 2 ? h("mark", piece) : piece))
      : part,
  );
