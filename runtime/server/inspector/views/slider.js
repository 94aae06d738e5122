// The time slider. It moves through commits, so that the quiet hours take no room.

import { h } from "../dom.js";
import { localTime, number } from "../format.js";
import { adjust } from "../place.js";
import { instantOf, YEARS } from "./finding.js";

let settling;

export function timeSlider({ at, commit, earlier, later, latest }, isPast) {
  const travel = (as_of) => adjust({ as_of, after: null, older: null });
  const oninput = ({ target }) => {
    settling ??= setTimeout(() => {
      settling = null;
      if (target.isConnected) travel(target.value === target.max ? null : target.value);
    }, 80);
  };
  const onchange = ({ target: { value, validity } }) => value && validity.valid && travel(instantOf(value));
  const jump = (label, glyph, to, possible) =>
    h(
      "button",
      {
        "aria-label": label,
        title: label,
        "aria-disabled": !possible && "true",
        onclick: () => possible && travel(to),
      },
      glyph,
    );
  const position = `commit ${number(commit)} of ${number(latest)}`;
  return h(
    isPast ? "section.slider.past" : "section.slider",
    { "aria-label": "Time" },
    h("p", h("strong", isPast ? "As it stood" : "As it stands"), h("small", position)),
    jump("Previous change", "‹", earlier, earlier !== null),
    h("input", {
      type: "range",
      min: 0,
      max: latest,
      value: commit,
      "aria-label": "Commit",
      "aria-valuetext": position,
      oninput,
    }),
    jump("Next change", "›", later, isPast),
    h("input", {
      type: "datetime-local",
      step: 1,
      ...YEARS["datetime-local"],
      value: at ? localTime(at) : "",
      "aria-label": "Moment",
      onchange,
    }),
    jump("Back to now", "Now", null, isPast),
  );
}
