// Building elements, and bringing the page up to date without disturbing its user.
// A string is only ever a text node: nothing here parses HTML.

const SVG = new Set(["svg", "path"]);
const HANDLERS = ["onclick", "onsubmit", "oninput", "onchange", "onkeydown"];

/** `h("a.button.primary", {href}, "Save")`. A child that is false or null keeps its place, empty. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== false && value != null) setAttribute(element, name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) element.append(child === false || child == null ? "" : child);
  return element;
}

/**
 * Make `old` look like `fresh`, and return whichever is then on the page. Focus, selections and opened details
 * stay, as their elements do. `cause` is why the page is drawn: see `main.js`. Three attributes have a say:
 *
 * - `data-key` tells an element from its siblings. It keeps its identity, wherever it moves among them.
 * - `data-steady` is for a live list of keyed rows. Under the pointer, none comes, goes or changes places.
 * - `data-shows` names what an element shows, such as a search and its page. When that changes, its top is shown.
 */
export function morph(old, fresh, cause) {
  if (!isSame(old, fresh)) {
    old.replaceWith(fresh);
    return fresh;
  }
  if (old.nodeType === Node.TEXT_NODE) {
    // A text that is streaming in grows at its end, and what is selected in it stays so.
    if (!fresh.data.startsWith(old.data)) old.data = fresh.data;
    else if (fresh.length > old.length) old.appendData(fresh.data.slice(old.length));
    return old;
  }
  const revalued = old.getAttribute("value") !== fresh.getAttribute("value");
  const turned = old.dataset.shows !== fresh.dataset.shows;
  copyAttributes(old, fresh);
  if (isHeld(old, cause)) morphInPlace(old, fresh, cause);
  else morphChildren(old, fresh, cause);
  if (fresh.currentValue) setValue(old, fresh.currentValue());
  else if (old.nodeName === "INPUT" && revalued && (cause === "navigation" || old !== document.activeElement))
    setValue(old, fresh.getAttribute("value"));
  if (turned) showTop(old);
  return old;
}

/** Whether the page is drawn because the store changed, and not because the user asked for something else. */
export const isLive = (cause) => cause === "store" || cause === "action";

/** Run `change`, and scroll so that the link, button or row under the pointer stays there. */
export function holdingStill(change) {
  const aimedAt = [...document.querySelectorAll("main :is(a, button, tr, .rows > li):hover")].at(-1);
  const top = aimedAt?.getBoundingClientRect().top;
  change();
  for (let parent = aimedAt?.isConnected && aimedAt.parentElement; parent; parent = parent.parentElement) {
    const moved = aimedAt.getBoundingClientRect().top - top;
    if (Math.abs(moved) < 1) return;
    parent.scrollBy(0, moved);
  }
}

const keyOf = (node) => node.dataset?.key;
const isSame = (old, fresh) => old.nodeName === fresh.nodeName && keyOf(old) === keyOf(fresh);
const byKey = (nodes) => new Map([...nodes].filter(keyOf).map((node) => [keyOf(node), node]));
const isHeld = (list, cause) =>
  "steady" in list.dataset && isLive(cause) && list.matches(":hover") && matchMedia("(hover: hover)").matches;

function morphChildren(old, fresh, cause) {
  const before = [...old.childNodes];
  const keyed = byKey(before);
  const after = [...fresh.childNodes].map((child, at) => {
    const match = keyOf(child) ? keyed.get(keyOf(child)) : before[at];
    keyed.delete(keyOf(child));
    if (match && isSame(match, child)) return morph(match, child, cause);
    for (const field of [child, ...(child.querySelectorAll?.("[data-key]") ?? [])]) {
      if (field.currentValue) setValue(field, field.currentValue());
    }
    return child;
  });
  const staying = new Set(after);
  for (const child of before) if (!staying.has(child)) child.remove();
  let next = old.firstChild;
  for (const child of after) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

function morphInPlace(list, fresh, cause) {
  const rows = byKey(fresh.children);
  const keys = (element) => JSON.stringify([...element.children].map(keyOf));
  list.toggleAttribute("data-held", keys(list) !== keys(fresh));
  for (const row of [...list.children]) if (rows.has(keyOf(row))) morph(row, rows.get(keyOf(row)), cause);
}

function setValue(field, value) {
  if (field.value !== value) field.value = value;
}

function showTop(element) {
  element.scrollTop = 0;
  if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
}

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else setAttribute(old, name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
}

function setAttribute(element, name, value) {
  // The content security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}
