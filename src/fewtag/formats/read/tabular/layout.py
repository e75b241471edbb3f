"""The columns of a table by their role, and how to name them to the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fewtag.core.wording import listed
from fewtag.formats.read.options import columns_flag
from fewtag.formats.read.refusals import quoted
from fewtag.formats.read.tabular.columns import Column


@dataclass
class Layout:
    """A table's columns, by their role."""

    path: Column
    folder: Column | None = None
    corners: list[Column] = field(default_factory=list)
    digest: Column | None = None
    lists: list[Column] = field(default_factory=list)
    """Their cells list tags."""
    genus: Column | None = None
    """Goes before each name in `lists`."""
    groups: list[Column] = field(default_factory=list)
    """Their cells name tags below the heading."""
    marks: list[Column] = field(default_factory=list)
    """Their cells answer for the tag in the heading."""
    answer: Column | None = None
    nothing_in_it: Column | None = None
    given_by: Column | None = None
    verified: Column | None = None
    confidence: Column | None = None
    random: Column | None = None
    partial: Column | None = None
    chosen: Column | None = None
    unused: list[Column] = field(default_factory=list)

    def describe(self) -> str:
        parts: dict[str, Sequence[Column | None]] = {
            "images in {}": [self.folder, self.path],
            "boxes in {}": self.corners,
            "pictures known by {}": [self.digest],
            "tags in {}": [self.genus, *self.lists],
            "a group of tags in each of {}": self.groups,
            "yes or no in {}": [self.answer, *self.marks],
            "none of the tags in {}": [self.nothing_in_it],
            "guesses told apart by {}": [self.given_by, self.verified],
            "not used: {}": [column for column in self.unused if column.filled],
        }
        named = {text: list(filter(None, columns)) for text, columns in parts.items()}
        return "; ".join(text.format(titles(columns)) for text, columns in named.items() if columns)


def titles(columns: Iterable[Column]) -> str:
    return listed([quoted(c.title) if c.title else f"column {c.index + 1}" for c in columns])


def flag_for(role: str, columns: Sequence[Column], *more: tuple[str, str]) -> str:
    return columns_flag(*((role, c.title or str(c.index + 1)) for c in columns), *more)
