import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rom.text import Unreadable, decode


def read(data, encoding=None):
    doubts = []
    return decode(data, encoding, doubts.append), doubts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["ok", "café", "Łódź is in Poland", "Привет, мир", "\x1b[1m😀 bold"])
def test_unicode_is_read_without_a_word(text, encoding):
    assert read(text.encode(encoding)) == (text, [])


@pytest.mark.parametrize(
    "text", ["café", "café naïve", "Price: £5", "1½ cups", "Hyvää päivää", "It’s 20°C", "“Größe” – 5 €"]
)
def test_windows_1252_is_read_and_said_to_be_assumed(text):
    found, [doubt] = read(text.encode("cp1252"))
    assert found == text and "read as Windows-1252" in doubt
    assert read(text.encode("cp1252"), "windows-1252") == (text, [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Łódź", "cp1250"), ("Mieszkam w Łodzi.", "cp1250"), ("Пароль", "cp1251"), ("東京で会議", "shift_jis")],
)
def test_another_code_page_is_refused_until_it_is_named(text, encoding):
    with pytest.raises(Unreadable, match="Name its encoding"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding) == (text, [])


def test_one_foreign_word_among_english_ones_is_pointed_out():
    _, [doubt] = read(("The office is open. " * 50 + "It is in Łódź.").encode("cp1250"))
    assert "£ ó Ÿ" in doubt


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-16", "cp1250"])
def test_a_named_encoding_does_not_garble_the_unicode_files_beside_it(saved_as):
    assert read("Łódź".encode(saved_as), "cp1250") == ("Łódź", [])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.text("Łódźąęśżčřőű abcdefgh\n", min_size=1))
def test_windows_1250_is_never_misread_in_silence(text):
    try:
        found, doubts = read(f"In {text} now".encode("cp1250"))
    except Unreadable:
        return
    assert doubts or found == f"In {text} now"
