// Running a cycle again with another past, and showing what it does beside what it did. It changes nothing.

import { action } from "../actions.js";
import { get, write } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { draft } from "../drafts.js";
import { cost, counted } from "../format.js";
import { altered, refresh } from "../place.js";
import { latest, memLink, plain, start } from "../text.js";
import { badge, card, submitOnControlEnter } from "../widgets.js";
import { editable, stored } from "./editor.js";
import { labelled } from "./finding.js";

const MEMORIES_SHOWN = 50;
const DEEDS_SHOWN = 100;
const NOT_COMPARED = ["pruned", "erased", "skipped", "stopped"];
const ENDINGS = { done: "done", dead: "failed", unrecorded: "stopped at a call that has no record" };

/** For each kind of action, its title and how one item reads, as a label and a text. */
const DEEDS = {
  said: ["Said", ({ text }) => ["", text]],
  wrote: ["Wrote", ({ id, text }) => [latest(id), text]],
  sent: ["Sent", ({ recipient, text }) => [`to ${recipient}`, text]],
  called: ["Called", (call) => [call.name, JSON.stringify(call.arguments)]],
  other: ["Also", (text) => ["", text]],
};

/** By cycle, its last replay or why there was none. */
const outcomes = new Map();

export async function replayPanel(id) {
  const { saw } = await get(`cycles/${id}/why`, { limit: 1 });
  const memories = [...Map.groupBy(saw, (memory) => latest(memory.id)).values()].map(([first]) => first);
  const rows = [...memories.slice(0, MEMORIES_SHOWN).map((memory) => seen(id, memory)), another(id)];
  const asking = draft(["replay", id, "asking"], "recorded");
  const replay = async () => {
    const supposed = rows.map((row) => row.supposed()).filter(Boolean);
    const body = {
      assume: Object.fromEntries(supposed.filter(([, text]) => text !== null)),
      without: supposed.filter(([, text]) => text === null).map(([name]) => name),
      live: asking.text() === "live",
    };
    outcomes.set(id, { waiting: true });
    refresh();
    outcomes.set(id, await compared(id, body).catch((error) => ({ refusal: error.message })));
  };
  const form = h(
    "form.supposing",
    { onsubmit: action(replay), onkeydown: submitOnControlEnter },
    h(
      "ol.rows",
      rows.map((row) => row.element),
    ),
    h(
      "footer.pager",
      asking.field(
        "select",
        { "aria-label": "The model" },
        h("option", { value: "recorded" }, "Ask the model only if its prompt differs"),
        h("option", { value: "live" }, "Ask the model anew"),
      ),
      h("a.button.end", { href: altered({ replay: null }) }, "Close"),
      h("button.primary", "Replay"),
    ),
  );
  const aside = `It saw ${counted(memories.length, "memory", "memories")}. A replay changes nothing`;
  return h("div.stack", card("Replay with…", aside, form), outcomes.has(id) && outcome(outcomes.get(id)));
}

/** A row of the form. What it has `supposed` is an id and its text, which is null for one that is left out. */
function seen(cycle, memory) {
  const id = latest(memory.id);
  const [choice, text] = [
    draft(["replay", cycle, id, "choice"], "kept"),
    draft(["replay", cycle, id], editable(memory.text)),
  ];
  const choices = { kept: "As it was", changed: "With another text", without: "Left out" };
  const options = Object.entries(choices).map(([value, label]) => h("option", { value }, label));
  return {
    supposed: () => ({ changed: [id, stored(text.text(), memory)], without: [id, null] })[choice.text()],
    element: h(
      "li",
      { "data-key": id },
      h(
        "p.byline",
        memLink(memory.id),
        choice.field("select.end", { "aria-label": id, oninput: refresh }, options),
      ),
      choice.text() === "changed"
        ? text.field("textarea", { rows: 2, dir: "auto", "aria-label": `Text of ${id}` })
        : h(`p.excerpt.${choice.text()}`, { dir: "auto" }, start(memory.text)),
    ),
  };
}

function another(cycle) {
  const [id, text] = ["id", "text"].map((field) => draft(["replay", cycle, "another", field]));
  const isBegun = id.exists() || text.exists();
  return {
    supposed: () => (id.exists() || text.exists()) && [id.text().trim(), text.text()],
    element: h(
      "li",
      h(
        "details.fold",
        { open: isBegun },
        h("summary", "With a memory that it did not see"),
        labelled("Id", id.field("input", { placeholder: "Agent:Brain:Name" })),
        labelled("Text", text.field("textarea", { rows: 2, dir: "auto" })),
      ),
    ),
  };
}

/** The replay, and its deeds paired with the recorded ones, each with the `runs` of their difference. */
async function compared(id, supposed) {
  const result = await write("POST", `cycles/${id}/replay`, supposed);
  const deeds = Object.entries(DEEDS).flatMap(([part, [title, read]]) => {
    const [before, after] = [result.before, result.after].map((actions) => actions[part].map(read));
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, at) => ({ title: at ? "" : title, sides: [before[at], after[at]] }));
  });
  const shown = deeds.slice(0, DEEDS_SHOWN);
  const pairs = shown.map(({ sides }) => sides.map((side) => plain(side?.[1] ?? "")));
  const runs = await write("POST", "inspector/comparisons", { pairs });
  const left = deeds.length - shown.length;
  return { result, supposed, left, deeds: shown.map((deed, at) => ({ ...deed, runs: runs[at] })) };
}

function outcome({ waiting, refusal, result, supposed, deeds, left }) {
  if (waiting) return h("p.notice", { role: "status" }, "Replaying…");
  if (refusal) return h("p.notice.bad", { role: "status" }, refusal);
  const { before, after, changed, requests } = result;
  const wasRun = !NOT_COMPARED.includes(after.ending);
  const verdict = !wasRun
    ? badge("dead", "not replayed")
    : changed
      ? badge("waiting", "it goes otherwise")
      : badge("done", "it goes the same");
  const premises = [
    ...Object.entries(supposed.assume).map(([id, text]) => `${id} as “${start(text, 80)}”`),
    ...supposed.without.map((id) => `no ${id}`),
  ];
  const spent = requests ? `${counted(requests, "new request")} to the model` : "No new request to a model";
  return h(
    "section.card",
    { "aria-label": "Before and after" },
    h(
      "header",
      h("h2", "Before and after"),
      verdict,
      h("span.dim", spent, result.cost > 0 && `, at a cost of ${cost(result.cost)}`),
    ),
    h(
      "table.sides",
      h(
        "thead",
        h(
          "tr",
          h("td"),
          h("th", "Before", h("small", "as recorded")),
          h("th", "After", h("small", `with ${premises.join(", ") || "the same memories"}`)),
        ),
      ),
      h(
        "tbody",
        deeds.map(deedRow),
        left > 0 && h("tr", h("th"), h("td.dim", { colspan: 2 }, `and ${left} more`)),
        h("tr", h("th", "Ending"), [before, after].map(ending)),
      ),
    ),
  );
}

function deedRow({ title, sides, runs }) {
  const cell = (side, other) =>
    side
      ? h(
          "td",
          h("small", side[0]),
          h("div.prose", { dir: "auto" }, diff(runs.filter(([kind]) => kind !== other))),
        )
      : h("td.dim", "Nothing");
  return h("tr", h("th", title), cell(sides[0], "added"), cell(sides[1], "removed"));
}

const ending = ({ ending, reason }) => h("td", ENDINGS[ending] ?? ending, reason && h("p.dim", reason));
