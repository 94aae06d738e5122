"""Embeddings from a server with OpenAI's API, and the prompts that go before each text."""

import json

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, EmbeddingModel, InvalidInput, StoreError
from ltm.search import encoder, served
from tests.support.cli import brains
from tests.support.model_server import Fail, ModelServer, Whole


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(served, "PAUSES", (0, 0))


def embed(body):
    """As strict as real servers are, and with the rows in another order."""
    if not all(body["input"]) or len(body["input"]) > 32 or max(map(len, body["input"])) > 2000:
        return Fail(400, "an input is empty or too long, or there are too many")
    vectors = WordEmbedder().encode(body["input"]).tolist()
    return Whole({"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)][::-1]})


def on(server, **options):
    return EmbeddingModel("small", base_url=server.openai_url, **options)


def test_a_server_embeds_in_batches_with_the_prompts_and_gets_no_other_key(location, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-server")
    prompts = {"query_prompt": "query: ", "document_prompt": "passage: "}
    with ModelServer(embed) as server, LTM(location, embedder=on(server, **prompts)) as store:
        with store.batch() as batch:
            for number in range(100):
                batch.create(f"A:B:N{number}", f"note w{number}")
        assert store.search("w57", 1, mode="vector")[0].item.text == "note w57"
        assert store.search("w57 " * 2000, 1, mode="vector")[0].item.text == "note w57"
    sent = [text for body in server.requests for text in body["input"]]
    assert {"passage: note w57", "query: w57"} <= set(sent) and len(server.requests) < 15
    assert (set(server.paths), server.requests[0]["model"]) == ({"/v1/embeddings"}, "small")
    assert not any("authorization" in headers for headers in server.headers)


def test_a_busy_server_is_tried_again_and_a_refusal_is_told_without_the_key(location):
    failures = [Fail(429, retry_after=0), Fail(503)]
    with (
        ModelServer(lambda body: failures.pop() if failures else embed(body)) as server,
        LTM(location, embedder=on(server, api_key="hunter22")) as store,
    ):
        store.create("A:B:Empty", "")
        store.create("A:B:Note", "a note")
        assert store.search("note", 1, mode="vector")[0].item.text == "a note"
        for failure, words in [
            (Fail(401, "bad key hunter22"), r"401.*bad key \[key\]"),
            (Whole([]), "base_url"),
        ]:
            failures.append(failure)
            with pytest.raises(StoreError, match=words):
                store.search("note")
    assert server.headers[0]["authorization"] == "Bearer hunter22"


def test_after_a_slow_failure_searches_fail_at_once_for_a_while(location, monkeypatch):
    monkeypatch.setattr(encoder, "SLOW_FAILURE", 0)
    monkeypatch.setattr(encoder, "_REST", 10**6)
    with ModelServer(lambda body: Fail(503)) as server, LTM(location, embedder=on(server)) as store:
        store.create("A:B:Note", "a note")
        for _ in range(3):
            with pytest.raises(StoreError, match="503"):
                store.search("note")
    assert len(server.requests) == 3


def test_commands_reach_the_server_through_the_config_and_the_store_keeps_no_address(location, tmp_path):
    config = tmp_path / "team.yaml"

    def write(**keys):
        embedder = {"model": "small", "base_url": server.openai_url, "api_key": "hunter22"} | keys
        config.write_text(
            json.dumps({"store": location, "embedder": embedder, "agents": {"A": {"brains": {"B": {}}}}})
        )

    with ModelServer(embed) as server:
        write()
        assert brains("mem", "add", "A:B:Note", "a note", "--store", config).status == 0
        assert brains("mem", "search", "note", "--store", config, "--json").json["hits"][0]["why"]["meaning"]
        assert "YAML file as --store" in brains("mem", "search", "note", "--store", location).err
        write(document_prompt="passage: ")
        assert "brains store reindex" in brains("mem", "search", "note", "--store", config).err
        assert brains("store", "reindex", "--store", config).status == 0
        assert server.requests[-1]["input"] == ["passage: a note"]
    export = brains("store", "export", "--store", location).out
    assert "hunter22" not in export and "127.0.0.1" not in export


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_url": "localhost:11434"}, "whole URL"),
        ({"base_url": "http://me:secret@localhost/v1"}, "api_key"),
        ({"api_key": "key"}, "base_url"),
        ({"max_tokens": 3}, "16 or more"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InvalidInput, match=message):
        EmbeddingModel("small", **options)
