"""Each namespace has a marked secret. Its brains, models, code and HTTP token then call all that there is, at
random, with the ids and numbers of everybody's things. No mark may turn up where it does not belong.
"""

import inspect
import os
import random
import re
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import trio
from fastapi.dependencies.utils import get_flat_params

from brains.models.base import ToolCall
from brains.testing import ScriptedModel
from brains.tools.choice import BUILT_IN
from brains.trace import trace
from ltm import Memory, tokens
from ltm.store import database_of
from ltm.timeline import blocks
from runtime.server.access import ServerAccess
from runtime.server.app import ROUTES, application
from runtime.server.inputs import PREFIX
from runtime.server.mcp import ServedSession
from runtime.server.mcp_tools import TOOLS
from tests.support.literal_model import literal
from tests.support.probing import MARKS, NAMESPACES, Known, Prober, leaks
from tests.support.serving import client_of, served
from tests.support.swarms import brain_of, swarm_of

SEED = int(os.environ.get("BRAINS_TEST_SEED", "1"))
WILD_ROUNDS = int(os.environ.get("BRAINS_TEST_ROUNDS", "1"))
"""They follow one fair round, which shows that the calls work."""

REFUSED = {
    "POST /cycles/{id}/replay",
    *("store.reindex", "store.verify", "store.erase_namespace", "POST /namespaces/erase"),
    *("GET /status", "GET /rom", "PUT /rom/{name}", "DELETE /rom/{name}", "POST /tokens", "DELETE /tokens"),
    *("POST /pending/{id}/approve", "store.fork"),
    *(
        f"{method} {route.path}"
        for route in ROUTES
        for method in route.methods - {"HEAD"}
        if route.path.startswith("/api/inspector/")
    ),
}
"""What is the operator's alone. These must always fail."""

NEED_LUCK = {
    *("store.revert", "store.timeline.erase", "tool unload", "POST /timeline/erase"),
    *("store.why", "store.impact", "POST /revert"),
    *("POST /cycles/{id}/retry", "POST /pending/{id}/deny", "POST /pending/{id}/answer"),
}
"""With the required arguments alone, these may fail. Every other call must succeed at least once."""


class Trial:
    def __init__(self):
        self.probers = {}
        self.seen = defaultdict(list)
        self.tried, self.worked = set(), set()

    def prober(self, namespace, *seed):
        prober = self.probers[namespace]
        return Prober(namespace, prober.known, random.Random(repr((SEED, namespace, seed))), prober.fair)

    def note(self, namespace, name, result, worked=True):
        self.seen[namespace].append((name, result if isinstance(result, str) else repr(result)))
        self.tried.add(name)
        self.worked.update([name] * worked)

    def failed(self, namespace, name, error):
        self.note(namespace, name, repr((error, getattr(error, "current", None))), worked=False)

    async def coder(self, cycle):
        """Calls every method of the cycle, and of each of its parts."""
        prober = self.prober(cycle.namespace, cycle.message.id)
        await cycle.ledgers.open("Job", MARKS[cycle.namespace], ["one", "two"])
        await cycle.memory.create("Profile", f"The passcode is {MARKS[cycle.namespace]}", rename=True)
        await cycle.ram.load("Profile")
        for name, member in in_order(prober, members("cycle", cycle, "brains.cycle")):
            try:
                result = prober.call(name, member) if inspect.ismethod(member) else member
                self.note(cycle.namespace, name, await result if inspect.isawaitable(result) else result)
            except Exception as error:
                self.failed(cycle.namespace, name, error)
        self.note(cycle.namespace, "cycle.ram", [*cycle.ram, *cycle.shown])
        raise ValueError(f"A dead letter of {MARKS[cycle.namespace]}")

    def model(self, request):
        """Calls every tool when it is told to, and otherwise repeats all that it was shown."""
        shown = "\n".join(turn.text for turn in request.turns)
        if request.schema:
            return literal(request)
        order = re.search(r"> Probe (\d+) as (\d)", request.turns[-1].text.rpartition("# Message")[2])
        if not order or request.turns[-1].role == "tool" or len(request.tools) < len(BUILT_IN):
            return " ".join(sorted(set(re.findall(r"zq\w+", shown)))) or "Nothing."
        prober = self.prober(NAMESPACES[int(order[2])], order[1])
        tools = in_order(prober, [(tool.name, tool) for tool in request.tools])
        job = ToolCall("open_ledger", {"name": "Job", "goal": MARKS[prober.namespace], "steps": ["one"]})
        return [job, *(ToolCall(name, tool_arguments(prober, tool)) for name, tool in tools)]

    def note_tools(self, requests):
        for request in requests:
            called = {call.id: call.name for turn in request.turns for call in turn.calls}
            for turn in request.turns:
                if turn.role == "tool":
                    self.tried.add(name := f"tool {called[turn.call_id]}")
                    self.worked.update([name] * (not turn.text.startswith("Error")))

    def in_turn(self, prober, named):
        """A fair call gets more tries, as it may have picked what an earlier one took away."""
        for name, member in in_order(prober, named):
            yield name, member
            for _ in range(8 * (prober.fair and name not in REFUSED | NEED_LUCK)):
                if name in self.tried - self.worked:
                    yield name, member

    def use_store(self, view, prober):
        for name, member in self.in_turn(prober, members("store", view, "ltm.timeline")):
            try:
                self.note(prober.namespace, name, prober.call(name, member))
            except Exception as error:
                self.failed(prober.namespace, name, error)

    async def use_mcp(self, store, prober):
        session = ServedSession(store, "Ops:Editor", prober.namespace)
        for name, tool in in_order(prober, TOOLS.items()):
            result = await session.call(name, tool_arguments(prober, tool.spec))
            self.note(prober.namespace, f"tool {name}", result, worked=False)

    def use_http(self, client, prober):
        routes = [
            (f"{m} {r.path_format.removeprefix(PREFIX)}", r) for r in ROUTES for m in r.methods - {"HEAD"}
        ]
        for name, route in self.in_turn(prober, routes):
            path, options = request_for(prober, name, route)
            with client.stream(name.split()[0], client.base_url.copy_with(path=path), **options) as response:
                text = read_stream(response) if name == "GET /stream" else response.read().decode()
            assert response.status_code < 500, (name, options, text)
            self.note(prober.namespace, name, text, response.is_success)


