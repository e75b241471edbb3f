"""The intensity windows that a collection has taken from its files, or from a saved model."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.images.choices import Window
from fewtag.images.rendering import Rendering
from fewtag.store.arrays import read_arrays, write_arrays

_NAME, _VERSION = "windows.safetensors", 1

Windows = Mapping[str, tuple[Window, ...]]


def read_windows(folder: Path) -> Windows:
    """A damaged file counts as none, so they are taken again."""
    with suppress(InputError):
        return Rendering.from_json(read_arrays(folder / _NAME, "windows", _VERSION)[1]).windows
    return {}


def keep_windows(folder: Path, windows: Windows) -> None:
    if windows != read_windows(folder):
        folder.mkdir(parents=True, exist_ok=True)
        write_arrays(folder / _NAME, "windows", _VERSION, {"windows": windows}, {})
