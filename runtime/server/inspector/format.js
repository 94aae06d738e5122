// Numbers and times, in the reader's locale.

const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

const digits = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });

export const number = (value) => value.toLocaleString();
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const cost = (value, places = value < 1 ? 4 : 2) =>
  value ? value.toLocaleString([], digits(places)) : "–";
export const seconds = (value) => (value < 1 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(1)} s`);
export const instant = (iso) =>
  new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** The time of day alone, if it is today. */
export function brief(iso) {
  const date = new Date(iso);
  const today = date.toDateString() === new Date().toDateString();
  return today
    ? date.toLocaleTimeString()
    : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function between(from, to) {
  const span = (new Date(to) - new Date(from)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => span >= size) ?? UNITS.at(-1);
  return counted(Math.round(span / size), unit);
}

/** For an input of type datetime-local. */
export function localTime(iso) {
  const date = new Date(iso);
  return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 19);
}
