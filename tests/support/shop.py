"""configs/support's application under uvicorn, a loopback model for it, and its customers."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import httpx2

from brains.testing import WordEmbedder
from tests.support.model_server import Call, Whole

ROOT = Path(__file__).parents[2]
STAFF = {"X-Staff-Token": "staff"}


class Clerk:
    """A script for `ModelServer`. It refunds what is broken, and else names each ticket that it was shown.

    `pause` is called with the last ticket before each answer of Triage's. `asked` counts those by ticket.
    """

    def __init__(self, pause=lambda ticket: None):
        self.pause = pause
        self.asked = Counter()

    def __call__(self, body):
        if "input" in body:
            vectors = enumerate(WordEmbedder().encode(body["input"]).tolist())
            return Whole({"data": [{"index": index, "embedding": vector} for index, vector in vectors]})
        tools, last = {tool["function"]["name"] for tool in body.get("tools", ())}, body["messages"][-1]
        if not tools:  # The compactor, which is to find nothing.
            self.pause(None)
            schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
            return json.dumps({name: [] for name in schema.get("properties", ())})
        if last["role"] == "tool":
            return last["content"]
        if "refund" in tools:
            return Call("refund", {"order": 1042, "euros": 34.5, "reason": "Broken."})
        if "broken" in json.dumps(last):
            return Call("delegate", {"to": "Support:Billing", "text": "Order 1042 came broken."})
        tickets = list(dict.fromkeys(re.findall(r"ticket-\w+", json.dumps(body["messages"]))))
        self.asked[tickets[-1]] += 1
        self.pause(tickets[-1])
        return answer_to(*tickets)


def answer_to(*tickets):
    return f"Thank you. We are looking into {' and '.join(tickets)}."


def install(folder, **config):
    """Copy the example, with more keys for its config."""
    for name in ("app.py", "shop.py", "support.yaml"):
        shutil.copy(ROOT / "configs" / "support" / name, folder)
    with (Path(folder) / "support.yaml").open("a", encoding="utf-8") as file:
        file.writelines(f"{key}: {json.dumps(value)}\n" for key, value in config.items())


@contextmanager
def application(folder, model_url):
    """Yields a client, once the application answers. It ends with kill -9."""
    environment = {
        "MODEL_URL": model_url,
        "OPENAI_API_KEY": "none",
        "STAFF_TOKEN": "staff",
        "PYTHONPATH": str(ROOT),
    }
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        command = [sys.executable, "-m", "uvicorn", "app:app", "--fd", str(fd), "--log-level", "warning"]
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, pass_fds=[fd])
    with process, httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        try:
            client.get("/staff/pending", headers=STAFF).raise_for_status()
            yield client
        finally:
            process.kill()


def tell(client, customer, text, key):
    """The events of one request, each with the seconds that it took to come."""
    started, body = time.monotonic(), {"text": text, "key": key}
    with client.stream("POST", "/messages", json=body, headers={"X-Customer": customer}) as response:
        lines = filter(None, response.raise_for_status().iter_lines())
        return [
            json.loads(line.removeprefix("data: ")) | {"at": time.monotonic() - started} for line in lines
        ]


def text_of(events):
    return "".join(event["text"] for event in events if event["kind"] == "text")
