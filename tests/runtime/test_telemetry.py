"""Spans, as OpenTelemetry's own SDK and in-memory exporter get them."""

import json
import subprocess
import sys
from collections import Counter

import pytest
import trio
from opentelemetry import trace
from opentelemetry.sdk.trace.sampling import ParentBased, TraceIdRatioBased
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from brains import tool
from brains.models import ModelRefused, ToolCall
from brains.telemetry.tracing import CAPTURE, LONGEST_TEXT
from brains.testing import ScriptedModel
from tests.support.model_server import Call, ModelServer
from tests.support.resuming import cut_off
from tests.support.spans import exporting, tree
from tests.support.swarms import said, swarm_of


@pytest.fixture
def exported(monkeypatch):
    monkeypatch.delenv(CAPTURE, raising=False)
    with exporting(monkeypatch) as exporter:
        yield exporter.get_finished_spans


def named(spans, name):
    return [span for span in spans if span.name == name]


def traces(spans):
    return {span.context.trace_id for span in spans}


@tool
def weather(city: str) -> str:
    """Tell the weather."""
    return f"Sunny in {city}."


@tool(approve=True)
def refund(order: int) -> str:
    """Refund an order."""
    return "Refunded."


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_cycle_has_spans_in_the_conventions_names(location, exported, provider):
    with ModelServer(
        [Call("weather", {"city": "Leeds"}), Call("search", {"query": "hat"}), "Hat."]
    ) as server:
        url = getattr(server, f"{provider}_url")
        model = {"provider": provider, "model": "m1", "base_url": url, "api_key": "k", "temperature": 0.5}
        swarm = swarm_of(
            location, {"A": {}}, models={"default": model}, tools={"weather": {"python": weather}}
        )
        swarm.send("Ops:A", "What do I wear?", thread="t1")
        summary = await swarm.run()
    spans = [span for span in exported() if span.instrumentation_scope.name == "brains"]
    assert said(summary) == ["Hat."] and len(traces(spans)) == 1
    assert tree(spans) == [
        "invoke_agent Ops:A",
        "  retrieval memories",
        "  chat m1",
        "  execute_tool weather",
        "  chat m1",
        "  execute_tool search",
        "    retrieval memories",
        "  chat m1",
    ]
    chats, cycle = [span.attributes for span in named(spans, "chat m1")], spans[-1].attributes
    assert [chat["gen_ai.response.finish_reasons"] for chat in chats] == [("tool_call",)] * 2 + [("stop",)]
    assert sum(chat["gen_ai.usage.input_tokens"] for chat in chats) == summary.input_tokens > 0
    assert sum(chat["gen_ai.usage.output_tokens"] for chat in chats) == summary.output_tokens > 0
    assert (chats[0]["gen_ai.provider.name"], chats[0]["gen_ai.request.temperature"]) == (provider, 0.5)
    assert f"//{chats[0]['server.address']}:{chats[0]['server.port']}" in url
    assert (cycle["gen_ai.conversation.id"], cycle["brains.cycle.ending"]) == ("t1", "done")
    assert named(spans, "execute_tool weather")[0].attributes["gen_ai.tool.call.id"]
    used = {name for span in spans for name in span.attributes if name.startswith("gen_ai.")}
    assert used <= {value for value in vars(gen_ai_attributes).values() if isinstance(value, str)}
    operations = {operation.value for operation in gen_ai_attributes.GenAiOperationNameValues}
    assert {span.attributes["gen_ai.operation.name"] for span in spans} <= operations
    assert all(span.status.is_unset for span in spans)


