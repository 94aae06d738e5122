"""Logging, which only the command line sets up."""

import sys
from typing import Any, Literal

from runtime.cli.display import harmless

Level = Literal["debug", "info", "warning", "error"]


def set_up(level: Level | None, as_json: bool) -> None:
    """To stderr: warnings for a person, or as JSON, every cycle too."""
    import structlog

    rendering: list[Any] = (
        [structlog.processors.TimeStamper("iso"), structlog.processors.JSONRenderer()]
        if as_json
        else [_defuse, structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), pad_level=False)]
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, *rendering],
        wrapper_class=structlog.make_filtering_bound_logger(level or ("info" if as_json else "warning")),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


def _defuse(logger: object, method: str, event: dict[str, Any]) -> dict[str, Any]:
    return {key: harmless(value) if isinstance(value, str) else value for key, value in event.items()}
