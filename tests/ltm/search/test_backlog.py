"""What is embedded first, and what a search finds meanwhile."""

import threading
from contextlib import closing

import pytest
import trio

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.execution import inbox
from ltm.search import Engine, embedders, indexer, turns, vectors
from ltm.store import database_of
from ltm.timeline import blocks
from runtime import Swarm
from tests.support.embedders import GatedEmbedder
from tests.support.swarms import brain_of, said


class Recording(GatedEmbedder):
    """Keeps what the background has embedded, in order."""

    def __init__(self):
        super().__init__()
        self.texts = []

    def encode(self, texts):
        if threading.current_thread().name == "ltm-indexer":
            self.texts += texts
        return super().encode(texts)


@pytest.mark.parametrize("whole", [0, 4000])
def test_memories_and_peoples_messages_go_first_and_are_found_by_meaning(location, monkeypatch, whole):
    monkeypatch.setattr(vectors, "_BATCH_LIMITS", (16, 16))
    monkeypatch.setattr(indexer, "PAUSE", 600)
    monkeypatch.setattr(turns, "WHOLE", whole)

    def talk(tx):
        for number in range(100):
            blocks.append(tx, "work", "A:B", f"slow chatter {number}", "assistant")
        return inbox.post(tx, "A:B", "the heron is back", thread="chat")

    with LTM(location, embedder=(embedder := Recording())) as store:
        store.timeline.append("work", "A:B", "first")
        store.sync()
        message = database_of(store).write(talk)
        with store.batch() as batch:
            for number in range(50):
                batch.create(f"A:B:N{number}", f"note {number}")
        store.search("note", wait=0)
        assert embedder.entered.wait(60)

        assert store.search("note", mode="vector", wait=0).pending == 0
        assert store.timeline.search("heron", 1, mode="vector", wait=0)[0].item == message
        assert not store.within("ben").timeline.search("heron", thread="chat", mode="vector", wait=0)
        assert store.timeline.search("chatter 77", 1, wait=0)[0].item.text == "slow chatter 77"

        embedder.gate.set()
        store.sync()
        assert len(embedder.texts) == len(set(embedder.texts)) == 152
    with LTM(location, embedder=WordEmbedder()) as store:
        assert store.timeline.search("heron", 1, mode="vector")[0].item == message
        assert store.timeline.search("chatter 99", 1, mode="vector")[0].item.text == "slow chatter 99"


def test_a_cycle_does_not_wait_out_a_backlog_and_recalls_from_it_by_words(location, monkeypatch):
    waits, await_vectors = [], indexer.Indexer.await_vectors

    def noting(self, corpus, timeout):
        waits.append(timeout)
        await_vectors(self, corpus, 0)

    async def think(cycle):
        await cycle.memory.search("heron")
        await cycle.timeline.search("heron")
        await cycle.say((await cycle.recall())[0].text)

    monkeypatch.setattr(indexer.Indexer, "await_vectors", noting)
    config = {"agents": {"A": {"brains": {"B": {"class": brain_of(think)}}}}}
    with Swarm.from_dict(config, store=location, embedder=(embedder := GatedEmbedder())) as swarm:
        swarm.store.create("A:B:Heron", "A slow heron lives here.")
        swarm.send("A:B", "Is there a heron?")
        assert said(trio.run(swarm.run)) == ["A slow heron lives here."]
        embedder.gate.set()
    assert len(waits) == 3 and max(waits) < 1


def test_no_vector_is_kept_from_an_embedder_that_a_new_store_did_not_come_to_use(location, monkeypatch):
    class Reversed(WordEmbedder):
        def encode(self, texts):
            return super().encode(texts)[:, ::-1]

    monkeypatch.setattr(embedders, "load", lambda name: Reversed() if "other" in name else WordEmbedder())
    monkeypatch.setattr(vectors, "_BATCH_LIMITS", (16, 16))
    monkeypatch.setattr(indexer, "PAUSE", 600)

    def talk(tx):
        for number in range(40):
            blocks.append(tx, "work", "A:B", f"chatter {number}", "assistant")
        return inbox.post(tx, "A:B", "heron", thread="chat")

    with LTM(location) as store:
        db = database_of(store)
        with closing(Engine(db, None)) as undecided, closing(Engine(db, "other")) as decided:
            message = db.write(talk)
            undecided._indexer.add_words("turn")
            undecided._indexer.vectors.embed_messages(undecided._indexer.encoder)
            decided._indexer.vectors.embed_next("turn", decided._indexer.encoder)
            undecided.sync()
        [hit] = store.timeline.search(f"{message.speaker}: heron", 1, mode="vector")
        assert hit.item == message and hit.score > 0.9


def test_a_cycles_search_by_vector_alone_waits_as_long_as_the_stores(location, monkeypatch):
    waits = []

    async def think(cycle):
        await cycle.memory.search("heron", mode="vector")
        await cycle.timeline.search("heron", mode="vector")
        await cycle.memory.similar("A:B:Heron")
        await cycle.memory.search("heron", mode="vector", wait=2)

    monkeypatch.setattr(indexer.Indexer, "await_vectors", lambda self, corpus, wait: waits.append(wait))
    config = {"agents": {"A": {"brains": {"B": {"class": brain_of(think)}}}}}
    with Swarm.from_dict(config, store=location, embedder=WordEmbedder()) as swarm:
        swarm.store.create("A:B:Heron", "A slow heron lives here.")
        swarm.send("A:B", "Is there a heron?")
        assert trio.run(swarm.run).ok
    assert waits == pytest.approx([30, 30, 30, 2], abs=1)
