// Which store the page shows, and the tokens that the browser has for it.
// The token of a link is for the tab that opened it. It is also remembered for new tabs, and as a token that
// writes and one that reads are remembered apart, a read-only link takes nobody's access away.

const TAB = "brains token";
const [WRITER, READER] = ["brains token", "brains read token"];

const refused = new Set();

/** What the server last said: `id`, `store` and `may_write`. */
export const session = {};

/** The best token that the server has not refused, if there is one. */
export const token = () =>
  [sessionStorage.getItem(TAB), localStorage.getItem(WRITER), localStorage.getItem(READER)].find(
    (each) => each && !refused.has(each),
  );

export function useToken(given) {
  refused.delete(given);
  sessionStorage.setItem(TAB, given);
}

export const noteRefused = (given) => refused.add(given);
export const wasRefused = () => refused.size > 0;

export function noteAccepted(given, answer) {
  Object.assign(session, answer);
  localStorage.setItem(answer.may_write ? WRITER : READER, given);
}

/** The token with which this browser can write, if this tab uses another. */
export function spareWriter() {
  const writer = localStorage.getItem(WRITER);
  return writer !== token() && !refused.has(writer) && writer;
}
