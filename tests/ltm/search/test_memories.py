import random
from datetime import timedelta

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, InvalidInput

MODES = ["hybrid", "keyword", "vector"]
every_mode = pytest.mark.parametrize("mode", MODES)


def names(hits):
    return [hit.item.id.name for hit in hits]


def fill(store, prefix, texts, **options):
    with store.batch() as batch:
        for number, text in enumerate(texts):
            batch.create(f"{prefix}{number}", text, **options)
    return batch.results


@every_mode
def test_an_empty_store_has_no_hits_and_two_memories_give_two(store, mode):
    assert store.search("tea", mode=mode) == []
    fill(store, "A:B:N", ["green tea", "black tea"])
    assert len(store.search("tea", k=10, mode=mode)) == 2
    assert store.search("tea", k=0, mode=mode) == []


@every_mode
def test_a_memory_with_200_versions_is_one_hit(store, mode):
    fill(store, "A:B:Other", [f"a note on the roof and much else, number {n}" for n in range(10)])
    store.create("A:B:Busy", "roof")
    with store.batch() as batch:
        for number in range(198):
            batch.update("A:B:Busy", f"roof {number}")
    then = batch.results[-1]
    now = store.update("A:B:Busy", "the roof")
    for as_of, busy in [(None, now), (then.commit, then), (then.committed_at, then)]:
        hits = store.search("roof", k=10, mode=mode, as_of=as_of)
        assert len(set(names(hits))) == 10
        assert [hit.item.id for hit in hits if hit.item.id.name == "Busy"] == [busy.id]
    assert len(store.search("roof", k=500, mode=mode, all_versions=True)) == 210


@every_mode
def test_forgetting_the_50_best_leaves_k_live_hits_even_after_a_restart(store, location, mode):
    best = fill(store, "A:B:Best", ["red apple"] * 50)
    fill(store, "A:B:Rest", [f"an apple among other fruit {n}" for n in range(12)])
    assert names(store.search("red apple", k=1, mode=mode))[0].startswith("Best")
    for memory in best:
        store.forget(memory.id)
    with LTM(location, embedder=WordEmbedder()) as reopened:
        for searched in (store, reopened):
            assert [name[:4] for name in names(searched.search("red apple", mode=mode))] == ["Rest"] * 10


@every_mode
def test_filters_apply_before_the_top_k(store, mode):
    fill(store, "A:Main:Close", ["deploy plan"] * 1000, meta={"team": "dev"})
    for number in range(3):
        text = f"notes {number} on lunch, rain and a plan"
        store.create(f"B:Side:Far{number}", text, meta={"team": "ops", "n": number}, author="bo")
    for only in [{"agent": "b"}, {"brain": "SIDE"}, {"author": "bo"}, {"meta": {"team": "ops"}}]:
        assert sorted(names(store.search("deploy plan", mode=mode, **only))) == ["Far0", "Far1", "Far2"]
    assert names(store.search("plan", mode=mode, agent="B", meta={"n": 1})) == ["Far1"]
    assert store.search("plan", mode=mode, agent="A", author="bo") == []


