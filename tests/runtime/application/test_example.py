"""The example's web application, and the manual's snippets in a notebook and under trio."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from jupyter_client.manager import start_new_kernel

from ltm import LTM
from tests.support.model_server import ModelServer
from tests.support.shop import ROOT, STAFF, Clerk, answer_to, application, install, tell, text_of
from tests.test_docs import blocks_of

SETUP, ASYNC, _, SYNC, *_ = blocks_of(ROOT / "docs" / "application.md", "python")
PRINTED = "It ships on Monday.\n"


@pytest.mark.sqlite
def test_customers_get_their_own_answers_and_a_kill_repeats_nothing(tmp_path, location):
    in_flight, killed = threading.Event(), threading.Event()

    def pause(ticket):
        if ticket == "ticket-late":
            in_flight.set()
            killed.wait()

    def everyone(client):
        return list(pool.map(lambda n: text_of(tell(client, f"c{n}", f"See ticket-{n}", "1")), range(5)))

    clerk, expected = Clerk(pause), [answer_to(f"ticket-{n}") for n in range(5)]
    with ModelServer(clerk) as model, ThreadPoolExecutor(5) as pool:
        install(tmp_path, store=location, embedder={"model": "words", "base_url": model.openai_url})
        with application(tmp_path, model.openai_url) as client:
            assert everyone(client) == expected
            assert [event["kind"] for event in tell(client, "ana", "It is broken", "1")] == [
                "pending",
                "done",
            ]
            pool.submit(tell, client, "ben", "See ticket-late", "1")
            assert in_flight.wait(60)
        killed.set()
        with application(tmp_path, model.openai_url) as client:
            assert everyone(client) == expected
            assert text_of(tell(client, "ben", "See ticket-late", "1")) == answer_to("ticket-late")
            [item] = client.get("/staff/pending", headers=STAFF).json()
            for headers, status in (({"X-Staff-Token": "guess"}, 403), (STAFF, 204), (STAFF, 204)):
                decided = client.post(f"/staff/pending/{item['id']}", headers=headers, json={"approve": True})
                assert decided.status_code == status
            assert "Refunded 34.50" in text_of(tell(client, "ana", "It is broken", "1"))
            other = {"text": "Another", "key": "1"}
            assert client.post("/messages", json=other, headers={"X-Customer": "ana"}).status_code == 409
    assert (tmp_path / "refunds.csv").read_text().split() == ["1042,34.50"]
    assert [clerk.asked[f"ticket-{n}"] for n in range(5)] == [1] * 5
    with LTM(location) as store:
        assert len(store.timeline.list(kind="user")) == 7


def test_the_manuals_snippets_run_in_a_jupyter_kernel(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    printed = []
    manager, kernel = start_new_kernel(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    try:
        for cell in (SETUP, ASYNC, "await main()", SYNC):
            reply = kernel.execute_interactive(
                cell,
                timeout=120,
                output_hook=lambda message: printed.append(message["content"].get("text", "")),
            )
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "".join(printed) == PRINTED * 4


def test_the_manuals_snippet_runs_under_trio(tmp_path):
    program = SETUP + ASYNC + "import trio\ntrio.run(main)"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout == PRINTED * 2, done.stderr
