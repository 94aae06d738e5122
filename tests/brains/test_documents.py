import html
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brains import documents
from rom.text import Unreadable
from tests.support.documents import docx, paragraph, pdf

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def read(data, suffix, remarks=None):
    data = data.encode() if isinstance(data, str) else data
    return documents.text_of(data, suffix, None, ([] if remarks is None else remarks).append)


def test_a_pdf_gives_its_pages_and_names_those_without_text():
    data = pdf("The café’s well-\nknown termi-\nnation.", "", "Termination")
    assert read(data, ".PDF", remarks := []) == "The café’s well-known termination.\n\nTermination"
    assert "These pages have no text: 2." in remarks[0]


def test_a_word_file_keeps_headings_and_tables_and_its_tracked_changes_count_as_made():
    rows = [("Item", "Cost"), ("Rent", "900")]
    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(c)}</w:tc>' for c in row)}</w:tr>" for row in rows)
    changed = "<w:del><w:r><w:delText>Two</w:delText></w:r></w:del><w:ins><w:r><w:t>Five</w:t></w:r></w:ins>"
    body = f"{paragraph('Lease', 'Heading1')}<w:p>{changed}</w:p><w:tbl>{table}</w:tbl>"
    assert read(docx(body), ".docx") == "# Lease\n\nFive\n\n| Item | Cost |\n| --- | --- |\n| Rent | 900 |"


def test_a_page_gives_what_a_reader_sees():
    page = """<!doctype html><title>Shop</title><style>p {}</style><script>track()</script><!-- draft -->
    <h2>Hours</h2><p>Open &amp; my_shop<p hidden>Secret<p><img alt="A map" src="data:image/png;base64,AAAA">
    <ul><li>10<sup>3</sup><li><a href="#top">Up</a></ul>"""
    assert read(page, ".html") == "Shop\n\n## Hours\n\nOpen & my_shop\n\nA map\n\n- 10<sup>3</sup>\n- Up"


def test_a_page_is_read_in_the_encoding_that_it_declares_unless_it_is_unicode():
    for encoding in ("cp1250", "utf-8", "utf-16"):
        assert read('<meta charset="windows-1250"><p>Łódź'.encode(encoding), ".htm") == "Łódź"


@pytest.mark.parametrize("depth", [100, 300, 3000])
def test_a_deep_page_is_read_whole_or_refused(depth):
    try:
        assert read(
            "<p>Start</p>" + "<div>" * depth + "Deep" + "</div>" * depth + "End", ".html"
        ).split() == [
            "Start",
            "Deep",
            "End",
        ]
    except Unreadable as error:
        assert depth > 100 and "too deep" in str(error)


