"""A source of labels between being read and being stored."""

from dataclasses import dataclass, field
from typing import Any

from fewtag.core.records import LabelRow, LabelSet, Problem

Matched = list[tuple[str, LabelRow]]


@dataclass(frozen=True)
class Imported:
    """A source whose rows are matched with the folder's files. Every other row is `unmatched`."""

    source: str
    labels: LabelSet
    matched: Matched
    unmatched: list[Problem]
    blanks: Matched = field(default_factory=list)
    """Items that it names without an answer; of regions, the images in which there is none."""
    waiting: list[LabelRow] = field(default_factory=list)
    """Rows for a picture that is not here, as far as the files have been read."""
    corrects: int | None = None
    """The output of fewtag's that the source is an edited copy of."""
    full_names: dict[str, str] = field(default_factory=dict)
    """The nested tags that its short names were taken for."""
    read_with: dict[str, Any] = field(default_factory=dict)
    """The options that its file was read with, which hold for its later imports."""

    @property
    def has_answers(self) -> bool:
        return bool(self.matched or self.waiting)

    @property
    def has_boxes(self) -> bool:
        return any(row.box for row in (*self.waiting, *(row for _, row in self.matched)))
