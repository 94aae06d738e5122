// What changed between two texts, word by word.

import { h } from "./dom.js";
import { plain } from "./text.js";

const MOST_CELLS = 1_000_000;
const CONTEXT = 200;
const LONGEST_CHANGE = 20000;

export function diff(before, after) {
  const [old, fresh] = [before, after].map((text) => plain(text).match(/\s+|\w+|[^\s\w]/gu) ?? []);
  const shortest = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === fresh[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const runs = [
    ["span", old.slice(0, head).join("")],
    ...changes(old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)),
    ["span", old.slice(old.length - tail).join("")],
  ];
  return runs
    .filter(([, text]) => text)
    .map(([tag, text]) => h(tag, elided(text, tag === "span" ? CONTEXT : LONGEST_CHANGE)));
}

/** By the longest common subsequence. A common run of under four characters is not worth a break. */
function changes(old, fresh) {
  if (old.length * fresh.length > MOST_CELLS)
    return [
      ["del", old.join("")],
      ["ins", fresh.join("")],
    ];
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      common[i][j] =
        old[i] === fresh[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  let [i, j, removed, added] = [0, 0, "", ""];
  while (i < old.length || j < fresh.length) {
    let same = "";
    for (; i < old.length && old[i] === fresh[j]; i++, j++) same += old[i];
    if (same.length >= 4) {
      runs.push(["del", removed], ["ins", added], ["span", same]);
      [removed, added] = ["", ""];
    } else if (same) [removed, added] = [removed + same, added + same];
    else if (j === fresh.length || (i < old.length && common[i + 1][j] >= common[i][j + 1]))
      removed += old[i++];
    else added += fresh[j++];
  }
  return [...runs, ["del", removed], ["ins", added]];
}

const elided = (text, keep) =>
  text.length > 3 * keep ? `${text.slice(0, keep)} […] ${text.slice(-keep)}` : text;
