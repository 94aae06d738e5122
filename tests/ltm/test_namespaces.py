from functools import partial

import pytest

from ltm import LTM, Conflict, InvalidInput, MemId, NotFound
from ltm.db import row_rules, schema
from ltm.execution import state
from ltm.store import database_of, transactions_of
from tests.support.embedders import GatedEmbedder

PROFILE, CITY, POLICY = "Support:Triage:Profile", "Support:Facts:City", "Support:Shared:Policy"


def texts(items):
    return sorted(getattr(item, "item", item).text for item in items)


def test_every_table_has_a_rule_for_whose_rows_it_holds():
    assert sorted([*row_rules.RULES, *row_rules.COMMON]) == sorted(schema.tables())


def test_a_view_sees_its_namespace_and_those_above_and_the_operator_sees_all(store):
    paths = ["acme", "acme/alice", "acme/alice/work", "acme/bob", "acme2"]
    store.create(PROFILE, "note shared")
    for path in paths:
        assert store.within(path).create(PROFILE, f"note {path}").namespace == path
    alice = store.within("acme/alice")
    seen = ["note acme", "note acme/alice", "note shared"]
    assert texts(alice.list()) == texts(alice.search("note")) == texts(alice.log()) == seen
    assert texts(change.after for change in alice.diff(0)) == seen
    assert len(store.list()) == 6
    below = ["note acme/alice", "note acme/alice/work"]
    assert (
        texts(store.list(namespace="acme/alice"))
        == texts(store.search("note", namespace="acme/alice"))
        == below
    )
    assert texts(alice.list(namespace="acme")) == seen[:2]
    assert alice.list(namespace="acme/bob") == alice.list(namespace="acme/alice/work") == []


@pytest.mark.parametrize(
    "other",
    ["alice2", "Alice", "Alice/..", "bob/../alice", "alic_", "al%", "*", "alice ", "alice0", "' OR ''='"],
)
def test_a_namespace_matches_nothing_but_itself(store, other):
    store.within("alice").create(PROFILE, "secret")
    store.within(other).create(PROFILE, "mine")
    assert texts(store.within(other).list()) == texts(store.list(namespace=other)) == ["mine"]
    assert texts(store.list(namespace="alice")) == ["secret"]


@pytest.mark.parametrize(
    "path", [None, 7, "", " ", "/a", "a/", "a//b", "a\0", "a\n", "\ud800", "é" * 201, "a/" * 8 + "a"]
)
def test_a_bad_namespace_is_refused_and_never_taken_for_the_shared_one(store, path):
    with pytest.raises(InvalidInput, match="namespace"):
        store.within(path)


def test_the_longest_namespace_goes_with_the_longest_names(store):
    def noise(count):
        return "".join(chr(0x20000 + number * 7919 % 40000) for number in range(count))

    view = store.within(noise(100))
    view.timeline.branch(view.timeline.append(noise(500), "user", "hi").id, noise(499))
    made = view.mention(":".join([noise(120)] * 3), "text")
    assert MemId.find_all(made.id.delimited) == [made.id]
    transactions_of(view).write(
        lambda tx: state.put_scratch(tx, f"{noise(120)}:{noise(120)}", noise(500), "1", 1)
    )


def test_one_name_works_in_every_namespace_and_the_ids_differ(store):
    alice, bob = store.within("alice@example.com"), store.within("bob")
    shared, hers, his = (view.create(PROFILE, str(n)) for n, view in enumerate((store, alice, bob)))
    assert len({shared.id, hers.id, his.id}) == 3
    assert "alice" not in str(hers.id)
    assert [view.get(PROFILE) for view in (store, alice, bob)] == [shared, hers, his]
    assert store.get(str(hers.id)) == hers
    assert alice.get(shared.id) == shared
    assert alice.modify(PROFILE, lambda text: text + "!").id == hers.id.with_version(2)
    with pytest.raises(Conflict) as lost:
        bob.create(PROFILE, "again")
    assert lost.value.current == his
    assert bob.create(PROFILE, "again", rename=True).id.name == his.id.name.replace("~", "2~")


@pytest.mark.parametrize(
    "call",
    [
        "get",
        "history",
        "events",
        "similar",
        "pin",
        "forget",
        "unforget",
        "erase",
        "log",
        "restore",
        "update",
        "create",
    ],
)
def test_the_id_of_another_is_answered_like_one_that_never_was(store, call):
    hers, bob = store.within("alice").create(PROFILE, "secret").id, store.within("bob")
    bob.create(PROFILE, "his")
    never = MemId(hers.agent, hers.brain, "Profile~000000", 1)

    def error_for(id):
        arguments = {"update": (id, "x"), "create": (id.latest, "x")}.get(call, (id,))
        with pytest.raises((NotFound, InvalidInput)) as raised:
            getattr(bob, call)(*arguments)
        return str(raised.value).replace(id.name, "")

    assert error_for(hers) == error_for(never)
    assert store.get(hers).text == "secret"


def test_memories_above_are_read_only_without_write_shared(store):
    store.create(POLICY, "30 days")
    alice = store.within("alice")
    for change in (alice.update, alice.pin, alice.forget, alice.unforget, alice.erase):
        with pytest.raises(PermissionError, match="shared with others"):
            change(POLICY)
    with pytest.raises(NotFound):
        alice.revert(author="user")
    assert store.within("alice", write_shared=True).update(POLICY, "60 days").namespace is None
    assert store.get(POLICY).text == "60 days"


