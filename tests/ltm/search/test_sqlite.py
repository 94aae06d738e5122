"""What only a SQLite store has: the ANN index, the cache file, and files to erase from."""

import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from brains.testing import WordEmbedder
from ltm import LTM, StoreError
from ltm.ids import MemId
from ltm.memory import tiers
from ltm.memory.versions import Author
from ltm.search.embedders import unit
from ltm.search.sqlite import ann, cache_file, chunks, index, mirror, postings
from ltm.store import database_of
from tests.support.embedders import GatedEmbedder

EMBEDDER = WordEmbedder(dimension=130)
SIZE = 1200


def notes(seed, count=SIZE):
    chance = random.Random(seed)
    return [" ".join(f"w{chance.randrange(300)}" for _ in range(8)) for _ in range(count)]


def build(path, texts, first=0):
    with LTM(path, embedder=EMBEDDER) as store:
        with store.batch() as batch:
            for number, text in enumerate(texts, first):
                batch.create(f"A{number % 4}:B:N{number}", text)
        store.sync()


def assert_each_finds_itself(path, texts):
    with LTM(path, embedder=EMBEDDER) as store:
        assert [store.search(text, k=1, mode="vector")[0].item.text for text in texts] == texts


def stored_form(text, embedder=EMBEDDER):
    return np.rint(unit(embedder.encode([text])) * chunks.SCALE).astype("<i2").tobytes()[:32]


def files_with(folder, needle):
    return {file.name for file in folder.iterdir() if needle in file.read_bytes()}


@pytest.fixture(autouse=True)
def _small_stores_count_as_large(monkeypatch):
    for module in (index, mirror):
        monkeypatch.setattr(module, "EXACT", 200)


@pytest.fixture
def path(tmp_path):
    build(tmp_path / "big.db", notes(0))
    return tmp_path / "big.db"


@pytest.fixture
def file(path):
    return path.with_name("big.db-memory.index")


@pytest.fixture
def _in_groups(monkeypatch):
    monkeypatch.setattr(ann, "SCANNED", 200)
    monkeypatch.setattr(ann, "_GROUPS", 16)


@pytest.mark.usefixtures("_in_groups")
def test_an_ann_index_in_groups_finds_each_text_and_a_filter_far_from_the_query_does_not_starve_it(tmp_path):
    texts = [f"topic{number % 4} " * 4 + text for number, text in enumerate(notes(0))]
    build(tmp_path / "a.db", texts)
    assert_each_finds_itself(tmp_path / "a.db", texts[::21])
    with LTM(tmp_path / "a.db", embedder=EMBEDDER) as store:
        for agent in ("A1", "A2", "A3"):
            hits = store.search("topic0", k=280, agent=agent, mode="vector")
            assert [hit.item.id.agent for hit in hits] == [agent] * 280


@pytest.mark.parametrize("agent", [None, "A1"])
def test_the_ann_index_finds_what_an_exact_search_would(path, agent):
    numbers = np.arange(SIZE)[1::4] if agent else np.arange(SIZE)
    vectors, shared = EMBEDDER.encode(notes(0))[numbers], 0
    with LTM(path, embedder=EMBEDDER) as store:
        for query in notes(1, 30):
            exact = {f"N{n}" for n in numbers[np.argsort(-vectors @ EMBEDDER.encode([query])[0])[:10]]}
            shared += len(
                exact & {hit.item.id.name for hit in store.search(query, agent=agent, mode="vector")}
            )
    assert shared / 300 >= 0.97


def test_a_cache_file_is_used_and_followed_by_later_writes(path, file):
    written = file.stat()
    build(path, later := notes(2, 20), SIZE)
    assert_each_finds_itself(path, later + notes(0)[::100])
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_the_saved_lists_of_common_words_are_followed_too_and_no_query_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "STRIDE", 5)
    with LTM(tmp_path / "a.db", embedder=EMBEDDER) as store:
        with store.batch() as batch:
            for number in range(300):
                batch.create(f"A:B:N{number}", ["deploying", "deployed", "resting"][number % 3])
        store.search("xyzzyplugh", mode="keyword")
        store.sync()
        store.create("A:B:Late", "deploys")
    assert "a.db-memory.index" in files_with(tmp_path, b"deploi")
    assert not files_with(tmp_path, b"xyzzy")
    with LTM(tmp_path / "a.db", embedder=EMBEDDER) as store:
        found = [hit.item.text for hit in store.search("deploy", k=300, mode="keyword")]
    assert Counter(found) == {"deploying": 100, "deployed": 100, "deploys": 1}


def test_a_word_that_the_stemmer_cuts_in_mid_character_and_a_text_with_controls_are_found(tmp_path):
    build(tmp_path / "a.db", texts := ["a\u0924ed", 'one \x00 "two" \\u0000 three'])
    with LTM(tmp_path / "a.db", embedder=EMBEDDER) as store:
        assert [store.search(word, mode="keyword")[0].item.text for word in (texts[0], "three")] == texts


def test_erase_spares_the_vectors_that_are_stored_beside_its_own(path):
    with LTM(path, embedder=EMBEDDER) as store:
        store.erase("A1:B:N5")
    assert not files_with(path.parent, stored_form(notes(0)[5]))
    assert_each_finds_itself(path, notes(0)[:5] + notes(0)[6:20])


