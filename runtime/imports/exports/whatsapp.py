"""WhatsApp's text export, which iOS and Android write differently, each in the phone's language.

[14/03/2026, 15:30:05] Ana: I moved.
3/14/26, 3:30 PM - Ana: I moved.
[15:30, 14/03/2026] Ana: I moved.
"""

import re
from pathlib import PurePath

from ltm.times import to_micros
from runtime.imports.dates import read_times
from runtime.imports.exports.shapes import ExportedChat
from runtime.imports.files import FileReader
from runtime.imports.turns import ImportedTurn

_MARKS = "\u200e\u200f\u202a\u202b\u202c"
"""Invisible marks of direction. On iOS, U+200E also starts what the app wrote and no person did."""
_DATE = r"(?P<date>\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4})\.?"
_TIME = r"(?P<clock>\d{1,2}[:.]\d\d(?:[:.]\d\d)?)(?P<after>[^\d\n\]:–-]{0,9}?)"
_CLOCK = rf"(?P<before>[^\d\n\]]{{1,10}}){_TIME}"
_CLOCK_FIRST = rf"(?P<before>[^\W\d]{{0,5}} ?){_TIME},?\s"
_STYLES = [
    re.compile(rf"^[{_MARKS}]*\[{_DATE}{_CLOCK}\]\s", re.MULTILINE),
    re.compile(rf"^[{_MARKS}]*{_DATE}{_CLOCK}\s[-–]\s", re.MULTILINE),
    re.compile(rf"^[{_MARKS}]*\[{_CLOCK_FIRST}{_DATE}\]\s", re.MULTILINE),
    re.compile(rf"^[{_MARKS}]*{_CLOCK_FIRST}{_DATE}\s[-–]\s", re.MULTILINE),
]
_SPEAKER = re.compile(r'((?:[^:"“”\n]|["“][^:"“”\n]{1,40}["”]){1,100}):(?:\s|$)')
"""A name may hold a nickname in quotes. A colon within quotes belongs to a notice, as of a group's name."""
_HALVES = {"am": "am", "vorm": "am", "上午": "am", "午前": "am", "오전": "am", "ص": "am"}
_HALVES |= {"pm": "pm", "nachm": "pm", "下午": "pm", "午後": "pm", "오후": "pm", "م": "pm"}
_FILLERS = ("", "klo", "kl", "à", "às", "um", "uhr", "at")
_NOTICES = ("<Media omitted>", "This message was deleted", "You deleted this message")
_TITLE = re.compile(r"(?:WhatsApp Chat (?:with|-) )?(.*?)(?: ?\([0-9]+\))?", re.DOTALL)


def fits(text: str) -> bool:
    return any(style.match(text.lstrip()) for style in _STYLES)


def read(file: str, text: str, reader: FileReader, day_first: bool | None) -> ExportedChat:
    text = text.lstrip()
    heads = list(next(style for style in _STYLES if style.match(text)).finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    bodies = [text[head.end() : end] for head, end in zip(heads, ends, strict=True)]
    places, line = [], 1
    for body in bodies:
        places.append(f"{file}, line {line}")
        line += body.count("\n")
    times = read_times([*zip(places, map(_written_time, heads), strict=True)], day_first)
    turns = []
    for place, body, at in zip(places, bodies, times, strict=True):
        speaker = _SPEAKER.match(body)
        said = body[speaker.end() :].strip() if speaker else ""
        if speaker and not _is_notice(said):
            said = said.removesuffix("<This message was edited>").strip(f"{_MARKS} ")
            name = speaker[1].strip(f"{_MARKS}~ \u202f\xa0") or "unknown"
            # A contact's name may change between two exports, so it is no part of the key.
            turns.append(ImportedTurn(place, name, said, "user", at, (said, to_micros(at))))
        else:
            reader.count(file, "notices and messages without text")
    return ExportedChat("whatsapp", title := _title(PurePath(file)), title, turns)


def _written_time(head: re.Match[str]) -> str:
    """A word that is not known here is left in, so that the time is refused and not misread."""
    word = "".join(filter(str.isalpha, head["before"] + head["after"])).lower()
    date = "".join(str(int(char)) if char.isdigit() else char for char in head["date"])
    half = "" if word in _FILLERS else _HALVES.get(word, word)
    return f"{date} {head['clock'].replace('.', ':')} {half}".strip()


def _is_notice(said: str) -> bool:
    by_the_app = said.startswith("\u200e") and "\n" not in said and "://" not in said
    return not said or by_the_app or said in _NOTICES


def _title(file: PurePath) -> str:
    """On iOS the file is always _chat.txt, and its archive or folder has the name."""
    name = file.parent.name.removesuffix(".zip") if file.stem == "_chat" else file.stem
    found = _TITLE.fullmatch(name)
    return found[1] if found else name
