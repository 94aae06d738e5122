// A conversation's turns: each message, its answers, and beneath them the work that it led to.

import { h } from "../dom.js";
import { cost, counted } from "../format.js";
import { cycleLink, linked, memLink, passage, start } from "../text.js";
import { badge, cycleBadge, time } from "../widgets.js";
import { letterButtons } from "./letters.js";
import { askedList, AskedRows } from "./pending.js";

const kept = new AskedRows();

const askedIn = (work) => [...work.asked, ...work.delegated.flatMap(askedIn)];

export async function turnList(turns, mayWrite) {
  const context = { asked: await kept.load(turns.flatMap(askedIn)), mayWrite };
  const turn = (work) =>
    h(
      "li",
      { "data-key": work.message.id },
      speech(work.message),
      work.message.recipient && outcome(work, context),
    );
  return h("ol.turns", turns.map(turn));
}

function speech({ id, kind, speaker, recipient, text, at }) {
  return h(
    `div.speech.${kind === "user" ? "mine" : "theirs"}`,
    { "data-key": id },
    h(
      "p.dim",
      h("bdi.who", speaker),
      recipient && recipient !== "user" && ` to ${recipient}`,
      " · ",
      time(at),
    ),
    text ? passage("div.prose", text) : h("div.prose.dim", "Erased."),
  );
}

/** What came of a message, in the order in which it was begun. */
function outcome(work, context) {
  const { queued, cycle, said, draft, delegated } = work;
  if (!cycle) return h("div.outcome", queued && h("p.progress", badge("waiting", "queued")), notes(work));
  const asked = context.asked.filter(({ item }) => item.cycle === cycle.id);
  const question = (row) =>
    h("div.question", { "data-key": `asked ${row.item.id}` }, askedList([row], context.mayWrite, true));
  const steps = [
    ...said.map((block) => [block.committed_at, speech(block)]),
    ...delegated.map((each) => [each.message.committed_at, delegation(each, context)]),
    ...asked.map((row) => [row.item.asked_at, question(row)]),
  ].sort(([a], [b]) => new Date(a) - new Date(b));
  return h(
    "div.outcome",
    h(
      "div.doings",
      steps.map(([, element]) => element),
    ),
    draft &&
      h("div.speech.theirs.arriving", h("p.dim", h("bdi.who", cycle.brain)), passage("div.prose", draft)),
    cycle.state === "dead" && failure(cycle, context),
    progress(work),
    notes(work),
  );
}

function delegation(work, context) {
  const { id, speaker, recipient, text } = work.message;
  return h(
    "div.delegated",
    { "data-key": id },
    h("p.dim", h("span.who", speaker), " to ", h("span.who", recipient)),
    passage("div.prose.task", text),
    outcome(work, context),
  );
}

function failure({ id, error }, { mayWrite }) {
  return h(
    "div.notice.bad",
    { "data-key": `failed ${id}` },
    h("p", linked(start(error ?? "", 1000))),
    mayWrite && h("p.buttons", letterButtons(id)),
  );
}

function progress({ cycle, queued, said, delegated, more_delegated }) {
  const tokens = cycle.input_tokens + cycle.output_tokens;
  const facts = [
    cycle.state === "done" &&
      !said.length &&
      !delegated.length &&
      !more_delegated &&
      `${cycle.brain} said nothing`,
    more_delegated > 0 && `${counted(more_delegated, "more message")} to brains`,
    tokens > 0 && counted(tokens, "token"),
    cycle.cost > 0 && `cost ${cost(cycle.cost)}`,
  ];
  const state = () => {
    if (queued || cycle.state === "retried") return badge("waiting", "queued again");
    if (cycle.state !== "open" || cycle.parked) return cycleBadge(cycle);
    return cycle.worker ? badge("running", `${cycle.brain} is working`) : badge("interrupted");
  };
  return h(
    "p.progress",
    cycle.state !== "done" && state(),
    h(
      "span.dim",
      cycleLink(cycle.id),
      facts.filter(Boolean).map((fact) => ` · ${fact}`),
    ),
  );
}

function notes({ recalled, learned, calls }) {
  const memory = ({ id, text }) => h("li", memLink(id), " ", h("bdi", start(text)));
  const fold = (key, label, items, open) =>
    items.length > 0 && h("details.note", { "data-key": key, open }, h("summary", label), h("ul", items));
  return h(
    "div.notes",
    fold("recalled", `Recalled ${counted(recalled.length, "memory", "memories")}`, recalled.map(memory)),
    fold(
      "called",
      `Made ${counted(calls.length, "call")}`,
      calls.map((call) => h("li", h("code", linked(call)))),
    ),
    fold(
      "learned",
      `Learned ${counted(learned.length, "memory", "memories")}`,
      learned.map(memory),
      learned.length < 4,
    ),
  );
}
