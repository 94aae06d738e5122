"""The paths in a config, which are relative to its folder."""

from pathlib import Path

from runtime.config.node import ConfigNode


def place(node: ConfigNode, folder: Path, text: str | None = None) -> Path | None:
    """The path that a node names, or `text` within it. None, with the fault reported, if it cannot be one."""
    try:
        path = folder / Path(node.text if text is None else text).expanduser()
        path.exists()
    except RuntimeError:
        node.fail("No user has this home folder. Write ~/ for your own.")
    except OSError as error:
        node.fail(f"This path cannot be used: {error.strerror}.")
    else:
        return path
    return None


def name_or_folder(node: ConfigNode, folder: Path) -> str | Path:
    """A model's folder if there is one, and otherwise its name on the Hub."""
    if (path := place(node, folder)) and path.is_dir():
        return path
    if node.text.startswith((".", "/", "~")):
        node.fail(f"There is no folder {path}.")
    return node.text
