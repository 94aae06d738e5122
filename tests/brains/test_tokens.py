"""Estimates of a text's tokens, which are kept from one cycle to the next."""

from brains.tokens import estimate_tokens


def test_texts_that_python_stores_as_the_same_bytes_have_their_own_counts():
    narrow = "ab" * 50
    wide = narrow.encode().decode("utf-16-le")
    assert [estimate_tokens(text) for text in (narrow, wide, narrow)] == [20, 100, 20]
