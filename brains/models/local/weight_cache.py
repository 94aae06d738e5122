"""Converted weights on disk, so that only a model's first load pays for converting them."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from filelock import FileLock
from huggingface_hub import constants
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]


class WeightCache:
    """The numbered parts of one model. They are made again if its files or the `recipe` change."""

    def __init__(self, model: Path, recipe: object) -> None:
        files = sorted([*model.glob("*.safetensors"), model / "config.json"])
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        versions = Path(constants.HF_ASSETS_CACHE, "brains", _digest(str(model.resolve())))
        self._folder = versions / _digest([stamps, recipe])
        self._writable = True
        for outdated in set(versions.glob("*")) - {self._folder}:
            shutil.rmtree(outdated, ignore_errors=True)

    def get(self, number: int, make: Callable[[], Tensors]) -> Tensors:
        """The stored part, or else what `make` returns, which is stored if the disk allows."""
        file = self._folder / f"{number}.safetensors"
        with suppress(OSError, SafetensorError):
            return load_file(file)
        tensors = make()
        if self._writable:
            try:
                _save(tensors, file)
                return load_file(file)  # Mapped from the file, it takes no memory until it is used.
            except (OSError, SafetensorError) as error:
                self._give_up(error)
        return tensors

    def _give_up(self, error: Exception) -> None:
        self._writable = False
        shutil.rmtree(self._folder, ignore_errors=True)  # The disk may be full, and others need it more.
        print(
            f"Cannot keep the model's eight-bit weights ({error}), so every load will convert them. "
            "Set HF_ASSETS_CACHE to a writable folder with room for half of the model's size.",
            file=sys.stderr,
            flush=True,
        )


def _save(tensors: Tensors, file: Path) -> None:
    """Whole or not at all, even if the power fails or another process saves the same part."""
    draft = file.with_suffix(".draft")
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        save_file(tensors, draft)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(file)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
