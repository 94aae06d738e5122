"""The retrieval benchmark's measures, on a set whose right figures are known."""

import json
import math

import pytest

from benchmarks import retrieval


def test_the_measures_reward_what_is_found_and_ndcg_its_order():
    assert retrieval.recall(["a", "x"], {"a", "b"}) == 0.5
    assert retrieval.ndcg(["a", "b"], {"a", "b"}) == 1
    assert retrieval.ndcg(["x", "a"], {"a"}) == pytest.approx(1 / math.log2(3))


@pytest.mark.sqlite
def test_a_file_is_measured_in_each_mode_and_an_answer_in_the_question_is_not_on_the_desk(tmp_path, location):
    questions = [
        {"text": "Where is the spare key?", "relevant": ["key"], "answer": "shed"},
        {"text": "Is the spare key in the loft?", "relevant": ["lost"], "answer": "loft"},
    ]
    documents = {"key": "The spare key is in the shed.", "deploy": "We deploy on Fridays."}
    (file := tmp_path / "home-1.json").write_text(
        json.dumps({"documents": documents, "questions": questions})
    )
    part = retrieval.read(file)
    assert part.name == "home"
    assert retrieval.measure(location, part) == {column: [1, 0] for column in retrieval.COLUMNS}
