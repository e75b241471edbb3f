"""Tag a whole image collection, in your own vocabulary, from a few labelled images."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `fewtag --help` loads no numerical library.
_HOMES = {
    "Box": "fewtag.core.records",
    "Collection": "fewtag.collection.collection",
    "FewtagError": "fewtag.core.errors",
    "InputError": "fewtag.core.errors",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewtag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
