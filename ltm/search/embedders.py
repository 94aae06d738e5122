"""Turning texts into vectors: the default model through ONNX, any other through sentence-transformers."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence

# The hub's client needs this too, and our thread cannot be the first to import it while Python exits.
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ltm.search.cutting import Ruler

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"

Floats = NDArray[np.float32]

SPECIAL_TOKENS = 2
"""A model puts one before a text, and one after it."""

_EXPORT = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256
_BATCH_TOKENS = 256
"""Larger batches are no faster, and need more padding."""
_MOST_THREADS = 8
_loading = threading.Lock()


class Embedder(Protocol):
    """An embedding model of your own, for `LTM(embedder=...)`. Two threads may call `encode` at once.

    It may also have `encode_query` and `encode_document`, which are then called in place of `encode`, and
    `max_tokens`, the most that it reads of a text.
    """

    @property
    def name(self) -> str:
        """What the store records, to notice if it is later opened with another embedder."""

    @property
    def dimension(self) -> int:
        """The length of each vector."""

    def encode(self, texts: list[str], /) -> Floats:
        """An array with one vector for each of `texts`."""


class MiniLM:
    """The default model. Its ONNX export gives the same vectors, without the seconds that torch takes."""

    name = DEFAULT
    dimension = 384

    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch on each core is faster than all cores on one batch.
        self._session = onnxruntime.InferenceSession(
            _fetch(_EXPORT, "onnx/model.onnx", announce=True), options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(_fetch(_EXPORT, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def encode(self, texts: list[str]) -> Floats:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        waiting, batches = sorted(range(len(texts)), key=lambda row: -len(tokens[row])), []
        while waiting:
            room = _BATCH_TOKENS // len(tokens[waiting[0]])
            batches.append(waiting[:room])
            del waiting[:room]
        vectors = np.empty((len(texts), self.dimension), np.float32)
        encoded = _on_each_core(lambda batch: self._run([tokens[row] for row in batch]), batches)
        for batch, found in zip(batches, encoded, strict=True):
            vectors[batch] = found
        return vectors

    def _run(self, batch: Sequence[list[int]]) -> Floats:
        ids, mask, types = np.zeros((3, len(batch), len(batch[0])), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        states = self._session.run(None, inputs)[0]
        return unit(np.einsum("btd,bt->bd", states, mask.astype(np.float32)))


class SentenceModel:
    """Any sentence-transformers model, by name or folder."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        try:
            self._model = SentenceTransformer(name, local_files_only=True)
        except OSError:
            print(f"Downloading the embedding model {name}.", file=sys.stderr)
            self._model = SentenceTransformer(name)
        self._encoding = threading.Lock()
        self.name = name
        self.dimension = self.encode([""]).shape[1]

    def encode(self, texts: list[str]) -> Floats:
        return self._run(self._model.encode, texts)

    def encode_query(self, texts: list[str]) -> Floats:
        return self._run(self._model.encode_query, texts)

    def encode_document(self, texts: list[str]) -> Floats:
        return self._run(self._model.encode_document, texts)

    def _run(self, encode: Callable[..., object], texts: list[str]) -> Floats:
        with self._encoding:
            return np.asarray(encode(texts, show_progress_bar=False), np.float32)


def load(name: str) -> Embedder:
    """The model, loaded once for the whole process."""
    with _loading:
        return _load(name)


@cache
def ruler_of(name: str) -> Ruler | None:
    """A model's own tokenizer and limit, without loading the model. None if they cannot be had."""
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(_fetch(_EXPORT if name == DEFAULT else name, "tokenizer.json"))
        limit = _MAX_TOKENS if name == DEFAULT else _limit_of(name)
    except Exception:  # Whatever it is, loading the model will report it.
        return None
    tokenizer.no_padding()
    tokenizer.no_truncation()

    def fit(text: str, tokens: int) -> int:
        offsets = tokenizer.encode(text, add_special_tokens=False).offsets
        return int(offsets[tokens][0]) if len(offsets) > tokens else len(text)

    return Ruler(limit - SPECIAL_TOKENS, fit)


def unit(vectors: Floats) -> Floats:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    scaled: Floats = vectors / np.maximum(lengths, 1e-30)[:, None]
    return scaled


def _on_each_core(run: Callable[[list[int]], Floats], batches: list[list[int]]) -> Iterable[Floats]:
    if len(batches) > 1:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        with pool, suppress(RuntimeError):  # A pool takes no work once the main thread has ended.
            return pool.map(run, batches)
    return map(run, batches)


@cache
def _load(name: str) -> Embedder:
    return MiniLM() if name == DEFAULT else SentenceModel(name)


def _limit_of(name: str) -> int:
    def setting(file: str, key: str) -> int:
        return int(json.loads(Path(_fetch(name, file)).read_bytes())[key])

    try:
        return setting("sentence_bert_config.json", "max_seq_length")
    except Exception:  # Newer models keep it with their tokenizer.
        return setting("tokenizer_config.json", "model_max_length")


def _fetch(model: str, file: str, announce: bool = False) -> str:
    """The path of a file of a model, which is a folder or a name on the Hub."""
    if Path(model).is_absolute():
        return str(Path(model, file))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(model, file), str):
        return cached
    if announce:
        print(f"Downloading the embedding model {model} (90 MB, only this once).", file=sys.stderr)
    return hf_hub_download(model, file)