def test_search_covers_exactly_what_list_does(store, clock):
    chance = random.Random(1)
    moments = [None]
    for step in range(120):
        id = f"{chance.choice('AB')}:{chance.choice('XY')}:N{chance.randrange(8)}"
        live = store.list()
        if live and chance.random() < 0.5:
            target = chance.choice(live).id.latest
            act = chance.choice([store.forget, store.pin, None, None])
            act(target) if act else store.update(target, f"fact {step}", meta={"odd": step % 2})
        else:
            moments.append(store.mention(id, f"fact {step % 3}").committed_at + timedelta(hours=step))
        clock.advance(hours=chance.randrange(30))
        for _ in range(3):
            options = {
                "agent": chance.choice([None, None, "a"]),
                "brain": chance.choice([None, None, "Y"]),
                "tier": chance.choice([None, None, "salient", "fading", "gone"]),
                "meta": chance.choice([None, None, None, {"odd": 1}]),
                "as_of": chance.choice([None, chance.choice(moments)]),
            }
            hits = store.search("fact", k=1000, mode="keyword", **options)
            assert {hit.item for hit in hits} == set(store.list(**options)), options


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("今天讨论了部署方案", "部署"),
        ("今天讨论了部署方案", "署"),
        ("東京でnginxを使う", "nginx"),
        ("서울에서 만나요", "서울"),
        ("ฉันชอบกาแฟมาก", "กาแฟ"),
        ("मुझे चाय पसंद है", "चाय"),
        ("We met at the café.", "cafe"),
        ("We met at the cafe.", "CAFÉ"),
        ("Новый пароль готов", "Пароль"),
        ("Die Straße ist zu", "strasse"),
        ("this AND that", "AND"),
        ("written in c++", "c++"),
        ("before\x00after", "after"),
        ("it shipped 🎉", "🎉"),
        ("She was running", "runs"),
        ("He bought a kayak", "buying"),
        ("The leak was in fetchInvoiceByNumber", "invoices"),
        ("call parseHTTPHeader first", "http"),
        ("call fetch_invoice first", "fetchInvoice"),
        ("back to build_9F3C2AB71DE04455", "9f3c2ab7"),
        ("Вера водит грузовик", "грузовика"),
        ("Вера любит суп", "супа"),
        ("Vera hat zwei Katzen", "Katze"),
        ("Der Haustürschlüssel ist weg", "Schlüssel"),
        ("Ona pracuje w aptece już rok", "apteka"),
        ("قرأت الكِتاب أمس", "كتاب"),
    ],
)
def test_words_are_found_in_any_script_and_form(store, text, query):
    fill(store, "A:B:N", [text, "something else entirely"])
    assert names(store.search(query, mode="keyword")) == ["N0"]


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
@pytest.mark.parametrize(
    "forms",
    [("v2.1.3", "v2.3.1", "v3.2.1"), ("C++", "C#"), ("10.0.0.1", "10.0.1.0"), ("OPS-12 by 7", "OPS-7 by 12")],
)
def test_an_exact_form_beats_one_with_the_same_parts(store, forms, mode):
    fill(store, "A:B:N", [f"We moved to {form}." for form in forms])
    for number, form in enumerate(forms):
        assert names(store.search(form, mode=mode))[0] == f"N{number}"


def test_english_words_do_not_match_by_their_letters_and_a_foreign_stop_word_may_be_english(store):
    fill(store, "A:B:N", ["Room booked", "The planet is round", "Ana lost her hat"])
    assert store.search("roof plan", mode="keyword") == []
    assert names(store.search("hat", mode="keyword", relevant=True)) == ["N2"]


def test_a_foreign_text_among_english_ones_gains_nothing_by_its_n_grams(store):
    english = [f"The protein of sample {n} was weighed" for n in range(20)]
    fill(store, "A:B:N", ["The protein binds a kinase", "Das Protein ist auf dem Tisch", *english])
    first, *others = store.search("protein kinase", 30, mode="keyword")
    assert first.item.id.name == "N0" and others[0].score < 1.3 * others[-1].score


def test_a_repeated_word_counts_for_more_even_in_a_later_write(store):
    fill(store, "A:B:N", ["deploy, deployed, deploying", "deploy, rest, play"])
    assert names(store.search("deploys", mode="keyword")) == ["N0", "N1"]
    fill(store, "A:B:Late", ["deploy, deploy, rest", "deploy, rest, sleep"])
    assert names(store.search("deploys", mode="keyword"))[:2] == ["N0", "Late0"]


def test_a_document_that_the_best_match_names_by_its_title_comes_next(store):
    others = [f"Tunnel {n}\nThe designer of this tunnel was born abroad." for n in range(5)]
    bridge, person = (
        "Arrow Bridge\nIts designer was Ines Vidal.",
        "Ines Vidal (engineer)\nShe was born in Faro.",
    )
    fill(store, "A:B:N", [bridge, person, *others])
    first, second = store.search("where was the designer of Arrow Bridge born", k=2)
    assert (first.item.text, second.item.text) == (bridge, person)
    assert first.why["title"] > 0 == first.why["link"] and second.why["link"] > 0


