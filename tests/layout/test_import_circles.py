"""Our files do not import each other in a circle, even lazily or for types."""

from graphlib import CycleError, TopologicalSorter

import grimp

PACKAGES = ("ltm", "rom", "brains", "runtime")

ALLOWED = {("brains.tools.base", "brains.cycle"), ("brains.tools.base", "brains.cycle.cycle")}
"""A tool is given a cycle, and a cycle calls tools. So the file of `Tool` may import `Cycle`."""


def circle_in(imports):
    """Modules that each import the next, ending where they began, or none."""
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def imports_of(*packages):
    graph = grimp.build_graph(*packages, cache_dir=None)
    return {
        module: {
            each for each in graph.find_modules_directly_imported_by(module) if (module, each) not in ALLOWED
        }
        for module in sorted(graph.modules)
    }


def test_no_files_import_each_other_in_a_circle():
    circle = circle_in(imports_of(*PACKAGES))
    assert not circle, " imports ".join(circle)


def test_lazy_imports_and_those_for_types_count(tmp_path, monkeypatch):
    (package := tmp_path / "ring").mkdir()
    (package / "__init__.py").touch()
    (package / "lazy.py").write_text("def later():\n    from ring import typed")
    (package / "typed.py").write_text(
        "import typing\nif typing.TYPE_CHECKING:\n    from ring.lazy import later"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert set(circle_in(imports_of("ring"))) == {"ring.lazy", "ring.typed"}
