// The lineage of a version or a cycle: what it came from, what came of it, and what undoing it would do.

import { get, memoryPath } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { altered } from "../place.js";
import { cycleLink, memLink, start } from "../text.js";
import { card, time } from "../widgets.js";
import { cycleNode, graph, versionNode } from "./graph.js";
import { undoing } from "./undoing.js";

const [CYCLES_BACK, CYCLES_ON] = [20, 100];
const LARGEST = 8;
const LISTED = 50;

/** `id` is a memory's or a cycle's. `size` multiplies how much of the trail is followed and drawn. */
export async function lineageView({ id, query, mayWrite }) {
  const size = Math.min(Math.max(parseInt(query.size) || 1, 1), LARGEST);
  const { centre, why, impact, writes } = await trail(id, size);
  const undo = await undoing(writes, query.undo, mayWrite);
  const more = size < LARGEST && altered({ size: 2 * size });
  const across = size * Math.min(5, Math.max(2, Math.floor(innerWidth / 290)));
  const { picture, isWhole } = graph(
    centre,
    why,
    impact,
    { across, above: 3 * size, below: 5 * size, more },
    undo.names,
  );
  const isAll = isWhole && why.complete && impact.complete;
  return h(
    "div.view",
    { "data-key": "Lineage" },
    h(
      "div.heading",
      h("h1", "Lineage"),
      h(`a.${centre.kind}`, { href: centre.link }, centre.kind === "version" ? centre.name : centre.title),
    ),
    h(
      "div.columns.trail",
      card(
        "Trail",
        "A cycle may not have relied on all that it was shown",
        h("p.extent", "Before it: ", extent(why), ". After it: ", extent(impact), "."),
        h("div.canvas", picture),
        !isAll &&
          h(
            "footer.pager",
            h("span.dim", "This is the nearest part."),
            more && h("a.button", { href: more }, "Show more"),
          ),
      ),
      undo.card,
      h(
        "div.lists",
        listed("Memories that may rest on it", impact.memories, memoryRow, impact),
        listed("Said to people", impact.said, saidRow, impact),
        listed("Memories that it may rest on", why.memories.toReversed(), memoryRow, why),
      ),
    ),
  );
}

/** `writes` says what to undo, as `POST /revert` takes it. */
async function trail(id, size) {
  const follow = (path, way, cycles) => get(`${path}/${way}`, { limit: cycles * size });
  if (/^\d+$/.test(id)) {
    const [why, impact] = await Promise.all([
      follow(`cycles/${id}`, "why", CYCLES_BACK),
      follow(`cycles/${id}`, "impact", CYCLES_ON),
    ]);
    return { centre: cycleNode(why.cycle), why, impact, writes: { cycle: why.cycle.id } };
  }
  const why = await follow(memoryPath(id), "why", CYCLES_BACK);
  const { memory } = why;
  const impact = await follow(memoryPath(memory.id), "impact", CYCLES_ON);
  const writes = { author: memory.author, since: `${memory.commit - 1}`, until: `${memory.commit}` };
  return { centre: versionNode(memory), why, impact, writes };
}

function extent({ memories, cycles, turns, complete }) {
  const counts = { version: memories.length, cycle: cycles.length, turn: turns.length };
  const parts = Object.entries(counts).flatMap(([name, count]) => (count ? counted(count, name) : []));
  if (!parts.length) return "nothing";
  return h("strong", complete ? "" : "at least ", new Intl.ListFormat("en-GB").format(parts));
}

function listed(title, items, row, { complete }) {
  const rest = items.length > LISTED && h("li.dim", `and ${items.length - LISTED} more`);
  return (
    items.length > 0 &&
    card(
      title,
      `${complete ? "" : "at least "}${number(items.length)}`,
      h("ol.rows.short", items.slice(0, LISTED).map(row), rest),
    )
  );
}

const memoryRow = ({ id, text, namespace }) =>
  h(
    "li",
    h("p.byline", memLink(id), namespace && h("span.dim.end", namespace)),
    h("p.excerpt", { dir: "auto" }, start(text)),
  );

const saidRow = ({ thread, namespace, cycle, text, at }) =>
  h(
    "li",
    h(
      "p.byline.dim",
      h("span", [namespace, thread].filter(Boolean).join(" · ")),
      h("span.end", cycle && [cycleLink(cycle), " · "], time(at)),
    ),
    h("p.excerpt", { dir: "auto" }, start(text)),
  );
