"""OpenAI's chat API, through the official client."""

import itertools

import httpx2
import openai
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from brains import tool
from brains.models import ModelUnavailable, Reply, Usage
from brains.testing import ScriptedModel
from ltm.timeline import traffic
from tests.runtime.server.test_openapi import from_schema
from tests.support.paced import Paced
from tests.support.serving import READ_TOKEN, TOKEN, client_of, served
from tests.support.swarms import swarm_of


@tool(approve=True)
def refund() -> str:
    """Refund."""
    return "Refunded."


def client_for(url, token=TOKEN):
    http = httpx2.Client(trust_env=False)
    return openai.OpenAI(base_url=f"{url}v1", api_key=token, max_retries=0, timeout=60, http_client=http)


def messages(*texts):
    return [
        {"role": role, "content": text} for role, text in zip(itertools.cycle(["user", "assistant"]), texts)
    ]


class Site:
    """Ops:A gives a new number with each answer, and the turns that it can see in `windows`."""

    def __init__(self):
        self.windows, self.broken = [], False

    async def count(self, cycle):
        if self.broken:
            raise ValueError("out of order")
        turns = self.swarm.store.within(cycle.namespace) if cycle.namespace else self.swarm.store
        self.windows.append([turn.text for turn in turns.timeline.list(cycle.message.thread)])
        await cycle.say(f"Answer {len(self.windows)}.")

    def chat(self, *texts, model="Ops:A", client=None, **more):
        reply = (client or self.client).chat.completions.create(
            model=model, messages=messages(*texts), **more
        )
        if more.get("stream"):
            return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
        return reply.choices[0].message.content

    def stored(self):
        return [turn.text for turn in self.swarm.store.timeline.list(kind="user")]


@pytest.fixture
def site(location):
    async def pay(cycle):
        await cycle.say(await cycle.call(refund) if cycle.message.text == "Refund" else "Welcome.")

    site, model = Site(), ScriptedModel(lambda request: Reply("Hello.", usage=Usage(9, 2, 4)))
    with (
        swarm_of(location, {"A": site.count, "Pay": pay, "Model": {}}, model=model) as site.swarm,
        site.swarm.running(),
        served(site.swarm.store) as site.url,
        client_for(site.url) as site.client,
    ):
        yield site


def test_brains_are_models_that_answer_whole_or_streamed(site):
    assert [model.id for model in site.client.models.list()] == ["Ops:A", "Ops:Model", "Ops:Pay"]
    assert site.client.models.retrieve("ops:a").id == "Ops:A"
    parts = [{"role": "system", "content": "Be brief."}, *messages([{"type": "text", "text": "Hi"}])]
    whole = site.client.chat.completions.create(model="Ops:Model", messages=parts, temperature=0.2)
    assert (whole.model, whole.choices[0].message.content, whole.usage.total_tokens) == (
        "Ops:Model",
        "Hello.",
        11,
    )
    with site.client.chat.completions.stream(
        model="Ops:Model", messages=parts, stream_options={"include_usage": True}
    ) as stream:
        final = stream.get_final_completion()
    assert (final.choices[0].message.content, final.choices[0].finish_reason) == ("Hello.", "stop")
    assert final.usage.prompt_tokens_details.cached_tokens == 4


def test_chats_that_begin_alike_stay_apart_and_no_turn_is_stored_twice(site):
    first, second = site.chat("Hi"), site.chat("Hi", stream=True)
    third = site.chat("Hi", first, "More")
    site.chat("Hi", second, "More")
    assert site.chat("Hi", first, "More") == third
    site.chat("Hi", first, "More", third, "End")
    assert site.windows[2:] == [
        ["Hi", first, "More"],
        ["Hi", second, "More"],
        ["Hi", first, "More", third, "End"],
    ]
    assert site.stored() == ["Hi", "Hi", "More", "More", "End"]


def test_an_edit_branches_and_a_shortened_or_foreign_history_is_stored_once(site):
    one = site.chat("Old", "From elsewhere.", "One")
    two = site.chat("Old", "From elsewhere.", "One", one, "Two")
    site.chat("Two", two[:5], "Three")
    assert site.windows[-1] == ["Old", "From elsewhere.", "One", one, "Two", two, "Three"]
    site.chat("Old", "From elsewhere.", "One", one, "Edited")
    assert site.windows[-1] == ["Old", "From elsewhere.", "One", one, "Edited"]
    assert site.stored() == ["Old", "One", "Two", "Three", "Edited"]


