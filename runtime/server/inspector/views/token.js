// Asking for the token, when the link that was opened had none.

import { h } from "../dom.js";
import { refresh } from "../place.js";
import { useToken, wasRefused } from "../session.js";

export function tokenView() {
  const onsubmit = (event) => {
    event.preventDefault();
    useToken(event.currentTarget.elements.token.value.trim().replace(/.*#token=/, ""));
    refresh();
  };
  return h(
    "div.view",
    { "data-key": "Token" },
    h(
      "form.card.gate",
      { onsubmit },
      h("h1", "This store needs a token"),
      h("p.dim", "Open the link that ", h("code", "brains serve"), " printed, or paste its token."),
      wasRefused() &&
        h(
          "p.notice.bad",
          "The server refused the last token. It makes a new one at each start, unless it is given one.",
        ),
      h("input", {
        name: "token",
        type: "password",
        autocomplete: "off",
        "aria-label": "Token",
        required: true,
        autofocus: true,
      }),
      h("button.primary", "Open"),
    ),
  );
}
