"""What a run did, as its summary and its report tell it."""

from dataclasses import dataclass

from fewtag.collection.labels.answers import Conflict
from fewtag.collection.labels.imports.storing import ImportReport
from fewtag.core.records import Problem
from fewtag.learn.records import Quality
from fewtag.store.log import Source


@dataclass(frozen=True)
class Outcome:
    images: int
    regions: int | None
    encoded: int
    cached: int
    labelled: int
    given: dict[str, int]
    """For every tag, the lines of the output that have it."""
    untagged: int
    no_skill: list[str]
    no_evidence: list[str]
    """Tags with neither a yes nor a name that is read, which are given to nothing."""
    groups: dict[str, list[str]]
    looks_single_label: bool
    sources: list[Source]
    imports: list[ImportReport]
    skipped: list[Problem]
    unmatched: list[Problem]
    warnings: list[Problem]
    conflicts: list[Conflict]
    quality: Quality
    seconds: float
