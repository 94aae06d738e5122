// Where the user is. All that a view shows follows from the URL's fragment: #/view/id?query

import { segment, withQuery } from "./api.js";

export function here() {
  const [, view, id, search] = /^#?\/?([^/?]*)\/?([^?]*)(.*)/.exec(location.hash);
  return {
    view: view || "swarm",
    id: id && decoded(id),
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export function href(view, id, query) {
  return withQuery(`#/${view}${id ? `/${segment(id)}` : ""}`, query);
}

/** This place, with some of its query changed. */
export function altered(changes) {
  const { view, id, query } = here();
  return href(view, id, { ...query, ...changes });
}

/** Move without adding to the browser's history, as typing and dragging would flood it. */
export function adjust(changes) {
  history.replaceState(null, "", altered(changes));
  refresh();
}

/** Draw the page again. An event handler may be `refresh` itself. */
export function refresh(cause) {
  dispatchEvent(new CustomEvent("refresh", { detail: typeof cause === "string" ? cause : "user" }));
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
