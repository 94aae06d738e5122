"""The users. Each method in `Crowd.habits` is called over and over, on a thread of its own."""

import json
import random
import shutil
import time
from collections import Counter
from collections.abc import Callable

from benchmarks.soak.customers import Customers
from benchmarks.soak.site import PATIENCE, Fault, Site
from benchmarks.soak.team import COUNT, remark

BURST = 20
ROWS = 50
"""New in each import."""

FIRST_ROWS = 5_500
"""Enough that FAISS is loaded and in use from the start, and is not taken for growth later."""


class Crowd:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.customers = Customers(site)
        self.done: Counter[str] = Counter()
        self.sent: list[str] = []
        self.streamed: Counter[tuple[str, object]] = Counter()
        self.followed = 0
        self.texts = 0

    @property
    def habits(self) -> dict[Callable[[], None], float]:
        """Each with the seconds that it rests between two calls."""
        return {
            self.send_jobs: 0.2,
            self.chat: 1,
            self.customers.serve: 1,
            self.customers.erase: 90,
            self.search: 0.2,
            self.inspect: 1,
            self.follow: 0,
            self.ask: 10,
            self.import_files: 20,
            self.back_up: 45,
        }

    def send_jobs(self) -> None:
        for _ in range(BURST):
            self._site.api("POST", "/messages", {"to": "Ops:Clerk", "text": self._message("Job")})
        deadline = time.monotonic() + PATIENCE
        while int(self._site.api("GET", f"/memories/{COUNT}")["text"]) < self.done["Job"]:
            if time.monotonic() > deadline:
                raise Fault("The swarm has stopped counting its jobs.")
            time.sleep(0.1)

    def chat(self) -> None:
        text = self._message("Locker")
        print(text, file=self._site.residents["chat"].stdin, flush=True)
        self._site.await_line("chat", text)

    def search(self) -> None:
        mode = random.choice(["hybrid", "keyword", "vector"])
        past = {"as_of": random.randint(1, self.followed)} if self.followed and random.random() < 0.3 else {}
        for path in ("/search", "/timeline/search"):
            self._site.api("GET", path, query=remark(), mode=mode, **past)
            self.done["search"] += 1

    def inspect(self) -> None:
        """What the inspector's views ask for, and a tab that is opened and closed."""
        site = self._site
        site.http.get(site.page).raise_for_status()
        for path in ("/status", "/memories", "/log", "/timeline", "/threads", "/rom"):
            site.api("GET", path)
        for view in ("session", "traffic", "exchanges", "moment"):
            site.api("GET", f"{site.page}api/inspector/{view}")
        for part in ("history", "events", "backlinks"):
            site.api("GET", f"/memories/{COUNT}/{part}")
        site.api("GET", f"/memories/{COUNT}/why", limit=20)
        for cycle in site.api("GET", "/cycles")["items"][:3]:
            site.api("GET", f"/cycles/{cycle['id']}/trace")
        site.api("PUT", "/rom/notice", {"value": remark()})
        with site.http.stream("GET", "/stream", params={"records": False}) as stream:
            next(stream.raise_for_status().iter_lines())
        self.done["inspection"] += 1

    def follow(self) -> None:
        """Read the stream for a while. The next call resumes it from the last tick."""
        leave, name = time.monotonic() + 5, ""
        with self._site.http.stream("GET", "/stream", params={"after": self.followed}) as stream:
            for line in stream.raise_for_status().iter_lines():
                field, _, value = line.partition(": ")
                if field == "event":
                    name = value
                elif field == "data" and name in ("version", "block"):
                    record = json.loads(value)
                    self.streamed[name, record["id"]] += record["namespace"] is None
                    self.texts += name == "version" or record["thread"] is not None
                elif field == "data" and name == "tick":
                    self.followed = json.loads(value)["commit"]
                    if time.monotonic() > leave:
                        return
        raise Fault("The stream ended by itself.")

    def ask(self) -> None:
        self._site.brains("send", "Ops:Reporter", self._message("Question"))
        if not json.loads(self._site.brains("mem", "search", remark(), "--json"))["hits"]:
            raise Fault("A search found nothing.")
        self.done["search"] += 1

    def import_files(self, new: int = ROWS) -> None:
        """Some of each file's rows were in the one before, and must not be added again."""
        site, last = self._site, self.done["row"] + new
        numbers = range(max(0, self.done["row"] - ROWS), last)
        rows = [{"name": f"Row{n}", "text": f"Shelf {n} holds {n % 97} spare parts."} for n in numbers]
        turns = [{"speaker": "Bo", "text": row["text"], "at": "2026-03-01T09:00:00Z"} for row in rows]
        for group, name, records in (("mem", "rows.json", rows), ("timeline", "log.json", turns)):
            (site.folder / name).write_text(json.dumps(records))
            site.brains(group, "import", name)
        self.done["row"] = last

    def back_up(self) -> None:
        folder = self._site.folder / "backup"
        folder.mkdir()
        self._site.brains("store", "backup", folder / "copy.db")
        self._site.brains("store", "verify", "--store", folder / "copy.db")
        shutil.rmtree(folder)
        self.done["backup"] += 1

    def _message(self, kind: str) -> str:
        self.done[kind] += 1
        text = f"{kind} {self.done[kind]} says that {remark()}."
        self.sent.append(text)
        return text
