// Undoing a write or a cycle, with or without all that rests on it. The preview comes first.

import { action } from "../actions.js";
import { get, write } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { adjust, altered } from "../place.js";
import { memLink, versionOf } from "../text.js";
import { badge, card, tabs } from "../widgets.js";

const EXTENTS = { cascade: "With all that rests on it", alone: "This alone" };
const LISTED = 20;

/** The `card`, and the `names` of the versions that it would undo. `extent` is one of `EXTENTS`, once chosen. */
export async function undoing(writes, extent, mayWrite) {
  const shown = (names, ...content) => ({
    names: new Set(names),
    card: card("Undo", "", h("div.undoing", content)),
  });
  if (!Object.hasOwn(EXTENTS, extent)) {
    const subject = writes.cycle ? "what this cycle wrote" : "this write";
    return shown(
      [],
      h("p", `See what it would take to undo ${subject}, and all that was written because of it.`),
      h("a.button", { href: altered({ undo: "cascade" }) }, "Preview the undo"),
    );
  }
  const asked = { ...writes, cascade: extent === "cascade" };
  const choice = tabs("Extent", "undo", EXTENTS, extent);
  const found = await get("inspector/undoing", asked).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );
  if (!found) return shown([], choice, h("p", "There is nothing to undo: no memory was written."));
  const { undone, contested, dependents, said } = found.plan;
  const names = undone.map(({ before }) => before?.id);
  return shown(
    names,
    choice,
    undone.length === 0 &&
      h("p", "There is nothing to undo: it has been undone, or others have written since."),
    undone.length > 0 &&
      h(
        "ol.undone",
        found.texts.map((runs, at) => step(undone[at], runs)),
      ),
    undone.length > found.texts.length && h("p.dim", `and ${undone.length - found.texts.length} more`),
    staying("These stay, as others have written them since:", contested),
    staying("These stay, though they may rest on it:", dependents),
    said.length > 0 && h("p.notice", `${counted(said.length, "answer")} to people cannot be taken back.`),
    mayWrite && undone.length > 0 && confirmation(asked, names),
  );
}

function step({ before, after }, runs) {
  const fate = !after
    ? badge("dead", "will be forgotten")
    : badge("waiting", before ? `will go back to version ${versionOf(after.id)}` : "will come back");
  return h(
    "li",
    h("p.byline", memLink((before ?? after).id), h("span.end", fate)),
    h("div.prose", { dir: "auto" }, diff(runs)),
  );
}

function staying(title, entries) {
  const rest = entries.length > LISTED && `and ${entries.length - LISTED} more`;
  return (
    entries.length > 0 &&
    h(
      "div",
      h("small", title),
      h(
        "p.ids",
        entries.slice(0, LISTED).map(({ id }) => memLink(id)),
        rest,
      ),
    )
  );
}

/** Its key is what it would undo, so it takes no click just after that has changed. */
function confirmation(asked, names) {
  const memories = (count) => counted(count, "memory", "memories");
  const undo = async (button) => {
    const result = await write("POST", "revert", asked);
    if (button.isConnected) adjust({ undo: null });
    return result;
  };
  const told = ({ undone }) =>
    undone.length
      ? `Undid ${memories(undone.length)}. The history keeps all versions.`
      : "Nothing was left to undo.";
  return h(
    "button.primary",
    { "data-key": names.join(), onclick: action(undo, told) },
    `Undo ${memories(names.length)}`,
  );
}
