"""The images that are unlike anything labelled, and kinds of image that have no label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Box, Place, Tag
from fewtag.index.items import ItemTable
from fewtag.labels.current import CurrentLabels, current_labels
from fewtag.labels.ordinary import known_rows
from fewtag.learn.model.summary import Summary
from fewtag.learn.novelty.examples import MOST_ITEMS, UnusualScorer
from fewtag.learn.novelty.home import FEWEST_AT_HOME
from fewtag.learn.novelty.kinds import unlabelled_kind
from fewtag.learn.novelty.ranking import Basis, Ranking, rank_by_model, rank_unusual
from fewtag.learn.records import Quality, TagQuality
from fewtag.learn.scorer import Peak
from fewtag.pipeline.earlier_model import read_start
from fewtag.pipeline.kept_model import kept_model
from fewtag.pipeline.model import Model
from fewtag.project.workspace import Workspace

LOCATED = 200
"""So many of the most unusual images have their evidence located."""


class Unusual(NamedTuple):
    path: str
    box: Box | None
    score: float
    """In standard deviations above the mean of the unlabelled images."""
    where: Box | None = None
    when: float | None = None
    page: int | None = None
    """The part that is least like the labelled images: its pixels, and its second or page."""


@dataclass(frozen=True)
class UnusualRows:
    table: ItemTable
    ranking: Ranking
    labelled: int
    rows: np.ndarray
    """The unlabelled rows, the most unusual first."""

    @classmethod
    def of(cls, workspace: Workspace, labels: CurrentLabels, summary: Summary) -> "UnusualRows":
        table, (known, answers) = labels.table, known_rows(workspace, labels)
        saved = kept_model(workspace) if workspace.options.fixed_model else read_start(workspace)
        if saved and not len(known) and isinstance(scorer := saved.scorer, UnusualScorer):
            ranking = rank_by_model(table.features, scorer.scores, scorer.bank)
        elif saved and not len(known) and (home := saved.home):
            ranking = rank_by_model(table.features, lambda part: home.novelty(home.read(part)))
        else:
            ranking = rank_unusual(table.features, summary, known, answers)
        rows = np.setdiff1d(table.line_rows, known)
        rows = rows[np.argsort(-ranking.scores[rows], kind="stable")]
        return cls(table, ranking, len(known), rows)

    def peaks(self, rows: np.ndarray) -> list[Peak | None]:
        if not self.ranking.bank:
            return [None] * len(rows)
        return [*self.ranking.bank.evidence(self.table.features.take(rows))]

    def listed(self, n: int | None) -> list[Unusual]:
        """A line for each file, so copies of one picture follow each other."""
        table, scores, found = self.table, self.ranking.scores, list[Unusual]()
        paths: dict[int, list[str]] = {}
        for path, row in zip(table.line_paths, table.line_rows.tolist(), strict=True):
            paths.setdefault(row, []).append(path)
        rows = self.rows[:n]
        peaks = dict(zip(rows.tolist(), self.peaks(rows[:LOCATED]), strict=False))
        for row in rows.tolist():
            peak, pages = peaks.get(row), table.files[row].pages
            place = Place(table.box_of(row, peak[0]), peak[1]).in_file(pages) if peak else ()
            score, box = round(float(scores[row]), 4), table.items[row].box
            found += [Unusual(path, box, score, *place) for path in paths[row]]
        return found[:n]


def model_of_examples(workspace: Workspace, table: ItemTable) -> Model:
    """For a collection whose labels are all `(none)`: a model with the one tag `unusual`."""
    options, known = workspace.options, known_rows(workspace, current_labels(workspace, table))[0]
    good = table.features.take(known[:MOST_ITEMS])
    if len(good) < FEWEST_AT_HOME:
        raise InputError(
            f"a model without tags needs {FEWEST_AT_HOME} different good examples, labelled "
            f"(none), and there are {len(good)}"
        )
    rest = table.features.take(np.setdiff1d(table.line_rows, known)[:MOST_ITEMS])
    return Model(
        encoder=options.encoder,
        dtype=options.dtype,
        dimensions=table.vectors.shape[1],
        codebook=workspace.encoder.codebook or {},
        method=options.method,
        settings={},
        tags=[Tag("unusual")],
        scorer=UnusualScorer.of(good, rest, options.seed),
        thresholds=np.array([0.5]),
        quality=Quality(None, "No estimate: it knows only good examples.", [TagQuality()]),
        detail=workspace.detail,
        rendering=table.rendering,
        learned_from=table.fingerprints[known[:MOST_ITEMS]],
    )


def kind_without_label(workspace: Workspace, labels: CurrentLabels, summary: Summary) -> np.ndarray:
    """Some rows of a kind that the labelled classes seem to lack, the most typical first."""
    if Basis.of(labels.values) is not Basis.CLASSES:
        return labels.rows[:0]
    table = labels.table
    rows = unlabelled_kind(summary.points(table.features), labels.rows, workspace.options.seed)
    return rows[np.isin(rows, table.line_rows)]