def test_any_string_is_a_query(store):
    fill(store, "A:B:N", ["plain text", "部署 café", ""])
    store.timeline.append("chat", "Ana", "plain text?")
    pieces = [
        *"\"'*^:(){}[]+-,.\\%_§ \n\x00\x04\ud800\u0301\u200dﷺ½署é🎉",
        " AND ",
        " OR ",
        " NOT ",
        "NEAR(",
        "words:",
    ]
    pieces += ["plain", "Ana", "31 February 2023", "2023-13-45", " in May ", "0000", "when ", "x" * 40_000]
    chance = random.Random(2)
    queries = ["".join(chance.choices(pieces, k=chance.randrange(7))) for _ in range(150)]
    for query in [*pieces, *queries, " ".join(map(str, range(5000)))]:
        mode = chance.choice(MODES)
        for hit in [*store.search(query, mode=mode), *store.timeline.search(query, mode=mode)]:
            assert hit.score == pytest.approx(sum(hit.why.values()))


@every_mode
def test_a_long_text_is_found_by_its_last_paragraph_and_crowds_out_nothing(store, mode):
    filler = "The committee met again and talked about the budget. " * 12
    store.create("A:B:Long", "\n\n".join([filler] * 300 + ["The spare key is under the flowerpot."]))
    fill(store, "A:B:Short", [f"The key point {n} is the budget for next year." for n in range(5)])
    assert names(store.search("spare key flowerpot", mode=mode))[0] == "Long"
    assert len(set(names(store.search("committee budget", k=6, mode=mode)))) == 6


def test_a_memory_is_found_by_the_words_of_its_name(store):
    store.mention("A:B:AnaHomeCity", "Lisbon.")
    store.create("A:B:HTTPServer2", "")
    for query, name in [
        ("home city", "AnaHomeCity"),
        ("anahomecity", "AnaHomeCity"),
        ("server", "HTTPServer2"),
    ]:
        assert names(store.search(query, mode="keyword")) == [name]


def test_a_fading_memory_weighs_less_each_day_until_it_is_gone(store, clock):
    store.mention("A:B:Tea", "likes tea")
    scores = []
    for _ in range(7):
        (hit,) = store.search("tea")
        assert set(hit.why) == {"meaning", "words", "fading"}
        assert hit.score == pytest.approx(sum(hit.why.values()))
        scores.append(hit.score)
        clock.advance(days=1, seconds=1)
    assert scores == sorted(set(scores), reverse=True)
    assert store.search("tea") == []


@every_mode
def test_a_salient_memory_overtakes_any_number_that_have_faded(store, clock, mode):
    store.create("A:B:Kept", "likes green tea a lot")
    for number in range(60):
        store.mention(f"A:B:Faded{number}", "green tea")
    clock.advance(days=6)
    assert names(store.search("green tea", k=1, mode=mode)) == ["Kept"]


def test_relevant_leaves_out_what_matches_by_neither_meaning_nor_a_telling_word(store):
    filler = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    fill(store, "A:B:N", [f"Ana keeps bees {filler}", *(f"Ana {filler} {n}" for n in range(9))])
    assert len(store.search("what will Ana have for dinner")) == 10
    assert store.search("what will Ana have for dinner", relevant=True) == []
    assert names(store.search("is there any news of my bees today", relevant=True)) == ["N0"]
    assert len(store.search(filler, relevant=True)) == 10


def test_similar_starts_from_a_memory_and_leaves_it_out(store):
    fill(store, "A:B:N", ["red apple pie", "red apple tart", "blue whale"])
    assert names(store.similar("A:B:N0", k=2)) == ["N1", "N2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": None}, "must be a str"),
        ({"k": -1}, "whole number"),
        ({"k": None}, "whole number"),
        ({"mode": "fuzzy"}, "hybrid, keyword or vector"),
        ({"wait": float("nan")}, "seconds"),
        ({"tier": "hot"}, "not a tier"),
        ({"agent": ""}, "empty"),
        ({"as_of": "soon"}, "not a time"),
    ],
)
def test_bad_options_are_refused_even_by_an_empty_store(store, options, message):
    with pytest.raises(InvalidInput, match=message):
        store.search(**{"query": "tea"} | options)
