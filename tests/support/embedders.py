"""A stand-in for the embedding model: fast, deterministic, and with nothing to download."""

import re
import threading
import zlib
from functools import cache

import numpy as np


class WordEmbedder:
    """A text is the sum of one fixed random vector for each word, so texts that share words are close."""

    def __init__(self, name="words", dimension=256):
        self.name = name
        self.dimension = dimension

    def encode(self, texts):
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.casefold()) or [""]:
                vector += _direction(word, self.dimension)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class GatedEmbedder(WordEmbedder):
    """Stops at a text with the word "slow" until its `gate` is set."""

    def __init__(self):
        super().__init__()
        self.entered, self.gate = threading.Event(), threading.Event()
        self.thread = None

    def encode(self, texts):
        if any("slow" in text for text in texts):
            self.thread = threading.current_thread()
            self.entered.set()
            assert self.gate.wait(120)
        return super().encode(texts)

    def finish(self):
        """Let the thread that comes to the gate through, and wait for it to end."""
        self.gate.set()
        assert self.entered.wait(60)
        self.thread.join(60)
        assert not self.thread.is_alive()


@cache
def _direction(word, dimension):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimension, np.float32)
