"""Embedders whose cosines are not like the default model's, and languages that a model cannot read."""

import numpy as np
import pytest

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.search import calibration, embedders


class Squeezed:
    """The default model, but that all of its cosines are above 0.75."""

    name, dimension = "squeezed", 385

    def encode(self, texts):
        return np.pad(embedders.load(embedders.DEFAULT).encode(texts), ((0, 0), (0, 1)), constant_values=2)


def texts(hits):
    return [hit.item.text for hit in hits]


def test_relevant_means_the_same_for_a_model_whose_cosines_are_all_high(location):
    with LTM(location, embedder=Squeezed()) as store:
        store.create("A:B:One", "Ana's dog is called Rex.")
        store.create("A:B:Two", "The deploy runs on Fridays.")
        assert min(hit.score for hit in store.search("Hello there!", mode="vector")) > 0.75
        assert store.search("Hello there!", relevant=True) == []
        assert texts(store.search("What is my pet's name?", relevant=True)) == ["Ana's dog is called Rex."]


def test_the_default_model_is_the_measure_of_the_others():
    queries, answers, translations = (
        embedders.load(embedders.DEFAULT).encode(list(each)) for each in zip(*calibration.PROBES, strict=True)
    )
    related, unrelated = calibration._own_and_others(queries @ answers.T)
    assert related - unrelated == pytest.approx(calibration._DEFAULT_GAP, abs=0.02)
    assert calibration.calibrated(queries, answers, translations) == calibration.Calibration()
    assert calibration.calibrated(queries, answers, queries).multilingual


def test_meaning_gets_no_weight_in_a_language_that_the_model_cannot_read(location):
    facts = ["تعمل ليلى في المستشفى", "يسكن عمر قرب البحر", "الاجتماع يوم الخميس", "The boiler is broken."]
    with LTM(location) as store:
        for number, fact in enumerate(facts):
            store.create(f"A:B:N{number}", fact)
        assert store.search("متى موعد الاجتماع؟", mode="vector")[1].score > 0.3
        (hit,) = store.search("متى موعد الاجتماع؟", relevant=True)
        assert hit.item.text == facts[2] and hit.why["meaning"] < 0.02
        assert store.search("no hot water", 1)[0].why["meaning"] > 0.2


def test_an_embedder_may_encode_queries_apart_and_may_know_only_the_users_own_texts(location):
    class Table:
        name, dimension = "table", 256

        def encode(self, texts):
            return WordEmbedder().encode([{"a cat": "cat", "a dog": "dog"}[text] for text in texts])

        def encode_query(self, texts):
            return WordEmbedder().encode([{"meow": "cat"}[text] for text in texts])

    with LTM(location, embedder=Table()) as store:
        store.create("A:B:One", "a cat")
        store.create("A:B:Two", "a dog")
        assert texts(store.search("meow", relevant=True)) == ["a cat"]
