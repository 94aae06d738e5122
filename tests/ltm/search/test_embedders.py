"""The real models."""

import subprocess
import sys

import numpy as np
import pytest

from ltm import LTM
from ltm.search import embedders

TEXTS = [
    "Fixed the roof.",
    "",
    "今天讨论了部署方案 at the café",
    "A long story about very little. " * 80,
    "ok",
]


@pytest.mark.sqlite
def test_the_onnx_export_and_a_saved_folder_give_the_vectors_of_sentence_transformers(tmp_path, location):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(embedders.DEFAULT)
    np.testing.assert_allclose(
        embedders.load(embedders.DEFAULT).encode(TEXTS), reference.encode(TEXTS), atol=1e-4
    )

    reference.prompts, reference.max_seq_length = {"query": "Find: ", "document": ""}, 100
    reference.save(str(tmp_path / "model"))
    with LTM(location, embedder=tmp_path / "model") as store:
        store.create("A:B:Roof", TEXTS[0])
    with LTM(location) as store:
        (hit,) = store.search("home repairs", mode="vector")
    np.testing.assert_allclose(
        hit.score, np.dot(*reference.encode([TEXTS[0], "Find: home repairs"])), atol=1e-3
    )
    assert embedders.ruler_of(str(tmp_path / "model")).tokens == 98


def test_the_default_finds_by_meaning_without_torch_the_network_or_the_main_thread(location):
    embedders.load(embedders.DEFAULT)
    script = """
import sys, threading
from ltm import LTM
from ltm.search import embedders

network = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and network.append(event))
with LTM(sys.argv[1]) as store:
    store.create("A:B:One", "Ana's dog is called Rex.")
    store.create("A:B:Two", "The deploy runs on Fridays.")
    assert [hit.item.id.name for hit in store.search("What is my pet's name?", relevant=True)] == ["One"]
    assert store.search("Hello there!", relevant=True) == []
assert "torch" not in sys.modules and not network

def once_the_main_thread_has_ended():
    threading.main_thread().join()
    assert embedders.load(embedders.DEFAULT).encode(["many words " * 100] * 2).any(axis=1).all()

threading.Thread(target=once_the_main_thread_has_ended).start()
"""
    done = subprocess.run([sys.executable, "-c", script, location], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
