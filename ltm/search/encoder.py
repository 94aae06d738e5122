"""A store's embedder at work: the refusal of any other, its prompts, and checks on its output."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from ltm.db.database import Transaction
from ltm.errors import EmbedderError, StoreError
from ltm.search import embedders, exiting
from ltm.search.calibration import PROBES, Calibration, calibrated, garbled
from ltm.search.choice import RECORD, Choice, EmbedderRecord, EmbeddingModel, record_of
from ltm.search.cutting import MOST_TOKENS, Ruler
from ltm.search.embedders import DEFAULT, Embedder, Floats
from ltm.search.served import ServedModel

_CURE = "`brains store reindex` (in Python, store.reindex(embedder) on a store opened without one)"

SLOW_FAILURE = 1.0
"""Seconds. After a failure that took longer, the embedder rests, so that not every search waits as long."""
_REST, _LONGEST_REST = 4, 60.0

_SURELY_FITS = 60
"""Bytes. Every model reads that much, so no tokenizer is loaded for it."""


class Meaning(NamedTuple):
    """A query's unit vector, with what its cosines are worth for this model and in this language."""

    vector: Floats
    calibration: Calibration
    trust: float


class Encoder:
    """The embedder that the user chose, or with no choice, whichever the store has recorded."""

    def __init__(self, choice: Choice) -> None:
        choice = EmbeddingModel(choice) if isinstance(choice, str | os.PathLike) else choice
        self.chosen = None if choice is None else record_of(choice)
        self._own: Embedder | None = None if isinstance(choice, EmbeddingModel) else choice
        self._server: ServedModel | None = None
        if isinstance(choice, EmbeddingModel) and choice.base_url:
            self._server = ServedModel(os.fspath(choice.model), choice.base_url, choice.api_key)
        self._calibrations: dict[EmbedderRecord, Calibration] = {}
        self._resting = 0.0, ""
        self._loaded = False

    def agree(self, tx: Transaction) -> EmbedderRecord:
        """The embedder to use, unless the store's vectors come from another."""
        chosen, stored = self.chosen, RECORD.get(tx, "")
        if chosen is None:
            return stored or EmbedderRecord(DEFAULT)
        if stored is None or stored.dimension is None:
            return chosen
        if (
            chosen.name != stored.name
            or chosen.dimension not in (None, stored.dimension)
            or chosen.document_prompt not in (None, stored.document_prompt)
        ):
            raise StoreError(
                f"The store {tx.db.name} was indexed with the embedder {stored}, not {chosen}. "
                f"Open it with that one, or switch with {_CURE}."
            )
        query_prompt = stored.query_prompt if chosen.query_prompt is None else chosen.query_prompt
        max_tokens = chosen.max_tokens or stored.max_tokens
        return stored._replace(served=chosen.served, query_prompt=query_prompt, max_tokens=max_tokens)

    def cutting_for(self, tx: Transaction) -> EmbedderRecord:
        """The embedder that passages must fit. Words are indexed even where `agree` refuses."""
        try:
            return self.agree(tx)
        except StoreError:
            return RECORD.get(tx, "") or EmbedderRecord(DEFAULT)

    def claim(self, tx: Transaction) -> None:
        """Record the user's choice in a new store, so that no other process fills it with the default."""
        if self.chosen and RECORD.get(tx, "") is None:
            RECORD.put(tx, "", self.chosen)

    def wanted(self, tx: Transaction) -> EmbedderRecord:
        """The embedder to rebuild with, whatever the store has now."""
        return (self.chosen or self.agree(tx))._replace(dimension=self._own.dimension if self._own else None)

    def tried(self, model: EmbedderRecord) -> EmbedderRecord:
        return model._replace(dimension=self.passages(model, ["Does it work?"]).shape[1])

    def ruler(self, model: EmbedderRecord, longest: int) -> Ruler:
        """How to cut texts of up to `longest` bytes: by the model's own tokenizer if that can be had."""
        ruler = Ruler(MOST_TOKENS - embedders.SPECIAL_TOKENS)
        fits = ruler.tokens if model.name == DEFAULT else _SURELY_FITS
        local = not (self._own or model.served) and (not model.own or model.name == DEFAULT)
        if local and longest > min(fits, model.max_tokens or fits):
            ruler = embedders.ruler_of(model.name) or ruler
        most = min(model.max_tokens or MOST_TOKENS, MOST_TOKENS) - embedders.SPECIAL_TOKENS
        tokens, prompt = min(ruler.tokens, most), len(model.document_prompt or "") // 3
        return ruler._replace(tokens=max(tokens - prompt, tokens // 2))

    def load(self, model: EmbedderRecord) -> None:
        """Get a local model ready, so that what is timed afterwards is only its work."""
        if not (self._own or self._server or self._loaded):
            self.passages(model, ["Is it ready?"])
            self._loaded = True

    def passages(self, model: EmbedderRecord, texts: list[str]) -> Floats:
        """Unit vectors."""
        return self._encode(model, texts, model.document_prompt, "encode_document")

    def queries(self, model: EmbedderRecord, texts: list[str]) -> Floats:
        """Unit vectors. A server may refuse a long text where a local model would read only its start."""
        if model.served:
            ruler = self.ruler(model, 0)
            texts = [text[: ruler.fit(text, ruler.tokens)] for text in texts]
        return self._encode(model, texts, model.query_prompt, "encode_query")

    def meaning(self, model: EmbedderRecord, query: str, foreign: bool) -> Meaning:
        """Unless the model knows many languages, whether it reads a `foreign` query is put to the test."""
        vector, scale = self.queries(model, [query])[0], self._calibration(model)
        if foreign and not scale.multilingual:
            with suppress(EmbedderError):  # As for the calibration.
                return Meaning(vector, scale, scale.trust(vector, self.queries(model, garbled(query))))
        return Meaning(vector, scale, 1.0)

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _calibration(self, model: EmbedderRecord) -> Calibration:
        if model.name != DEFAULT and model not in self._calibrations:
            queries, answers, translations = map(list, zip(*PROBES, strict=True))
            with suppress(EmbedderError):  # A table of vectors knows no texts but its own.
                asked, translated = np.split(self.queries(model, queries + translations), 2)
                self._calibrations[model] = calibrated(asked, self.passages(model, answers), translated)
        return self._calibrations.get(model, Calibration())

    def _encode(self, model: EmbedderRecord, texts: list[str], prompt: str | None, method: str) -> Floats:
        self._refuse_unusable(model)
        started = time.monotonic()
        try:
            embedder = self._own or self._server or embedders.load(model.name)
            encode: Callable[[list[str]], Floats] = embedder.encode
            if prompt is None or (self._own and method == "encode_query"):  # It knows its own prompts.
                encode = getattr(embedder, method, encode)
            vectors = np.asarray(encode([prompt + text for text in texts] if prompt else texts), np.float32)
            shape = len(texts), model.dimension or getattr(embedder, "dimension", vectors.shape[-1] or 1)
            if vectors.shape != shape:
                raise ValueError(f"it returned an array of shape {vectors.shape}, not {shape}")
            if not np.isfinite(vectors).all():
                raise ValueError("it returned NaN or infinity")
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            message = (
                f"The embedder {model.name!r} failed: {cause}. Nothing is lost, and keyword search works. "
                f"Mend it and try again, or switch with {_CURE}."
            )
            if (took := time.monotonic() - started) > SLOW_FAILURE:
                self._resting = time.monotonic() + min(took * _REST, _LONGEST_REST), message
            raise EmbedderError(message) from error
        return embedders.unit(vectors)

    def _refuse_unusable(self, model: EmbedderRecord) -> None:
        otherwise = f"search by keyword only, or switch with {_CURE}."
        if model.own and not (self._own or self._server) and model.name != DEFAULT:
            raise EmbedderError(
                f"This store was indexed with {model}, an embedder made in Python. "
                f"Pass that as embedder=, {otherwise}"
            )
        if model.served and not (self._own or self._server):
            raise EmbedderError(
                f"This store was indexed with {model}, from a server. Give its swarm's YAML file as --store "
                f"(in Python, pass an EmbeddingModel as embedder=), {otherwise}"
            )
        until, failure = self._resting
        if time.monotonic() < until:
            raise EmbedderError(failure)


def try_out(choice: Choice) -> EmbedderRecord:
    """The embedder's record, with the dimension that it gave. Raises `EmbedderError` if it does not work."""
    with closing(Encoder(choice or DEFAULT)) as encoder, exiting.working():
        assert encoder.chosen is not None
        return encoder.tried(encoder.chosen)
