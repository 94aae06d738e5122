"""From a model's name to a folder that holds it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from brains.models.base import ModelRefused

# No pickles and no code: loading a model must not run anything that came with it.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"],
    "ignore_patterns": ["*/*"],
}
_CURE = "Set `model` to a folder, or to the name of an instruct model on huggingface.co."


def fetch(model: str) -> Path:
    """The model's folder. The network is used only if the model is not in Hugging Face's cache."""
    return _on_disk(model) or _download(model)


def size_to_download(model: str) -> int:
    """The bytes that `fetch` would download."""
    try:
        return 0 if _on_disk(model) else _missing_size(model)
    except ModelRefused:
        return 0  # `fetch` would download nothing, and say why.


def _on_disk(model: str) -> Path | None:
    from huggingface_hub import snapshot_download

    folder = Path(model).expanduser()
    if folder.is_dir():
        if not _has_weights(folder):
            raise ModelRefused(f"the folder has no config.json with .safetensors weights. {_CURE}")
        return folder
    if model.startswith((".", "/", "~")) or model.count("/") > 1:
        raise ModelRefused(f"there is no such folder. {_CURE}")
    with suppress(OSError, ValueError):
        folder = Path(str(snapshot_download(model, local_files_only=True, **_FILES)))
        if _has_weights(folder):
            return folder
    return None


def _missing_size(model: str) -> int:
    from huggingface_hub import snapshot_download

    from brains.models.local.progress import Silent

    try:
        files = snapshot_download(model, dry_run=True, tqdm_class=Silent, **_FILES)
    except (OSError, ValueError) as error:
        raise ModelRefused(
            "it is not in the cache, and the Hub did not offer it: the name is wrong, the model needs "
            f"HF_TOKEN, or there is no connection ({type(error).__name__}). {_CURE}"
        ) from None
    if not any(file.filename.endswith(".safetensors") for file in files):
        raise ModelRefused(f"it has no .safetensors weights. {_CURE}")
    return sum(file.file_size or 0 for file in files if file.will_download)


def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download

    from brains.models.local.progress import reporting

    size = _missing_size(model)
    try:
        with reporting(model, size) as progress:
            return Path(snapshot_download(model, tqdm_class=progress, **_FILES))
    except Exception as error:  # The HTTP client's errors are not OSErrors.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ModelRefused(
            f"its download broke off ({cause}). Check the network and the disk's free space, and run again."
        ) from None


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))
