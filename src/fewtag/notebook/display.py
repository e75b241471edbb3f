"""Results that Jupyter shows as thumbnails and tables. Nothing is drawn until it asks."""

import base64
import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box, GivenTag, LocatedTag, TaggedItem
from fewtag.images.pictures.thumbnails import thumbnail
from fewtag.images.rendering import Rendering
from fewtag.images.stacks.opening import Source
from fewtag.index.reading import FileTask
from fewtag.learn.records import Quality
from fewtag.pipeline.discovering import Member, by_cluster
from fewtag.pipeline.evaluating import Evaluation
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.searching import Match
from fewtag.pipeline.suggesting import Suggestion
from fewtag.pipeline.unusual import Unusual
from fewtag.project.workspace import Workspace

MOST_PICTURES = 24
_SIDE = 144

Record = TypeVar("Record")
_Scored = TypeVar("_Scored", Match, Unusual)


class _Figure(NamedTuple):
    name: str
    source: Source
    box: Box | None
    lines: Sequence[tuple[str, str]]
    """Each a text, and a figure beside it."""


class _ShownList(list[Any]):
    """Pickled, it is a plain list, so that no image travels with it."""

    def __init__(
        self, values: Iterable[Any], figures: Sequence[_Figure], total: int, rendering: Rendering
    ) -> None:
        super().__init__(values)
        self._figures, self._total, self._rendering = figures, total, rendering

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _repr_html_(self) -> str:
        return _gallery(self._figures, self._total, self._rendering)


class _ShownPredictions(Iterator[TaggedItem]):
    """Showing it uses none of it up."""

    def __init__(self, folder: Path, predictions: Predictions, evidence: bool) -> None:
        self._folder, self._predictions = folder, predictions
        self._items = predictions.tagged(evidence=evidence)

    def __next__(self) -> TaggedItem:
        return next(self._items)

    def _repr_html_(self) -> str:
        figures = [
            _Figure(item.path, self._folder / item.path, item.box, _tag_lines(item.tags))
            for item in islice(self._predictions.tagged(), MOST_PICTURES)
        ]
        table = self._predictions.table
        return _gallery(figures, len(table.line_rows), table.rendering)


def shown_predictions(
    folder: Path, predictions: Predictions, *, evidence: bool
) -> Iterator[TaggedItem]:
    return _ShownPredictions(folder, predictions, evidence)


def shown_tags(
    names: list[Any],
    first: Sequence[FileTask],
    given: Sequence[Sequence[GivenTag]],
    rendering: Rendering,
) -> list[Any]:
    """A tagger's result, with the first of its images."""
    figures = [
        _Figure(task.path, task.source(Path()), None, _tag_lines(tags))
        for task, tags in zip(first, given, strict=False)
    ]
    return _ShownList(names, figures, len(given), rendering)


def shown_matches(workspace: Workspace, matches: list[_Scored]) -> list[_Scored]:
    figures = [
        _Figure(
            match.path, workspace.folder / match.path, match.box, [("score", f"{match.score:.2f}")]
        )
        for match in matches[:MOST_PICTURES]
    ]
    return _ShownList(matches, figures, len(matches), workspace.rendering)


def shown_members(workspace: Workspace, members: list[Member]) -> list[Member]:
    """The most typical few of each cluster."""
    clusters = by_cluster(members)[: 3 * MOST_PICTURES]
    each = 3 * MOST_PICTURES // max(len(clusters), 12)
    figures = [
        _Figure(x.path, workspace.folder / x.path, x.box, [(f"cluster {x.cluster}", x.name or "")])
        for cluster in clusters
        for x in cluster[:each]
    ]
    return _ShownList(members, figures, len(figures), workspace.rendering)


def shown_suggestions(workspace: Workspace, picks: list[Suggestion]) -> list[Suggestion]:
    """All of them, as they are there to be labelled."""
    figures = [_Figure(pick.path, workspace.folder / pick.path, pick.box, []) for pick in picks]
    return _ShownList(picks, figures, len(picks), workspace.rendering)


def shown_quality(quality: Quality, names: Sequence[str]) -> Quality:
    return _with_html(quality, partial(_render, "quality", quality, names))


def shown_evaluation(evaluation: Evaluation) -> Evaluation:
    return _with_html(evaluation, partial(_render, "evaluation", evaluation))


def _with_html(record: Record, html: Callable[[], str]) -> Record:
    """A copy of a frozen dataclass that has the same type and fields, and equals it."""
    shown = copy.copy(record)
    vars(shown)["_repr_html_"] = html
    return shown


def _tag_lines(tags: Sequence[GivenTag | LocatedTag]) -> list[tuple[str, str]]:
    lines = [(tag.name, "label" if tag.by_person else f"{tag.confidence:.0%}") for tag in tags]
    return lines or [("", "no tag")]


def _gallery(figures: Sequence[_Figure], total: int, rendering: Rendering) -> str:
    return _render(
        "gallery", [(figure, _picture(figure, rendering)) for figure in figures], total, _SIDE
    )


def _picture(figure: _Figure, rendering: Rendering) -> str:
    """A base64 JPEG; empty for a file that can no longer be read."""
    try:
        jpeg = thumbnail(figure.source, _SIDE, figure.box, 0, rendering, figure.name)
    except UnreadableImageError:
        return ""
    return base64.b64encode(jpeg).decode()


def _render(macro: str, *arguments: Any) -> str:
    return str(getattr(_macros(), macro)(*arguments))


@cache
def _macros() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("fewtag.notebook", "")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return templates.get_template("display.html").module
