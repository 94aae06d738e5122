"""Finding what `file.py:Name` or `package.module:Name` stands for."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ltm.db import store_files
from runtime.config.node import ConfigNode
from runtime.config.places import place
from runtime.config.report import suggestion

T = TypeVar("T")

_folders: list[str] = []
"""The folders that were added to `sys.path`. Like it, this belongs to the process."""
_modules: dict[Path, ModuleType] = {}


class _Unresolved(Exception):
    pass


def imported(node: ConfigNode, folder: Path) -> Any:
    """What a node names, or None with the fault reported. A config made in Python may hold the thing."""
    if node.value is not None and not isinstance(node.value, str | int | float | list | dict):
        return node.value
    try:
        return _resolve(node, folder)
    except _Unresolved as fault:
        node.fail(str(fault))
        return None


def imported_class(node: ConfigNode, base: type[T], folder: Path) -> type[T] | None:
    found = imported(node, folder)
    if found is None:
        return None
    if not isinstance(found, type) or not issubclass(found, base):
        node.fail(f"{node.text} is not a subclass of {base.__name__}.")
    elif inspect.isabstract(found):
        node.fail(f"{found.__name__} must define {', '.join(sorted(vars(found)['__abstractmethods__']))}.")
    else:
        return found
    return None


def _resolve(node: ConfigNode, folder: Path) -> object:
    where, _, name = node.value.rpartition(":") if isinstance(node.value, str) else ("", "", "")
    if not where or not name.isidentifier():
        raise _Unresolved("Write file.py:Name or package.module:Name.")
    file = (place(node, folder, where) or folder).resolve() if where.endswith(".py") else None
    if file and not file.is_file():
        near = suggestion(file.name, [neighbour.name for neighbour in file.parent.glob("*.py")])
        raise _Unresolved(f"There is no file {file}. {near}")
    try:
        _search_in(file.parent if file else folder)
        module = _module_of(file) if file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise _Unresolved(f"{where} failed to import: {_explained(error, folder)}") from None
    if getattr(module, name, None) is None:
        raise _Unresolved(
            f"{where} has no {name}. {suggestion(name, (n for n in dir(module) if n[0] != '_'))}"
        )
    return getattr(module, name)


def _search_in(folder: Path) -> None:
    """Make a folder importable: after everything installed, and before the folders of other configs."""
    entry = str(folder)
    if entry not in sys.path:
        _folders.append(entry)
        sys.path.append(entry)
    others = [other for other in _folders if other != entry]
    sys.path[:] = [path for path in sys.path if path not in others] + others
    importlib.invalidate_caches()
    for neighbour in folder.glob("*.py"):
        namesake = getattr(sys.modules.get(neighbour.stem), "__file__", None)
        if namesake and str(Path(namesake).parent) in others:
            del sys.modules[neighbour.stem]
        if neighbour in _modules and _modules[neighbour].__name__ == neighbour.stem:
            sys.modules.setdefault(neighbour.stem, _modules[neighbour])


def _module_of(file: Path) -> ModuleType:
    """Under its own name if that is free, so that its neighbours get the same module."""
    if file not in _modules:
        store_files.refuse(file)
        _modules[file] = importlib.import_module(file.stem) if _owns_name(file) else _import_aside(file)
    return _modules[file]


def _owns_name(file: Path) -> bool:
    if not file.stem.isidentifier() or file.stem == "__main__":
        return False
    spec = importlib.util.find_spec(file.stem)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file)


def _import_aside(file: Path) -> ModuleType:
    name = f"_brains_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _explained(error: BaseException, folder: Path) -> str:
    """The error, with the last line of the user's own code that led to it."""
    if isinstance(error, SyntaxError):
        places, message = [(error.filename or "", error.lineno)], error.msg
    else:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames if frame.name == "<module>"][:1]
        places += [(f.filename, f.lineno) for f in frames if str(Path(f.filename).parent) in _folders]
        message = str(error)
    if not places:
        return f"{type(error).__name__}: {message}"
    file, line = Path(places[-1][0]), places[-1][1]
    shown = file.relative_to(folder) if file.is_relative_to(folder) else file
    return f"{shown}:{line}: {type(error).__name__}: {message}"
