// What waits for a person, and deciding it.

import { get, write } from "../api.js";
import { h } from "../dom.js";
import { draft } from "../drafts.js";
import { number } from "../format.js";
import { KeptRows } from "../kept.js";
import { href } from "../place.js";
import { cycleLink } from "../text.js";
import { action, badge, card, isControlEnter, time } from "../widgets.js";

const DECIDER = "the inspector";

/** The approvals and questions of one view. A row that has closed has its `verdict`, whoever gave it. */
export class AskedRows extends KeptRows {
  constructor() {
    super((item) => item.id);
  }

  async load(items) {
    const rows = this.update(items);
    const closed = rows.filter((row) => !row.open && !row.verdict);
    const ids = closed.map(({ item }) => item.id).join();
    const decisions = ids ? await get("inspector/decisions", { ids }) : [];
    decisions.forEach((decision, at) => {
      if (decision?.verdict !== "withdrawn") Object.assign(closed[at], decision); // That may be asked again.
    });
    return rows;
  }
}

const kept = new AskedRows();

export const loadPending = async () => kept.load(await get("inspector/pending"));

/** `rows` are the oldest of the `total` that wait. */
export function pendingList(rows, total, mayWrite) {
  if (!rows.length) return false;
  const shown = rows.filter((row) => row.open).length;
  const count = shown < total ? `${shown} of ${number(total)}` : `${number(total)} in all`;
  return card("Waiting for a person", [`${count} `, kept.clearButton()], askedList(rows, mayWrite));
}

/** `isInPlace` is for a list that stands in its own conversation, and so needs no link to it. */
export function askedList(rows, mayWrite, isInPlace) {
  return h(
    "ol.rows",
    rows.map((row) => entry(row, mayWrite, isInPlace)),
  );
}

function entry(row, mayWrite, isInPlace) {
  const { id, brain, tool, cycle, thread, namespace, place, asked_at, expires_at, lines } = row.item;
  const conversation = h("a", { href: href("conversations", thread, { namespace }) }, h("bdi", place));
  return h(
    "li.asked",
    { "data-key": id },
    h(
      "p.byline",
      h("strong", `${brain} asks`, tool && [" to call ", h("code", tool)]),
      h("span.state.end", badge(row.verdict ?? (row.open ? "waiting" : "closed"))),
    ),
    h(
      "p.dim",
      `No. ${id} · `,
      !isInPlace && [cycleLink(cycle), " · ", conversation, " · "],
      time(asked_at),
      expires_at && [" · expires ", time(expires_at)],
    ),
    h(
      "div.lines",
      lines.map((line) => h(tool ? "pre" : "p.prose", line)),
    ),
    mayWrite && controls(row),
  );
}

function controls(row) {
  const { id, tool } = row.item;
  const words = draft(["decision", id]);
  const button = (selector, label, verb, done, field) => {
    const decide = async (text = "") => {
      if (field === "text" && !text.trim()) throw new Error("Type the answer first.");
      const body = { by: DECIDER, ...(field && { [field]: text }) };
      const { verdict, by, answer } = await write("POST", `pending/${id}/${verb}`, body);
      Object.assign(row, { verdict, by, answer, open: false });
      const earlier = `It had already been ${verdict} by ${by}`;
      if (answer !== text) throw new Error(`${earlier}, so your reason was not given.`);
      return by === DECIDER ? done : `${earlier}.`;
    };
    const onclick = action(() => (field ? words.send(decide) : decide()), String);
    return h(selector, { disabled: !row.open, onclick }, label);
  };
  // No key in this field approves a call.
  const onkeydown = (event) => {
    if (!tool && isControlEnter(event)) event.target.parentElement.querySelector(".primary").click();
  };
  const label = tool ? "Reason, if you deny it" : "Your answer, or why you deny it";
  return h(
    "div.decision",
    row.by && !words.exists()
      ? h("p.line.dim", { title: row.answer }, `By ${row.by}`, row.answer && [": ", h("bdi", row.answer)])
      : words.field("input", { "aria-label": label, placeholder: label, readonly: !row.open, onkeydown }),
    h(
      "p.buttons",
      tool
        ? button("button.primary", "Approve", "approve", "Approved.")
        : button("button.primary", "Answer", "answer", "Answered.", "text"),
      button("button", "Deny", "deny", "Denied.", "reason"),
    ),
  );
}
