"""Many threads and processes on one store."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, Conflict

COUNT = "Ops:Shared:Count"
OPEN = """
import sys
from ltm import LTM
from brains.testing import WordEmbedder
store = LTM(sys.argv[1], embedder=WordEmbedder(), durability=sys.argv[2])
"""


def start(script, location, durability="full"):
    command = [sys.executable, "-c", OPEN + script, location, durability]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def together(count, work):
    barrier = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return [*pool.map(lambda number: (barrier.wait(), work(number))[1], range(count))]


def test_eight_processes_make_exactly_800_increments_in_gapless_versions(store, location):
    store.create(COUNT, "0")
    script = f"""
print(flush=True), sys.stdin.read()
for _ in range(100):
    store.modify({COUNT!r}, lambda n: str(int(n) + 1))
store.close()
"""
    processes = [start(script, location) for _ in range(8)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    for process in processes:
        with process:
            assert process.wait() == 0
    assert [(m.version, m.text) for m in store.history(COUNT)] == [(n + 1, str(n)) for n in range(801)]


def test_threads_lose_no_increment(store):
    store.create(COUNT, "0")
    together(8, lambda _: [store.modify(COUNT, lambda n: str(int(n) + 1)) for _ in range(25)])
    assert store.get(COUNT).text == "200"


def test_a_batch_that_fails_spoils_no_write_that_shared_its_commit(store):
    store.create(COUNT, "0")

    def work(number):
        for turn in range(10):
            store.create(f"Ops:Good:N{number}_{turn}", "kept")
            with pytest.raises(Conflict), store.batch() as batch:
                batch.create(f"Ops:Bad:N{number}_{turn}", "dropped")
                batch.create(COUNT, "taken")

    together(6, work)
    assert (len(store.list(brain="Good")), store.list(brain="Bad"), store.verify()) == (60, [], [])


def test_two_brains_that_mention_a_new_fact_at_once_make_one_memory(store):
    together(2, lambda number: store.mention(f"Ziggy:Brain{number}:HomeCity", "Lives in Lisbon."))
    [memory] = store.list()
    assert [event.cause for event in store.events(memory.id)] == ["first mention", "said again"]


def test_many_may_create_one_store_at_once(location):
    def work(number):
        with LTM(location, embedder=WordEmbedder()) as store:
            return store.create(f"Ops:Shared:N{number}", "text").commit

    assert sorted(together(6, work)) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("durability", ["full", "relaxed"])
def test_killing_a_writer_loses_nothing_that_was_acknowledged(store, location, durability):
    script = "while True: print(store.create('A:B:Note', 'text', rename=True).id, flush=True)"
    with start(script, location, durability) as process:
        acknowledged = {process.stdout.readline().strip() for _ in range(50)}
        process.kill()
    assert len(acknowledged) == 50
    assert acknowledged <= {str(hit.item.id) for hit in store.search("text", k=10**6, mode="keyword")}
    assert store.verify() == []
