// Lists whose rows a person decides on. A click must reach the row that it was meant for, so a row keeps its place
// after it is decided, here or elsewhere, and new rows go at the end. Only the user clears the list, or leaves it.

import { h } from "./dom.js";
import { refresh } from "./place.js";

const MOST_ROWS = 50;

export class KeptRows {
  #rows = new Map();

  /** `idOf` names an item, and `isOpen` says whether one that the server lists is still to be decided. */
  constructor(idOf, isOpen = () => true) {
    Object.assign(this, { idOf, isOpen });
    addEventListener("hashchange", () => this.#rows.clear());
  }

  get ids() {
    return [...this.#rows.keys()];
  }

  /** Take in what the server lists now. Each row has its `item`, whether it is `open`, and perhaps a `verdict`. */
  update(items) {
    for (const row of this.#rows.values()) row.open = false;
    for (const item of items) {
      const [id, open] = [this.idOf(item), this.isOpen(item)];
      if (open && !this.#rows.has(id) && this.#rows.size < MOST_ROWS) this.#rows.set(id, {});
      const row = this.#rows.get(id);
      if (row) Object.assign(row, { item, open: open && !row.verdict });
    }
    return [...this.#rows.values()];
  }

  clearButton() {
    const onclick = () => {
      for (const [id, row] of this.#rows) if (!row.open) this.#rows.delete(id);
      refresh();
    };
    const disabled = [...this.#rows.values()].every((row) => row.open);
    return h(
      "button.small",
      { onclick, disabled, "aria-label": "Clear decided", title: "Remove the decided rows" },
      "Clear",
    );
  }
}
