"""What a run did, as its summary and its report tell it."""

from dataclasses import dataclass
from typing import Any, Self

from fewtag.core.records import Problem
from fewtag.index.windows import KindShown
from fewtag.labels.answers import Conflict
from fewtag.labels.imports.storing import ImportReport
from fewtag.learn.evaluation.promise import Promise
from fewtag.learn.records import Quality
from fewtag.pipeline.drift import Drift
from fewtag.pipeline.model import quality_from
from fewtag.pipeline.rounds import Round
from fewtag.store.log import Source


@dataclass(frozen=True)
class RunTally:
    """What follows from the images, the answers and the model. A repeat of the run reuses it."""

    images: int
    regions: int | None
    labelled: int
    given: dict[str, int]
    """For every tag, the lines of the output that have it."""
    untagged: int
    unsure: int
    """Lines with a guess that is neither given nor ruled out."""
    no_skill: list[str]
    no_evidence: list[str]
    """Tags with neither a yes nor a name that is read, which are given to nothing."""
    unfit_names: list[str]
    """Tags that rest on a name alone, where names say little about the pictures."""
    groups: dict[str, list[str]]
    looks_single_label: bool
    only_normal: bool
    """Images are labelled, and none of them has a tag."""
    new_kind: list[str]
    """Examples of a kind of image that seems to have no label."""
    drift: Drift | None
    skipped: list[Problem]
    warnings: list[Problem]
    conflicts: list[Conflict]
    quality: Quality
    kinds: list[KindShown]
    pages: str
    """What became of the files that have several, in words."""
    promise: Promise | None

    @property
    def not_yet_shown(self) -> list[str]:
        tags = zip(self.given, self.quality.tags, strict=True)
        return [name for name, quality in tags if quality.is_unproven]

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        records: dict[str, Any] = {
            "drift": saved["drift"] and Drift(**saved["drift"]),
            "skipped": list(map(Problem._make, saved["skipped"])),
            "warnings": list(map(Problem._make, saved["warnings"])),
            "conflicts": list(map(Conflict._make, saved["conflicts"])),
            "kinds": list(map(KindShown._make, saved["kinds"])),
            "quality": quality_from(saved["quality"]),
            "promise": saved["promise"] and Promise(**saved["promise"]),
        }
        return cls(**(saved | records))


@dataclass(frozen=True)
class Outcome(RunTally):
    """Its `skipped` and `warnings` also hold what scanning and reading the labels found."""

    encoded: int
    cached: int
    sources: list[Source]
    imports: list[ImportReport]
    unmatched: list[Problem]
    seconds: float
    rounds: list[Round]