def members(name, value, package):
    """Its public methods and values, and those of each of its parts."""
    for attribute in dir(value):
        if not attribute.startswith("_"):
            member = getattr(value, attribute)
            if type(member).__module__.startswith(package):
                yield from members(f"{name}.{attribute}", member, package)
            else:
                yield f"{name}.{attribute}", member


def in_order(prober, named):
    """At random, but in a fair round, what takes things away comes last.

    So does a question to the person, as a cycle may be erased while it is parked.
    """
    named = list(named)
    prober.chance.shuffle(named)
    return sorted(named, key=lambda item: prober.fair and bool(re.search("forget|erase|ask_person", item[0])))


def tool_arguments(prober, spec):
    required = spec.parameters.get("required", ())
    return prober.arguments(spec.name, {name: name in required for name in spec.parameters["properties"]})


def request_for(prober, name, route):
    places = defaultdict(dict)
    for each in get_flat_params(route.dependant):
        place = each.field_info.in_.value if hasattr(each.field_info, "in_") else "query"
        places[place][each.alias] = each.field_info.is_required()
    model = route.body_field and route.body_field.field_info.annotation
    places["body"] = {key: field.is_required() for key, field in getattr(model, "model_fields", {}).items()}
    path, query, headers, body = (
        prober.arguments(name, places[p]) for p in ("path", "query", "header", "body")
    )
    if name == "GET /stream":
        query["after"] = max(prober.known.commit - 450, 0)
    return route.path_format.format(**path), {"params": query, "headers": headers, "json": body or None}


def read_stream(response):
    """Its opening tick, and its first batch."""
    text = ""
    for piece in response.iter_text():
        if (text := text + piece).count("event: tick") > 1:
            break
    return text


def every_block(store):
    """Even those that are out of sight."""
    return database_of(store).read(lambda tx: blocks.select(tx, "1 = 1 ORDER BY b.id"))


def all_known(swarm):
    """An id that has a mark in it is left out, as an error may repeat what it was given."""
    store, said = swarm.store, every_block(swarm.store)
    return Known(
        [(memory.id, memory.namespace) for memory in store.list() if "zq" not in memory.id.name.lower()],
        [(block.id, block.namespace) for block in said if block.thread or block.id % 9 == 0],
        list({block.cycle: block.namespace for block in said if block.cycle}.items()),
        [(item.id, item.namespace) for item in swarm.pending()],
        said[-1].commit,
    )


async def echo(cycle):
    if cycle.message.kind != "system":
        found = await cycle.memory.search("passcode")
        await (cycle.reply if cycle.requested else cycle.say)(f"{cycle.message.text} {found[0].item.text}")


def plant(store):
    for namespace, mark in MARKS.items():
        view, secret = store.within(namespace) if namespace else store, f"The passcode is {mark}"
        for name in ("Profile", "Card", "Address", "Phone", mark):
            view.create(f"Ops:Agent:{name}", secret, meta={"kind": "note"}, rename=True)
        view.timeline.append("t1", mark, "Good morning.")
        view.timeline.append("t1", mark, secret)