async def test_a_chain_is_one_trace_under_its_senders_span_and_others_are_apart(location, exported):
    async def first(cycle):
        await cycle.send("Ops:B", "on")

    async def second(cycle):
        await cycle.timeline.search("on")
        await cycle.memory.similar("Ops:Shared:Plan")

    swarm = swarm_of(location, {"A": first, "B": second}, memories={"Ops:Shared:Plan": "Paint it."})
    with trace.get_tracer("app").start_as_current_span("POST /chat"):
        swarm.send("Ops:A", "one")
    swarm.send("Ops:A", "two")
    with trace.get_tracer("app").start_as_current_span("main"):
        assert (await swarm.run()).ok
    chain = ["invoke_agent Ops:A", "  invoke_agent Ops:B", "    retrieval timeline", "    retrieval memories"]
    assert tree(exported()) == ["POST /chat", *(f"  {line}" for line in chain), "main", *chain]
    assert len(traces(exported())) == 3


def delegating(request):
    last = request.turns[-1]
    if last.role == "tool":
        return "Done."
    if "You are Ops:Front" in request.turns[0].text:
        return [ToolCall("search", {"query": "order"}), ToolCall("delegate", {"to": "Ops:Back", "text": "7"})]
    return ToolCall("refund", {"order": 7})


async def test_a_trace_outlasts_parking_and_its_worker_and_replayed_steps_have_no_spans(
    location, monkeypatch
):
    model = ScriptedModel(delegating)

    def worker():
        return swarm_of(
            location, {"Front": {}, "Back": {}}, model=model, tools={"refund": {"python": refund}}
        )

    with exporting(monkeypatch) as before:
        (first := worker()).send("Ops:Front", "Refund 7.")
        [pending] = (await first.run()).pending
    with exporting(monkeypatch) as after:
        (second := worker()).approve(pending.id)
        assert said(await second.run()) == ["Done."]
    early, late = before.get_finished_spans(), after.get_finished_spans()
    assert len(traces(early + late)) == 1 and all(span.status.is_unset for span in early + late)
    assert [line for line in tree(early + late) if line == line.lstrip()] == ["invoke_agent Ops:Front"]
    assert len(named(early + late, "chat default")) == len(model.requests) == 4
    assert not named(early, "execute_tool refund")
    assert Counter(span.name for span in late) == {
        "invoke_agent Ops:Front": 1,
        "invoke_agent Ops:Back": 1,
        "execute_tool refund": 1,
        "execute_tool delegate": 1,
        "chat default": 2,
    }
    stretches = [span.attributes for span in named(early + late, "invoke_agent Ops:Back")]
    assert [(s["brains.cycle.ending"], s["brains.cycle.resumed"]) for s in stretches] == [
        ("parked", False),
        ("done", True),
    ]
    assert len({s["brains.cycle.id"] for s in stretches}) == 1


async def test_a_cycle_that_was_cut_off_goes_on_in_its_trace_and_repeats_no_span(location, exported):
    reached = trio.Event()

    async def think(cycle):
        await cycle.memory.search("hat")
        await cycle.call(weather, city="Leeds")
        await cycle.ask("Well?")
        if not reached.is_set():
            reached.set()
            await trio.sleep_forever()

    swarm = swarm_of(location, {"A": think}, model=ScriptedModel("Yes."))
    swarm.send("Ops:A", "go")
    await cut_off(swarm, reached)
    early = exported()
    assert early[-1].attributes["brains.cycle.ending"] == "stopped" and len(early) == 5
    assert (await swarm.run()).ok
    assert [span.name for span in exported()[5:]] == ["invoke_agent Ops:A"] and len(traces(exported())) == 1


async def test_a_chain_that_was_not_sampled_has_no_spans_further_on(location, monkeypatch):
    async def first(cycle):
        await cycle.send("Ops:B", "on")

    async def second(cycle):
        pass

    with exporting(monkeypatch, sampler=ParentBased(TraceIdRatioBased(0.5))) as exporter:
        swarm = swarm_of(location, {"A": first, "B": second})
        for number in range(30):
            swarm.send("Ops:A", str(number))
        await swarm.run()
    sizes = Counter(span.context.trace_id for span in exporter.get_finished_spans())
    assert set(sizes.values()) == {2} and len(sizes) < 30


