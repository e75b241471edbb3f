"""Tags as a DataFrame."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw

from fewtag.core.errors import InputError
from fewtag.core.records import Box, TaggedItem
from fewtag.formats.read.tabular.cells import MODEL, PERSON

BACKENDS = ("pandas", "polars")


def choose_backend(wanted: str | None) -> str:
    """The library that was asked for, or else the first that is installed."""
    if wanted not in (None, *BACKENDS):
        raise InputError(f"there is no backend {wanted!r}: use {' or '.join(BACKENDS)}")
    candidates = [wanted] if wanted else BACKENDS
    for backend in filter(find_spec, candidates):
        return backend
    raise InputError(f"a DataFrame needs a library for it: pip install {candidates[0]}")


def tags_frame(items: Iterable[TaggedItem], backend: Any, *, regions: bool) -> Any:
    """A row for each item and given tag, with the columns of the CSV export."""
    edges = Box._fields if regions else ()
    types = {"path": nw.String(), **dict.fromkeys(edges, nw.Int64())}
    types |= {"tag": nw.String(), "confidence": nw.Float64(), "given_by": nw.String()}
    columns: dict[str, list[object]] = {name: [] for name in types}
    for item in items:
        box = (item.box or Box(0, 0, *item.size)) if regions else ()
        for tag in item.tags:
            row = (item.path, *box, tag.name, tag.confidence, PERSON if tag.by_person else MODEL)
            for column, cell in zip(columns.values(), row, strict=True):
                column.append(cell)
    return nw.from_dict(columns, types, backend=backend).to_native()
