"""Which embedder a store uses: how a user names one, and the store's record of it."""

import json
import os
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ltm.db.keyvalue import KeyValue
from ltm.errors import InvalidInput
from ltm.search.embedders import Embedder

_FEWEST_TOKENS = 16


@dataclass(frozen=True)
class EmbeddingModel:
    """An embedder that needs more than its name.

        LTM("team.db", embedder=EmbeddingModel("nomic-embed-text", base_url="http://localhost:11434/v1"))

    `model` is a sentence-transformers model or, with `base_url` and any `api_key`, a model of a server that
    has OpenAI's API. `query_prompt` and `document_prompt` go before each query and each passage, in place of
    any that the model brings. `max_tokens` makes passages shorter than the model could read.

    Raises `InvalidInput` for a bad value.
    """

    model: str | os.PathLike[str]
    _: KW_ONLY
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    query_prompt: str | None = None
    document_prompt: str | None = None
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | os.PathLike) or not os.fspath(self.model).strip():
            raise InvalidInput(
                "The embedder's name is empty. Give a model's name or folder, or leave it out."
            )
        for name in ("base_url", "api_key", "query_prompt", "document_prompt"):
            if not isinstance(getattr(self, name), str | None):
                raise InvalidInput(f"The embedder's {name} must be a str.")
        if self.base_url is not None:
            _check_url(self.base_url)
        elif self.api_key is not None:
            raise InvalidInput("The embedder has an api_key but no server. Add its base_url.")
        _checked_tokens(self.max_tokens)


Choice = Embedder | EmbeddingModel | str | os.PathLike[str] | None


class EmbedderRecord(NamedTuple):
    """What a store knows of its embedder. `dimension` is None until that has worked.

    An `own` embedder is an object, and a `served` one is behind a URL, so the store cannot load either.
    A prompt of None stands for the model's own. Format 1 used none, so that is the default.
    """

    name: str
    dimension: int | None = None
    own: bool = False
    served: bool = False
    query_prompt: str | None = ""
    document_prompt: str | None = ""
    max_tokens: int | None = None

    def __str__(self) -> str:
        size = f" ({self.dimension} dimensions)" if self.dimension else ""
        prompt = f" with the document prompt {self.document_prompt!r}" if self.document_prompt else ""
        return f"{self.name!r}{size}{prompt}"


RECORD = KeyValue(
    "embedder", lambda text: EmbedderRecord(**json.loads(text)), lambda model: json.dumps(model._asdict())
)


def record_of(choice: Embedder | EmbeddingModel) -> EmbedderRecord:
    if isinstance(choice, EmbeddingModel):
        served = choice.base_url is not None
        name = os.fspath(choice.model) if served else _full_name(choice.model)
        return EmbedderRecord(
            name, None, False, served, choice.query_prompt, choice.document_prompt, choice.max_tokens
        )
    own_name, dimension = getattr(choice, "name", None), getattr(choice, "dimension", None)
    if not (isinstance(own_name, str) and isinstance(dimension, int) and dimension > 0):
        raise InvalidInput(
            "An embedder is a model's name or folder, or an object with a `name`, a `dimension` and "
            f"`encode(texts)`. This {type(choice).__name__} is not."
        )
    return EmbedderRecord(
        own_name, dimension, True, False, None, None, _checked_tokens(getattr(choice, "max_tokens", None))
    )


def _full_name(model: str | os.PathLike[str]) -> str:
    name = os.fspath(model)
    if isinstance(model, os.PathLike) or os.path.isdir(name):  # noqa: PTH112 (it takes any text)
        return str(Path(name).expanduser().resolve())
    return name if "/" in name else f"sentence-transformers/{name}"


def _checked_tokens(count: int | None) -> int | None:
    if count is not None and (not isinstance(count, int) or count < _FEWEST_TOKENS):
        raise InvalidInput(
            f"The embedder's max_tokens must be a whole number, {_FEWEST_TOKENS} or more, not {count!r:.60}."
        )
    return count


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole:
        raise InvalidInput("The embedder's base_url must be a whole URL, such as http://localhost:11434/v1.")
    if "@" in parts.netloc:
        raise InvalidInput("Put the embedder's credentials in api_key, not in its base_url.")
