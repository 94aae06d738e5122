// Valid time: when a version was true in the world.

import { h } from "../dom.js";
import { instant } from "../format.js";

/** A midnight, here or in UTC, stands for its day. */
function day(iso) {
  const date = new Date(iso);
  if (date % 86_400_000 === 0) return date.toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
  const isMidnight = Number(date) === new Date(date).setHours(0, 0, 0, 0);
  return date.toLocaleString([], { dateStyle: "medium", timeStyle: isMidnight ? undefined : "short" });
}

/** In words, or "" for a version without dates. */
export function period({ valid_from: from, valid_until: until }) {
  if (from && from === until) return "never true";
  const isBrief = from && until && new Date(from).toDateString() === new Date(until).toDateString();
  const end =
    until && (isBrief ? new Date(until).toLocaleTimeString([], { timeStyle: "short" }) : day(until));
  const ends = [from && `from ${day(from)}`, end && `until ${end}`].filter(Boolean);
  return ends.length ? `true ${ends.join(" ")}` : "";
}

export function periodNote(memory) {
  const exactly = [memory.valid_from, memory.valid_until].map((end) => (end ? instant(end) : "…"));
  return period(memory) && h("span.period", { title: exactly.join(" to ") }, period(memory));
}
