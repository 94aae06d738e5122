"""Where a long text is cut, and which of its passages a hit has."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brains.testing import WordEmbedder
from ltm import LTM, Hit
from ltm.outline import Outline
from ltm.search import cutting, embedders
from ltm.search.cutting import Ruler
from ltm.search.sources import SourceText
from tests.support.texts import HANDBOOK, LEAVE


def cut(text, ruler):
    return [text[passage.start : passage.stop] for passage in SourceText(1, text, ()).cut(ruler)]


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_a_hit_has_the_passage_that_matched_with_its_place_and_heading(store, mode):
    store.create("A:B:Handbook", HANDBOOK)
    store.timeline.append("chat", "Ana", HANDBOOK)
    for search in (store.search, store.timeline.search):
        (hit,) = search("bereavement leave", mode=mode)
        assert hit.passage == HANDBOOK[slice(*hit.span)] == f"## Bereavement\n\n{LEAVE}\n\n"
        assert (hit.heading, len(hit.spans)) == ("Handbook > Bereavement", 1)


def test_a_short_text_is_its_own_passage_and_a_long_one_may_have_several(store):
    note = store.create("A:B:Note", "Mend the roof.")
    store.create("A:B:Handbook", HANDBOOK)
    for hit in (store.search("roof", 1)[0], Hit(note, 1.0, {})):
        assert (hit.passage, hit.span, hit.heading) == (note.text, (0, 14), "")
    (hit,) = store.search("badges printers", mode="keyword")
    assert {HANDBOOK[start:stop].split()[1] for start, stop in hit.spans} == {"Badges", "Printers"}


def test_a_paragraph_is_cut_between_sentences_and_a_comment_in_code_is_no_heading():
    prose = "The fee is 3.5 euros, e.g. for a badge. " * 60
    assert {passage.strip()[-8:] for passage in cut(prose, Ruler(100))} == {"a badge."}
    code = "```sh\nmake everything that there is to make\n## then test\nmake test\n```\n"
    assert cut(f"{code}## Next\n{prose}", Ruler(100))[0] == code


@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.sampled_from(["word ", "End. ", "\n", "\n\n", "## Part\n", "```\n", "字" * 30, "x" * 90]),
        max_size=60,
    )
)
def test_passages_cover_a_text_and_each_fits(pieces):
    text = "".join(pieces)
    spans = list(cutting.spans(text, Ruler(20), lambda start: ""))
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(one[1] == other[0] for one, other in pairwise(spans))
    assert all(cutting.estimated_fit(text[start:stop], 20) == stop - start for start, stop in spans)


@pytest.mark.parametrize(
    "piece", ["x[3]=f(9,'q');", "قرأت الكتاب أمس. ", "서울에서 만나요 ", "Plain words here. "]
)
def test_the_default_model_reads_all_of_each_passage_and_is_not_given_scraps(piece):
    ruler, source = embedders.ruler_of(embedders.DEFAULT), SourceText(1, f"Notes\n\n{piece * 300}", ())
    tokenizer = embedders.load(embedders.DEFAULT)._tokenizer
    read = [tokenizer.encode(source.to_embed(ruler, p.start, p.stop)) for p in source.cut(ruler)]
    assert not any(encoding.overflowing for encoding in read)
    assert min(len(encoding.ids) for encoding in read) > 100


def test_an_embedders_max_tokens_sizes_the_passages(location):
    embedder = WordEmbedder()
    embedder.max_tokens = 32
    with LTM(location, embedder=embedder) as store:
        store.create("A:B:Long", "We sat and read. " * 50 + "The key is in the shed.")
        (hit,) = store.search("key shed")
    assert "shed" in hit.passage and len(hit.passage.split()) <= 32


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("# Leeds\n\nA.\n\n# Turin\n\nCode.", "Turin"),
        ("## Leeds\n\nA.\n\n## Turin\n\nCode.", "Turin"),
        ("# Leeds\n\nA.\n\n# Turin\n\n## Gate\n\nCode.", "Turin > Gate"),
        ("# Leeds\n\n## Gate\n\nCode.\n\n# Turin\n\nA.", "Leeds > Gate"),
        ("Depots\n\n# Leeds\n\nA.\n\n# Turin\n\nCode.", "Depots > Turin"),
    ],
)
def test_a_section_does_not_stand_under_an_earlier_one_of_its_rank(text, heading):
    assert Outline(text).above(text.index("Code")) == heading


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
def test_the_row_with_a_rare_word_is_shown_though_the_header_matches_better(store, mode):
    rows = "".join(
        f"| {'Bramley' if n == 150 else f'Lot {n}'} | {n + 100} | {n + 700} |\n" for n in range(200)
    )
    text = f"# Prices\n\n| Variety | Wholesale | Retail |\n| --- | --- | --- |\n{rows}"
    store.create("A:B:Prices", text)
    (hit,) = store.search("What is the wholesale and retail price of Bramley?", mode=mode)
    shown = "".join(text[start:stop] for start, stop in hit.spans[:2])
    assert "| Bramley | 250 | 850 |" in shown and "| Retail |" in shown
