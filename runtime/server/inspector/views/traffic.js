// Who talks to whom: a row for each party, and an arc for each direction. Replicas count as their role,
// and all people as one.

import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { empty } from "../widgets.js";

const PARTIES_SHOWN = 12;
const [WIDTH, ROW, BOX] = [380, 50, 150];
const PEOPLE = "people";

const isAddress = (name) => /^[^\s:]+:[^\s:]+$/.test(name);

export function trafficMap(traffic, { brains, former_brains: former }) {
  const links = byRole(traffic, [...brains, ...former]);
  if (!links.length) return empty("No messages yet", "Each sender and recipient will show here.");
  const everyone = [...new Set(links.flatMap(({ from, to }) => [from, to]))];
  const parties = everyone
    .slice(0, PARTIES_SHOWN)
    .sort((a, b) => (b === PEOPLE) - (a === PEOPLE) || a.localeCompare(b));
  const shown = links.filter(({ from, to }) => parties.includes(from) && parties.includes(to));
  const summary = shown
    .map(({ from, to, count }) => `${from} to ${to}: ${counted(count, "message")}`)
    .join(". ");
  const head = {
    id: "head",
    viewBox: "0 0 8 8",
    refX: 2,
    refY: 4,
    markerWidth: 8,
    markerHeight: 8,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  };
  return h(
    "div.traffic",
    h(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${parties.length * ROW}`, role: "img", "aria-label": summary },
      h("marker", head, h("path", { d: "M0 0 8 4 0 8z" })),
      h(
        "g",
        shown.map((link) => arc(link, parties, links[0].count)),
      ),
      h("g", parties.map(box)),
    ),
    everyone.length > parties.length &&
      h("p.dim", `The busiest ${parties.length} of ${number(everyone.length)}.`),
  );
}

function byRole(traffic, brains) {
  const roleOf = new Map(brains.map(({ address, role }) => [address, role]));
  const partyOf = (name) => roleOf.get(name) ?? (isAddress(name) ? name : PEOPLE);
  const links = new Map();
  for (const { speaker, recipient, messages } of traffic) {
    const [from, to] = [speaker, recipient].map(partyOf);
    const key = JSON.stringify([from, to]);
    links.set(key, { from, to, count: messages + (links.get(key)?.count ?? 0) });
  }
  return [...links.values()].sort((a, b) => b.count - a.count);
}

function box(name, row) {
  return h(
    name.includes(":") ? "g.party" : "g.party.person",
    h("rect", { x: (WIDTH - BOX) / 2, y: row * ROW + 9, width: BOX, height: ROW - 18, rx: 8 }),
    h("text", { x: WIDTH / 2, y: (row + 0.5) * ROW }, name.length > 20 ? `${name.slice(0, 19)}…` : name),
  );
}

/** Downward arcs are on the right and upward ones on the left. They leave and land on different edges of a row. */
function arc({ from, to, count }, parties, most) {
  const [first, last] = [parties.indexOf(from), parties.indexOf(to)];
  const side = last >= first ? 1 : -1;
  const lean = first === last ? -8 : 7;
  const [x, y1, y2] = [
    (WIDTH + side * BOX) / 2,
    (first + 0.5) * ROW + side * lean,
    (last + 0.5) * ROW - side * lean,
  ];
  const reach = side * (40 + (85 * Math.abs(last - first)) / Math.max(parties.length - 1, 2));
  return h(
    "g.arc",
    h("path", {
      d: `M${x} ${y1}C${x + reach} ${y1} ${x + reach} ${y2} ${x + side * 7} ${y2}`,
      "stroke-width": 1.2 + 1.8 * Math.sqrt(count / most),
      "marker-end": "url(#head)",
    }),
    h("text", { x: x + reach * 0.76, y: (y1 + y2) / 2 }, number(count)),
  );
}
