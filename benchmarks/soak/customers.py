"""People who each have a namespace, want a refund that needs approval, and may ask to be erased."""

import json
import secrets
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.soak.site import PATIENCE, Fault, Site
from benchmarks.soak.team import remark

KEPT = 5
"""An erasure leaves the latest so many."""


class Customer(NamedTuple):
    order: int
    namespace: str
    code: str
    approved: bool


class Customers:
    """`served` has all who got their answer. The first `erased` of them are erased."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.served: list[Customer] = []
        self.erased = 0

    def serve(self) -> None:
        site, order = self._site, len(self.served) + 1
        customer = Customer(order, f"shop/c{order}", f"zq{secrets.token_hex(6)}", approved=order % 4 > 0)
        text = f"Order {order} has the code {customer.code}, and {remark()}."
        if "[Waiting for a person: approval of refund]" not in (reply := self._stream(customer, text)):
            raise Fault(f"Order {order} was not held for approval: {reply}")
        (item,) = site.api("GET", "/pending", namespace=customer.namespace)["items"]
        site.api("POST", f"/pending/{item['id']}/{'approve' if customer.approved else 'deny'}", {})
        (answer,) = self._await(
            customer, "/timeline", lambda b: b["recipient"] == "user" and text in b["text"]
        )
        if ("Paid." in answer["text"]) != customer.approved:
            raise Fault(f"Order {order} got the wrong answer: {answer['text']}")
        self._await(customer, "/memories", lambda memory: memory["text"] == text)
        self.served.append(customer)

    def erase(self) -> None:
        if leaving := self.served[self.erased : -KEPT]:
            self._site.api("POST", "/namespaces/erase", {"namespaces": [c.namespace for c in leaving]})
            self.erased += len(leaving)

    def _stream(self, customer: Customer, text: str) -> str:
        messages = [{"role": "user", "content": text}]
        body = {"model": "Shop:Triage", "user": customer.namespace, "messages": messages, "stream": True}
        with self._site.http.stream("POST", f"{self._site.page}v1/chat/completions", json=body) as stream:
            lines = [line for line in stream.raise_for_status().iter_lines() if line.startswith("data: {")]
        chunks = [json.loads(line.removeprefix("data: ")) for line in lines]
        return "".join(choice["delta"].get("content") or "" for each in chunks for choice in each["choices"])

    def _await(self, customer: Customer, path: str, fits: Callable[[Any], bool]) -> list[Any]:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if found := [*filter(fits, self._site.api("GET", path, namespace=customer.namespace)["items"])]:
                return found
            time.sleep(0.2)
        raise Fault(f"{path} never had what order {customer.order} waited for.")