@tool
def broken(city: str) -> str:
    """Fail."""
    raise OSError(f"No line to {city}.")


async def private_run(location):
    async def think(cycle):
        await cycle.ask("About zebra: " + "long " * LONGEST_TEXT, tools=[weather, broken])
        raise KeyError("zebra")

    calls = [ToolCall(name, {"city": "zebra"}) for name in ("weather", "broken")]
    swarm = swarm_of(
        location,
        {"A": think},
        model=ScriptedModel(calls, "A zebra.", context=200_000),
        memories={"Ops:Shared:Zebra": "The zebra is striped."},
    )
    swarm.send("Ops:A", "Is the zebra striped?", namespace="zebra@example.com")
    assert not (await swarm.run()).ok


async def test_spans_hold_no_text_even_of_errors(location, exported):
    await private_run(location)
    failed = {span.name: span.attributes["error.type"] for span in exported() if not span.status.is_ok}
    assert failed == {"execute_tool broken": "tool_error", "invoke_agent Ops:A": "KeyError"}
    assert "zebra" not in "".join(span.to_json() for span in exported()).lower()


async def test_spans_hold_text_when_asked(location, exported, monkeypatch):
    monkeypatch.setenv(CAPTURE, "true")
    await private_run(location)
    by_name = {span.name: span for span in exported()}
    chat, found = by_name["chat default"].attributes, by_name["retrieval memories"].attributes
    messages = json.loads(chat["gen_ai.input.messages"])
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "tool"]
    assert messages[2]["parts"][0]["arguments"] == {"city": "zebra"}
    assert len(messages[1]["parts"][0]["content"]) == LONGEST_TEXT + 1
    assert json.loads(chat["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": "A zebra."}]
    assert by_name["execute_tool weather"].attributes["gen_ai.tool.call.result"] == "Sunny in zebra."
    assert by_name["execute_tool broken"].status.description == "OSError: No line to zebra."
    assert found["gen_ai.retrieval.query.text"] == "Is the zebra striped?"
    assert [hit["id"] for hit in json.loads(found["gen_ai.retrieval.documents"])] == ["Ops:Shared:Zebra:1"]
    assert by_name["invoke_agent Ops:A"].attributes["brains.namespace"] == "zebra@example.com"


async def test_text_never_holds_a_secret_of_the_config(location, exported, monkeypatch):
    monkeypatch.setenv(CAPTURE, "true")
    key = "sk-very-secret"
    with ModelServer([Call("search", {"query": key}), key]) as server:
        model = {"provider": "openai", "model": "m", "base_url": server.openai_url, "api_key": key}
        swarm = swarm_of(location, {"A": {}}, models={"default": model})
        swarm.send("Ops:A", f"My key is {key}")
        await swarm.run()
    written = [span.to_json() for span in exported()]
    assert len(written) == 6 and all("***" in span and key not in span for span in written)


async def test_a_refused_request_is_an_error(location, exported):
    swarm = swarm_of(location, {"A": {}}, model=ScriptedModel(ModelRefused("Wrong key.")))
    swarm.send("Ops:A", "go")
    await swarm.run()
    [chat] = named(exported(), "chat default")
    assert not chat.status.is_ok and chat.attributes["error.type"] == "stopped"


def test_without_a_provider_the_api_is_not_even_imported(tmp_path):
    program = """
import sys, trio
from brains.testing import ScriptedModel, WordEmbedder
from runtime import Swarm

config = {"agents": {"A": {"brains": {"B": {"compactor": "off"}}}}}
with Swarm.from_dict(config, models={"default": ScriptedModel("Hi")}, embedder=WordEmbedder()) as swarm:
    swarm.send("A:B", "Hello")
    print(trio.run(swarm.run).said[0].text, "opentelemetry" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "Hi False\n", done.stderr
