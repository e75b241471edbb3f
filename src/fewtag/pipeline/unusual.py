"""The images that are unlike anything labelled, and kinds of image that have no label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtag.core.records import Box, Place
from fewtag.index.items import ItemTable
from fewtag.labels.current import CurrentLabels
from fewtag.labels.ordinary import known_rows
from fewtag.learn.model.summary import Summary
from fewtag.learn.novelty.kinds import unlabelled_kind
from fewtag.learn.novelty.ranking import Basis, Ranking, rank_by_home, rank_unusual
from fewtag.learn.scorer import Peak
from fewtag.pipeline.earlier_model import read_start
from fewtag.pipeline.kept_model import kept_model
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
        if saved and saved.home and not len(known):
            ranking = rank_by_home(table.features, saved.home)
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


def kind_without_label(workspace: Workspace, labels: CurrentLabels, summary: Summary) -> np.ndarray:
    """Some rows of a kind that the labelled classes seem to lack, the most typical first."""
    if Basis.of(labels.values) is not Basis.CLASSES:
        return labels.rows[:0]
    table = labels.table
    rows = unlabelled_kind(summary.points(table.features), labels.rows, workspace.options.seed)
    return rows[np.isin(rows, table.line_rows)]
