"""Embeddings from a server with OpenAI's API, such as Ollama, vLLM or OpenAI's own."""

import os
import time
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from ltm.proxies import proxy_for
from ltm.search.embedders import Floats

PAUSES = (0.5, 1.0, 2.0, 4.0)
"""Seconds before each new try, unless the server names a time."""

_BATCH = 32
"""The most that some servers take at once."""
_TIMEOUT, _CONNECT_TIMEOUT = 60.0, 5.0
_LONGEST_PAUSE = 30.0


class ServedModel:
    """Only OpenAI's own server is sent the key in OPENAI_API_KEY."""

    def __init__(self, name: str, base_url: str, api_key: str | None) -> None:
        parts = urlsplit(base_url)
        at_openai = (parts.scheme, parts.hostname) == ("https", "api.openai.com")
        self._name = name
        self._url = parts._replace(path=parts.path.rstrip("/") + "/embeddings").geturl()
        self._host = parts.netloc
        self._key = (api_key or (os.environ.get("OPENAI_API_KEY", "") if at_openai else "")).strip()
        self._client: Any = None

    def encode(self, texts: list[str]) -> Floats:
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return np.concatenate([self._embed(batch) for batch in batches])

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def _embed(self, texts: list[str]) -> Floats:
        inputs = [text if text.strip() else "-" for text in texts]  # Servers refuse an empty text.
        response = self._post({"model": self._name, "input": inputs, "encoding_format": "float"})
        try:
            rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
            return np.array([row["embedding"] for row in rows], np.float32)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ValueError(f"{self._host} did not answer with embeddings. Check `base_url`") from None

    def _post(self, body: dict[str, Any]) -> Any:
        import httpx2

        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("its API key holds a stray character. Copy it again")
        if self._client is None:
            proxy = proxy_for(self._url)
            self._client = httpx2.Client(
                transport=httpx2.HTTPTransport(proxy=proxy.url if proxy else None),
                timeout=httpx2.Timeout(_TIMEOUT, connect=_CONNECT_TIMEOUT),
            )
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        for pause in (*PAUSES, None):
            try:
                response = self._client.post(self._url, json=body, headers=headers)
            except httpx2.TransportError as error:
                problem, asked = f"could not be reached ({type(error).__name__}). Check `base_url`", ""
            else:
                if response.is_success:
                    return response
                said = " ".join(response.text.split())
                said = said.replace(self._key, "[key]") if self._key else said
                problem = f"answered {response.status_code}: {said[:300]}"
                asked = response.headers.get("retry-after", "")
                if response.status_code not in (408, 429) and not response.is_server_error:
                    break
            if pause is not None:
                time.sleep(min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
        raise ConnectionError(f"{self._host} {problem}")
