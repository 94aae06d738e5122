import pytest
import trio

from brains import LLMBrain, ToolError, tool
from brains.directory import Directory
from brains.models import ToolCall
from brains.role import Role
from brains.testing import Harness, ScriptedModel
from brains.tools.choice import BUILT_IN, GROUPS, tools_of
from tests.support.swarms import brain_of


def results_of(harness, *calls):
    """Have the model make each call in turn, and return what it was told."""
    harness.model = ScriptedModel(*(ToolCall(name, arguments) for name, arguments in calls), "done")
    assert harness.run("go").ending == "done"
    return [turn.text for turn in harness.model.requests[-1].turns if turn.role == "tool"]


@pytest.fixture
def harness():
    with Harness(memories={"Other:Brain:Plan": "Paint it red."}, rom={"rules": "Be brief."}) as harness:
        yield harness


def test_each_built_in_tool_is_in_one_group():
    assert sorted(name for group in GROUPS.values() for name in group) == sorted(BUILT_IN)


def test_the_brain_owns_what_it_remembers_whatever_the_model_calls_it(harness):
    names = ["Boss:Chief:Door code", "door CODE", "部署 方案", "???"]
    results_of(harness, *(("remember", {"name": name, "text": f"fact {n}"}) for n, name in enumerate(names)))
    made = {str(memory.id.latest) for memory in harness.store.list(author="Test:Brain")}
    assert made == {f"Test:Brain:{name}" for name in ("DoorCode", "DoorCODE2", "部署方案", "Memory")}


def test_a_memory_must_be_seen_before_it_is_revised(harness):
    revise = ("revise", {"id": "Other:Brain:Plan", "text": "Paint it blue."})
    refusal, success = results_of(harness, revise, revise)
    assert "> Paint it red." in refusal
    assert "Other:Brain:Plan:2" in success


@pytest.mark.parametrize("place", ["search", "ram"])
def test_a_memory_that_was_shown_cut_is_shown_whole_before_it_is_revised(place):
    id = "Other:Brain:Plan"
    ram = {"hold": [id], "tokens": 100} if place == "ram" else {}
    with Harness(memories={id: "Paint a wall. " * 200 + "Then rest."}, ram=ram) as h:
        revise = ("revise", {"id": "Plan", "text": "Paint it blue."})
        _, refusal, success = results_of(h, ("search", {"query": "paint"}), revise, revise)
    assert "Not revised" in refusal
    assert refusal.endswith("Then rest.")
    assert f"{id}:2" in success


def test_part_of_an_id_never_stands_for_another_owners_memory_of_that_name(harness):
    mine = harness.store.create("Test:Brain:Plan", "Mine.")
    forget = ("forget", {"id": "Other:Plan"})
    refusal, _, success = results_of(harness, forget, ("read", {"id": "Other:Brain:Plan"}), forget)
    assert "only part of an id" in refusal
    assert "Forgot" in success
    assert harness.store.list() == [mine]


def test_a_text_that_is_only_history_or_gone_can_be_remembered_again(harness):
    harness.store.update("Other:Brain:Plan", "Paint it blue.")
    results_of(
        harness,
        ("read", {"id": "Other:Brain:Plan:1"}),
        ("remember", {"name": "First", "text": "Paint it red."}),
        ("read", {"id": "Other:Brain:Plan"}),
        ("forget", {"id": "Plan"}),
        ("remember", {"name": "Second", "text": "Paint it blue."}),
    )
    assert {memory.id.name for memory in harness.store.list()} == {"First", "Second"}


def test_history_and_read_show_old_versions(harness):
    harness.store.update("Other:Brain:Plan", "Paint it blue.")
    ids = {"id": "Other:Brain:Plan"}
    history, old = results_of(harness, ("history", ids), ("read", {"id": "Other:Brain:Plan:-1"}))
    assert history.index("blue") < history.index("red.")
    assert "red." in old


def test_what_is_gone_is_invisible_to_every_tool(harness):
    ids = {"id": "Other:Brain:Plan:1"}
    calls = [(name, ids) for name in ("forget", "read", "history", "load", "pin")]
    results = results_of(harness, *calls, ("search", {"query": "paint"}))
    assert not any("red." in result for result in results)
    assert all("is gone" in result for result in results[1:-1])


@pytest.mark.parametrize(("write", "versions"), [("any", 4), ("own", 3), ("none", 2)])
def test_write_says_whose_memories_a_brain_may_change(write, versions):
    ids = ["Test:Sibling:Plan", "Other:Brain:Plan"]
    with Harness(memories=dict.fromkeys(ids, "old"), ram={"hold": ids}, write=write) as h:
        results_of(h, *(("revise", {"id": id, "text": "new"}) for id in ids))
        assert sum(h.store.get(id).version for id in ids) == versions


def test_a_model_that_repeats_what_it_is_shown_creates_and_pins_nothing():
    texts = ["The door code is 4471.", "Ana lives in Lisbon.", "Be brief."]

    def parrot(request):
        calls = [ToolCall("remember", {"name": "Fact", "text": text}) for text in texts]
        return " ".join(texts) if request.turns[-1].role == "tool" else calls

    settings = {"memories": {"A:B:Door": texts[0]}, "rom": {"rules": texts[2]}, "ram": {"hold": ["A:B:Door"]}}
    with Harness(model=ScriptedModel(parrot), **settings) as h:
        fading = h.store.mention("A:B:AnaHome", texts[1])
        for _ in range(50):
            h.run("Where does Ana live?")
        assert len(h.store.list()) == 2
        assert h.store.get(fading.id).tier == "fading"


