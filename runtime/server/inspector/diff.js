// What changed between two texts, as the server has found it.

import { h } from "./dom.js";

const TAGS = { kept: "span", removed: "del", added: "ins" };

/** `runs` are pairs of a kind and a text. A change of nothing but line ends would be invisible, so it is spelt. */
export const diff = (runs) =>
  runs.map(([kind, text]) =>
    h(TAGS[kind], kind === "kept" || text.trim() ? text : text.replaceAll("\r", "␍").replaceAll("\n", "↵\n")),
  );
