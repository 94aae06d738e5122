"""The provider: it starts the worker, and trades lines of JSON with it.

The worker is a process so that it cannot stall trio, and because torch and FAISS can crash a process
that holds both.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from brains.models.base import (
    Model,
    ModelError,
    ModelRefused,
    ModelUnavailable,
    OnText,
    Reply,
    Request,
    Usage,
)
from brains.models.local import calls
from brains.models.reasoning import AnswerFilter, without_reasoning
from ltm.limits import encodable

if TYPE_CHECKING:
    from tokenizers import Tokenizer

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
_SMALL_BELOW = 7  # Billions of parameters.
_CPU_CONTEXT = 4096  # A CPU takes minutes to read more.
_GPU_CONTEXT = 16384


class LocalModel(Model):
    """An instruct model, by its name on the Hugging Face Hub or its folder."""

    class Options(Model.Options):
        model: str = DEFAULT_MODEL
        small: bool | None = None
        int8: bool = True

    options: Options
    concurrency = 1

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.small = _sounds_small(self.options.model) if self.options.small is None else self.options.small
        self._context = self.options.context or _CPU_CONTEXT
        self._tokenizer: Tokenizer | None = None
        self._worker: _Worker | None = None
        self._turn = trio.Lock()

    @property
    def context(self) -> int:
        return self._context

    @property
    def max_tokens(self) -> int:
        return self.options.max_tokens or self.context // 8

    def count_tokens(self, text: str) -> int:
        if self._tokenizer is None:
            return super().count_tokens(text)
        return len(self._tokenizer.encode(encodable(text), add_special_tokens=False))

    async def open(self) -> None:
        async with self._turn:
            await self._started()

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            await worker.stop()

    async def request(self, request: Request, on_text: OnText) -> Reply:
        async with self._turn:
            worker = await self._started()
            try:
                answer = AnswerFilter(on_text)
                reply = without_reasoning(await self._answer(worker, request, answer.hear))
                await answer.finish(reply.text)
                return reply
            except _Died as error:
                await self.close()
                raise ModelUnavailable(str(error)) from None

    async def _answer(self, worker: "_Worker", request: Request, on_text: OnText) -> Reply:
        job = {"messages": calls.messages(request), "grammar": calls.grammar(request)}
        text, shown = "", 0
        try:
            await worker.send(job | {"max_tokens": self.max_tokens, "context": self.context})
            while "text" in (event := await worker.receive()):
                text += event["text"]
                if not calls.is_call(request, text):
                    await on_text(text[shown:])
                    shown = len(text)
        except BaseException:
            with suppress(_Died):
                await worker.send({})  # Any new line ends the job in hand.
            raise
        if "error" in event:
            raise ModelError(event["error"])
        usage, truncated = Usage(**event["usage"]), event["truncated"]
        if calls.is_call(request, text) and (call := calls.parse(text)):
            return Reply(calls=(call,), usage=usage, truncated=truncated)
        if text[shown:]:
            await on_text(text[shown:])
        return Reply(text, usage=usage, truncated=truncated)

    async def _started(self) -> "_Worker":
        if self._worker is None:
            self._worker = await _Worker.start()
            try:
                await self._worker.send({"model": self.options.model, "int8": self.options.int8})
                await self._adopt(await self._worker.receive())
            except BaseException as error:
                await self.close()
                if isinstance(error, _Died):
                    raise ModelRefused(f"Cannot load {self.options.model!r}. {error}") from None
                raise
        return self._worker

    async def _adopt(self, loaded: dict[str, Any]) -> None:
        from tokenizers import Tokenizer

        if "error" in loaded:
            raise ModelRefused(loaded["error"])
        self._tokenizer = await trio.to_thread.run_sync(Tokenizer.from_str, loaded["tokenizer"])
        wanted = self.options.context or (_CPU_CONTEXT if loaded["device"] == "cpu" else _GPU_CONTEXT)
        self._context = min(wanted, loaded["context"] or wanted)


def _sounds_small(model: str) -> bool:
    """By the size in its name, because a brain chooses its procedure before the model is loaded."""
    billions = re.findall(r"(\d+(?:\.\d+)?)b\b", Path(model).name, re.IGNORECASE)
    return all(float(size) < _SMALL_BELOW for size in billions)


class _Died(Exception):
    """The worker's process ended."""


class _Worker:
    """The child process. Lines are numbered, so that what remains of a cancelled job is skipped."""

    def __init__(self, process: trio.Process) -> None:
        self._process = process
        self._buffer = bytearray()
        self._number = 0

    @classmethod
    async def start(cls) -> "_Worker":
        # OpenMP's threads otherwise spin for each other, which is ten times slower on a busy machine.
        env = {"GOMP_SPINCOUNT": "10000", **os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"}
        process = await trio.lowlevel.open_process(
            [sys.executable, "-P", "-m", "brains.models.local.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            start_new_session=True,  # Ctrl-C is for the parent, which may want to finish a cycle.
        )
        return cls(process)

    async def send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        self._number += 1
        line = json.dumps(message | {"number": self._number}) + "\n"
        # Half a line would spoil the next. The worker always reads, so this does not take long.
        with trio.CancelScope(shield=True):
            try:
                await self._process.stdin.send_all(line.encode())
            except (trio.BrokenResourceError, trio.ClosedResourceError):
                raise await self._death() from None

    async def receive(self) -> dict[str, Any]:
        while True:
            event: dict[str, Any] = json.loads(await self._line())
            if event["number"] == self._number:
                return event

    async def stop(self) -> None:
        self._process.kill()
        with trio.CancelScope(shield=True):
            await self._process.wait()
            assert self._process.stdio
            await self._process.stdio.aclose()

    async def _line(self) -> bytearray:
        assert self._process.stdout
        while b"\n" not in self._buffer:
            data = await self._process.stdout.receive_some()
            if not data:
                raise await self._death()
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        return line

    async def _death(self) -> _Died:
        status = await self._process.wait()
        return _Died(
            f"The local model's process ended with status {status}. "
            "If the machine ran out of memory, choose a smaller model."
        )
