"""Each kind of input that has a limit, as a job that takes a size and works in the current folder.

The limits are written out here, and not imported: they are promises, which the code must not lower.
"""

import io
import itertools
import json
import random
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import trio

from brains.testing import ScriptedModel, WordEmbedder
from ltm import LTM, InvalidInput, MemId
from runtime.cli import main
from tests.support.literal_model import literal
from tests.support.serving import client_of, served
from tests.support.swarms import swarm_of

ID = "Ops:Shared:Plan"


class Refused(Exception):
    """By a command or a route, in the way that each has for bad input."""


REFUSALS = (InvalidInput, Refused)


class Kind(NamedTuple):
    """`told` is part of the refusal of a size past the `limit`."""

    job: Callable[[int], object]
    usual: int
    limit: int
    told: str | None


def prose(size):
    """Lines of made-up words, all different."""
    chance = random.Random(1)
    words = ["".join(chance.choices("aeioubdgklmnprst", k=chance.randint(2, 9))) for _ in range(5000)]
    halves = [" ".join(chance.choices(words, k=7)) for _ in range(1000)]
    lines = (f"{halves[n % 1000]} {halves[n % 997]}.\n" for n in range(size // 80 + 2))
    return "".join(lines)[:size].ljust(size, "x")


def nested(depth):
    value = {}
    for _ in range(depth - 1):
        value = {"in": value}
    return value


def new_store():
    return LTM("store.db", embedder=WordEmbedder())


def command(*arguments, stdin=None):
    complaints = io.StringIO()
    with redirect_stdout(io.StringIO()), redirect_stderr(complaints), patch("sys.stdin", stdin):
        status = main(arguments)
    if status == 2:
        raise Refused(complaints.getvalue())
    assert status == 0, complaints.getvalue()


def remembered(text):
    """Stored, revised throughout, compared and searched."""
    with new_store() as store:
        first = store.create(ID, text)
        store.update(ID, "".join(f"Z{text[at + 1 : at + 500]}" for at in range(0, len(text), 500)))
        assert store.diff(first.commit)[0].patch
        assert store.search("plan", wait=3600)


def text(size):
    remembered(prose(size))


def unbroken_text(size):
    remembered("x" * size)


def text_of_links(size):
    remembered("".join(f"\x04Ops:Shared:{n:07}\x04" for n in range(size // 20 + 1))[:size])


def name(size):
    with new_store() as store:
        store.create(MemId("Ops", "Shared", "é" * size), "text")


def label(size):
    with new_store() as store:
        store.timeline.append("t" * size, "Ana", "text")


def meta(size):
    entries = {f"{n:07}": 1 for n in range(size // 12 - 1)}
    padding = size - len(json.dumps(entries | {"": ""}, separators=(",", ":")))
    with new_store() as store:
        store.create(ID, "text", meta=entries | {"": "x" * padding})


def meta_nesting(size):
    with new_store() as store:
        store.create(ID, "text", meta=nested(size))


def query(size):
    with new_store() as store:
        store.create(ID, prose(1000))
        store.timeline.append("chat", "Ana", prose(1000))
        assert store.search(prose(size)) and store.timeline.search(prose(size))


def message(size):
    """To a brain with recall and a compactor, whose model finds a fact in every twentieth passage."""
    counts = itertools.cycle([1] + [0] * 19)

    def answer(request):
        found = literal(request)
        return (
            {"facts": found["facts"][: next(counts)]}
            if isinstance(found, dict) and "facts" in found
            else found
        )

    with swarm_of("store.db", {"A": {"compactor": "people"}}, model=ScriptedModel(answer)) as swarm:
        swarm.send("Ops:A", prose(size))
        assert trio.run(swarm.run).ok


def rom_value(size):
    with swarm_of("store.db", {"A": {}}, model=ScriptedModel("Yes.", context=10**6)) as swarm:
        swarm.rom.set("notice", prose(size))
        swarm.send("Ops:A", "Hello")
        assert trio.run(swarm.run).ok


def checked(config):
    Path("swarm.yaml").write_text(config)
    command("check", "swarm.yaml", "--offline")


def config(size):
    brains = (
        f"      B{n:05}: {{instructions: {'word ' * 13}, route: Ops:B00000}}\n" for n in range(size // 120)
    )
    checked(("agents:\n  Ops:\n    brains:\n" + "".join(brains)).ljust(size, "#"))


def config_nesting(size):
    extra = "{a: " * (size - 3) + "1" + "}" * (size - 3)
    model = f"{{provider: openai, model: m, api_key: k, extra: {extra}}}"
    checked(f"models: {{default: {model}}}\nagents: {{Ops: {{brains: {{A: {{}}}}}}}}")


def config_aliases(size):
    """Each alias stands for 101 values."""
    aliases = ", ".join(["*a"] * ((size - 120) // 101 + (size > 50_000) * 2))
    model = f"{{provider: openai, model: m, api_key: k, extra: {{a: &a {[0] * 100}, b: [{aliases}]}}}}"
    checked(f"models: {{default: {model}}}\nagents: {{Ops: {{brains: {{A: {{}}}}}}}}")


def replicas(size):
    checked(f"agents: {{Ops: {{brains: {{A: {{replicas: {size}}}}}}}}}")


def description(size):
    checked(f"agents: {{Ops: {{brains: {{A: {{description: {'x' * size}}}}}}}}}")


def lived_in(namespace):
    with new_store() as store:
        store.within(namespace).create(ID, "The roof leaks.")
        assert store.within(namespace).search("roof")


def namespace(size):
    lived_in("n" * size)


def namespace_parts(size):
    lived_in("/".join("n" * size))


def message_key(size):
    with swarm_of("store.db", {"A": {}}, model=ScriptedModel("Yes.")) as swarm:
        assert len({swarm.send("Ops:A", "Hello", key="k" * size).id for _ in range(2)}) == 1


def filtered(conditions):
    with new_store() as store:
        store.create(ID, "The roof leaks.", meta={f"k{n}": 0 for n in range(100)})
        assert store.list(meta=conditions) and store.search("roof", meta=conditions)


def filter_operators(size):
    filtered({f"k{n}": {"$gte": 0} for n in range(size)})


def filter_choices(size):
    filtered({"k0": {"$in": [*range(size)]}})


def assumptions(size):
    with swarm_of("store.db", {"A": {}}, model=ScriptedModel("None.", "Several.")) as swarm:
        swarm.send("Ops:A", "Which shelf has bolts?")
        assert trio.run(swarm.run).ok
        assume = {f"Ops:A:Shelf{n}": f"Shelf {n} has bolts." for n in range(size)}
        assert trio.run(lambda: swarm.replay([1], assume=assume))[0].requests


def chat_history(size):
    roles = itertools.cycle(["user", "assistant"])
    messages = [{"role": next(roles), "content": f"Turn {n}."} for n in range(size)][::-1]
    with (
        swarm_of("store.db", {"A": {}}, model=ScriptedModel("Yes.")) as swarm,
        served(swarm.store, swarm) as url,
        client_of(url) as client,
    ):
        response = client.post(f"{url}v1/chat/completions", json={"model": "Ops:A", "messages": messages})
    if response.status_code == 400:
        raise Refused(response.json()["error"]["message"])
    response.raise_for_status()


def web_page(size):
    """A quarter of it is text, in paragraphs."""
    paragraph = f'<p class="{"c" * 286}">{prose(100)}</p>'
    Path("page.html").write_text((paragraph * (size // len(paragraph))).ljust(size))
    command("mem", "import", "page.html", "--no-embed", "--store", "store.db")


def posted(body):
    with new_store() as store, served(store) as url, client_of(url) as client:
        response = client.post("/memories", content=body)
    if response.status_code in (400, 413):
        raise Refused(response.json()["error"])
    response.raise_for_status()


def request(size):
    frame = f'{{"id": "{ID}", "text": "%s"}}'
    posted(frame % prose(size - len(frame) + 2).replace("\n", " "))


def imported_file(size):
    """Rows of 1,000 bytes. One past the limit is not filled in, as it is never read."""
    with Path("rows.csv").open("w") as file:
        if size > KINDS[imported_file.__name__].limit:
            file.truncate(size)
        else:
            row = prose(990).replace("\n", " ")
            file.write("name,text\n")
            file.writelines(f"N{n:07},{row}\n" for n in range(size // 1000 - 1))
    command("mem", "import", "rows.csv", "--no-embed", "--store", "store.db")


KINDS = {
    kind.job.__name__: kind
    for kind in [
        Kind(text, 10_000, 16_000_000, "16,000,000"),
        Kind(unbroken_text, 10_000, 16_000_000, "16,000,000"),
        Kind(text_of_links, 10_000, 16_000_000, "16,000,000"),
        Kind(message, 10_000, 16_000_000, "16,000,000"),
        Kind(name, 12, 120, "120"),
        Kind(label, 20, 500, "500"),
        Kind(meta, 1_000, 1_000_000, "1,000,000"),
        Kind(meta_nesting, 3, 64, "64 deep"),
        Kind(query, 200, 20_000, None),
        Kind(rom_value, 1_000, 1_000_000, "1,000,000"),
        Kind(config, 10_000, 1_000_000, "1,000,000 bytes"),
        Kind(config_nesting, 4, 32, "32 deep"),
        Kind(config_aliases, 500, 50_000, "50,000 values"),
        Kind(replicas, 100, 1_000_000, "1,000,000"),
        Kind(description, 100, 1_000, "1,000 characters"),
        Kind(namespace, 20, 400, "400 bytes"),
        Kind(namespace_parts, 2, 8, "8 parts"),
        Kind(message_key, 36, 500, "500"),
        Kind(filter_operators, 2, 100, "100 operators"),
        Kind(filter_choices, 10, 10_000, "10,000 values"),
        Kind(assumptions, 2, 1_000, "1,000 memories"),
        Kind(chat_history, 20, 5_000, "5,000"),
        Kind(web_page, 100_000, 50_000_000, "50 MB"),
        Kind(request, 10_000, 8 * 2**20, "8 MiB"),
        Kind(imported_file, 1_000_000, 500_000_000, "500 MB"),
    ]
}
