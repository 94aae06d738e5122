import subprocess
import sys

from ltm.execution import workers
from ltm.store import database_of
from ltm.times import SECOND

LEASE = 15


def at(store, second, work):
    def then(tx):
        tx.wall_time = lambda: second * SECOND
        return work(tx)

    return database_of(store).write(then)


def left_after_reaping(store, second, worker):
    def reap(tx):
        workers.renew(tx, worker, LEASE)
        workers.reap(tx)
        return set(tx.column("SELECT id FROM workers"))

    return at(store, second, reap)


def two_workers(store):
    return [at(store, 0, lambda tx: workers.join(tx, LEASE)) for _ in range(2)]


def test_a_worker_that_stays_silent_while_another_writes_loses_its_lease(store):
    one, other = two_workers(store)
    for second in (5, 10):
        assert other.id in left_after_reaping(store, second, one)
    assert left_after_reaping(store, 16, one) == {one.id}


def test_after_a_write_that_outlasts_the_leases_each_worker_gets_time_to_renew(store):
    one, other = two_workers(store)
    assert left_after_reaping(store, 600, one) == {one.id, other.id}
    assert left_after_reaping(store, 604, one) == {one.id, other.id}
    assert left_after_reaping(store, 606, one) == {one.id}


def test_a_pid_that_cannot_be_seen_means_death_only_where_pids_are_shared(store):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    beside, contained = two_workers(store)

    def living(tx):
        tx.change("UPDATE workers SET pid = ?", ended.pid)
        tx.change("UPDATE workers SET pid_space = 'a container' WHERE id = ?", contained.id)
        return workers.living(tx)

    assert at(store, 1, living) == [contained.id], f"{beside.id} has ended"
    assert at(store, LEASE + 1, living) == []
