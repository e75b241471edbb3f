"""What an export reports."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fewtag.core.records import Problem
from fewtag.formats.xmp.changes import SidecarReport
from fewtag.labels.boxes import whole_image_lines
from fewtag.pipeline.predicting import Predictions


class TagChange(NamedTuple):
    """The number of files that gain and lose one tag, and how far its guesses can be trusted."""

    tag: str
    added: int
    withdrawn: int
    precision: float | None = None
    """Its estimate or, without one, its precision on the labels. None means too few labels."""
    precision_in_words: str = "unknown"


@dataclass(frozen=True)
class Exported:
    items: int
    sidecars: SidecarReport | None = None
    withheld: list[str] = field(default_factory=list)
    """Tags whose guesses cannot be trusted. Only people's answers for them were written."""
    by_tag: list[TagChange] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)
    """Files that the export lacks, such as those that cannot be read, or have no capture time."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each of `withheld` is, as a clause that follows "since"."""


def count_items(predictions: Predictions) -> int:
    others = whole_image_lines(predictions.labels.answers, predictions.table)
    return len(predictions.table.line_rows) + sum(1 for _ in others)
