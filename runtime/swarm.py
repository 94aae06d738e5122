"""`Swarm`: a config, ready to run."""

from collections.abc import Mapping
from typing import Any, Self

from brains.models.base import Model
from ltm import LTM, Block, Embedder, EmbeddingModel
from ltm.times import Clock
from rom import ROM
from runtime import config
from runtime.runner import Location, Runner
from runtime.summary import Summary


class Swarm:
    """Make one with `from_yaml` or `from_dict`. In a `with` block it keeps its store open between calls."""

    def __init__(self, runner: Runner, /) -> None:
        if not isinstance(runner, Runner):
            raise TypeError("Write Swarm.from_yaml(path) or Swarm.from_dict(data), not Swarm(...).")
        self._runner = runner

    @classmethod
    def from_yaml(
        cls,
        path: Location,
        *,
        store: Location | None = None,
        models: Mapping[str, Model] | None = None,
        embedder: Embedder | EmbeddingModel | Location | None = None,
        clock: Clock | None = None,
    ) -> Self:
        """`store`, `models` (by name) and `embedder` take the place of what the file says."""
        return cls(Runner(config.load(path), store, models, embedder, clock))

    @classmethod
    def from_dict(
        cls,
        data: Mapping[str, Any],
        *,
        folder: Location = ".",
        store: Location | None = None,
        models: Mapping[str, Model] | None = None,
        embedder: Embedder | EmbeddingModel | Location | None = None,
        clock: Clock | None = None,
    ) -> Self:
        """The same keys as in YAML, with paths relative to `folder`."""
        return cls(Runner(config.from_mapping(data, folder), store, models, embedder, clock))

    @property
    def store(self) -> LTM:
        """The swarm's LTM. Opened here, it stays open until `close`."""
        return self._runner.open()

    @property
    def rom(self) -> ROM:
        """A value that is `set` here is stored, so it reaches every worker and lasts until `unset`."""
        return self._runner.rom

    def send(self, to: str, text: str, *, thread: str | None = None) -> Block:
        """Give a brain a message from the person, before or during a run. It is on disk on return."""
        return self._runner.send(to, text, thread)

    async def run(self, *, forever: bool = False) -> Summary:
        """Run until no work is left or, with `forever`, until `stop` or cancellation."""
        return await self._runner.run(forever=forever, patient=forever)

    def stop(self) -> None:
        """End the run once its running cycles have, or after a few seconds. Called again, end it now."""
        self._runner.stop()

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        self._runner.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
