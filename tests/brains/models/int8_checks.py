"""What test_local_int8.py runs, on a tiny model with random weights."""

import shutil
import sys
import warnings
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from brains.models.local.network import Network
from brains.models.local.prefixes import Prefixes
from brains.models.local.products import Products, round_matrices, safe_levels

TOKENS = list(range(3, 40))
MODEL, ASSETS = Path(sys.argv[1], "model"), Path(sys.argv[1], "assets")


def save_a_model(seed):
    """Its scores. It has biases, shared heads of keys, and layers too odd to convert."""
    torch.manual_seed(seed)
    sizes = {"hidden_size": 128, "intermediate_size": 100, "vocab_size": 50, "num_hidden_layers": 3}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "attention_bias": True}
    model = LlamaForCausalLM(LlamaConfig(**sizes, **heads, attn_implementation="eager")).requires_grad_(False)
    for name, parameter in model.named_parameters():
        if "attn" in name:
            parameter.normal_(std=0.06)
    model.bfloat16().save_pretrained(MODEL)
    return model.float()(torch.tensor([TOKENS])).logits[0]


def scores(quantise=True):
    network = Network(MODEL, quantise)
    reading = Prefixes(network.config).take([])
    return torch.cat([network.read(reading, part, len(part)) for part in (TOKENS[:30], [33], TOKENS[31:])])


def error(found, exact):
    return (found - exact).norm() / exact.norm()


def parts():
    return {file: file.stat().st_mtime_ns for file in ASSETS.rglob("*.safetensors")}


def an_outlier_does_not_drown_other_tokens():
    matrix, inputs = torch.randn(70, 128), torch.randn(2, 128)
    inputs[0, 5] = 1e4
    for levels in (63, safe_levels()):
        found = Products(round_matrices([-matrix, matrix], levels), threads=1).multiply(1, inputs)
        assert error(found[1], inputs[1] @ matrix.T) < 0.03


def the_cache_is_used_mended_and_renewed():
    exact = save_a_model(seed=0)
    assert error(scores(quantise=False), exact) < 0.005
    assert not parts()
    first, stored = scores(), parts()
    assert 0.005 < error(first, exact) < 0.06
    assert torch.equal(scores(), first)
    assert parts() == stored != {}

    cut = next(iter(stored))
    cut.write_bytes(cut.read_bytes()[:-9])
    assert torch.equal(scores(), first)

    exact = save_a_model(seed=1)
    assert error(scores(), exact) < 0.06
    assert parts().keys().isdisjoint(stored)


def a_cache_that_cannot_be_written_only_costs_time():
    cached = scores()
    shutil.rmtree(ASSETS)
    ASSETS.write_text("Not a folder.")
    assert torch.equal(scores(), cached)


warnings.simplefilter("error")  # So that a deprecated call is noticed.
the_cache_is_used_mended_and_renewed()
a_cache_that_cannot_be_written_only_costs_time()
an_outlier_does_not_drown_other_tokens()
