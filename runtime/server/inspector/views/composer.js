// The send box of a conversation.

import { write } from "../api.js";
import { h } from "../dom.js";
import { draft } from "../drafts.js";
import { href } from "../place.js";
import { action, submitOnControlEnter } from "../widgets.js";

const PERSON = "user";

const random = () => crypto.getRandomValues(new Uint32Array(2)).reduce((id, n) => id + n.toString(36), "");

/** The page of the thread that was just begun, and the draft of the form that began it. */
let begun = null;

/**
 * Without a `thread`, it begins a conversation. `to` and `speaker` are what it offers until the user chooses.
 * Failing `to`, it offers the role that has most of the `recent` conversations.
 */
export function composer({ roles }, recent, { thread, namespace, to, speaker }) {
  const present = roles.filter((role) => !role.left).map(({ address }) => address);
  if (!present.length) return false;
  const field = (name, initial, ...more) => draft([name, namespace || "", thread || "", ...more], initial);
  const fields = {
    to: field("to", to ?? busiest(present, recent), !thread && to),
    speaker: field("speaker", speaker === PERSON ? "" : speaker),
    ...(!thread && { namespace: field("namespace", namespace), thread: field("thread") }),
  };
  const message = field("message");
  carryOver(thread, message);

  // While the user types, another's message must not change whom theirs is from and for.
  const parties = [fields.to, fields.speaker];
  const isIdle = () => thread && !message.exists();
  const oninput = () => parties.forEach((party) => (isIdle() ? party.release() : party.hold()));
  if (isIdle()) oninput();

  const onsubmit = action(async () => {
    const given = Object.entries(fields).map(([name, field]) => [name, field.text().trim() || undefined]);
    const address = { thread, namespace: namespace || undefined, ...Object.fromEntries(given) };
    const from = location.hash;
    const sent = await message.send((text) => sendOnce({ ...address, text }, field("attempt")));
    fields.thread?.discard();
    if (location.hash === from) {
      location.hash = href("conversations", sent.thread, { namespace: sent.namespace });
      if (!thread) begun = { hash: location.hash, leftover: message };
    }
    document.querySelector(".thread .scroller")?.scrollTo(0, 0);
  });

  const hasKeys = matchMedia("(hover: hover)").matches;
  const labelled = (label, control) => h("label", h("span", label), control);
  const input = (label, name, placeholder) =>
    fields[name] && labelled(label, fields[name].field("input", { placeholder, autocomplete: "off" }));
  const options = [...new Set([...present, fields.to.text()])].map((address) =>
    h("option", { "data-key": address }, address),
  );
  return h(
    "form.composer",
    { onsubmit, oninput, onkeydown: submitOnControlEnter },
    message.field("textarea", {
      rows: 2,
      required: true,
      autofocus: hasKeys,
      dir: "auto",
      "aria-label": "Message",
      placeholder: hasKeys ? "Write a message. Ctrl-Enter sends it." : "Write a message",
    }),
    h(
      "div.address",
      labelled("To", fields.to.field("select", { "aria-label": "To" }, options)),
      input("Speaker", "speaker", PERSON),
      input("Namespace", "namespace", "shared"),
      input("Thread", "thread", "a new one"),
      h("button.primary", "Send"),
    ),
  );
}

function busiest(addresses, recent) {
  const count = (address) => recent.filter(({ recipient }) => recipient === address).length;
  return addresses.reduce((best, address) => (count(address) > count(best) ? address : best));
}

/** A message keeps its key until it is known to have arrived. So sending it again cannot make two of it. */
async function sendOnce(message, attempt) {
  if (!message.text.trim()) throw new Error("Type a message first.");
  const [lastKey, lastMessage] = JSON.parse(attempt.text() || "[]");
  const key = lastMessage === JSON.stringify(message) ? lastKey : random();
  attempt.set(JSON.stringify([key, JSON.stringify(message)]));
  const thread = message.thread ?? `chat-${key.slice(0, 8)}`;
  const sent = await write("POST", "inspector/messages", { ...message, thread, key });
  attempt.discard();
  return sent;
}

/** Until a new thread is on the page, the user types into the form that began it. That text goes along. */
function carryOver(thread, message) {
  if (begun?.hash !== location.hash) begun = null;
  if (!begun || !thread) return; // The form that began it may yet be drawn once more.
  message.set(message.text() + begun.leftover.text());
  begun.leftover.discard();
}
