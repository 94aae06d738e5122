// The swarm: its brains, what they are saying, and what has gone wrong.

import { get, write } from "../api.js";
import { h } from "../dom.js";
import { cost, counted, number } from "../format.js";
import { altered, href } from "../place.js";
import { cycleLink, linked, memLink, start } from "../text.js";
import { action, badge, card, empty, stat, submitOnControlEnter } from "../widgets.js";
import { exchange } from "./cycles.js";
import { pendingList } from "./pending.js";
import { trafficMap } from "./traffic.js";

const BRAINS_SHOWN = 24;
const URGENCY = ["running", "interrupted", "waiting", "idle"];

export async function swarmView({ query, mayWrite }) {
  const [status, traffic, cycles, dead, asked] = await Promise.all([
    get("status"),
    get("inspector/traffic"),
    get("inspector/exchanges", { limit: 8 }),
    get("cycles", { state: "dead", limit: 3 }),
    get("inspector/pending"),
  ]);
  const activity = cycles.items.length
    ? h("ol.rows", cycles.items.map(exchange))
    : empty("No cycles yet", "A brain runs one for each message.");
  return h(
    "div.view",
    { "data-key": "Swarm" },
    h("h1.unseen", "Swarm"),
    pendingList(asked, status.pending, mayWrite),
    totals(status),
    h(
      "div.columns",
      h(
        "div.stack",
        brains(status, Number(query.brains) || BRAINS_SHOWN),
        status.dead > 0 && deadLetters(status.dead, dead.items, mayWrite),
        card("Latest cycles", h("a", { href: href("cycles") }, "All cycles"), activity),
      ),
      h(
        "div.stack",
        mayWrite && status.roles.length > 0 && composer(status),
        card("Who talks to whom", "recent messages", trafficMap(traffic, status.brains)),
      ),
    ),
  );
}

function totals({ brains, workers, waiting, parked, dead }) {
  const sum = (key) => brains.reduce((total, brain) => total + brain[key], 0);
  const running = brains.filter((brain) => brain.state === "running").length;
  return h(
    "dl.stats",
    stat("Workers", number(workers.length)),
    stat("Brains running", `${number(running)} of ${number(brains.length)}`),
    stat("Waiting", number(waiting)),
    stat("Parked", number(parked)),
    stat("Dead letters", h(dead ? "span.alarm" : "span", number(dead))),
    stat("Tokens", number(sum("input_tokens") + sum("output_tokens"))),
    stat("Cost", cost(sum("cost"))),
  );
}

function brains({ brains, roles }, limit) {
  if (!brains.length) {
    return card(
      "Brains",
      "",
      empty("No swarm has run on this store", "Start one with ", h("code", "brains run FILE"), "."),
    );
  }
  const hidden = brains.length - limit;
  const byUrgency = (a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state);
  const shown = hidden > 0 ? brains.toSorted(byUrgency).slice(0, limit) : brains;
  const roleOf = new Map(roles.map((role) => [role.address, role]));
  const headings = [
    h("th", "Brain"),
    h("th", "State"),
    ...["Waiting", "Cycles", "Tokens", "Cost"].map((name) => h("th.figure", name)),
    h("th", "RAM"),
  ];
  return card(
    "Brains",
    hidden > 0 && h("a", { href: altered({ brains: limit * 4 }) }, `${number(hidden)} more`),
    h(
      "table.brains",
      h("thead", h("tr", headings)),
      h(
        "tbody",
        shown.map((brain) => row(brain, roleOf.get(brain.role))),
      ),
    ),
  );
}

function row(brain, role) {
  const figure = (label, value, title) => h("td.figure", { "data-label": label, title }, value);
  const tokens = `${number(brain.input_tokens)} in, ${number(brain.output_tokens)} out`;
  return h(
    "tr",
    { "data-key": brain.address },
    h(
      "th",
      { scope: "row" },
      h("a", { href: href("cycles", null, { brain: brain.address }) }, brain.address),
      h("small", role.class),
    ),
    h(
      "td",
      brain.cycle ? h("a", { href: href("cycles", brain.cycle) }, badge(brain.state)) : badge(brain.state),
    ),
    figure("Waiting", [
      number(brain.waiting),
      role.waiting > 0 && h("small", `+${number(role.waiting)} shared`),
    ]),
    figure("Cycles", number(brain.cycles)),
    figure("Tokens", number(brain.input_tokens + brain.output_tokens), tokens),
    figure("Cost", cost(brain.cost)),
    h("td.ram", ram(brain.ram)),
  );
}

function ram({ tokens, budget, entries }) {
  const share = `width: ${Math.min(100, (100 * tokens) / (budget || 1))}%`;
  const gauge = [
    h("span.gauge", h("span", { style: share })),
    h("small", `${number(tokens)} of ${counted(budget, "token")}`),
  ];
  const entry = ({ id, held }) => h("li", memLink(id), held && h("small", "held"));
  return entries.length ? h("details", h("summary", gauge), h("ul", entries.map(entry))) : gauge;
}

function deadLetters(dead, latest, mayWrite) {
  const letter = (cycle) =>
    h(
      "li.letter",
      { "data-key": cycle.id },
      h(
        "div",
        h("p", h("strong", cycle.brain), " ", cycleLink(cycle.id)),
        h("p", linked(start(cycle.message.text))),
        h("p.alarm", linked(start(cycle.error ?? ""))),
      ),
      mayWrite &&
        h(
          "button",
          { onclick: action(() => write("POST", `cycles/${cycle.id}/retry`), "Queued again.") },
          "Retry",
        ),
    );
  const all = h("a", { href: href("cycles", null, { state: "dead" }) }, `All ${number(dead)}`);
  return card("Dead letters", dead > 3 && all, h("ol.rows", latest.map(letter)));
}

function composer({ roles, workers }) {
  const onsubmit = action(async ({ elements: { to, text } }) => {
    await write("POST", "messages", { to: to.value, text: text.value });
    text.value = "";
  }, "Sent.");
  return card(
    "Send a message",
    !workers.length && "it will wait for a run",
    h(
      "form.composer",
      { onsubmit, onkeydown: submitOnControlEnter },
      h("textarea", {
        name: "text",
        rows: 3,
        required: true,
        "aria-label": "Message",
        placeholder: "Ask or tell a brain something",
      }),
      h(
        "select",
        { name: "to", "aria-label": "To" },
        roles.map(({ address }) => h("option", { "data-key": address }, address)),
      ),
      h("button.primary", "Send"),
    ),
  );
}
