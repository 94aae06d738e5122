// The swarm: what needs a person, then its brains and what they are saying.

import { get } from "../api.js";
import { h } from "../dom.js";
import { cost, number } from "../format.js";
import { href } from "../place.js";
import { card, empty, stat } from "../widgets.js";
import { brainsTable } from "./brains.js";
import { exchange } from "./cycles.js";
import { blockers } from "./blockers.js";
import { deadLetters, loadLetters } from "./letters.js";
import { loadPending, pendingList } from "./pending.js";
import { trafficTree } from "./traffic.js";

export async function swarmView({ query, mayWrite }) {
  const [status, traffic, cycles, letters, asked] = await Promise.all([
    get("status"),
    get("inspector/traffic"),
    get("inspector/exchanges", { limit: 8 }),
    loadLetters(),
    loadPending(),
  ]);
  const activity = cycles.items.length
    ? h("ol.rows", { "data-steady": true }, cycles.items.map(exchange))
    : empty("No cycles yet", "A brain runs one for each message.");
  return h(
    "div.view",
    { "data-key": "Swarm" },
    h("h1.unseen", "Swarm"),
    needs(status, asked, letters, mayWrite),
    totals(status),
    brainsTable(status, query),
    h(
      "div.columns",
      card("Latest cycles", h("a", { href: href("cycles") }, "All cycles"), activity),
      card("Who talks to whom", "recent messages", trafficTree(traffic, status)),
    ),
  );
}

/** Approvals have the top of the page, where nothing that comes or goes can move them. */
function needs(status, asked, letters, mayWrite) {
  const pending = pendingList(asked, status.pending, mayWrite);
  const [causes, dead] = [blockers(status), deadLetters(letters, status.dead, mayWrite)];
  const heldUp = causes.length > 0 && h("section.causes", { "aria-label": "Held up" }, causes);
  if (!(pending || heldUp || dead)) return false;
  const calm =
    !heldUp &&
    h("div.card.calm", empty("Nothing else needs you", "No dead letters, and nothing is held up."));
  return h("div.needs", pending, h("div.stack", heldUp, dead || calm));
}

function totals({ brains, roles, workers, waiting, parked, dead, total }) {
  const left = new Set(roles.filter((role) => role.left).map(({ address }) => address));
  const present = brains.filter((brain) => !left.has(brain.role)).length;
  const running = brains.filter((brain) => brain.state === "running").length;
  return h(
    "dl.stats",
    stat("Workers", number(workers.length)),
    stat("Brains running", `${number(running)} of ${number(present)}`),
    stat("Waiting", number(waiting)),
    stat("Parked", number(parked)),
    stat("Dead letters", h(dead ? "span.alarm" : "span", number(dead))),
    stat("Cycles", number(total.cycles)),
    stat("Tokens", number(total.input_tokens + total.output_tokens)),
    stat("Cost", cost(total.cost)),
  );
}
