"""What a model is shown of a long text that matches, and what it does when the embedder fails."""

import logging

from brains import searching
from brains.models import ToolCall
from brains.testing import Harness, ScriptedModel
from tests.support.cli import brains
from tests.support.swarms import said, swarm_of
from tests.support.texts import HANDBOOK, LEAVE

QUESTION = "How long is bereavement leave?"
SHOWN = f"under Handbook > Bereavement]\n> ## Bereavement\n> \n> {LEAVE}"


async def test_the_desk_shows_the_passage_and_the_trace_shows_it_again_with_no_copy_kept(location):
    model = ScriptedModel("Two weeks.")
    with swarm_of(location, {"Clerk": {}}, model=model) as swarm:
        swarm.store.create("Ops:Files:Handbook", HANDBOOK)
        swarm.send("Ops:Clerk", QUESTION)
        assert said(await swarm.run()) == ["Two weeks."]
    prompt = model.requests[0].turns[-1].text
    assert SHOWN in prompt and "Parking" not in prompt
    steps = brains("trace", 1, "--store", location, "--json").json["steps"]
    assert repr(SHOWN)[1:-1] in repr([step["call"] for step in steps])
    assert brains("store", "export", "--store", location).out.count(LEAVE) == 1


def test_a_passage_does_not_let_a_model_revise_the_whole():
    revise = ToolCall("revise", {"id": "A:B:Handbook", "text": "Leave lasts 20 days."})
    for before in ([], [ToolCall("search", {"query": QUESTION})]):
        with Harness(model=ScriptedModel(*before, revise, "ok"), memories={"A:B:Handbook": HANDBOOK}) as h:
            h.run(QUESTION)
            assert "you had not seen all of it" in h.model.requests[-1].turns[-1].text
            assert h.store.get("A:B:Handbook").text == HANDBOOK


def test_the_search_tools_show_the_passage():
    calls = [ToolCall(name, {"query": QUESTION}) for name in ("search", "search_timeline")]
    with Harness(model=ScriptedModel(calls, "ok"), memories={"A:B:Handbook": HANDBOOK}) as h:
        h.store.timeline.append("old", "Ana", HANDBOOK)
        h.run("Hello")
        assert all(SHOWN in turn.text for turn in h.model.requests[-1].turns[-2:])


def test_short_notes_keep_their_room_beside_a_long_text():
    notes = {f"A:B:Note{n}": f"Bereavement leave request {n} was granted." for n in range(3)}
    with Harness(model=ScriptedModel("ok"), memories={"A:B:Handbook": HANDBOOK} | notes) as h:
        h.run(QUESTION)
        assert all(text in h.model.requests[0].turns[-1].text for text in (LEAVE, *notes.values()))


def test_the_command_shows_the_passage_under_its_heading(store, location):
    store.create("A:B:Handbook", HANDBOOK)
    search = ("mem", "search", QUESTION, "--mode", "keyword", "--store", location)
    printed = brains(*search).out
    assert "Handbook > Bereavement\n" in printed and f"    {LEAVE}" in printed
    (hit,) = brains(*search, "--json").json["hits"]
    assert LEAVE in hit["passage"] == HANDBOOK[slice(*hit["span"])]


def test_with_a_broken_embedder_a_brain_recalls_by_keywords_and_warns_once(caplog, monkeypatch):
    searching._warn_once.cache_clear()
    monkeypatch.setattr("brains.testing.WordEmbedder.encode", lambda self, texts: 1 / 0)
    monkeypatch.setattr(searching._log, "handlers", [caplog.handler])
    monkeypatch.setattr(searching._log, "propagate", False)
    model = ScriptedModel(ToolCall("search", {"query": "parcel"}), "Under the pot.")
    memories = {"A:B:Key": "The spare key is under the pot.", "A:B:Post": "A parcel came."}
    with Harness(model=model, memories=memories, recall={"timeline": True}) as h:
        h.run("Where is the spare key?")
    assert memories["A:B:Key"] in model.requests[0].turns[-1].text
    assert memories["A:B:Post"] in model.requests[1].turns[-1].text
    (warning,) = [record for record in caplog.records if record.levelno == logging.WARNING]
    assert "keywords only" in warning.getMessage() and "division by zero" in warning.getMessage()
