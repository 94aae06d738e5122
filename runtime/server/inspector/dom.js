// Building elements, and bringing the page up to date without disturbing its user.
// A string is only ever a text node: nothing here parses HTML.

const SVG = new Set(["svg", "g", "path", "rect", "text", "marker"]);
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

/** Make `old` look like `fresh`. Focus, drafts and opened details stay, as their elements do. */
export function morph(old, fresh, navigated) {
  if (old.nodeName !== fresh.nodeName || old.dataset?.key !== fresh.dataset?.key) {
    old.replaceWith(fresh);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    const revalued = old.getAttribute("value") !== fresh.getAttribute("value");
    const value = fresh.getAttribute("value");
    copyAttributes(old, fresh);
    const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
    after.forEach((child, at) => (before[at] ? morph(before[at], child, navigated) : old.append(child)));
    before.slice(after.length).forEach((child) => child.remove());
    if (old.nodeName === "INPUT" && revalued && (navigated || old !== document.activeElement))
      old.value = value;
  }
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