def test_a_clients_history_does_not_bring_back_an_erased_turn(site):
    reply = site.chat("My PIN is 4821")
    [message] = site.swarm.store.timeline.list(kind="user")
    site.swarm.store.timeline.erase(block=message.id)
    site.chat("My PIN is 4821", reply, "More")
    assert site.stored() == ["More"]


def test_a_retry_or_a_key_repeats_nothing_and_a_thread_may_be_named(site):
    first = site.chat("Hi")
    assert site.chat("Hi", extra_headers={"X-Stainless-Retry-Count": "1"}) == first
    keyed = [site.chat("Hi", extra_headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert keyed == ["Answer 2."] * 2
    with pytest.raises(openai.ConflictError, match="its own key"):
        site.chat("Bye", extra_headers={"Idempotency-Key": "k"})
    site.chat("Not read", "Nor this", "One", metadata={"thread": "t"})
    site.chat("Two", metadata={"thread": "t"})
    assert site.windows[-1] == ["One", "Answer 3.", "Two"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_says_what_it_waits_for_and_the_chat_goes_on(site, stream):
    welcome = site.chat("Hi", model="Ops:Pay")
    waiting = site.chat("Hi", welcome, "Refund", model="Ops:Pay", stream=stream)
    assert waiting == "[Waiting for a person: approval of refund]"
    site.swarm.approve(site.swarm.pending()[0].id)
    assert site.chat("Hi", welcome, "Refund", model="Ops:Pay", stream=stream) == "Refunded."
    site.chat("Hi", welcome, "Refund", waiting, "Thanks", model="Ops:Pay")
    assert site.stored() == ["Hi", "Refund", "Thanks"]


def test_a_failure_is_an_error_and_asking_again_retries_it(site):
    first, site.broken = site.chat("Hi"), True
    for stream in (False, True):
        with pytest.raises(openai.APIError, match="out of order"):
            site.chat("Hi", first, "More", stream=stream)
    site.broken = False
    assert (site.chat("Hi", first, "More"), site.stored()) == ("Answer 2.", ["Hi", "More"])


def test_a_bound_token_gets_nothing_of_another_namespace(site):
    key = {"Idempotency-Key": "k"}
    secret = site.chat("Hi", user="ana", extra_headers=key)
    more = site.chat("Hi", secret, "More", user="ana", metadata={"thread": "t"})
    with client_of(site.url) as api:
        token = api.post("/tokens", json={"namespace": "ben"}).json()["token"]
    with client_for(site.url, token) as ben:
        assert site.chat("Hi", client=ben, extra_headers=key) != secret
        assert site.chat("Hi", "", "More", client=ben, metadata={"thread": "t"}) != more
        site.chat("Hi", "Answer 1", "Next", client=ben, user="ben")
        with pytest.raises(openai.PermissionDeniedError):
            site.chat("Hi", client=ben, user="ana")
    assert not {secret, more} & {text for window in site.windows[2:] for text in window}
    assert len(site.swarm.store.within("ana").timeline.list(kind="user")) == 2


def test_an_empty_user_is_not_the_shared_namespace(site):
    with pytest.raises(openai.BadRequestError, match="namespace"):
        site.chat("My PIN is 7731.", user="")
    assert site.stored() == []
    with client_of(site.url) as api:
        token = api.post("/tokens", json={"namespace": "ben"}).json()["token"]
    with client_for(site.url, token) as ben:
        site.chat("Hi", client=ben, user="")
    assert [turn.namespace for turn in site.swarm.store.timeline.list(kind="user")] == ["ben"]


def test_a_key_from_another_chat_is_a_conflict(site):
    key = {"Idempotency-Key": "2"}
    answer = site.chat("Cancel my order", "Sure?", "Yes", extra_headers=key)
    assert site.chat("Cancel my order", "Sure?", "Yes", extra_headers=key) == answer
    with pytest.raises(openai.ConflictError, match="another chat"):
        site.chat("Buy a boat", "Sure?", "Yes", extra_headers=key)


def test_chats_that_differ_only_in_who_is_talking_stay_apart(site):
    def thread_of(name, *texts):
        named = [message | {"name": name} for message in messages(*texts)]
        return site.client.chat.completions.create(model="Ops:Model", messages=named).thread

    threads = {name: thread_of(name, "Hi") for name in ("Ana", "Ben")}
    assert {name: thread_of(name, "Hi", "Hello.", "More") for name in threads} == threads


def test_a_long_history_with_an_early_reply_changed_is_not_read_for_each_message(site, monkeypatch):
    rest = ["More", "Fine."] * 30
    site.chat("Hi", "Hello.", "Well?", "Yes.", *rest, "End")
    reads, read = [], traffic.through_replies
    monkeypatch.setattr(traffic, "through_replies", lambda *given: reads.append(1) or read(*given))
    site.chat("Hi", "Hello.", "Well?", "No.", *rest[:-2], "Other", "Fine.", "End")
    assert len(reads) <= 4
    assert site.windows[-1][:5] == ["Hi", "Hello.", "Well?", "No.", "More"]
    assert site.stored().count("Hi") == 1


def test_each_refusal_has_openais_shape_and_stores_nothing(site):
    picture = [{"type": "image_url", "image_url": {"url": "x"}}]
    with client_for(site.url, "wrong") as stranger, client_for(site.url, READ_TOKEN) as reader:
        for status, words, texts, more in [
            (401, "token", ["Hi"], {"client": stranger}),
            (403, "only read", ["Hi"], {"client": reader}),
            (404, "Did you mean Ops:A", ["Hi"], {"model": "Ops:B"}),
            (400, "messages", [], {}),
            (400, "last message", ["Hi", "Hello"], {}),
            (400, "only text", [picture], {}),
            (400, "tools", ["Hi"], {"tools": [{"type": "function", "function": {"name": "f"}}]}),
            (400, "plain text", ["Hi"], {"response_format": {"type": "json_object"}}),
            (400, "namespace", ["Hi"], {"user": "a//b"}),
            (400, "n: ", ["Hi"], {"n": 2}),
        ]:
            with pytest.raises(openai.APIStatusError) as refused:
                site.chat(*texts, **more)
            assert (refused.value.status_code, refused.value.type) == (status, "invalid_request_error")
            assert words in refused.value.body["message"]
    assert site.stored() == []


def test_void_text_is_set_apart_and_its_chat_is_still_found(location):
    model = Paced(["It sh", ModelUnavailable("Cut.")], ["Monday", "."], [])
    with (
        swarm_of(location, {"A": {}}, model=model) as swarm,
        swarm.running(),
        served(swarm.store) as url,
        client_for(url) as client,
    ):
        pieces = []
        for chunk in client.chat.completions.create(model="Ops:A", messages=messages("When?"), stream=True):
            if piece := chunk.choices[0].delta.content:
                pieces.append(piece)
                model.go_on()
        assert pieces == ["It sh", "\n\nMonday", "."]
        later = client.chat.completions.create(
            model="Ops:A", messages=messages("When?", "".join(pieces), "Ok")
        )
        assert later.thread == chunk.thread


def test_requests_generated_from_the_document_get_no_500(site):
    statuses = set()
    with httpx2.Client(
        base_url=site.url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False
    ) as http:
        described = http.get("/v1/openapi.json").json()
        schemas = described["components"]["schemas"]

        def generated(schema):
            """Nested models are put together here, as `from_schema` takes very long over references."""
            match schema:
                case {"$ref": reference}:
                    return generated(schemas[reference.rpartition("/")[2]])
                case {"anyOf": choices}:
                    return st.one_of(*map(generated, choices))
                case {"items": item} if item:
                    return st.lists(generated(item), min_size=schema.get("minItems", 0), max_size=4)
                case {"properties": fields}:
                    each = {name: generated(field) for name, field in fields.items()}
                    needed = {name: each.pop(name) for name in schema.get("required", ())}
                    return st.fixed_dictionaries(needed, optional=each)
            return from_schema(schema)

        body, message = generated(schemas["ChatRequest"]), generated(schemas["ChatMessage"])

        @settings(
            max_examples=12,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(body, message, st.text(min_size=1))
        def check(request, last, text):
            ending = [*request["messages"], last | {"role": "user", "content": text}]
            for each in (request, request | {"model": "Ops:A", "messages": ending}):
                statuses.add(http.post("/v1/chat/completions", json=each).status_code)

        check()
    assert 200 in statuses and max(statuses) < 500
