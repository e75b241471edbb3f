"""What an export of keywords, or its undo, tells its caller."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fewtag.core.records import FoundFile, Problem


class SidecarChange(NamedTuple):
    """A file that was created, rewritten or deleted, with the keywords that it gained and lost."""

    sidecar: str
    """Its path. Where keywords are embedded, that can be an image's."""
    added: list[str]
    removed: list[str]


@dataclass
class SidecarReport:
    """What an export or an undo did or, in a dry run, would do."""

    changes: list[SidecarChange] = field(default_factory=list)
    unchanged: int = 0
    """Files that needed no change, and images that needed no sidecar."""
    declined: int = 0
    """Keywords not written again, because somebody removed them after an earlier export."""
    problems: list[Problem] = field(default_factory=list)
    failed: int = 0
    """How many of the `problems` are writes that failed."""
    remaining: list[Problem] = field(default_factory=list)
    """What an undo could not take back, or kept because nothing else holds it."""
    holding: dict[str, list[str]] = field(default_factory=dict, repr=False)
    """For each image that was looked at, fewtag's keywords that its files hold afterwards."""
    rewritten: list[tuple[FoundFile, FoundFile]] = field(
        default_factory=list, repr=False, compare=False
    )
    """Each image that keywords went into or out of, before and after."""
