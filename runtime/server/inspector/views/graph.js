// A lineage as a picture. Time runs down: above the start is what it may rest on, and below, what may rest on it.

import { h } from "../dom.js";
import { number } from "../format.js";
import { href } from "../place.js";
import { start } from "../text.js";
import { badge } from "../widgets.js";

const [HEIGHT, GAP, NARROWEST] = [80, 52, 160];

/** What each kind of edge says, read downwards. The first kinds tell most, and are shown first. */
export const EDGES = {
  wrote: "wrote",
  learned: "learned as",
  copied: "copied to",
  message: "handled by",
  reply: "answered",
  saw: "shown to",
  said: "said",
  scratchpad: "scratchpad",
  read: "read by",
  context: "context for",
};
const rank = ({ kind }) => Object.keys(EDGES).indexOf(kind);

/** Its title is the part of its id that tells it from others, as a box has no room for all of that. */
export const versionNode = ({ id, text, tier, namespace }) => ({
  name: id,
  kind: "version",
  title: id
    .split(":")
    .slice(2)
    .join(":")
    .replace(/~[^:]*/, ""),
  note: tier === "gone" ? "gone" : (namespace ?? id.split(":", 2).join(":")),
  text,
  link: href("memories", id),
});

export const cycleNode = ({ id, brain, message }) => ({
  name: `cycle ${id}`,
  kind: "cycle",
  title: `Cycle ${id}`,
  note: brain,
  text: `${message.speaker}: ${message.text}`,
  link: href("cycles", id),
});

const turnNode = ({ id, speaker, recipient, text, cycle }) => ({
  name: `block ${id}`,
  kind: recipient === "user" ? "told" : "sent",
  title: speaker,
  note: recipient && `to ${recipient}`,
  text,
  link: cycle && href("cycles", cycle),
});

/**
 * `size` has the most nodes `across` a row, the most rows `above` and `below`, and the link to `more`.
 * `undone` has the names of the nodes to strike out. The result says whether the picture `isWhole`.
 */
export function graph(centre, why, impact, size, undone) {
  const above = layers(centre, withoutFirstMessages(why), ["target", "source"], {
    ...size,
    deep: size.above,
  });
  const below = layers(centre, impact, ["source", "target"], { ...size, deep: size.below });
  const rows = [...above.rows.toReversed(), [centre], ...below.rows];
  const widest = Math.max(...rows.map((row) => row.length));
  const step = 100 / Math.max(widest, Math.min(size.across, 3));
  const places = new Map(
    rows.flatMap((row, y) =>
      row.map((node, x) => [node.name, { x: 50 + (x - (row.length - 1) / 2) * step, y: y * (HEIGHT + GAP) }]),
    ),
  );
  const height = rows.length * (HEIGHT + GAP) - GAP;
  const edges = [...why.edges, ...impact.edges, ...above.toMore, ...below.toMore].filter(
    ({ source, target }) => places.has(source) && places.has(target),
  );
  const draw = (node) => box(node, places.get(node.name), step, node === centre, undone.has(node.name));
  const picture = h(
    "div.graph",
    { style: `height: ${height}px; min-width: ${widest * NARROWEST}px; --height: ${HEIGHT}px` },
    h(
      "svg",
      { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      edges.map(({ source, target }) => line(places.get(source), places.get(target))),
    ),
    rows.flat().map(draw),
  );
  return { picture, isWhole: above.isWhole && below.isWhole };
}

/** A cycle's box shows its message, so one that came from outside and led nowhere else needs no box. */
function withoutFirstMessages(why) {
  const ends = why.edges.flatMap(({ source, target, kind }) =>
    kind === "message" ? [target] : [source, target],
  );
  const needed = new Set(ends);
  return {
    ...why,
    edges: why.edges.filter(({ source }) => !source.startsWith("block ") || needed.has(source)),
  };
}

/** Rows of nodes by their distance from the centre. `near` and `far` name the ends of an edge, seen from there. */
function layers(centre, { memories, cycles, turns, edges }, [near, far], { across, deep, more }) {
  const all = [...memories.map(versionNode), ...cycles.map(cycleNode), ...turns.map(turnNode)];
  const nodes = new Map(all.map((node) => [node.name, node]));
  const onward = Map.groupBy(edges, (edge) => edge[near]);
  const leadsToWrite = (edge) => onward.get(edge[far])?.some(({ kind }) => kind === "wrote") ?? false;
  const [rows, toMore, met] = [[], [], new Set([centre.name])];
  let [row, isWhole] = [[centre], true];
  for (;;) {
    const leaving = row.flatMap((node) => onward.get(node.name) ?? []).filter((edge) => nodes.has(edge[far]));
    const best = leaving.toSorted((a, b) => rank(a) - rank(b) || leadsToWrite(b) - leadsToWrite(a));
    const fresh = best.filter((edge) => !met.has(edge[far]) && met.add(edge[far]));
    if (!fresh.length || rows.length === deep) return { rows, toMore, isWhole: isWhole && !fresh.length };
    const kept = new Set(fresh.length > across ? fresh.slice(0, across - 1) : fresh);
    row = leaving
      .filter((edge) => kept.has(edge))
      .map((edge) => ({ ...nodes.get(edge[far]), label: EDGES[edge.kind], side: far }));
    const left = fresh.filter((edge) => !kept.has(edge));
    const name = `more ${far} ${rows.length}`;
    if (left.length) row.push({ name, kind: "more", title: `${number(left.length)} more`, link: more });
    for (const from of new Set(left.map((edge) => edge[near]))) toMore.push({ [near]: from, [far]: name });
    isWhole &&= !left.length;
    rows.push(row);
  }
}

function box({ name, kind, title, note, text, link, label, side }, { x, y }, step, isCentre, isUndone) {
  return h(
    `${link ? "a" : "div"}.node.${kind}${isUndone ? ".undone" : ""}`,
    {
      "data-key": name,
      "aria-current": isCentre && "true",
      "data-reveal": isCentre,
      href: link,
      title: [kind === "version" ? name : title, note, text && start(text, 500)].filter(Boolean).join("\n"),
      style: `left: ${x}%; top: ${y}px; width: calc(${step}% - 14px)`,
    },
    label && h(`small.edge.${side}`, label),
    h("p", h("strong", title), note && h("small", note)),
    isUndone && badge("dead", "to undo"),
    text && h("p.excerpt", { dir: "auto" }, start(text)),
  );
}

/** An edge that does not go to the next row passes behind others, so it is faint. */
function line(from, to) {
  const [top, bottom] = [from.y + HEIGHT, to.y];
  const d = `M ${from.x} ${top} C ${from.x} ${top + GAP / 2}, ${to.x} ${bottom - GAP * 0.8}, ${to.x} ${bottom}`;
  return h(bottom - top === GAP ? "path" : "path.far", { d });
}
