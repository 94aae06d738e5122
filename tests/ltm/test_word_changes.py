import random

import pytest

from ltm.word_changes import word_changes


def changed(old, new):
    return [(kind, text) for kind, text in word_changes(old, new) if kind != "kept"]


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        ("Ключ лежит под ковриком.", "Ключ лежал под ковриком.", "лежит", "лежал"),
        ("मैं दिल्ली में हूँ", "मैं दिल्लू में हूँ", "दिल्ली", "दिल्लू"),
        ("我住在北京。", "我住在南京。", "北", "南"),
        ("It costs 3.14 now.", "It costs 3.15 now.", "3.14", "3.15"),
        ("It is dark red here.", "It is light blue here.", "dark red", "light blue"),
        ("One.\r\nTwo.", "One.\nTwo.", "\r\n", "\n"),
    ],
)
def test_a_change_is_of_whole_words(old, new, removed, added):
    assert changed(old, new) == [("removed", removed), ("added", added)]


@pytest.mark.parametrize("between", [" ", "\n"])
@pytest.mark.parametrize("vocabulary", [1, 7, 100_000])
def test_edits_that_are_far_apart_leave_all_between_them_kept(vocabulary, between):
    old = [f"word{n % vocabulary}" for n in range(6000)]
    new = [*old[:100], "first", *old[101:5600], "second", *old[5601:]]
    found = changed(between.join(old), between.join(new))
    assert [text.strip() for kind, text in found if kind == "added"] == ["first", "second"]
    assert len(" ".join(text for kind, text in found if kind == "removed").split()) == 2


def test_the_runs_spell_both_texts_however_much_has_changed():
    chance = random.Random(1)
    for size in [0, 1, 2, 3, 5, 8, 30] * 30 + [1500]:
        pieces = ["a ", "bee ", "sea", "\n", "\r\n", ", ", "ж"]
        old, new = ("".join(chance.choices(pieces, k=chance.randint(size // 2, size))) for _ in range(2))
        runs = word_changes(old, new)
        assert "".join(text for kind, text in runs if kind != "added") == old
        assert "".join(text for kind, text in runs if kind != "removed") == new
