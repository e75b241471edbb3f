"""Any source of labels, recognised by its content."""

from collections.abc import Sequence
from pathlib import Path

from fewtag.core.records import LabelSet
from fewtag.formats.gathering import Gatherer
from fewtag.formats.grids import grid_from_text
from fewtag.formats.refusals import naming
from fewtag.formats.tables import TableReader
from fewtag.formats.text import decode_text, read_bytes


def read_labels(
    source: Path,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    tag_names: Sequence[str] = (),
) -> LabelSet:
    """The labelled items of a table. `tag_names` are the tags known beforehand."""
    gatherer = Gatherer(tag_names)
    with naming(source):
        grid = grid_from_text(decode_text(read_bytes(source), encoding))
        TableReader(grid, gatherer, separator).read()
    return gatherer.finish(source.name)