@pytest.mark.parametrize(
    "harm", ["missing", "empty", "cut short", "overwritten", "not an index", "another store's"]
)
def test_a_harmed_cache_file_is_rebuilt(path, file, tmp_path, harm):
    sound = file.read_bytes()
    third = len(sound) // 3
    if harm == "missing":
        file.unlink()
    elif harm == "another store's":
        build(tmp_path / "other.db", notes(3))
        shutil.copy(tmp_path / "other.db-memory.index", file)
    else:
        overwritten = sound[:third] + bytes(third) + sound[2 * third :]
        harmed = {
            "empty": b"",
            "cut short": sound[:third],
            "overwritten": overwritten,
            "not an index": b"[1,2,3]\n",
        }
        file.write_bytes(harmed[harm])
    assert_each_finds_itself(path, notes(0)[::20])
    assert file.read_bytes() == sound


def test_the_index_of_a_copy_that_went_its_own_way_is_not_trusted(path, file, tmp_path):
    shutil.copy(path, tmp_path / "copy.db")
    build(tmp_path / "copy.db", notes(4, 300), SIZE)
    build(path, notes(5, 300), SIZE)
    shutil.copy(tmp_path / "copy.db-memory.index", file)
    assert_each_finds_itself(path, notes(5, 300)[::20])


def test_erase_leaves_no_word_or_vector_in_any_file_or_other_opener(path, file, tmp_path):
    secret, said = "the password is xyzzyplugh", "remember qwfpgjluy"
    file.unlink()
    with LTM(path, embedder=EMBEDDER) as store, LTM(path, embedder=EMBEDDER) as other:
        by = Author("Ana", block=store.timeline.append("chat", "Ana", said).id)
        database_of(store).write(lambda tx: tiers.mention(tx, MemId("A", "B", "Key"), secret, by))
        traces = [b"zyplugh", b"pgjlu", stored_form(secret), stored_form(f"Ana: {said}")]
        store.sync()
        assert other.search(secret)[0].item.text == secret
        assert all(files_with(tmp_path, trace) for trace in traces)
        assert file.name in files_with(tmp_path, stored_form(secret))

        store.erase("A:B:Key")
        assert not any(files_with(tmp_path, trace) for trace in traces)
        assert other.search("xyzzyplugh", mode="keyword", tier="gone") == other.timeline.search(said) == []
        assert len(other.search(secret)) == 10
        assert file.exists()
        assert not any(files_with(tmp_path, trace) for trace in traces)
        assert store.verify() == []


def test_a_batch_that_an_erase_overtakes_is_thrown_away(tmp_path):
    secret, embedder = "slow xyzzyplugh", GatedEmbedder()
    with LTM(tmp_path / "a.db", embedder=embedder) as store:
        store.create("A:B:Secret", secret)
        store.create("A:B:Kept", "a note")
        store.search("note", wait=0)
        assert embedder.entered.wait(60)
        store.erase("A:B:Secret")
        embedder.gate.set()
        assert [hit.item.text for hit in store.search("note", mode="vector")] == ["a note"]
        assert files_with(tmp_path, stored_form("a note", embedder))
        assert not files_with(tmp_path, stored_form(secret, embedder)) | files_with(tmp_path, b"zyplugh")


@pytest.mark.parametrize("noticed", [True, False])
def test_a_save_that_an_erase_overtakes_leaves_no_file(tmp_path, noticed):
    def erase_meanwhile():
        if not noticed:
            cache_file.remove(tmp_path / "x.index")
        return not noticed

    cache_file.write(tmp_path / "x.index", "label", [b"secret"], 0o600, erase_meanwhile)
    assert list(tmp_path.iterdir()) == []


def test_the_cache_file_is_as_private_as_its_store(path, file):
    file.unlink()
    path.chmod(0o600)
    assert_each_finds_itself(path, notes(0)[:1])
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_read_only_store_is_searched_and_counts_what_it_cannot_index(path, monkeypatch):
    writer = LTM(path, embedder=EMBEDDER)
    writer.create("A:B:Late", "too late to index")
    database_of(writer).close()
    writer.close()
    monkeypatch.setattr("os.access", lambda *_: False)  # Permissions do not bind root.
    with LTM(path, embedder=EMBEDDER) as store:
        hits = store.search(notes(0)[7])
    assert (hits[0].item.text, hits.pending) == (notes(0)[7], 1)


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM memory_vectors WHERE last = (SELECT min(last) FROM memory_vectors)",
        "UPDATE memory_vectors SET vectors = x'00' WHERE last = (SELECT max(last) FROM memory_vectors)",
        "DELETE FROM memory_passages WHERE id = 5",
        "DELETE FROM memory_words WHERE rowid = 5",
    ],
)
def test_verify_reports_harm_to_the_search_tables_and_reindex_cures_it(path, file, harm):
    with closing(sqlite3.connect(path)) as plain, plain:
        plain.execute(harm)
    with LTM(path, embedder=EMBEDDER) as store:
        assert "brains store reindex" in store.verify()[0]
        if "words" not in harm:
            file.unlink()
            with pytest.raises(StoreError, match="brains store reindex"):
                store.search("w1")
        store.reindex()
        assert store.verify() == []
        assert store.search(notes(0)[4], mode="keyword")[0].item.id.name == "N4"


def test_verify_is_not_misled_by_what_a_connection_remembers_of_the_keyword_index(tmp_path):
    with LTM(tmp_path / "small.db", embedder=EMBEDDER) as store:
        for number in range(3):
            store.create(f"A:B:N{number}", f"word{number}")
            assert store.search(f"word{number}", mode="keyword")
        for _ in range(3):
            store.reindex()
            assert store.verify() == []
