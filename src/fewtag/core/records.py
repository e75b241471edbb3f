"""The records that pass between packages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from math import ceil, floor
from typing import NamedTuple, TypeAlias

Area: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the width and height; in pixels if one is above 1."""
Pointer: TypeAlias = tuple[float, ...]
"""Where a person showed a tag: an `Area`, followed in a clip by the second."""

UNSURE = "(unsure)"
"""Written in place of a tag where the model abstains, so that nobody takes the item for empty."""


class Box(NamedTuple):
    """A region, in pixels of the upright image.

    Parameters
    ----------
    xmin, ymin : int
        The first column and row inside it.
    xmax, ymax : int
        The first column and row beyond it.

    Examples
    --------
    >>> from fewtag import Box
    >>> Box(10, 20, 500, 60).clipped(100, 100)
    Box(xmin=10, ymin=20, xmax=100, ymax=60)
    """

    xmin: int
    ymin: int
    xmax: int
    ymax: int

    def clipped(self, width: int, height: int) -> "Box | None":
        """The part inside an image of that size, or None if there is none."""
        box = Box(
            max(self.xmin, 0), max(self.ymin, 0), min(self.xmax, width), min(self.ymax, height)
        )
        return box if box.xmin < box.xmax and box.ymin < box.ymax else None

    def part(self, area: Area) -> "Box":
        """The whole pixels that cover an area, given in shares of this box."""
        xs = (self.xmin + min(max(x, 0), 1) * (self.xmax - self.xmin) for x in area[::2])
        ys = (self.ymin + min(max(y, 0), 1) * (self.ymax - self.ymin) for y in area[1::2])
        (left, right), (top, bottom) = xs, ys
        return Box(floor(left), floor(top), ceil(right), ceil(bottom))


class Item(NamedTuple):
    """What answers belong to: a photo, by its permanent id, or a region of it."""

    photo: int
    box: Box | None = None


class Draw(IntEnum):
    """How an item came to be labelled."""

    UNKNOWN = 0
    RANDOM = 1
    CHOSEN = 2


class Tag(NamedTuple):
    """A word of the vocabulary.

    Parameters
    ----------
    name : str
        Levels are joined by ``|``, as in ``animal|bird``.
    description : str, optional
        Text that is matched with the images in place of the name.

    Examples
    --------
    >>> from fewtag import Tag
    >>> Tag("animal|crane", "a tall wading bird").name
    'animal|crane'
    """

    name: str
    description: str = ""


class Problem(NamedTuple):
    """A file or a row that was left out, and why."""

    path: str
    reason: str


class FoundFile(NamedTuple):
    """An image file, by its path relative to the folder, with `/`, as spelled on disk."""

    path: str
    size: int
    mtime_ns: int


@dataclass(frozen=True, slots=True)
class LabelRow:
    """What a source says of one image or region."""

    path: str
    """As the source spells it."""
    answers: Mapping[str, bool | None]
    """The explicit answers by tag: yes, no, or None for "unknown", which no listing overrides."""
    box: Box | None = None
    place: str = ""
    """Where to find the row in its source, such as "row 12"."""
    size: tuple[int, int] | None = None
    """The width and height that the source states for the image."""
    none_apply: bool = False
    """The row says `(none)`: no to every tag of the vocabulary."""
    random: bool = False
    """The source knows that the image was drawn at random."""
    partial: bool = False
    """Someone wrote down yeses alone: a tag without an answer is more often a no."""
    chosen: bool = False
    """The source knows that a model picked the image, which so stands for no others."""
    pointers: Mapping[str, tuple[Area, ...]] = field(default_factory=dict)
    """Where in the image the source shows each tag that has a yes."""
    area: Area | None = None
    """The region in shares of the image, where only the image's size can give its `box`."""
    other_paths: tuple[str, ...] = ()
    """Further ways in which the source names the image, less trusted than `path`."""
    digest: bytes | None = None
    """The picture's identity, which outranks its path."""
    exported: bool = False
    """fewtag wrote the row, from answers that the collection may still hold."""


@dataclass
class LabelSet:
    """One source of labels, read but not yet matched with the folder."""

    rows: list[LabelRow]
    tags: list[str]
    """Every tag that the source covers, including those with no yes."""
    problems: list[Problem] = field(default_factory=list)
    """Rows that could not be used."""
    implies_no: bool = True
    """Whether listing an image says no to the tags that its row leaves out."""
    remarks: list[str] = field(default_factory=list)
    """How it was read, where a person may have meant otherwise."""
    reading: str = ""
    """The format that it was taken for, or what each column served as."""
    blanks: list[LabelRow] = field(default_factory=list)
    """Items that it names without an answer; of regions, images that have none."""
    one_of: list[str] = field(default_factory=list)
    """The tags of whose children it gives each item at most one."""
    any_of: list[str] = field(default_factory=list)
    """The tags of whose children it gives some item several."""
    whole_vocabulary: bool = False
    """A row that is not `partial` lists all that apply, as in a column of species."""
    headings: tuple[str, ...] = ()
    """Of a table: the heading of its images, and then those of any lists of tags."""


class Answer(NamedTuple):
    """A person's current answer for one item and tag."""

    path: str
    box: Box | None
    tag: str
    value: bool
    source: str
    random: bool
    partial: bool = False
    """The item is listed by a source of yeses alone."""


class GivenTag(NamedTuple):
    """A tag on an item. `confidence` is the model's probability, whoever gave the tag."""

    name: str
    confidence: float
    by_person: bool


class Place(NamedTuple):
    """Where the evidence for a tag lies: a box of the upright photo, and its second or page."""

    box: Box
    time: float | None = None

    def in_file(self, pages: int) -> tuple[Box, float | None, int | None]:
        """Its `where`, `when` and `page`, in a file with so many pages."""
        return (self.box, None, round(self.time or 1)) if pages > 1 else (self.box, self.time, None)


class LocatedTag(NamedTuple):
    """A `GivenTag`, with the evidence for it if it is a guess and the model looks at patches."""

    name: str
    confidence: float
    by_person: bool
    where: Box | None = None
    when: float | None = None
    """The second, in a clip."""
    page: int | None = None
    """Counted from 1, in a file that has several."""


def written_confidence(tag: GivenTag | LocatedTag) -> float:
    """Six digits. A guess stays below 1, which many formats keep for a person's answer."""
    return min(float(f"{tag.confidence:.6g}"), 1 if tag.by_person else 0.999999)


class TaggedItem(NamedTuple):
    """The tags of one file, or of one region of it. `size` is the upright width and height."""

    path: str
    box: Box | None
    size: tuple[int, int]
    tags: tuple[GivenTag | LocatedTag, ...]
    unsure: tuple[GivenTag, ...] = ()
    """Guesses that a strict threshold holds back, likeliest first. With one, it is not empty."""
