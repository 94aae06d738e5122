"""A store of format 1 gets today's tokens by itself, and is searched all the while."""

import pytest

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.search import indexer, passages, words
from ltm.store import database_of
from tests.release.format_1.team import copy_to


class Counting(WordEmbedder):
    def __init__(self):
        super().__init__()
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return super().encode(texts)


def outdated(store):
    return database_of(store).read(lambda tx: [passages.outdated(tx, corpus) for corpus in passages.CORPORA])


@pytest.fixture
def old(location, monkeypatch):
    """Ten memories, indexed by their plain words alone. The background is kept out of the way."""
    monkeypatch.setattr(indexer, "PAUSE", 600)
    with monkeypatch.context() as format_1, LTM(location, embedder=WordEmbedder()) as store:
        format_1.setattr(words, "tokens", lambda text, plain: plain)
        for number in range(10):
            store.create(f"A:B:N{number}", f"note w{number} on fetchInvoice")
        store.sync()
        database_of(store).write(lambda tx: passages.set_outdated(tx, "memory", 10))
    monkeypatch.setattr(passages, "_BATCH_RENEWED", 3)
    return location


def test_words_and_vectors_serve_meanwhile_and_nothing_is_embedded_again(old):
    with LTM(old, embedder=(embedder := Counting())) as store, LTM(old, embedder=WordEmbedder()) as other:
        for mode in ("keyword", "vector"):
            hits = store.search("w1", 1, mode=mode, wait=0)
            assert (hits[0].item.id.name, hits.pending, outdated(store)) == ("N1", 0, [7, 0])
        assert len(other.search("invoice", mode="keyword")) == 6
        store.erase("A:B:N0")
        assert len(other.search("invoice", mode="keyword")) == 6
        store.sync()
        assert len(other.search("invoice", mode="keyword", all_versions=True)) == 9
        assert (outdated(store), store.verify()) == ([0, 0], [])
    assert not any("fetchInvoice" in text for text in embedder.seen)


def test_one_search_sets_off_all_the_rest(old, monkeypatch):
    monkeypatch.setattr(indexer, "PAUSE", 0.01)
    with LTM(old, embedder=WordEmbedder()) as store:
        store.search("note", mode="keyword")
        if thread := store._engine._indexer._thread:
            thread.join(60)
        assert outdated(store) == [0, 0]


def test_the_released_store_is_marked_by_its_migration_and_then_renewed(tmp_path):
    with LTM(copy_to(tmp_path)) as store:
        assert all(outdated(store))
        for search in (store.search, store.timeline.search):
            assert search("roof", mode="keyword")
        assert (outdated(store), store.verify()) == ([0, 0], [])
