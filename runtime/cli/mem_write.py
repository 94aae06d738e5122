"""`brains mem add | edit | pin | forget | unforget`."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ltm import Conflict, InvalidInput, Memory, NotFound, StoreError
from ltm.limits import MAX_TEXT, MAX_TEXT_BYTES
from runtime.cli import views
from runtime.cli.display import note, show, show_json
from runtime.cli.groups import mem
from runtime.cli.options import Id, Json, Namespace, Store, decoded, parse_meta, time_of
from runtime.cli.stores import open_in
from runtime.errors import Failure, UsageError

Meta = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set an entry of its meta.")]
ValidFrom = Annotated[str | None, typer.Option(metavar="WHEN", help="When it became true.")]
ValidUntil = Annotated[str | None, typer.Option(metavar="WHEN", help="When it stopped being true.")]


@mem.command()
def add(
    id: Id,
    text: Annotated[str, typer.Argument(help="Its text, or - to read that from stdin.")],
    meta: Meta = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Create a memory.

    Example: brains mem add Ops:Shared:Plan "Launch on Friday." --meta team=ops
    """
    entries, text = parse_meta(meta), _given(text)
    start, end = time_of(valid_from), time_of(valid_until)
    with open_in(store, namespace, create=True) as ltm:
        try:
            _report("Created", ltm.create(id, text, meta=entries, valid_from=start, valid_until=end), as_json)
        except Conflict as taken:
            cure = "Change it with `brains mem edit`" if taken.current else "Its memory is gone"
            raise Failure(f"The id {id} is taken. {cure}, or choose another name.") from None


@mem.command()
def edit(
    id: Id,
    text: Annotated[
        str | None, typer.Argument(help="The new text, or - for stdin. Default: ask $EDITOR.")
    ] = None,
    meta: Meta = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    correction: Annotated[bool, typer.Option("--correction", help="The old text was never true.")] = False,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Write a new version. With a version in ID, only if that is still the latest.

    Example: brains mem edit Ops:Shared:Plan "Launch on Monday."
    """
    entries, start, end = parse_meta(meta), time_of(valid_from), time_of(valid_until)
    validity: dict[str, Any] = {"valid_from": start, "valid_until": end, "correction": correction}
    with open_in(store, namespace) as ltm:
        old = ltm.get(id)
        if text is None and not (entries or start or end):
            with _edited(old.text) as text:
                new = ltm.update(old.id, text, **validity)
        elif entries:  # The merge starts from the meta that was read, so a write in between is a conflict.
            new = ltm.update(old.id, text and _given(text), meta=old.meta | entries, **validity)
        else:
            new = ltm.update(id, text and _given(text), **validity)
    _report("Unchanged:" if new.id == old.id else "Wrote", new, as_json)
    if (start or end) and text and new.text == old.text != text and new.version > old.version + 1:
        note(f"That is about an earlier time, so it is version {new.version - 1}. The present value stays.")


@mem.command()
def pin(id: Id, namespace: Namespace = None, store: Store = None, as_json: Json = False) -> None:
    """Make a memory salient, so that it never fades.

    Example: brains mem pin Ziggy:Chat:AnaHomeCity
    """
    with open_in(store, namespace) as ltm:
        _report("Pinned", ltm.pin(id), as_json)


@mem.command()
def forget(id: Id, namespace: Namespace = None, store: Store = None, as_json: Json = False) -> None:
    """Hide a memory from every brain. The turns that give it away go too, and its history stays.

    Example: brains mem forget Ziggy:Chat:AnaHomeCity
    """
    with open_in(store, namespace) as ltm:
        ltm.forget(id)
        _report("Forgot", ltm.history(id)[-1], as_json)


@mem.command()
def unforget(id: Id, namespace: Namespace = None, store: Store = None, as_json: Json = False) -> None:
    """Bring back a memory that was forgotten or has faded.

    Example: brains mem unforget Ziggy:Chat:AnaHomeCity
    """
    with open_in(store, namespace) as ltm:
        _report("Brought back", ltm.unforget(id), as_json)


def _report(verb: str, memory: Memory, as_json: bool) -> None:
    if as_json:
        show_json(memory)
    else:
        show(f"{verb} ", (str(memory.id), "bold"), (f"  {views.tier(memory)}{views.period(memory)}", "dim"))


def _given(text: str) -> str:
    if text != "-":
        return text
    if len(data := sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise UsageError(f"The standard input has over {MAX_TEXT:,} characters. Split or shorten it.")
    if "\0" in (text := decoded(data, "The standard input")):
        raise UsageError("The standard input is not text.")
    return text.removesuffix("\n")


@contextmanager
def _edited(text: str) -> Iterator[str]:
    """The text as the user's editor leaves it. If that cannot be stored, its file is kept."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise UsageError("Give the new text, or set EDITOR to the program that you edit with.")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".md", delete=False) as file:
        file.write(f"{text}\n")
    draft = Path(file.name)
    try:
        subprocess.run([*shlex.split(editor), draft], check=True)
        edited = decoded(draft.read_bytes(), str(draft)).removesuffix("\n")
        yield text if edited.splitlines() == text.splitlines() else edited
    except (subprocess.CalledProcessError, OSError):
        draft.unlink(missing_ok=True)
        raise Failure(f"The editor {editor} failed, so nothing was changed.") from None
    except (Conflict, NotFound, InvalidInput, StoreError) as error:
        raise Failure(f"{error} Your text is in {draft}.") from None
    draft.unlink()
