// Users' text on the page: as text, with each MemId in it a link.

import { h } from "./dom.js";
import { number } from "./format.js";
import { href } from "./place.js";

const NAME = String.raw`[\p{L}\p{M}\p{N}_.\-]`;
const TAG = String.raw`(?:~\d[0-9A-Za-z]{5})?`;
const DELIMITED = String.raw`\x04((?:${NAME}+:){2}${NAME}+${TAG}(?::-?\d+)?)\x04`;
const WORDS = String.raw`(?:\p{L}${NAME}{0,119}:){2}${NAME}{1,120}`;
const BARE = String.raw`(?<!${NAME}|[:/])(${WORDS}(?<!\.)${TAG}(?::-?\d+)?)(?!:?[\p{L}\p{N}])`;
const IDS = new RegExp(`${DELIMITED}|${BARE}`, "gu");
const LONG = 20000;

export const plain = (text) => text.replaceAll("\x04", "");
export const latest = (id) => id.split(":").slice(0, 3).join(":");
export const versionOf = (id) => Number(id.split(":")[3]);

/** The start of a long text, cut between words if it has any, and never inside a character. */
export function start(text, length = 240) {
  if (text.length <= length) return plain(text);
  return `${plain(text.slice(0, length).replace(/\s\S{0,20}$|[\ud800-\udbff]$/, ""))}…`;
}

/** An id that is too long for its line wraps before its name or its tag, and not inside them. */
export const wrapping = (id) =>
  id.split(/(?<=:)(?=\p{L})|(?=~)/u).map((part, at) => [at > 0 && h("wbr"), part]);

export const memLink = (id, query) => h("a.id", { href: href("memories", id, query) }, wrapping(id));
export const cycleLink = (id) => h("a", { href: href("cycles", id) }, `cycle ${id}`);

/** Whom a cycle's turn was for. Every person is `user` to a brain, but the cycle's `message` may have a name. */
export const hearer = ({ recipient }, message) =>
  recipient === "user" && message.kind === "user" && !message.cycle
    ? message.speaker
    : (recipient ?? "erased");

export function linked(text, query) {
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(IDS)) {
    parts.push(plain(text.slice(at, match.index)), memLink(match[1] ?? match[2], query));
    at = match.index + match[0].length;
  }
  return [...parts, plain(text.slice(at))];
}

/** All of a text. The browser lays out the rest of a long one only when it is asked for. */
export function passage(selector, text, query) {
  const rest = text.slice(LONG);
  return h(
    selector,
    { dir: "auto" },
    linked(text.slice(0, LONG), query),
    rest && h("details", h("summary", `${number(rest.length)} more characters`), plain(rest)),
  );
}

/** An editor shows links without their delimiters. This puts them back around those that remain. */
export function relinked(text, links) {
  if (!links.length) return text;
  const any = links.map((id) => id.replaceAll(".", "\\.")).sort((a, b) => b.length - a.length);
  const edge = String.raw`[\p{L}\p{M}\p{N}_]`;
  return text.replace(new RegExp(`(?<!${edge})(?:${any.join("|")})(?![:.\\-]?${edge})`, "gu"), "\x04$&\x04");
}
