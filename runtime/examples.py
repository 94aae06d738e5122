"""Where the example swarms are."""

from pathlib import Path


def examples() -> Path:
    """They are inside this package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
