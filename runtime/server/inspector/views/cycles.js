// Cycles, newest first, each as its message and what the brain said to it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { altered } from "../place.js";
import { cycleLink, linked, start } from "../text.js";
import { card, cycleBadge, empty, pager, tabs, time } from "../widgets.js";

const TURNS_SHOWN = 3;
const STATES = { "": "All", open: "Open", done: "Done", dead: "Dead letters" };

export async function cyclesView({ query: { brain, state, before } }) {
  const { items, next } = await get("inspector/exchanges", { brain, state, before, limit: 40 });
  return h(
    "div.view.reading",
    { "data-key": "Cycles" },
    h("div.heading", h("h1", "Cycles"), tabs("State", "state", STATES, state, { before: null })),
    card(
      brain ?? "Every brain",
      brain && h("a", { href: altered({ brain: null, before: null }) }, "Show every brain"),
      items.length
        ? h("ol.rows", items.map(exchange))
        : empty("No such cycles", "A brain runs one for each message."),
      pager("before", before, next),
    ),
  );
}

export function exchange({ cycle, turns }) {
  const { message } = cycle;
  const tokens = cycle.input_tokens + cycle.output_tokens;
  const line = (kind, label, text) =>
    h(`p.turn.${kind}`, h("span", label), h("span", { dir: "auto" }, linked(start(text, 400))));
  return h(
    "li.exchange",
    { "data-key": cycle.id },
    h(
      "p.byline",
      h("strong", cycle.brain),
      cycleLink(cycle.id),
      cycle.state !== "done" && cycleBadge(cycle),
      h("span.dim.end", tokens > 0 && `${counted(tokens, "token")} · `, time(cycle.started_at)),
    ),
    line("heard", `from ${message.speaker}`, message.text),
    turns.slice(0, TURNS_SHOWN).map((turn) => line("said", `to ${turn.recipient}`, turn.text)),
    turns.length > TURNS_SHOWN && line("heard", "", `and ${turns.length - TURNS_SHOWN} more`),
    cycle.state === "dead" && line("alarm", "failed", cycle.error ?? ""),
  );
}
