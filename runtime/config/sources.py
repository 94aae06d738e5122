"""The ROM sources that a config can name by a key.

The source for files is here and not in `rom`, which knows nothing of stores and so could not keep off theirs.
"""

from datetime import datetime

from pydantic import PositiveFloat

from ltm.db import store_files
from rom import Source
from rom.sources import ClockSource, Command, ConfigPath, Python, Text
from rom.text import MAX_BYTES, Encoding, from_bytes


class File(Source):
    """The text of a file."""

    class Options(Source.Options):
        file: ConfigPath
        encoding: Encoding | None = None
        every: PositiveFloat = 1.0

    options: Options
    kind = "eager"

    def read(self, now: datetime) -> str:
        with store_files.open_file(self.options.file) as file:
            return from_bytes(file.read(MAX_BYTES), self.options.encoding, str(self.options.file))


SOURCES: dict[str, type[Source]] = {
    "text": Text,
    "clock": ClockSource,
    "file": File,
    "command": Command,
    "python": Python,
}
