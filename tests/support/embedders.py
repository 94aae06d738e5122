"""A stand-in for the embedding model: fast, deterministic, and with nothing to download."""

import re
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


@cache
def _direction(word, dimension):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimension, np.float32)
