"""configs/support's web application under uvicorn: many customers at once, and then a kill and a restart.

    python -m benchmarks.application [--customers 50] [--seconds 1]

The model is a loopback server that takes `--seconds` for each request, the compactor's too. One customer
comes first, and is not timed, so that the embedder is loaded. It fails if an answer is wrong or repeated.
"""

import argparse
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from ltm import LTM
from tests.support.model_server import ModelServer
from tests.support.shop import Clerk, answer_to, application, install, tell, text_of


def server_cpu() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=1.0)
    options = parser.parse_args()
    customers, killed, in_flight = range(options.customers), threading.Event(), threading.Semaphore(0)

    def pause(ticket: str | None) -> None:
        if ticket and ticket.endswith("b") and not killed.is_set():
            in_flight.release()
            killed.wait()
        time.sleep(options.seconds)

    def everyone(client, round: str):
        return [pool.submit(tell, client, f"c{n}", f"About ticket-{n}{round}", round) for n in customers]

    clerk = Clerk(pause)
    with (
        tempfile.TemporaryDirectory() as folder,
        ModelServer(clerk) as model,
        ThreadPoolExecutor(len(customers)) as pool,
    ):
        install(folder, store="shop.db")
        with application(folder, model.openai_url) as client:
            tell(client, "first", "About ticket-0", "warm")
            cpu = -server_cpu()
            first = [each.result() for each in everyone(client, "a")]
            cpu += server_cpu()
            everyone(client, "b")
            in_flight.acquire()
        killed.set()
        with application(folder, model.openai_url) as client:
            again = [text_of(each.result()) for round in "ab" for each in everyone(client, round)]
        with LTM(Path(folder) / "shop.db") as store:
            turns = [len(store.timeline.list(kind=kind)) - 1 for kind in ("user", "assistant")]

    expected = [answer_to(f"ticket-{n}a") for n in customers]
    assert [text_of(events) for events in first] == expected, "A customer got a wrong answer."
    assert again == expected + [answer_to(f"ticket-{n}a", f"ticket-{n}b") for n in customers]
    assert turns == [2 * len(customers)] * 2, f"Messages and replies: {turns}"
    assert {clerk.asked[f"ticket-{n}a"] for n in customers} == {1}, "A committed request was made again."
    for label, place in (("first text", 0), ("whole answer", -1)):
        times = [events[place]["at"] for events in first]
        print(f"{label}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")
    print(f"The application used {cpu:.2f} s of CPU for those answers.")
    print(f"After the kill: {turns[0]} messages and {turns[1]} replies, for {2 * len(customers)} keys.")


if __name__ == "__main__":
    main()
