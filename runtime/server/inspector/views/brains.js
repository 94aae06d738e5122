// The table of brains: by role or one by one, in any order, with what each has used.

import { h } from "../dom.js";
import { cost, counted, number } from "../format.js";
import { altered, href } from "../place.js";
import { memLink } from "../text.js";
import { badge, card, empty, tabs } from "../widgets.js";

const ROWS_SHOWN = 25;
const URGENCY = ["paused", "model down", "interrupted", "running", "waiting", "idle", "removed"];
const FIGURES = ["waiting", "cycles", "tokens", "cost"];
const COLUMNS = {
  name: "Brain",
  state: "State",
  waiting: "Waiting",
  cycles: "Cycles",
  tokens: "Tokens",
  cost: "Cost",
};

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const urgency = (row) =>
  Math.min(URGENCY.length, ...Object.keys(row.states).map((state) => URGENCY.indexOf(state)));

export function brainsTable(status, query) {
  if (!status.brains.length) {
    const hint = ["Start one with ", h("code", "brains run FILE"), "."];
    return card("Brains", "", empty("No swarm has run on this store", ...hint));
  }
  const sort = Object.hasOwn(COLUMNS, query.sort ?? "") ? query.sort : "name";
  const order = ordering(sort, Boolean(query.reverse));
  const limit = Math.max(ROWS_SHOWN, Number(query.rows) || 0);
  const brains = brainRows(status);
  const some = (rows, draw, key) => [
    rows.toSorted(order).slice(0, limit).map(draw),
    rows.length > limit && moreRow(rows.length - limit, limit, key),
  ];
  const withMembers = (role) => {
    const open = role.members && query.open === role.name;
    const member = (brain) => row("tr.member", brain, status.total);
    return [row("tr", role, status.total, open), open && some(role.members, member, "more members")];
  };
  const rows =
    query.by === "brain"
      ? some([...brains, ...jobRows(status)], (brain) => row("tr", brain, status.total), "more")
      : some([...roleRows(status, brains), ...jobRows(status)], withMembers, "more");
  const total = { ...figuresOf(status.total), waiting: status.waiting };
  return card(
    "Brains",
    tabs("Rows", "by", { "": "By role", brain: "Every brain" }, query.by, { open: null, rows: null }),
    h(
      status.brains.some(({ ram }) => ram.entries.length) ? "table.brains" : "table.brains.no-ram",
      h(
        "thead",
        h(
          "tr",
          Object.keys(COLUMNS).map((column) => heading(column, sort, query.reverse)),
          h("th.ram", { title: "In the shared namespace. Each other namespace has a RAM of its own" }, "RAM"),
        ),
      ),
      h("tbody", { "data-steady": true }, rows.flat(Infinity).filter(Boolean)),
      h("tfoot", h("tr", h("th", { scope: "row" }, "Total"), h("td.states"), figures(total), h("td.ram"))),
    ),
  );
}

/** Figures are largest first, states most urgent first, and names have the jobs last. */
function ordering(sort, reverse) {
  const first = (a, b) =>
    sort === "name"
      ? Boolean(a.isJob) - Boolean(b.isJob)
      : sort === "state"
        ? urgency(a) - urgency(b)
        : b[sort] - a[sort];
  return (a, b) => (reverse ? -1 : 1) * (first(a, b) || byName(a.name, b.name));
}

const figuresOf = ({ waiting = 0, cycles = 0, input_tokens, output_tokens, cost }) => ({
  waiting,
  cycles,
  tokens: input_tokens + output_tokens,
  input_tokens,
  cost,
});

const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
const sums = (rows) => Object.fromEntries([...FIGURES, "input_tokens"].map((key) => [key, sum(rows, key)]));

function brainRows({ brains, former_brains: former, roles, blockers }) {
  const subjects = (kind) =>
    new Set(blockers.filter((each) => each.kind === kind).map(({ subject }) => subject));
  const addresses = (test) => new Set(roles.filter(test).map(({ address }) => address));
  const [paused, down] = [subjects("paused"), subjects("down")];
  const left = addresses((role) => role.left);
  const unserved = addresses((role) => role.class === "LLMBrain" && down.has(role.model));
  const stateOf = ({ address, role, state, waiting }) => {
    if (state === "running") return unserved.has(role) ? "model down" : state;
    if (left.has(role)) return "removed";
    if (paused.has(address)) return "paused";
    return state === "waiting" && !waiting ? "idle" : state; // What waits for any replica is in the role's row.
  };
  return [
    ...brains.map((brain) => ({
      ...brain,
      ...figuresOf(brain),
      name: brain.address,
      states: { [stateOf(brain)]: 1 },
    })),
    ...former.map((brain) => ({
      ...figuresOf(brain),
      name: brain.address,
      role: brain.role,
      states: { removed: 1 },
    })),
  ];
}

