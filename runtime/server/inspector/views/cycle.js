// One cycle: its message and answer, the desk as the model saw it, and then its steps.

import { action } from "../actions.js";
import { get, write } from "../api.js";
import { h } from "../dom.js";
import { cost, counted, instant, number, seconds } from "../format.js";
import { href } from "../place.js";
import { cycleLink, memLink, passage } from "../text.js";
import { card, cycleBadge, empty, stat } from "../widgets.js";

const STEPS_SHOWN = 200;
const PARTS = { rom: "ROM", ram: "RAM", "live rom": "ROM, live", window: "Recent turns" };

export async function cycleView({ id, query, mayWrite }) {
  const trace = /^\d{1,15}$/.test(id) && (await get(`cycles/${id}/trace`).catch(unlessMissing));
  if (!trace) return noSuchCycle(id);
  const { cycle, steps } = trace;
  const desks = steps.filter((step) => step.desk);
  const retry = (fresh) =>
    action(() => write("POST", `cycles/${cycle.id}/retry`, { fresh }), "Queued again.");
  return h(
    "div.view",
    { "data-key": `Cycle ${cycle.id}` },
    h(
      "div.heading",
      h("h1", `Cycle ${cycle.id}`),
      h("a", { href: href("cycles", null, { brain: cycle.brain }) }, cycle.brain),
      cycle.namespace && h("span", `in ${cycle.namespace}`),
      cycleBadge(cycle),
      h("span.dim", instant(cycle.started_at)),
      mayWrite &&
        cycle.state === "dead" &&
        h(
          "span.end.buttons",
          h("button", { onclick: retry(false) }, "Retry"),
          h(
            "button",
            { onclick: retry(true), title: "As a new cycle, which may repeat work" },
            "Retry afresh",
          ),
        ),
    ),
    cycle.error && passage("p.notice.bad", cycle.error),
    !trace.whole && h("p.notice", "This cycle's journal was pruned or erased, so its desk cannot be shown."),
    conversation(trace),
    h(
      "div.columns.even",
      h("div.stack", desks.length ? desks.slice(0, 20).map(desk) : beginning(trace)),
      h("div.stack", figures(trace), stepList(trace, Number(query.steps) || STEPS_SHOWN)),
    ),
  );
}

const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

function noSuchCycle(id) {
  const search = h("a", { href: href("cycles") }, "Search the cycles");
  const cause = /^\d+$/.test(id) ? `There is no cycle ${id.slice(0, 80)}. ` : `“${id.slice(0, 80)}” is not a cycle’s number. `;
  return h("div.view", { "data-key": "No such cycle" }, empty("No such cycle", cause, search));
}

function conversation({ cycle: { message }, steps, partial }) {
  const bubble = (kind, label, text) =>
    h(`div.bubble.${kind}`, h("small", label), passage("div.prose", text));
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
      said.slice(0, 5).map((turn) => bubble("said", `To ${turn.recipient}`, turn.text)),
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

function beginning({ rom, ram }) {
  const entry = (label, value) => h("li", h("small", label), value);
  const entries = [
    ...Object.entries(rom).map(([name, value]) => entry(`ROM · ${name}`, passage("div.prose", value))),
    ...ram.map((id) => entry("RAM", memLink(id))),
  ];
  return card(
    "Desk",
    "none was laid",
    entries.length
      ? h("ul.rows", entries)
      : empty("No desk", "This cycle showed no model a desk, and began with no ROM or RAM."),
  );
}

function figures({ cycle }) {
  const took =
    cycle.finished_at && seconds((new Date(cycle.finished_at) - new Date(cycle.started_at)) / 1000);
  return h(
    "dl.stats",
    stat("Time", took ?? "–"),
    stat("Tokens in", number(cycle.input_tokens)),
    stat("Tokens out", number(cycle.output_tokens)),
    stat("Cost", cost(cycle.cost)),
  );
}

function stepList({ cycle, steps }, limit) {
  const more = h("a.button", { href: href("cycles", cycle.id, { steps: limit * 4 }) }, "More steps");
  return card(
    "Steps",
    number(steps.length),
    steps.length
      ? h(
          "ol.steps",
          steps.slice(0, limit).map((each) => step(each, new Date(cycle.started_at))),
        )
      : empty("No steps", "The brain made no call."),
    steps.length > limit && h("footer.pager", more),
  );
}

function step({ block: { kind, text, recipient, committed_at }, op, error, memories, call, desk }, began) {
  const detail =
    op && text.startsWith(op) && kind === "system" ? text.slice(op.length).trim().replace(/^of /, "") : text;
  const unnamed = [...new Set(memories)].filter((id) => !text.includes(id));
  return h(
    `li.${error ? "failed" : kind}`,
    h(
      "p.byline",
      h("strong", op ?? "note"),
      h("span.dim", recipient ? `to ${recipient}` : call?.model),
      error && h("span.alarm", error),
      h("span.dim.end", `+${seconds(Math.max(0, new Date(committed_at) - began) / 1000)}`),
    ),
    detail && passage(op && !kind.startsWith("tool") ? "div.prose" : "pre", detail),
    !desk &&
      unnamed.length > 0 &&
      h(
        "p.ids",
        unnamed.map((id) => memLink(id)),
      ),
    call && modelCall(call),
  );
}

function modelCall({ request, body, reply, ...call }) {
  const fold = (title, ...content) => h("details.fold", h("summary", title), ...content);
  const turn = ({ role, text, calls }) => [
    h("small", role),
    passage("pre", [text, ...calls.map(spelt)].join("\n").trim()),
  ];
  const usage =
    reply &&
    `${number(reply.usage.input_tokens)} tokens in, ${number(reply.usage.output_tokens)} out, ${seconds(call.seconds)}`;
  return h(
    "div",
    h("p.dim", usage ?? "No reply", reply?.truncated && ", cut off"),
    reply?.thinking && fold("Thinking", passage("div.prose", reply.thinking)),
    fold(
      "Whole prompt",
      request.turns.map(turn),
      request.tools.length > 0 && h("small", `Tools: ${request.tools.map(({ name }) => name).join(", ")}`),
    ),
    body && fold("Request body", passage("pre", JSON.stringify(body, null, 2))),
  );
}

const spelt = (call) => `${call.name} ${JSON.stringify(call.arguments)}`;
