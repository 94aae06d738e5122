"""Attention on a CPU that does not copy what the model has read.

In most models, several query heads share one head of keys and values. For a pass over more than one token,
transformers copies those once for each query head. Here the queries are stacked instead.
"""

from typing import Any

import torch
from transformers import AttentionInterface

_usual = AttentionInterface()["sdpa"]  # type: ignore[no-untyped-call]


def install() -> None:
    """Use it for every model in this process."""
    AttentionInterface.register("sdpa", _attend)


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    **options: Any,
) -> Any:
    batch, heads, tokens, _ = query.shape
    sharing = heads // key.shape[1]
    unusual = any(options.get(name) is not None for name in ("position_bias", "softcap"))
    if unusual or sharing == 1 or attention_mask is None or attention_mask.shape[1:3] != (1, tokens):
        return _usual(module, query, key, value, attention_mask, **options)
    stacked = query.reshape(batch, key.shape[1], sharing * tokens, -1)
    mask = attention_mask.repeat(1, 1, sharing, 1)
    output = torch.nn.functional.scaled_dot_product_attention(
        stacked, key, value, mask, scale=options.get("scaling")
    )
    return output.reshape(batch, heads, tokens, -1).transpose(1, 2).contiguous(), None