/** Models also work outside cycles, as the compactor does. Each kind of such job has one row. */
function jobRows({ jobs }) {
  return [...Map.groupBy(jobs, (job) => job.kind)].map(([kind, each]) => ({
    ...sums(each.map(figuresOf)),
    name: kind,
    note: `${counted(sum(each, "requests"), "request")} outside cycles`,
    isJob: true,
    states: {},
  }));
}

function roleRows({ roles }, brains) {
  const membersOf = Map.groupBy(brains, (brain) => brain.role);
  const ofRole = (role) => {
    const members = membersOf.get(role.address);
    const common = { name: role.address, mayTalk: !role.left };
    if (members.length === 1 && !role.replicas) return { ...members[0], ...common, note: role.class };
    const byState = Map.groupBy(members, (member) => Object.keys(member.states)[0]);
    const states = Object.fromEntries([...byState].map(([state, { length }]) => [state, length]));
    const note = `${role.class} × ${number(role.replicas ?? 1)}`;
    return {
      ...sums(members),
      ...common,
      waiting: sum(members, "waiting") + role.waiting,
      members,
      states,
      note,
    };
  };
  return [...roles.map(ofRole), ...(membersOf.get(null) ?? [])];
}

function heading(column, sort, reverse) {
  const isFigure = FIGURES.includes(column);
  const direction = isFigure === Boolean(reverse) ? "ascending" : "descending";
  const to = altered({ sort: column, reverse: column === sort && !reverse ? 1 : null });
  return h(
    isFigure ? "th.figure" : "th",
    { scope: "col", "aria-sort": column === sort && direction },
    h("a", { href: to }, COLUMNS[column]),
  );
}

function row(selector, subject, total, open) {
  const { name, note, members, mayTalk, isJob, ram } = subject;
  const cycles = { href: href("cycles", null, { brain: name }) };
  const toggle = { href: altered({ open: open ? null : name, rows: null }), "aria-expanded": String(open) };
  const talk = { href: href("conversations", null, { to: name }), "aria-label": `Talk to ${name}` };
  return h(
    selector,
    { "data-key": `${selector} ${name}` },
    h(
      "th",
      { scope: "row" },
      isJob ? name : members ? h("a.toggle", toggle, name) : h("a", cycles, name),
      note &&
        h(
          "small",
          note,
          members && [" · ", h("a", cycles, "cycles")],
          mayTalk && [" · ", h("a", talk, "talk")],
        ),
    ),
    h("td.states", states(subject)),
    figures(subject, total),
    h("td.ram", ram && ramGauge(ram)),
  );
}

function states({ states, members, cycle }) {
  return URGENCY.filter((state) => states[state]).map((state) => {
    const label = badge(state.replace("model ", ""), members ? `${number(states[state])} ${state}` : state);
    return cycle ? h("a", { href: href("cycles", cycle) }, label) : label;
  });
}

/** With the swarm's `total`, a bar shows the share of its cost. */
function figures(subject, total) {
  const cell = (column, content, title) => h("td.figure", { "data-label": COLUMNS[column], title }, content);
  const { waiting, cycles, tokens, input_tokens, isJob } = subject;
  const share =
    subject.cost > total?.cost / 50 &&
    h("span.share", { style: `width: ${(100 * subject.cost) / total.cost}%` });
  return [
    cell("waiting", waiting ? number(waiting) : "–"),
    cell("cycles", isJob ? "–" : number(cycles)),
    cell(
      "tokens",
      tokens ? number(tokens) : "–",
      `${number(input_tokens)} in, ${number(tokens - input_tokens)} out`,
    ),
    cell("cost", [cost(subject.cost, 4), share]),
  ];
}

function moreRow(hidden, limit, key) {
  const more = h("a", { href: altered({ rows: limit * 4 }) }, `Show more (${number(hidden)} not shown)`);
  return h("tr.more", { "data-key": key }, h("td", { colspan: 6 }, more));
}

function ramGauge({ tokens, budget, entries }) {
  const share = `width: ${Math.min(100, (100 * tokens) / (budget || 1))}%`;
  const gauge = [
    h("span.gauge", h("span", { style: share })),
    h("small", `${number(tokens)} of ${counted(budget, "token")}`),
  ];
  const entry = ({ id, held }) => h("li", memLink(id), held && h("small", "held"));
  return entries.length > 0 && h("details", h("summary", gauge), h("ul", entries.map(entry)));
}
