// What waits for a person, and deciding it.

import { write } from "../api.js";
import { h } from "../dom.js";
import { draft } from "../drafts.js";
import { number } from "../format.js";
import { KeptRows } from "../kept.js";
import { href } from "../place.js";
import { cycleLink } from "../text.js";
import { action, badge, card, time } from "../widgets.js";

const kept = new KeptRows((item) => item.id);

/** `items` are the oldest of the `total` that wait. */
export function pendingList(items, total, mayWrite) {
  const rows = kept.update(items);
  if (!rows.length) return false;
  const shown = rows.filter((row) => row.open).length;
  const count = shown < total ? `${shown} of ${number(total)}` : `${number(total)} in all`;
  return card("Waiting for a person", [`${count} `, kept.clearButton()], askedList(rows, mayWrite));
}

export function askedList(rows, mayWrite) {
  return h(
    "ol.rows",
    rows.map((row) => entry(row, mayWrite)),
  );
}

function entry(row, mayWrite) {
  const { id, brain, tool, cycle, thread, namespace, place, asked_at, lines } = row.item;
  return h(
    "li.asked",
    { "data-key": id },
    h(
      "p.byline",
      h("strong", `${id}. ${brain} asks`, tool && [" to call ", h("code", tool)]),
      h("span.state.end", badge(row.verdict ?? (row.open ? "waiting" : "closed"))),
    ),
    h(
      "p.dim",
      cycleLink(cycle),
      " · ",
      h("a", { href: href("conversations", thread, { namespace }) }, h("bdi", place)),
      " · ",
      time(asked_at),
    ),
    h(
      "div.lines",
      lines.map((line) => h("pre", line)),
    ),
    mayWrite && controls(row),
  );
}

function controls(row) {
  const { id, tool } = row.item;
  const words = draft(["decision", id]);
  const button = (selector, label, verb, done, field) => {
    const decide = async (text) => {
      if (field === "text" && !text.trim()) throw new Error("Type the answer first.");
      const body = { by: "the inspector", ...(field && { [field]: text }) };
      const { verdict, by } = await write("POST", `pending/${id}/${verb}`, body);
      Object.assign(row, { verdict, open: false });
      return by === body.by ? done : `It had already been ${verdict} by ${by}.`;
    };
    const onclick = action(() => (field ? words.send(decide) : decide()), String);
    return h(selector, { disabled: !row.open, onclick }, label);
  };
  const label = tool ? "Reason, if you deny it" : "Your answer, or your reason to deny";
  return h(
    "div.decision",
    words.field("input", { "aria-label": label, placeholder: label, readonly: !row.open }),
    tool
      ? button("button.primary", "Approve", "approve", "Approved.")
      : button("button.primary", "Answer", "answer", "Answered.", "text"),
    button("button", "Deny", "deny", "Denied.", "reason"),
  );
}