def test_a_private_statement_corrects_neither_a_shared_fact_nor_that_of_another(store):
    alice, bob = store.within("alice", write_shared=True), store.within("bob")
    store.mention(CITY, "Paris")
    first = alice.mention(CITY, "Leeds")
    assert (bob.mention(CITY, "York").tier, first.tier, first.keyword) == ("fading", "fading", "City")
    assert alice.mention(CITY, "Hull").id == first.id.with_version(2)
    assert [view.get(CITY).text for view in (store, alice, bob)] == ["Paris", "Hull", "York"]
    assert store.mention(first.id.latest, "Bath").namespace == "alice"


def test_backlinks_come_only_from_what_is_in_sight(store):
    policy, alice, bob = store.create(POLICY, "30 days"), store.within("alice"), store.within("bob")
    for view in (alice, bob):
        view.create(PROFILE, "profile")
    note = alice.create(CITY, f"{policy.id.delimited} {MemId.parse(PROFILE).delimited}")
    assert alice.backlinks(POLICY) == alice.backlinks(PROFILE) == store.backlinks(POLICY) == [note]
    assert bob.backlinks(POLICY) == bob.backlinks(PROFILE) == []


def test_threads_of_one_name_are_apart(store):
    alice, bob = store.within("alice"), store.within("bob")
    shared = store.timeline.append("t", "user", "turn shared")
    hers, his = alice.timeline.append("t", "user", "turn hers"), bob.timeline.append("t", "user", "turn his")
    assert (hers.parent, his.parent, hers.namespace) == (None, None, "alice")
    assert alice.timeline.list("t") == store.timeline.list("t", namespace="alice") == [hers]
    assert store.timeline.list("t") == [shared, hers, his]
    assert texts(bob.timeline.search("turn")) == texts(bob.timeline.list()) == ["turn his", "turn shared"]
    assert alice.timeline.branch(hers.id, "b") == bob.timeline.branch(his.id, "b")
    assert bob.timeline.list("b") == [his]
    alice.timeline.append("hers alone", "user", "hi")
    assert bob.timeline.threads() == ["b", "t"]
    for call in (bob.timeline.get, bob.timeline.branch):
        with pytest.raises(NotFound, match=f"no block {hers.id}"):
            call(hers.id)


def test_a_view_cannot_get_out_and_closing_it_leaves_the_store_open(store):
    with store.within("acme") as acme:
        for leave in (
            lambda: acme.within("other"),
            lambda: acme.within("acme/alice"),
            lambda: acme.within("acme", write_shared=True),
            lambda: database_of(acme),
            acme.reindex,
            acme.verify,
        ):
            with pytest.raises(PermissionError):
                leave()
    assert store.verify() == []


def test_a_query_that_filters_nothing_still_finds_only_what_is_in_reach(store):
    alice, bob = store.within("alice"), store.within("bob")
    alice.mention(CITY, f"Leeds {MemId.parse(POLICY).delimited}")
    alice.update(CITY, meta={"a": 1})
    alice.timeline.branch(alice.timeline.append("t", "user", "hi").id)
    transactions_of(alice).write(
        lambda tx: (state.put_ram(tx, "A:B", {}), state.put_scratch(tx, "A:B", "k", "1", 1))
    )

    def filled(tx):
        return {table for table in row_rules.RULES if tx.rows(f"SELECT * FROM {table}")}

    assert (
        transactions_of(alice).read(filled) == database_of(store).read(filled) >= {"links", "ram", "labels"}
    )
    assert transactions_of(bob).read(filled) == set()


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_what_others_store_changes_no_hit_score_or_count(store, mode):
    alice, bob = store.within("acme/alice"), store.within("acme/bob")
    for number, text in enumerate(["red kite over the hill", "red door", "a kite", "blue hill"]):
        view = (alice, store)[number % 2]
        view.create(f"A:B:Note{number}", text)
        view.timeline.append("t", "user", text)

    def found():
        store.sync()
        searches = [alice.search, alice.timeline.search, partial(alice.timeline.search, thread="t")]
        results = [search("red kite", 3, mode=mode, relevant=flag) for search in searches for flag in (0, 1)]
        results.append(alice.similar("A:B:Note0", 2))
        return [([(hit.item, hit.score, hit.why) for hit in hits], hits.pending) for hits in results]

    before = found()
    for number in range(60):
        bob.create(f"A:B:Note{number}", "red kite")
        bob.timeline.append("t", "user", "red kite")
    assert found() == before
    assert [len(hits) for hits, _ in before][::2] == [3, 3, 2, 2]
    assert {hit.item.namespace for hit in store.timeline.search("hill", 99, thread="t", mode="keyword")} == {
        None,
        "acme/alice",
    }


def test_pending_counts_only_the_texts_in_sight(location):
    embedder = GatedEmbedder()
    with LTM(location, embedder=embedder) as store:
        store.within("alice").create(PROFILE, "slow Leeds")
        pending = [
            view.search("Leeds", wait=0.05).pending for view in (store.within("alice"), store.within("bob"))
        ]
        embedder.finish()
    assert pending == [1, 0]


@pytest.mark.sqlite
def test_a_namespace_too_large_to_compare_whole_is_searched_by_an_index_of_its_own(store, monkeypatch):
    for module in ("mirror", "index"):
        monkeypatch.setattr(f"ltm.search.sqlite.{module}.EXACT", 300)
    views = [store, *(store.within(name) for name in ("small", "large"))]
    for view, count in zip(views, (400, 400, 1200), strict=True):
        with view.batch() as batch:
            for number in range(count):
                batch.create(f"A:B:N{number}", f"word{number} common")
    for view, places in zip(views[1:], ({None, "small"}, {None, "large"}), strict=True):
        hits = view.search("word7 common", 2, mode="vector")
        assert {(hit.item.namespace, hit.item.text) for hit in hits} == {
            (place, "word7 common") for place in places
        }
