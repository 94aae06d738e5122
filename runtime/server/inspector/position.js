// Back and a reload return to where the user was: how far the page and its lists were scrolled, and what was open.
// A browser would try that before the view is drawn.

const all = (selector) => [...document.querySelectorAll(`main :is(${selector})`)];
const scrollers = () => all(".scroller, .rows, .text, .canvas");

history.scrollRestoration = "manual";

export function notePosition() {
  const within = scrollers().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
  history.replaceState({ scrolled: scrollY, within, open: all("details").map(({ open }) => open) }, "");
}

/** Returns false for a place that the user has not been to. */
export function restorePosition() {
  if (!history.state?.within) return false;
  const { scrolled, within, open } = history.state;
  all("details").forEach((details, at) => (details.open = open[at] ?? details.open));
  scrollers().forEach((scroller, at) => scroller.scrollTo(...(within[at] ?? [0, 0])));
  scrollTo(0, scrolled);
  return true;
}