@pytest.mark.parametrize(
    ("data", "suffix", "cause"),
    [
        (pdf("Text")[:100], ".pdf", "damaged"),
        (pdf(""), ".pdf", "OCR"),
        (b"<html>404</html>", ".pdf", "not a PDF"),
        (b"\xd0\xcf\x11\xe0 an old .doc", ".docx", "not a Word file"),
        (docx("<w:p>"), ".docx", "damaged"),
        (b"\x7fELF\x02\x01\0\0\0\0\0\0", ".py", "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_has_no_text_says_why(data, suffix, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data, suffix)


def test_each_kind_has_a_limit(monkeypatch):
    monkeypatch.setattr(documents, "MAX_MARKUP", 1000)
    monkeypatch.setattr(documents, "MAX_TEXT", 10)
    for data, suffix in (
        (docx(paragraph("x" * 1000)), ".docx"),
        ("x" * 1001, ".html"),
        (pdf("x" * 11), ".pdf"),
    ):
        with pytest.raises(Unreadable, match="Split it"):
            read(data, suffix)


@seeded
@given(st.lists(st.text("abé€*_<&#1", min_size=1, max_size=8), min_size=1, max_size=6))
def test_every_word_comes_out_of_every_kind(words):
    escaped = [html.escape(word) for word in words]
    assert read(pdf(*words), ".pdf").split() == words
    assert read(docx("".join(map(paragraph, escaped))), ".docx").split() == words
    assert read("".join(f"<p>{word}" for word in escaped), ".html").split() == words


SAMPLES = {".pdf": pdf("One", "Two"), ".docx": docx(paragraph("One")), ".html": b"<table><tr><td colspan=2>1"}


@seeded
@given(st.integers(0, 2000), st.integers(0, 20), st.binary(max_size=20))
def test_a_damaged_file_is_read_or_refused(start, length, junk):
    for suffix, data in SAMPLES.items():
        at = start % len(data)
        with suppress(Unreadable):
            assert isinstance(read(data[:at] + junk + data[at + length :], suffix), str)


def test_the_parts_of_a_page_do_not_run_together_and_folded_ones_are_read():
    page = """<header>Room 1</header><nav>2</nav><details><summary>Floor 3</summary>4</details>
    <select><option>5<option>6</select><div hidden="until-found">7</div>"""
    assert read(page, ".html").split("\n\n") == ["Room 1", "2", "Floor 3", "4", "5", "6", "7"]


def test_cells_stay_in_their_columns_beside_one_that_spans_rows():
    page = """<table><tr><th>Region<th>Item<th>Cost<tr><td rowspan=2>North<td>Rent<td>900
    <tr><td>Gas<td>50<tr><td colspan="²">South<td>Rent<td>700</table>"""
    rows = ["| North | Rent | 900 |", "|  | Gas | 50 |", "| South | Rent | 700 |"]
    assert read(page, ".html").splitlines()[2:] == rows


def test_a_word_file_keeps_its_fields_and_says_that_equations_are_left_out():
    field = '<w:fldSimple w:instr="DOCPROPERTY Due"><w:r><w:t>1 May</w:t></w:r></w:fldSimple>'
    equation = '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math"/>'
    body = f"<w:p><w:r><w:t>Due:</w:t></w:r>{field}{equation}</w:p>"
    assert read(docx(body), ".docx", remarks := []) == "Due:1 May"
    assert len(remarks) == 1 and "equations" in remarks[0]


@pytest.mark.parametrize(
    ("declared", "real", "text"),
    [("us-ascii", "cp1252", "café"), ("gb2312", "gbk", "镕基"), ("shift_jis", "cp932", "①東京")],
)
def test_a_declared_encoding_means_what_it_does_in_a_browser(declared, real, text):
    assert read(f'<meta charset="{declared}"><p>{text}'.encode(real), ".html") == text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<del>10</del> <s>11</s> <strike>13</strike> 12", "~~10~~ ~~11~~ ~~13~~ 12"),
        ('<p>A<p style="color: red; DISPLAY : none !important">B<p style="visibility:hidden">C', "A"),
        ('<body style="display:none"><p style="display:block">Shown once loaded', "Shown once loaded"),
        ("a|b<table><tr><td>x|y<!-- | --><td><b>|</b>", "a|b\n\n| x\\|y | **\\|** |\n| --- | --- |"),
        ("<math><mn>3</mn><mfrac><mn>1</mn> <mn>2</mn></mfrac></math>", "3 1/2"),
        ("<math><msup><mn>10</mn><mrow><mi>n</mi><mo>+</mo><mn>1</mn></mrow></msup></math>", "10^(n + 1)"),
        ("<math><semantics><msqrt><mn>2</mn></msqrt><annotation>TeX</annotation></semantics></math>", "√(2)"),
    ],
)
def test_markup_that_changes_the_meaning_is_not_lost(page, text):
    assert read(page, ".html") == text


def test_text_that_is_struck_out_in_word_is_marked():
    assert read(docx("<w:p><w:r><w:rPr><w:strike/></w:rPr><w:t>10</w:t></w:r></w:p>"), ".docx") == "~~10~~"
