"""Which embedder a store uses: the record of it, the refusal of any other, and checks on its output."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.errors import InvalidInput, StoreError
from ltm.search import embedders
from ltm.search.embedders import DEFAULT, Embedder, Floats

Choice = Embedder | str | os.PathLike[str] | None

_CURE = "`brains store reindex` (in Python, store.reindex(embedder) on a store opened without one)"


class Record(NamedTuple):
    """`dimension` is None until the model has worked. An `own` model is an object, so has no download."""

    name: str
    dimension: int | None = None
    own: bool = False

    def __str__(self) -> str:
        return repr(self.name) + (f" ({self.dimension} dimensions)" if self.dimension else "")


class Encoder:
    """The embedder that the user chose, or with no choice, whichever the store has recorded."""

    def __init__(self, choice: Choice) -> None:
        self._own: Embedder | None = None
        self._chosen: Record | None = None
        if isinstance(choice, str | os.PathLike):
            self._chosen = Record(_full_name(choice))
        elif choice is not None:
            self._own, self._chosen = choice, _describe(choice)

    def agree(self, tx: Transaction) -> Record:
        """The embedder to use, unless the store's vectors come from another."""
        chosen, stored = self._chosen, recorded(tx)
        if chosen is None:
            return stored or Record(DEFAULT)
        if stored is None or stored.dimension is None:
            return chosen
        if chosen.name != stored.name or chosen.dimension not in (None, stored.dimension):
            raise StoreError(
                f"The store {tx.db.name} was indexed with the embedder {stored}, not {chosen}. "
                f"Open it with that one, or switch with {_CURE}."
            )
        return stored

    def claim(self, tx: Transaction) -> None:
        """Record the user's choice in a new store, so that no other process fills it with the default."""
        if self._chosen and recorded(tx) is None:
            record(tx, self._chosen)

    def wanted(self, tx: Transaction) -> Record:
        """The embedder to rebuild with, whatever the store has now."""
        return (self._chosen or self.agree(tx))._replace(dimension=self._own.dimension if self._own else None)

    def encode(self, model: Record, texts: list[str]) -> Floats:
        """Unit vectors."""
        if model.own and self._own is None and model.name != DEFAULT:
            raise StoreError(
                f"This store was indexed with {model}, an embedder made in Python. Pass that as embedder=, "
                f"search by keyword only, or switch with {_CURE}."
            )
        try:
            embedder = self._own or embedders.load(model.name)
            vectors = np.asarray(embedder.encode(texts), np.float32)
            if vectors.shape != (shape := (len(texts), model.dimension or embedder.dimension)):
                raise ValueError(f"it returned an array of shape {vectors.shape}, not {shape}")
            if not np.isfinite(vectors).all():
                raise ValueError("it returned NaN or infinity")
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise StoreError(
                f"The embedder {model.name!r} failed: {cause}. Nothing is lost, and keyword search works. "
                f"Mend it and try again, or switch with {_CURE}."
            ) from error
        return embedders.unit(vectors)


_RECORD = KeyValue(
    "embedder", lambda text: Record(**json.loads(text)), lambda model: json.dumps(model._asdict())
)


def recorded(tx: Transaction) -> Record | None:
    return _RECORD.get(tx, "")


def record(tx: Transaction, model: Record) -> None:
    _RECORD.put(tx, "", model)


def _full_name(choice: str | os.PathLike[str]) -> str:
    name = os.fspath(choice)
    if not name.strip():
        raise InvalidInput("The embedder's name is empty. Give a model's name or folder, or leave it out.")
    if isinstance(choice, os.PathLike) or os.path.isdir(name):  # noqa: PTH112 (it takes any text)
        return str(Path(name).expanduser().resolve())
    return name if "/" in name else f"sentence-transformers/{name}"


def _describe(embedder: Embedder) -> Record:
    name, dimension = getattr(embedder, "name", None), getattr(embedder, "dimension", None)
    if not (isinstance(name, str) and isinstance(dimension, int) and dimension > 0):
        raise InvalidInput(
            "An embedder is a model's name or folder, or an object with a `name`, a `dimension` and "
            f"`encode(texts)`. This {type(embedder).__name__} is not."
        )
    return Record(name, dimension, own=True)
