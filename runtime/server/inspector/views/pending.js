// What waits for a person, and deciding it.
// A click must reach the item that it was meant for. So a row keeps its place after it is decided, here or
// elsewhere, new rows go at the end, and a row that has just appeared or moved takes no click.

import { write } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { refresh } from "../place.js";
import { cycleLink } from "../text.js";
import { action, badge, card, time } from "../widgets.js";

const SETTLING = 800;
const MOST_ROWS = 50;

const rows = new Map();
addEventListener("hashchange", () => rows.clear());

/** `items` are the oldest of the `total` that wait. */
export function pendingList(items, total, mayWrite) {
  for (const item of items) {
    if (!rows.has(item.id) && rows.size < MOST_ROWS) rows.set(item.id, settling({ item }));
  }
  for (const row of rows.values()) row.waits = items.some(({ id }) => id === row.item.id);
  if (!rows.size) return false;
  const all = [...rows.values()];
  const clear = h("button.small", { onclick: clearDecided, disabled: all.every(isOpen) }, "Clear decided");
  const list = h(
    "ol.rows",
    all.map((row) => entry(row, mayWrite)),
  );
  return card("Waiting for a person", [`${number(total)} in all `, clear], list);
}

const isOpen = (row) => row.waits && !row.verdict;

function settling(row) {
  row.ready = false;
  clearTimeout(row.timer);
  row.timer = setTimeout(() => {
    row.ready = true;
    refresh();
  }, SETTLING);
  return row;
}

function clearDecided() {
  for (const [id, row] of rows) isOpen(row) ? settling(row) : rows.delete(id);
  refresh();
}

function entry(row, mayWrite) {
  const { id, brain, tool, cycle, place, asked_at, lines } = row.item;
  const state = row.verdict ?? (row.waits ? "waiting" : "closed");
  return h(
    "li.asked",
    { "data-key": id },
    h(
      "p.byline",
      h("span.state", badge(state)),
      h("strong", `${id}. ${brain} asks`, tool && [" to call ", h("code", tool)]),
      h("span.dim.end", cycleLink(cycle), " · ", h("bdi", place), " · ", time(asked_at)),
    ),
    lines.map((line) => h("pre", line)),
    mayWrite && controls(row),
  );
}

function controls(row) {
  const { id, tool } = row.item;
  const disabled = !(row.ready && isOpen(row));
  const button = (label, verb, done, field) => {
    const decide = action(async ({ parentElement }) => {
      const text = parentElement.querySelector("input").value;
      if (field === "text" && !text.trim()) throw new Error("Type the answer first.");
      const body = { by: "the inspector", ...(field && { [field]: text }) };
      row.verdict = (await write("POST", `pending/${id}/${verb}`, body)).verdict;
    }, done);
    return h("button", { disabled, onclick: (event) => row.ready && decide(event) }, label);
  };
  const label = tool ? "Reason, if you deny it" : "Your answer, or your reason to deny";
  return h(
    "div.decision",
    h("input", { "aria-label": label, placeholder: label, disabled: !isOpen(row) }),
    tool ? button("Approve", "approve", "Approved.") : button("Answer", "answer", "Answered.", "text"),
    button("Deny", "deny", "Denied.", "reason"),
  );
}
