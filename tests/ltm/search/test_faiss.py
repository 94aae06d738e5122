"""The vector index where it is easy to get wrong: narrow filters, rebuilds, and long texts."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.search.embedders import unit
from ltm.search.sqlite import index, mirror
from ltm.search.sqlite.ann import AnnIndex


def test_a_filter_that_passes_one_in_a_hundred_still_fills_the_list_and_nothing_pads_it():
    vectors = unit(np.random.default_rng(1).standard_normal((1500, 32), np.float32))
    ann = AnnIndex()
    ann.start(vectors, len(vectors))
    ann.add(vectors)
    allowed = np.arange(1500) % 100 == 7
    assert len(ann.nearest(vectors[0], allowed, 10)) == 10
    assert sorted(ann.nearest(vectors[0], allowed, 50)) == list(range(7, 1500, 100))


def test_searches_are_right_while_other_threads_grow_and_rebuild_the_index(tmp_path, monkeypatch):
    for module in (index, mirror):
        monkeypatch.setattr(module, "EXACT", 100)

    def write_and_find(thread):
        chance = random.Random(thread)
        for turn in range(6):
            texts = [" ".join(f"w{chance.randrange(999)}" for _ in range(8)) for _ in range(25)]
            with store.batch() as batch:
                for number, text in enumerate(texts):
                    batch.create(f"A:T{thread}:N{turn}_{number}", text)
            for text in texts[::5]:
                assert store.search(text, k=1, mode="vector")[0].item.text == text

    with LTM(tmp_path / "store.db", embedder=WordEmbedder()) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(write_and_find, range(4)))
        assert store.verify() == []


def test_following_a_new_version_of_a_long_text_takes_little_memory(tmp_path):
    with LTM(tmp_path / "store.db", embedder=WordEmbedder()) as store:
        store.update(store.create("A:B:Long", "x" * 1_500_000).id, "y" * 1_500_000)
        store.sync()
    with LTM(tmp_path / "store.db", embedder=WordEmbedder()) as store:
        tracemalloc.start()
        try:
            assert [hit.item.version for hit in store.search("long", mode="keyword")] == [2]
            assert tracemalloc.get_traced_memory()[1] < 30 * 2**20
        finally:
            tracemalloc.stop()
