"""The built-in sources."""

import contextlib
import inspect
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import trio
from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from rom.bridge import bridged
from rom.source import Source
from rom.text import MAX_BYTES, Encoding, as_text, from_bytes


def _from_folder(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")).absolute() / path.expanduser()


def _known_zone(zone: str) -> str:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        zones = sorted(available_timezones())
        near = [name for name in zones if name.lower().endswith(zone.lower())] or get_close_matches(
            zone, zones
        )
        example = near[0] if near else "Europe/Lisbon"
        raise ValueError(f"{zone!r} is not a time zone: use an IANA name such as {example}") from None
    return zone


TimeZone = Annotated[str, AfterValidator(_known_zone)]
ConfigPath = Annotated[Path, AfterValidator(_from_folder)]
"""A path that is relative to the config's folder."""


class _Unpolled(Source.Options):
    @model_validator(mode="after")
    def _refuse_timing(self) -> Self:
        if self.model_fields_set & {"every", "timeout"}:
            raise ValueError("text and clocks are never polled: remove `every` and `timeout`")
        return self


class Text(Source):
    """Fixed text."""

    class Options(_Unpolled):
        model_config = ConfigDict(coerce_numbers_to_str=True)

        text: str

    options: Options
    kind = "fixed"

    async def read(self, now: datetime) -> str:
        return self.options.text


class ClockSource(Source):
    """The date and time in an IANA zone."""

    class Options(_Unpolled):
        clock: TimeZone

    options: Options
    kind = "clock"

    async def read(self, now: datetime) -> str:
        local = now.astimezone(ZoneInfo(self.options.clock))
        offset = f"{local:%z}"
        return f"{local:%A %Y-%m-%d %H:%M:%S} UTC{offset[:3]}:{offset[3:5]} ({self.options.clock})"


class Command(Source):
    """What a command prints. A string runs in the shell, and a list is the program and its arguments."""

    class Options(Source.Options):
        command: str | list[str] = Field(min_length=1, repr=False)
        cwd: ConfigPath = Field(default=Path(), validate_default=True)
        encoding: Encoding | None = None

    options: Options

    async def read(self, now: datetime) -> str:
        process = await trio.lowlevel.open_process(
            self.options.command,
            shell=isinstance(self.options.command, str),
            cwd=self.options.cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdout
        try:
            return from_bytes(await _output(process), self.options.encoding, "a ROM command's output")
        except BaseException:
            _kill_with_children(process)
            raise
        finally:
            with trio.CancelScope(shield=True):
                await process.stdout.aclose()
                await process.wait()


async def _output(process: trio.Process) -> bytes:
    assert process.stdout
    output = b""
    async for chunk in process.stdout:
        output += chunk
        if len(output) >= MAX_BYTES:
            _kill_with_children(process)
            return output
    if status := await process.wait():
        # Neither the command nor its stderr is quoted, since both may hold a secret.
        raise RuntimeError(f"the command exited with status {status}; run it by hand to see why")
    return output


def _kill_with_children(process: trio.Process) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


class Python(Source):
    """What a function without arguments returns. It may be `async`, and await trio or asyncio."""

    class Options(Source.Options):
        python: Annotated[Callable[[], object], WithJsonSchema({"type": "string"})]

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._one_thread = trio.CapacityLimiter(1)

    async def read(self, now: datetime) -> str:
        return as_text(await call(self.options.python, self._one_thread, bridged))


async def call(
    function: Callable[[], object],
    limiter: trio.CapacityLimiter,
    through: Callable[[Awaitable[object]], Awaitable[object]] = lambda work: work,
) -> object:
    """Call a function of either kind. One that hangs on its thread is abandoned, and keeps the limiter.

    What is to be awaited goes `through` that function.
    """
    if inspect.iscoroutinefunction(function):
        return await through(function())
    # In a list, because trio refuses a coroutine as a thread's result and a lambda may return one.
    [result] = await trio.to_thread.run_sync(lambda: [function()], abandon_on_cancel=True, limiter=limiter)
    return await through(result) if inspect.isawaitable(result) else result
