// What a cycle did, step by step, and what was made of its turns afterwards.

import { h } from "../dom.js";
import { cost, counted, number, seconds } from "../format.js";
import { altered } from "../place.js";
import { memLink, passage } from "../text.js";
import { badge, card, empty } from "../widgets.js";

const JOBS = { compactor: "Compactor", summary: "Running summary" };

export function stepList({ cycle, steps }, limit) {
  const more = h("a.button", { href: altered({ steps: limit * 4 }) }, "More steps");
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

/** Work on this cycle's turns, and perhaps on others, that was done outside it. */
export function job({ id, kind, turns, calls, notes, wrote, finished_at }) {
  const spent = calls.reduce((sum, call) => sum + call.cost, 0);
  const figures = [
    `read ${counted(turns.length, "turn")}`,
    counted(calls.length, "request"),
    spent > 0 && `cost ${cost(spent)}`,
  ];
  const entry = (tint, title, ...content) => h(`li.${tint}`, h("p.byline", title), content);
  const request = (call) =>
    entry(
      "cognition",
      [h("strong", "asked"), h("span.dim", call.model)],
      modelCall(call),
      call.reply && fold("Reply", passage("pre", indented(call.reply.text))),
    );
  const ending = wrote.length
    ? entry(
        "assistant",
        h("strong", "learned"),
        h(
          "p.ids",
          wrote.map((version) => memLink(version)),
        ),
      )
    : entry("event", kind === "compactor" ? "It learned nothing." : "Done.");
  const element = card(
    JOBS[kind] ?? kind,
    figures.filter(Boolean).join(" · "),
    h(
      "ol.steps",
      calls.map(request),
      notes.map((note) => h("li.noted", passage("div.prose", note))),
      finished_at ? ending : entry("event", badge("open", "not finished")),
    ),
  );
  element.dataset.key = `job ${id}`;
  return element;
}

/** JSON is laid out, and any other text left as it is. */
function indented(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

const fold = (title, ...content) => h("details.fold", h("summary", title), ...content);

function modelCall({ request, body, reply, ...call }) {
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
