"""What a run is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewtag.labels.imports.reading import FOLDERS, KEYWORDS


@dataclass(frozen=True)
class Request:
    """The flags of `fewtag tag` that are not a `Collection`'s own."""

    output: Path
    scores: Path | None = None
    report: Path | None = None
    """The caller of the run provides for writing it."""
    save_model: Path | None = None
    model: Path | None = None
    keep_learning: bool | None = None
    """Whether fits start from `model`. None leaves it as it was."""
    asked: Mapping[str, str | None] = field(default_factory=dict)
    """The encoder, method and detail that were named, which a saved model must agree with."""
    labels: Sequence[str] = ()
    tags: Path | None = None
    only_tags: bool | None = None
    """False is `--all-tags`, and None leaves it as it was."""
    partial: bool | None = None
    single_label: bool | None = None
    one_of: Sequence[str] = ()
    any_of: Sequence[str] = ()
    regions: Path | None = None
    encoding: str | None = None
    separator: str | None = None
    columns: str | None = None
    region_confidence: float | None = None
    bom: bool = False
    names: bool = True
    min_precision: float | None = None
    exclude: Sequence[str] = ()
    limit: int | None = None
    scheduler: str | None = None

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.output, self.scores, self.report, self.save_model) if path]

    @property
    def inputs(self) -> list[Path]:
        files = [Path(source) for source in self.labels if source not in (KEYWORDS, FOLDERS)]
        return [*files, *filter(None, (self.tags, self.regions, self.model))]
