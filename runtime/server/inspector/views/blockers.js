// Why work is not being done: a run that stopped, a model that is down, a spent budget, or no run at all.

import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { time } from "../widgets.js";

const NAMES_SHOWN = 3;

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.?$/, ".")}`;
const notice = (selector, title, since, ...text) =>
  h(selector, h("p.byline", h("strong", title), since && h("span.end", "since ", time(since))), h("p", text));

/** A notice for each cause in a status. */
export function blockers({ blockers, workers, waiting, roles, brains }) {
  const of = (kind) => blockers.filter((each) => each.kind === kind);
  const waitingFor = (role) =>
    brains.reduce((sum, brain) => sum + (brain.role === role.address ? brain.waiting : 0), role.waiting);
  const stranded = roles.filter((role) => role.left && waitingFor(role) > 0);
  return [
    ...of("stopped").map(({ reason, since }) =>
      notice(
        "div.notice.bad",
        workers.length ? "A worker has stopped" : "The run has stopped",
        since,
        sentence(reason),
      ),
    ),
    ...of("down").map(({ reason, since }) =>
      notice(
        "div.notice.bad",
        "A model is down",
        since,
        sentence(reason),
        " Its work waits, and is tried again.",
      ),
    ),
    ...[...Map.groupBy(of("paused"), (each) => each.reason).values()].map(paused),
    ...stranded.map((role) =>
      notice(
        "div.notice",
        `${role.address} has left the config`,
        null,
        `Nobody will take its ${counted(waitingFor(role), "message")}.`,
      ),
    ),
    !workers.length &&
      waiting > 0 &&
      notice(
        "div.notice",
        "No swarm is running",
        null,
        `${counted(waiting, "message waits", "messages wait")} for `,
        h("code", "brains run"),
        ".",
      ),
  ].filter(Boolean);
}

function paused(brains) {
  const names = brains.slice(0, NAMES_SHOWN).map((each) => each.subject);
  const more = brains.length > NAMES_SHOWN ? ` and ${number(brains.length - NAMES_SHOWN)} more` : "";
  const [{ reason, since }] = brains;
  const title = `A budget has paused ${counted(brains.length, "brain")}`;
  return notice(
    "div.notice",
    title,
    since,
    `${names.join(", ")}${more}: ${reason}. A new run has full budgets.`,
  );
}
