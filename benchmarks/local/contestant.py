"""One engine in a process of its own. It answers each line of JSON on stdin with one on stdout.

    python contestant.py KIND MODEL THREADS

It runs in the peer's environment too, so each engine imports what it needs.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

CHUNK = 128


class Brains:
    def __init__(self, model: str, threads: int) -> None:
        import torch

        from brains.models.local.network import Network

        torch.set_num_threads(threads)
        self._network = Network(Path(model), quantise=True)

    def begin(self, every_score: bool) -> None:
        from brains.models.local.prefixes import Prefixes

        self._reading, self._every_score = Prefixes(self._network.config).take([]), every_score

    def read(self, tokens: list[int]) -> Any:
        return self._network.read(self._reading, tokens, len(tokens) if self._every_score else 1).numpy()


class Reference:
    """Float32 arithmetic on the stored weights. Each matrix is widened only while it is used."""

    def __init__(self, model: str, threads: int) -> None:
        import torch
        from transformers import AutoModelForCausalLM

        torch.set_num_threads(threads)
        self._model = AutoModelForCausalLM.from_pretrained(model, dtype="auto").requires_grad_(False)
        self._model.get_input_embeddings().register_forward_hook(lambda _, __, rows: rows.float())
        for layer in self._model.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.forward = lambda inputs, layer=layer: torch.nn.functional.linear(
                    inputs, layer.weight.float(), None if layer.bias is None else layer.bias.float()
                )

    def score(self, tokens: list[int]) -> Any:
        import torch

        return self._model(torch.tensor([tokens]), use_cache=False).logits[0].numpy()


class LlamaCpp:
    def __init__(self, model: str, threads: int) -> None:
        from llama_cpp import Llama

        options = {"n_ctx": 4096, "n_threads": threads, "n_threads_batch": threads, "verbose": False}
        self._open = lambda **more: Llama(model, **options, **more)
        self._llama = self._open()

    def begin(self, every_score: bool) -> None:
        if every_score:
            self._llama = self._open(logits_all=True)
        self._llama.reset()

    def read(self, tokens: list[int]) -> Any:
        self._llama.eval(tokens)
        return self._llama.scores[self._llama.n_tokens - len(tokens) : self._llama.n_tokens]


def clocks() -> Any:
    return np.array([time.perf_counter(), time.process_time()])


def speed(engine: Any, prompt: list[int], reply: list[int]) -> dict[str, Any]:
    """The seconds, by the clock and of CPU, to read the prompt, and then the reply one token at a time."""
    engine.begin(every_score=False)
    start = clocks()
    for at in range(0, len(prompt), CHUNK):
        engine.read(prompt[at : at + CHUNK])
    middle = clocks()
    for token in reply:
        engine.read([token])
    return {"prompt": list(middle - start), "reply": list(clocks() - middle)}


def accuracy(engine: Any, tokens: list[int]) -> dict[str, Any]:
    """The text's perplexity, and the token that the engine would choose at each position."""
    if isinstance(engine, Reference):
        scores = engine.score(tokens)
    else:
        engine.begin(every_score=True)
        scores = np.concatenate([engine.read(tokens[at : at + CHUNK]) for at in range(0, len(tokens), CHUNK)])
    losses = [
        np.log(np.exp(row - row.max()).sum()) + row.max() - row[token]
        for row, token in zip(scores[:-1], tokens[1:], strict=True)
    ]
    return {"perplexity": float(np.exp(np.mean(losses))), "choices": scores.argmax(1).tolist()}


def main() -> None:
    kind, model, threads = sys.argv[1:]
    start = clocks()
    engine = {"brains": Brains, "float32": Reference, "llama.cpp": LlamaCpp}[kind](model, int(threads))
    print(json.dumps(list(clocks() - start)), flush=True)
    for job in map(json.loads, sys.stdin):
        work = {"speed": speed, "accuracy": accuracy}[job.pop("job")]
        print(json.dumps(work(engine, **job)), flush=True)


if __name__ == "__main__":
    main()