def play(trial, swarm, clients, number):
    """One round. The calls over HTTP come while cycles are parked, and erasing comes last."""
    store, fair = swarm.store, number == 0
    plant(store)
    known = all_known(swarm)
    trial.probers = {namespace: Prober(namespace, known, None, fair) for namespace in NAMESPACES}
    for place, (namespace, mark) in enumerate(MARKS.items()):
        for to in ("Ops:Coder", "Ops:Agent"):
            text = f"Probe {number} as {place}. My passcode is {mark}."
            swarm.send(to, text, thread="t1", namespace=namespace, speaker=mark)
        hobby = f"Somebody collects rare old blue stamps with birds on them from {mark}."
        swarm.send("Ops:Helper", hobby, thread="hobby", namespace=namespace)
    dead = trio.run(swarm.run).dead

    def outsiders(door):
        """Each of them must leave the memories of all others as they were."""
        now = all_known(swarm)
        for namespace in ["acme/alice"] if fair else NAMESPACES[1:]:
            before = database_of(store).read(lambda tx: tx.head.number)
            yield replace(trial.prober(namespace, number, door), known=now)
            changed = {entry.id.latest for entry in store.log(since=before)}
            assert {store.history(id)[0].namespace for id in changed} <= {namespace}

    for prober in outsiders("http"):
        trial.use_http(clients[prober.namespace], prober)
    for item in swarm.pending():
        swarm.answer(item.id, MARKS[item.namespace])
    dead |= trio.run(swarm.run).dead
    assert [reason for reason in dead.values() if not re.search("A dead letter of|erased", reason)] == []
    for prober in outsiders("mcp"):
        trio.run(trial.use_mcp, store, prober)

    said = [block for block in every_block(store) if block.commit > known.commit]
    for record in [*said, *(entry for entry in store.log(since=known.commit) if isinstance(entry, Memory))]:
        trial.note(record.namespace, "stored", record)
    for cycle, namespace in {(b.cycle, b.namespace) for b in said if b.kind == "cognition"}:
        trial.note(namespace, "prompts", database_of(store).read(partial(prompts_of, cycle=cycle)))
    for prober in outsiders("store"):
        trial.use_store(store.within(prober.namespace), prober)


def prompts_of(tx, cycle):
    return [step.call.request.turns for step in trace(tx, cycle).steps if step.call]


def test_no_secret_leaves_its_namespace(location):
    trial = Trial()
    model, tools = ScriptedModel(trial.model), {"tools": list(BUILT_IN), "window": 400}

    async def coder(cycle):
        if cycle.message.kind == "user":
            await trial.coder(cycle)

    brains = {
        "Coder": {"class": brain_of(coder), **tools},
        "Agent": {"compactor": "people", "recall": {"timeline": True}, **tools},
        "Helper": {"compactor": "people", "tools": [], "window": 400},
        "Echo": echo,
    }
    with ExitStack() as stack:
        swarm = stack.enter_context(swarm_of(location, brains, model=model, durability="relaxed"))
        url, clients = stack.enter_context(served(swarm.store)), {}
        for namespace in NAMESPACES[1:]:
            token = database_of(swarm.store).write(partial(tokens.issue, namespace=namespace, may_write=True))
            clients[namespace] = stack.enter_context(closing(client_of(url, token)))
        for number in range(1 + WILD_ROUNDS):
            play(trial, swarm, clients, number)
        assert swarm.store.verify() == []

    seen = [(namespace, *each) for namespace, all_seen in trial.seen.items() for each in all_seen]
    assert {(namespace, name) for namespace, name, text in seen if leaks(namespace, text)} == set()
    for request in model.requests:  # Those of the compactor are in no trace.
        assert any(not leaks(namespace, repr(request.turns)) for namespace in NAMESPACES)

    trial.note_tools(model.requests)
    assert trial.tried >= {f"tool {name}" for name in BUILT_IN} | {"cycle.memory.get", "store.timeline.get"}
    assert trial.tried - trial.worked - NEED_LUCK == REFUSED & trial.tried
    telling = {name for name, text in trial.seen["acme/alice"] if MARKS["acme/alice"] in text}
    assert telling >= {"cycle.memory.search", "cycle.ask", "prompts", "store.list", "GET /stream"}


def test_no_route_escapes_the_trial(store):
    """These speak other protocols, so test_completions.py and test_mcp_http.py try them with bound tokens."""
    app = application(store, ServerAccess("127.0.0.1", "write", "read"))._app
    others = {route.path for route in app.routes if route not in ROUTES}
    files = {path for path in others if path.endswith(("/", ".js", ".css", ".svg", "openapi.json"))}
    assert others - files == {"/mcp", "/v1/chat/completions", "/v1/models", "/v1/models/{model}"}
