// Who talks to whom, as a tree that starts from people: beneath each party are those that it talks to.
// Each pair has one row. Replicas count as their role, and all people as one.

import { h } from "../dom.js";
import { number } from "../format.js";
import { empty } from "../widgets.js";

const PAIRS_SHOWN = 14;
const PEOPLE = "people";

const isAddress = (name) => /^[^\s:]+:[^\s:]+$/.test(name);

export function trafficTree(traffic, { brains, former_brains: former }) {
  const pairs = byRole(traffic, [...brains, ...former]);
  if (!pairs.length) return empty("No messages yet", "Each sender and recipient will show here.");
  const count = (messages) => h("span.count", messages ? number(messages) : "–");
  const branch = ({ name, sent, back, below }) =>
    h(
      "li",
      h(
        "p",
        h(name === PEOPLE ? "span.party.line.person" : "span.party.line", { title: name }, name),
        sent === undefined
          ? [h("small.count", "to it"), h("small.count", "back")]
          : [h("span.leader"), count(sent), count(back)],
      ),
      below.length > 0 && h("ul", below.map(branch)),
    );
  return h(
    "div.traffic",
    h("ul", trees(pairs.slice(0, PAIRS_SHOWN)).map(branch)),
    pairs.length > PAIRS_SHOWN && h("p.dim", `The busiest ${PAIRS_SHOWN} of ${number(pairs.length)} pairs.`),
  );
}

/** The busiest first. A pair has its two `ends` and what each has `sent`. */
function byRole(traffic, brains) {
  const roleOf = new Map(brains.map(({ address, role }) => [address, role]));
  const partyOf = (name) => roleOf.get(name) ?? (isAddress(name) ? name : PEOPLE);
  const pairs = new Map();
  for (const { speaker, recipient, messages } of traffic) {
    const ends = [speaker, recipient].map(partyOf);
    const key = JSON.stringify(ends.toSorted());
    if (!pairs.has(key)) pairs.set(key, { ends, sent: [0, 0] });
    const pair = pairs.get(key);
    pair.sent[pair.ends.indexOf(ends[0])] += messages;
  }
  return [...pairs.values()].sort((a, b) => b.sent[0] + b.sent[1] - a.sent[0] - a.sent[1]);
}

/** Breadth first, so that a party stands as near to people as it can. Those they never reach have their own tree. */
function trees(pairs) {
  const [left, roots] = [new Set(pairs), []];
  while (left.size) {
    const names = [...left].flatMap(({ ends }) => ends);
    const queue = [{ name: names.includes(PEOPLE) ? PEOPLE : names[0], below: [] }];
    roots.push(queue[0]);
    for (const party of queue) {
      for (const pair of left) {
        const near = pair.ends.indexOf(party.name);
        if (near < 0) continue;
        left.delete(pair);
        queue.push({
          name: pair.ends[1 - near],
          sent: pair.sent[near],
          back: pair.sent[1 - near],
          below: [],
        });
        party.below.push(queue.at(-1));
      }
    }
  }
  return roots;
}
