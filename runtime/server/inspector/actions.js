// Buttons that change something, and making sure that a click on one was meant for it.
// Such a button takes no click for a moment after it has appeared, moved, changed its meaning or been used.
// Nobody can have aimed at it in that time: the click was the second of two, or meant for what was there before.

import { h } from "./dom.js";
import { refresh } from "./place.js";

const handlers = new WeakSet();
const working = new WeakSet();
const readyAt = new WeakMap();
let pressedAt = 0;
let fading;

/**
 * A handler for a button's `onclick` or a form's `onsubmit`, which makes a write and tells what came of it.
 * `work` gets the button or form. `done` is the message, or a function that makes it of `work`'s result.
 * Give the button's row a `data-key`, as the keys around a button are part of its meaning.
 */
export function action(work, done) {
  const handler = async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (working.has(control)) return;
    const button = event.submitter ?? control;
    working.add(control);
    paint(button);
    try {
      const result = await work(control);
      toast(typeof done === "function" ? done(result) : done, "good");
    } catch (error) {
      toast(error.message, "bad");
    }
    working.delete(control);
    settle(button);
    refresh("action");
  };
  handlers.add(handler);
  return handler;
}

/** Run `change`, which alters the page, and let each button settle that it brought, moved or changed. */
export function guardingClicks(change) {
  const before = new Map(guarded().map((button) => [button, describe(button)]));
  change();
  const after = guarded().map((button) => [button, describe(button)]);
  for (const [button, description] of after) (description === before.get(button) ? paint : settle)(button);
}

const isGuarded = (button) =>
  handlers.has(button.onclick) || (button.type === "submit" && handlers.has(button.form?.onsubmit));
const guarded = () => [...document.querySelectorAll("main button")].filter(isGuarded);
const isReady = (button, at) =>
  at >= readyAt.get(button) && !working.has(button) && !working.has(button.form);

function describe(button) {
  const { x, y } = button.getBoundingClientRect();
  const keys = [];
  for (let element = button; element; element = element.parentElement) keys.push(element.dataset.key);
  return JSON.stringify([Math.round(x), Math.round(y), button.textContent, button.disabled, keys]);
}

function settle(button) {
  const settling = parseFloat(getComputedStyle(document.documentElement).getPropertyValue("--settling"));
  readyAt.set(button, performance.now() + settling);
  paint(button);
  setTimeout(() => paint(button), settling + 5);
}

function paint(button) {
  if (button.matches("button")) button.ariaDisabled = isReady(button, performance.now()) ? null : "true";
}

/** A click counts from when the pointer went down. One from the keyboard has no `detail`. */
function refuseStrayClick(event) {
  const button = event.target.closest("main button");
  if (!button || !isGuarded(button)) return;
  if (event.detail < 2 && isReady(button, event.detail ? pressedAt : performance.now())) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("pointerdown", () => (pressedAt = performance.now()), true);
addEventListener("click", refuseStrayClick, true);
addEventListener("keydown", (event) => {
  const isHeldOnButton = event.repeat && event.key === "Enter" && event.target.matches("main button");
  if (isHeldOnButton && isGuarded(event.target)) event.preventDefault();
});

function toast(message, kind) {
  const element = document.querySelector("#toast");
  element.replaceChildren(message ? h(`p.${kind}`, message) : "");
  clearTimeout(fading);
  fading = setTimeout(() => element.replaceChildren(), kind === "bad" ? 10000 : 3000);
}
