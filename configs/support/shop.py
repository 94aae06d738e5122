"""A stand-in for a shop's own systems. Each refund is a line in refunds.csv, beside this file.

Brains keeps customers' memories and threads apart, but not these orders. So each tool takes the customer from
`cycle.namespace`, which the model cannot choose. A tool that takes the cycle runs again on each resume,
unless it says `idempotent=False`. These do, so that their results are recorded.
"""

import csv
from decimal import Decimal
from pathlib import Path

from brains import Cycle, ToolError, tool

ORDERS = {
    1041: {"customer": "ana", "item": "Chef's knife", "euros": "59.00", "status": "on its way"},
    1042: {"customer": "ana", "item": "Glass teapot", "euros": "34.50", "status": "delivered"},
    1043: {"customer": "ben", "item": "Cast-iron pan", "euros": "48.00", "status": "delivered"},
}
REFUNDS = Path(__file__).with_name("refunds.csv")


@tool(idempotent=False)
async def find_order(cycle: Cycle, order: int) -> dict[str, str]:
    """An order's item, price and status, and how much of it has been refunded."""
    if cycle.namespace is None:
        raise ToolError("The customer is not signed in, as the message has no namespace.")
    if order not in ORDERS or ORDERS[order]["customer"] != cycle.namespace:
        raise ToolError(f"This customer has no order {order}. They should check the number.")
    return ORDERS[order] | {"refunded": f"{_refunded(order):.2f}"}


@tool(idempotent=False)
async def refund(cycle: Cycle, order: int, euros: float, reason: str) -> str:
    """Pay money back to the card that paid for an order.

    Args:
        reason: One sentence, for the member of staff who approves it.
    """
    amount = Decimal(f"{euros:.2f}")
    left = Decimal((await find_order(cycle, order))["euros"]) - _refunded(order)
    if not 0 < amount <= left:
        raise ToolError(f"Nothing was paid: {left} euros of order {order} are left to refund.")
    with REFUNDS.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow([order, amount])
    return f"Refunded {amount} euros of order {order}."


def _refunded(order: int) -> Decimal:
    lines = REFUNDS.read_text(encoding="utf-8").splitlines() if REFUNDS.exists() else []
    return sum((Decimal(amount) for number, amount in csv.reader(lines) if int(number) == order), Decimal())
