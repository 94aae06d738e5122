// One cycle: its message and answer, the desk as the model saw it, and then its steps.

import { get } from "../api.js";
import { h } from "../dom.js";
import { cost, counted, instant, number, seconds } from "../format.js";
import { altered, href } from "../place.js";
import { cycleLink, hearer, memLink, passage } from "../text.js";
import { card, cycleBadge, empty, stat, within } from "../widgets.js";
import { letterButtons } from "./letters.js";
import { askedList, AskedRows } from "./pending.js";
import { replayPanel } from "./replay.js";
import { job, stepList } from "./steps.js";

const STEPS_SHOWN = 200;
const TURNS_SHOWN = 5;
const PARTS = {
  rom: "ROM",
  ram: "RAM",
  "live rom": "ROM, live",
  summary: "Earlier turns, summarised",
  window: "Recent turns",
};

const kept = new AskedRows();

export async function cycleView({ id, query, mayWrite }) {
  const trace = /^\d{1,15}$/.test(id) && (await get(`cycles/${id}/trace`).catch(unlessMissing));
  if (!trace) return noSuchCycle(id);
  const { cycle, steps } = trace;
  const waited = trace.waits?.pending.length ? await get("inspector/pending", { cycle: id }) : [];
  const asked = (await kept.load(waited)).filter(({ item }) => item.cycle === cycle.id);
  const letter = await letterOf(cycle);
  const desks = steps.filter((step) => step.desk);
  const mayReplay = mayWrite && trace.whole;
  return h(
    "div.view",
    { "data-key": `Cycle ${cycle.id}` },
    heading(
      cycle,
      mayWrite && cycle.state === "dead" && letterButtons(cycle.id, letter.may_retry),
      mayReplay,
    ),
    cycle.error && passage("p.notice.bad", cycle.error),
    cycle.state === "dropped" && sequel(letter),
    cycle.parked && waiting(trace.waits),
    conversation(trace, asked.length > 0 && h("div.card.question", askedList(asked, mayWrite))),
    mayReplay && Boolean(query.replay) && (await replayPanel(cycle.id)),
    h(
      "div.columns.even",
      h("div.stack", desks.length ? desks.slice(0, 20).map(desk) : beginning(trace)),
      h(
        "div.stack",
        figures(trace),
        stepList(trace, Number(query.steps) || STEPS_SHOWN),
        trace.jobs.map(job),
      ),
    ),
  );
}

function heading(cycle, buttons, mayReplay) {
  const { message, namespace } = cycle;
  return h(
    "div.heading",
    h("h1", `Cycle ${cycle.id}`),
    h("a", { href: href("cycles", null, { brain: cycle.brain }) }, cycle.brain),
    within(namespace),
    cycleBadge(cycle),
    h("span.dim", instant(cycle.started_at)),
    h(
      "span.end.buttons",
      buttons,
      message.kind === "user" &&
        !message.cycle &&
        message.recipient &&
        h("a.button", { href: href("conversations", message.thread, { namespace }) }, "Conversation"),
      h("a.button", { href: href("lineage", cycle.id) }, "Lineage"),
      mayReplay && h("a.button", { href: altered({ replay: 1 }) }, "Replay with…"),
    ),
  );
}

async function letterOf({ id, state }) {
  const letters = ["dead", "dropped"].includes(state) ? await get("inspector/letters", { also: id }) : [];
  return letters.find(({ cycle }) => cycle.id === id);
}

/** What became of a dead letter that was taken off the list. */
function sequel({ successor, queued }) {
  if (successor) return h("p.notice", "It was retried afresh, as ", cycleLink(successor), ".");
  return queued && h("p.notice", "Its message is queued again, for a new cycle.");
}

function waiting({ pending, replies, wake_at, behind }) {
  const causes = [
    ...pending.map(({ tool }) => (tool ? `the approval of ${tool}` : "a person’s answer")),
    ...replies.map(({ brain, cycle }) => [`a reply from ${brain}`, cycle && [" in ", cycleLink(cycle)]]),
  ];
  return h(
    "p.notice",
    "It waits",
    causes.map((cause, at) => [at ? " and " : " for ", cause]),
    wake_at && `${causes.length ? ", at most" : ""} until ${instant(wake_at)}`,
    ".",
    behind > 0 && ` Behind it in its thread: ${counted(behind, "message")}.`,
  );
}

const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

function noSuchCycle(id) {
  const search = h("a", { href: href("cycles") }, "Search the cycles");
  const cause = /^\d+$/.test(id)
    ? `There is no cycle ${id.slice(0, 80)}. `
    : `“${id.slice(0, 80)}” is not a cycle’s number. `;
  return h("div.view", { "data-key": "No such cycle" }, empty("No such cycle", cause, search));
}

function conversation({ cycle: { message }, steps, partial }, asked) {
  const bubble = (kind, label, text) =>
    h(`div.bubble.${kind}`, h("small", label), text ? passage("div.prose", text) : h("p.dim", "No text"));
  const said = steps.map(({ block }) => block).filter(({ thread }) => thread);
  return h(
    "section.conversation",
    { "aria-label": "Conversation" },
    bubble(
      "heard",
      [`From ${message.speaker}`, message.cycle && [", in ", cycleLink(message.cycle)]],
      message.text,
    ),
    h(
      "div.stack",
      asked,
      said.slice(0, TURNS_SHOWN).map((turn) => bubble("said", `To ${hearer(turn, message)}`, turn.text)),
      said.length > TURNS_SHOWN && h("p.dim", `and ${said.length - TURNS_SHOWN} more, among its steps`),
      partial && bubble("said", "Arriving", partial),
    ),
  );
}

function desk({ desk: { tokens, parts, erased }, block: { step } }) {
  const tint = (part) => ({ "data-part": part.name });
  const section = (part) =>
    h(
      "details.part",
      { ...tint(part), open: part.name !== "instructions" && part.text.length < 1500 },
      h(
        "summary",
        h("strong", PARTS[part.name] ?? part.name),
        h("span.dim", `about ${counted(part.tokens, "token")}`),
      ),
      passage("pre", part.text),
    );
  return card(
    "Desk",
    `step ${step} · ${counted(tokens, "token")}`,
    h(
      "div.shares",
      parts.map((part) => h("span", { ...tint(part), style: `flex-grow: ${part.tokens}`, title: part.name })),
    ),
    erased.length > 0 &&
      h("p.notice", `${counted(erased.length, "turn")} on this desk lost their text to an erase.`),
    parts.map(section),
  );
}

function beginning({ rom, ram, whole }) {
  if (!whole)
    return card("Desk", "", empty("It cannot be shown", "This cycle’s journal was pruned or erased."));
  const entry = (label, value) => h("li", h("small", label), value);
  const entries = [
    ...Object.entries(rom).map(([name, value]) => entry(`ROM · ${name}`, passage("div.prose", value))),
    ...ram.map((id) => entry("RAM", memLink(id))),
  ];
  return card(
    "Desk",
    "none was built",
    entries.length
      ? h("ul.rows", entries)
      : empty("No desk", "This cycle showed no model a desk, and began with no ROM or RAM."),
  );
}

function figures({ cycle }) {
  const took =
    cycle.finished_at && seconds((new Date(cycle.finished_at) - new Date(cycle.started_at)) / 1000);
  return h(
    "dl.stats.figures",
    stat("Time", took ?? "–"),
    stat("Tokens in", number(cycle.input_tokens)),
    stat("Tokens out", number(cycle.output_tokens)),
    stat("Cost", cost(cycle.cost)),
  );
}
