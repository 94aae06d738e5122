"""Seeded random work on a real store and on a plain model of one, which must agree at every instant."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from ltm import Conflict, NotFound

TICK = timedelta(microseconds=1)
WEEK = timedelta(days=7)
WORDS = ["apple", "river", "copper", "violin", "glacier", "pepper"]
IDS = [f"{agent}:{brain}:{name}" for agent in "AB" for brain in "XY" for name in ("Home", "Work", "Pet")]


@dataclass
class Record:
    id: str
    versions: list = field(default_factory=list)  # (commit, time, text, meta)
    expiries: list = field(default_factory=list)  # (time, expiry)
    keyword: str | None = None
    erased: bool = False

    def tier(self, at):
        expiry = next((expiry for time, expiry in reversed(self.expiries) if time <= at), None)
        if self.erased or (expiry and expiry <= at):
            return "gone"
        return "fading" if expiry else "salient"

    def history(self, at):
        return [
            (f"{self.id}:{number}", commit, time, *(("", {}) if self.erased else content), self.tier(at))
            for number, (commit, time, *content) in enumerate(self.versions, 1)
            if time <= at
        ]


class Model:
    """Each write checks first and changes after, so that a refused one leaves nothing."""

    def __init__(self, clock):
        self.clock = clock
        self.records = {}
        self.commits = []
        self.slow_clock = None  # What the clock said at the last commit, if it was behind.
        self.stamped = False

    @property
    def now(self):
        clock = self.clock()
        if not self.commits or clock >= (last := self.commits[-1]):
            return clock
        passed = clock - self.slow_clock if self.slow_clock and clock > self.slow_clock else timedelta()
        return last + min(passed * 0.9, last - clock)

    def stamp(self):
        if not self.stamped:
            self.commits.append(max([self.now, *(last + TICK for last in self.commits[-1:])]))
            behind = self.commits[-1] - self.clock() > timedelta(seconds=1)
            self.slow_clock = self.clock() if behind else None
            self.stamped = True
        return len(self.commits), self.commits[-1]

    def live(self, id):
        record = self.records.get(id.lower())
        if record is None or record.tier(self.now) == "gone":
            raise NotFound
        return record

    def holder(self, id, keyword):
        kin = [r for r in self.records.values() if r.id[0] == id[0].upper() and r.keyword == keyword]
        return next((record for record in kin if record.tier(self.now) != "gone"), None)

    def at(self, moment):
        latest = (self.records[key].history(moment)[-1:] for key in sorted(self.records))
        return [version for found in latest for version in found if version[-1] != "gone"]

    def create(self, id, text, meta=None):
        if id.lower() in self.records:
            raise Conflict("refused")
        self.records[id.lower()] = Record(id, [(*self.stamp(), text, meta or {})])

    def update(self, id, text, meta=None):
        agent, brain, name, *version = id.split(":")
        record = self.live(f"{agent}:{brain}:{name}")
        if version and int(version[0]) != len(record.versions):
            raise Conflict("refused")
        content = (text, record.versions[-1][3] if meta is None else meta)
        if content != record.versions[-1][2:]:
            record.versions.append((*self.stamp(), *content))
            record.expiries.append((self.stamp()[1], None))

    def mention(self, id, text):
        keyword = id.split(":")[2]
        record = self.holder(id, keyword) or self.records.get(id.lower())
        if record and record.tier(self.now) != "gone":
            self.update(record.id, text)
            record.expiries.append((self.stamp()[1], None))
        else:
            free = next(
                name for n in ["", *range(2, 999)] if (name := f"{id}{n}").lower() not in self.records
            )
            self.create(free, text)
            record = self.records[free.lower()]
            record.expiries.append((self.stamp()[1], self.stamp()[1] + WEEK))
        record.keyword = record.keyword or keyword

    def pin(self, id):
        self.live(id).expiries.append((self.stamp()[1], None))

    def forget(self, id):
        self.live(id).expiries.append((self.stamp()[1],) * 2)

    def unforget(self, id):
        record = self.records.get(id.lower())
        if record is None or record.erased:
            raise NotFound
        if record.tier(self.now) == "gone":
            if record.keyword and self.holder(id, record.keyword):
                raise Conflict("refused")
            record.expiries.append((self.stamp()[1], None))

    def erase(self, id):
        if (record := self.records.get(id.lower())) is None:
            raise NotFound
        if not record.erased:
            self.stamp()
            record.erased = True

    def batch(self, new, old, text):
        self.live(old)
        self.create(new, text)
        self.update(old, text)


def batch(store, new, old, text):
    with store.batch() as writes:
        writes.update(old, text)
        writes.create(new, text)


def outcome(call):
    try:
        call()
    except (Conflict, NotFound) as error:
        return type(error)
    return None


def seen(memories):
    return [(str(m.id), m.commit, m.committed_at, m.text, m.meta, m.tier) for m in memories]


def write(rng, store, model):
    known = rng.choice([record.id for record in model.records.values()] or IDS)
    known = rng.choice([known, known, known.upper()])
    text = " ".join(rng.sample(WORDS, rng.choice([1, 1, 2])))
    meta = rng.choice([None, {}, {"team": "ops"}, {"team": "dev"}])
    calls = [
        (3, "create", (rng.choice(IDS), text), {"meta": meta}),
        (4, "update", (known, text), {"meta": meta}),
        (3, "update", (f"{known}:{rng.randint(1, 3)}", text), {}),
        (8, "mention", (rng.choice(IDS), text), {}),
        (1, "pin", (known,), {}),
        (4, "forget", (known,), {}),
        (3, "unforget", (known,), {}),
        (0.3, "erase", (known,), {}),
        (2, "batch", (f"A:X:Batch{rng.randint(1, 4)}", known, text), {}),
    ]
    _, name, arguments, options = rng.choices(calls, [call[0] for call in calls])[0]
    real = partial(batch, store) if name == "batch" else getattr(store, name)
    model.stamped = False
    expected = outcome(lambda: getattr(model, name)(*arguments, **options))
    assert outcome(lambda: real(*arguments, **options)) == expected, (name, arguments)


def compare(rng, store, model, as_of, moment):
    live = model.at(moment)
    assert seen(store.list(as_of=as_of)) == live
    assert seen(store.list(as_of=as_of, tier="fading")) == [m for m in live if m[5] == "fading"]
    assert seen(store.list(as_of=as_of, agent="b", meta={"team": "ops"})) == [
        m for m in live if m[0][0] == "B" and m[4] == {"team": "ops"}
    ]
    word = rng.choice(WORDS)
    hits = store.search(word, k=100, mode="keyword", as_of=as_of)
    assert sorted(seen(hit.item for hit in hits)) == sorted(m for m in live if word in m[3])

    record = rng.choice(list(model.records.values()))
    if history := record.history(moment):
        assert seen(store.history(record.id, as_of=as_of)) == history
    if history and record.tier(moment) != "gone":
        assert seen([store.get(record.id, as_of=as_of)]) == history[-1:]
        assert seen([store.get(f"{record.id}:{1 - len(history)}", as_of=as_of)]) == history[:1]
    else:
        assert outcome(lambda: store.get(record.id, as_of=as_of)) is NotFound


def compare_diff(store, model, first, second):
    before, after = ({m[0].rpartition(":")[0]: m[3:5] for m in model.at(at)} for at in (first, second))
    changed = {id for id in before | after if before.get(id) != after.get(id)}
    assert {str(difference.id) for difference in store.diff(first, second)} == changed


@pytest.mark.parametrize("seed", range(4))
def test_the_store_agrees_with_a_plain_model_now_and_at_every_past_moment(seed, store, clock):
    rng, model = random.Random(seed), Model(clock)
    for _ in range(150):
        clock.advance(hours=rng.choice([0, 0, 0, 1, 24, 24, 24 * 6, -5]))
        write(rng, store, model)
        if not model.commits:
            continue
        compare(rng, store, model, None, model.now)
        commit = rng.randint(1, len(model.commits))
        compare(rng, store, model, commit, model.commits[commit - 1])
        moment = rng.choice(model.commits) + rng.choice([-TICK, TICK, WEEK - TICK, WEEK])
        compare(rng, store, model, moment, moment)
        compare_diff(store, model, moment, rng.choice(model.commits))
    assert len(model.commits) > 50
    assert store.list(as_of=datetime(2000, 1, 1, tzinfo=UTC)) == []
    assert store.verify() == []


def true_at(statements, day):
    """Of (said, start, end, text, corrects), in days. A correction renames the last value said before it.

    One with nothing to correct has no start of its own, so a later value that has not ended comes after it.
    """
    values, loose = [], None
    for said, start, end, text, corrects in sorted(statements):
        if corrects and values:
            max(values, key=lambda value: value[0])[2] = text
        elif corrects:
            values.append(loose := [said, None, text])
            loose_said = said
        else:
            values.append([start, end, text])
            if loose:
                last = max(values[1:], key=lambda value: value[0])
                loose[0] = loose_said if last[1] or last[0] > loose_said else -999
    begun = max((value for value in values if value[0] <= day), key=lambda value: value[0], default=None)
    return begun[2] if begun and (begun[1] is None or day < begun[1]) else None


@pytest.mark.parametrize(("seed", "gives_periods"), [(0, True), (1, True), (2, True), (3, False)])
def test_valid_at_with_as_of_agrees_with_a_plain_model_in_any_order_of_arrival(
    seed, gives_periods, store, clock
):
    """Without periods, a statement has only the time at which it was said, like most of the compactor's."""

    def date(day):
        return None if day is None else datetime(2001, 1, 1, tzinfo=UTC) + timedelta(days=day)

    rng, ids, statements = random.Random(seed), IDS[:3], []
    starts = rng.sample(range(100), 12)
    for number, start in enumerate(starts):
        corrects = rng.random() < 0.25
        end = None if corrects else rng.choice([None, None, start + rng.randint(1, 20)])
        said = 200 + number
        if not gives_periods:
            said, end = start, None
        statements.append((said, said if corrects else start, end, f"apple value{number}", corrects))
    arrivals = rng.sample([(id, statement) for id in ids for statement in statements], 3 * len(statements))
    known, commits = {id: [] for id in ids}, {}
    for id, statement in arrivals:
        clock.advance(hours=rng.choice([0, 1, -1]))
        said, start, end, text, corrects = statement
        dates = {} if corrects or not gives_periods else {"valid_from": date(start), "valid_until": date(end)}
        store.mention(id, text, said_at=date(said), correction=corrects, **dates)
        known[id].append(statement)
        commits[store.events(id)[-1].commit] = {id: list(told) for id, told in known.items()}
        for as_of in (None, rng.choice(list(commits))):
            day = rng.choice([*starts, rng.randint(-5, 220)])
            believed = commits.get(as_of, known)
            expected = {id: text for id in ids if (text := true_at(believed[id], day))}
            then = {"as_of": as_of, "valid_at": date(day)}
            listed = store.list(**then)
            assert {str(m.id.latest): m.text for m in listed} == expected
            assert all(
                (m.valid_from or date(-999)) <= date(day) < (m.valid_until or date(999)) for m in listed
            )
            assert {hit.item for hit in store.search("apple", mode="keyword", **then)} == set(listed)
            assert [store.get(m.id.latest, **then) for m in listed] == listed
    assert len({(m.text, m.valid_from, m.valid_until) for m in store.list()}) == 1
    assert store.verify() == []