def test_the_scratchpad_lasts_between_cycles(harness):
    results_of(harness, ("scratch_write", {"key": "page", "value": "12"}))
    assert results_of(harness, ("scratch_read", {}), ("scratch_read", {"key": "page"})) == [
        "Keys\n> page",
        "Value\n> 12",
    ]


def test_a_ledger_is_held_while_it_is_open(harness):
    results_of(
        harness, ("open_ledger", {"name": "Move", "goal": "Move house", "steps": ["Pack", "Drive\nthere"]})
    )
    wrong, _ = results_of(
        harness,
        *(("update_ledger", {"id": "Move", "step": n, "status": "done", "note": "easy"}) for n in (3, 1)),
    )
    assert "steps 1 to 2" in wrong
    results_of(harness, ("update_ledger", {"id": "Test:Brain:Move", "step": 2, "status": "skipped"}))
    assert "(held)\n> Goal: Move house\n> 1. [done] Pack (easy)\n> 2. [todo] Drive there" in (
        harness.model.requests[0].turns[-1].text
    )
    results_of(harness)
    assert "# RAM" not in harness.model.requests[0].turns[-1].text
    assert len(harness.store.history("Test:Brain:Move")) == 3


def test_the_timeline_can_be_searched(harness):
    harness.store.timeline.append("chat", "Ana", "The boiler code is 4471.")
    assert (
        "from Ana\n> The boiler code is 4471."
        in results_of(harness, ("search_timeline", {"query": "boiler"}))[0]
    )


def test_mistakes_failures_and_time_outs_go_back_to_the_model():
    @tool(timeout=0.01)
    async def hang() -> str:
        await trio.sleep_forever()

    @tool
    def fail(politely: bool) -> str:
        raise ToolError("Try the other door.") if politely else KeyError("door")

    with Harness(tools=[hang, fail], others=["Test:Friend"]) as h:
        calls = [
            ("hang", {}),
            ("fail", {"politely": True}),
            ("fail", {"politely": False}),
            ("fail", {}),
            ("fly", {}),
        ]
        results = results_of(h, *calls, ("send", {"to": "Test:Freind", "text": "hi"}))
    expected = [
        "no result within",
        "other door",
        "KeyError",
        "politely",
        "no tool 'fly'",
        "Did you mean Test:Friend?",
    ]
    assert all(part in result for part, result in zip(expected, results, strict=True)), results


def test_a_memory_too_long_to_show_whole_is_never_revised(harness):
    long = harness.store.update("Other:Brain:Plan", "Paint it red. " * 5000)
    ids = {"id": "Other:Brain:Plan"}
    assert "Not revised" in results_of(harness, ("read", ids), ("revise", ids | {"text": "Paint it."}))[1]
    assert harness.store.get("Other:Brain:Plan") == long


def test_a_ledger_that_somebody_else_closes_leaves_ram(harness):
    results_of(harness, ("open_ledger", {"name": "Move", "goal": "Move house", "steps": ["Pack"]}))
    harness.store.update("Test:Brain:Move", meta={"ledger": "closed"})
    results_of(harness)
    assert "# RAM" not in harness.model.requests[0].turns[-1].text


def test_a_users_tool_shows_memories_by_the_door_that_the_built_in_ones_use():
    @tool
    async def plan(cycle, characters: int) -> str:
        """The plan."""
        return cycle.shown.quote(await cycle.memory.get("Other:Brain:Plan"), characters=characters)

    revise = ("revise", {"id": "Other:Brain:Plan", "text": "Paint it blue."})
    for characters, result in ((5, "had not seen all of it"), (50, "Other:Brain:Plan:2")):
        with Harness(memories={"Other:Brain:Plan": "Paint it red."}, tools=[plan]) as harness:
            assert result in results_of(harness, ("plan", {"characters": characters}), revise)[1]


def test_a_brain_can_run_the_built_in_tools_in_a_loop_of_its_own():
    async def think(cycle):
        tools = {tool.spec.name: tool for tool in cycle.tools}
        await tools["read"].run(cycle, {"id": "Other:Brain:Plan"})
        await tools["revise"].run(cycle, {"id": "Plan", "text": "Paint it blue."})

    with Harness(brain_of(think), memories={"Other:Brain:Plan": "Paint it red."}) as harness:
        assert [memory.text for memory in harness.run("go").wrote] == ["Paint it blue."]


def test_tools_whose_names_clash_are_all_offered_and_none_poses_as_a_built_in_one():
    box = [tool(lambda: "", name=name) for name in ("search", "a", "a", "a", "x" * 64, "x" * 64, "x" * 64)]
    role = Role("Ops", "A", LLMBrain, tools=("web", "search"))
    names = [tool.spec.name for tool in tools_of(role, Directory([role]), {"web": box})]
    assert names[:4] == ["web_search", "a", "web_a", "web_a_2"] and names[-1] == "search"
    assert len(set(names)) == 8 and max(map(len, names)) == 64
