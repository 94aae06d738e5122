// Dead letters: retrying or dropping each, and what came of that.

import { get, write } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { KeptRows } from "../kept.js";
import { href } from "../place.js";
import { cycleLink, linked, start } from "../text.js";
import { action, badge, card, cycleBadge, time, within } from "../widgets.js";

const isDead = ({ cycle }) => cycle.state === "dead";
const kept = new KeptRows(({ cycle }) => cycle.id, isDead);

export const loadLetters = () => get("inspector/letters", { also: kept.ids.join() });

/** `letters` are the newest of `total`, and those that are on the page. */
export function deadLetters(letters, total, mayWrite) {
  const rows = kept.update(letters);
  if (!rows.length) return false;
  const all = h("a", { href: href("cycles", null, { state: "dead" }) }, `${number(total)} in all`);
  const entry = (row) => {
    const { id, brain, namespace, message, error, finished_at, started_at } = row.item.cycle;
    if (row.open) row.error = error ?? ""; // It stays after a retry, or the rows below would move.
    return h(
      "li.letter",
      { "data-key": id },
      h(
        "p.byline",
        h("strong", brain),
        cycleLink(id),
        within(namespace),
        h("span.dim.end", time(finished_at ?? started_at)),
      ),
      h(message.text ? "p.line" : "p.line.dim", { dir: "auto" }, start(message.text) || "No text"),
      h(row.open ? "p.alarm" : "p.faded", linked(start(row.error))),
      h("p.buttons", row.open ? mayWrite && letterButtons(id, row.item.may_retry) : outcome(row.item)),
    );
  };
  return card("Dead letters", [all, " ", kept.clearButton()], h("ol.rows.letters", rows.map(entry)));
}

export function letterButtons(id, mayRetry = true) {
  const button = (label, title, path, body, done) =>
    h("button", { title, onclick: action(() => write("POST", path, body), done) }, label);
  const retry = `cycles/${id}/retry`;
  return [
    mayRetry && button("Retry", "Go on from its last step", retry, {}, `Cycle ${id} is queued again.`),
    mayRetry &&
      button(
        "Retry afresh",
        "Start a new cycle, which may repeat what this one did",
        retry,
        { fresh: true },
        `The message of cycle ${id} is queued again.`,
      ),
    button(
      "Drop",
      "Give up on it. Its trace stays",
      `inspector/cycles/${id}/drop`,
      {},
      `Cycle ${id} is dropped.`,
    ),
  ];
}

function outcome({ cycle, queued, successor }) {
  if (successor) return [badge("open", "retried afresh"), h("span", "as ", cycleLink(successor))];
  if (cycle.state === "retried" || (cycle.state === "dropped" && queued))
    return badge("waiting", "queued again");
  return cycleBadge(cycle);
}
