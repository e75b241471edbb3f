"""What the report shows: example pictures for each tag, and what each kind of evidence added."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtag.core.records import Area, Box
from fewtag.index.items import ItemTable
from fewtag.learn.evaluation.confusion import Confusion
from fewtag.learn.model.explanation import Explanation, explain
from fewtag.learn.records import TagQuality
from fewtag.learn.space import chunks
from fewtag.pipeline.counting import TagCounts, counts_to_plot
from fewtag.pipeline.estimating import held_out_confusions
from fewtag.pipeline.evidence import Spot, item_box, spots
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.searching import matches_at

PICTURES = 1_800
"""About as many as a report holds: with many tags, each shows fewer."""
_MOST_IN_A_ROW, _FEWEST_IN_A_ROW = 8, 2


class Shown(NamedTuple):
    """A picture of the report, its width and height, and the evidence for a tag in it."""

    path: str
    box: Box | None
    score: float
    size: tuple[int, int]
    where: Area | None
    when: float | None
    pages: int
    given: bool = False


@dataclass(frozen=True)
class TagStory:
    name: str
    yeses: int
    noes: int
    threshold: float
    quality: TagQuality
    examples: list[Shown]
    """Labelled with the tag."""
    best: list[Shown]
    borderline: list[Shown]
    """Unlabelled, and nearest to the threshold on either side."""


@dataclass(frozen=True)
class Story:
    tags: list[TagStory]
    confusions: list[Confusion]
    """For each group of classes, over the labelled items while they were held out."""
    topics: list[list[Shown]]
    """For the method rsslda: the images in which each topic is strongest."""
    explanation: Explanation | None
    why_no_explanation: str
    counts: TagCounts

    @property
    def has_evidence(self) -> bool:
        return any(shown.where for tag in self.tags for shown in (*tag.examples, *tag.best))


def tell(pipeline: Pipeline) -> Story:
    predictions = pipeline.predictions()
    model, table = predictions.model, predictions.table
    per_row = int(np.clip(PICTURES // (3 * len(model.tags)), _FEWEST_IN_A_ROW, _MOST_IN_A_ROW))

    def topic_shares(rows: np.ndarray) -> np.ndarray:
        return model.scorer.topic_shares(table.features.take(rows))

    topics = [
        _shown(table, rows, topic_shares(rows)[:, topic], [Spot()] * len(rows))
        for topic, rows in enumerate(_top_rows(table, _MOST_IN_A_ROW, topic_shares))
    ]
    stories = _tag_stories(predictions, per_row)
    confusions, counts = held_out_confusions(model), counts_to_plot(predictions)
    return Story(stories, confusions, topics, *_explanation(pipeline), counts)


def _tag_stories(predictions: Predictions, per_row: int) -> list[TagStory]:
    model, table, m = predictions.model, predictions.table, len(predictions.model.tags)

    def merits(rows: np.ndarray) -> np.ndarray:
        """Columns for the best, those just above the threshold, and those just below it."""
        probabilities = predictions.probabilities(rows)
        gap, unanswered = probabilities - model.borders, predictions.labels.at(rows) < 0
        unanswered[:, model.no_evidence] = False
        above, below = unanswered & (gap >= 0), unanswered & (gap < 0)
        kinds = ((above, probabilities), (above, -gap), (below, gap))
        return np.hstack([np.where(fits, merit, -np.inf) for fits, merit in kinds])

    top = _top_rows(table, per_row, merits)
    labelled, answers, stories = predictions.labels.rows, predictions.labels.values, []
    for tag, name in enumerate(model.names):
        best = top[tag]
        above = top[m + tag][~np.isin(top[m + tag], best)][: per_row // 2]
        borderline = np.concatenate([above[::-1], top[2 * m + tag]])[:per_row]
        yeses = labelled[answers[:, tag] == 1]
        examples, shown_best, shown_borderline = (
            _with_evidence(predictions, rows, tag) if len(rows) else []
            for rows in (yeses[:per_row], best, borderline)
        )
        stories.append(
            TagStory(
                name=name,
                yeses=len(yeses),
                noes=int((answers[:, tag] == 0).sum()),
                threshold=float(model.thresholds[tag]),
                quality=model.quality.tags[tag],
                examples=examples,
                best=shown_best,
                borderline=shown_borderline,
            )
        )
    return stories


def _with_evidence(predictions: Predictions, rows: np.ndarray, tag: int) -> list[Shown]:
    chances, given = (values[:, tag] for values in predictions.guesses(rows))
    shown = _shown(predictions.table, rows, chances, spots(predictions, rows, tag))
    return [one._replace(given=its) for one, its in zip(shown, given.tolist(), strict=True)]


def _shown(
    table: ItemTable, rows: np.ndarray, scores: np.ndarray, evidence: Sequence[Spot]
) -> list[Shown]:
    boxes, found = (item_box(table, row) for row in rows), matches_at(table, rows, scores)
    return [
        Shown(*match, (box.xmax - box.xmin, box.ymax - box.ymin), *spot, table.files[row].pages)
        for row, match, box, spot in zip(rows, found, boxes, evidence, strict=True)
    ]


def _top_rows(
    table: ItemTable, n: int, merits: Callable[[np.ndarray], np.ndarray]
) -> list[np.ndarray]:
    """For each column of `merits`, the n rows with the highest finite value, a chunk at a time."""
    everything, best = np.arange(len(table.items)), np.empty(0, int)
    for part in chunks(len(everything)):
        rows = np.union1d(best, everything[part])
        values = merits(rows)
        order = np.argsort(-values, axis=0, kind="stable")[:n]
        best, finite = rows[order], np.isfinite(np.take_along_axis(values, order, 0))
    return [column[kept] for column, kept in zip(best.T, finite.T, strict=True)]


def _explanation(pipeline: Pipeline) -> tuple[Explanation | None, str]:
    options = pipeline.workspace.options
    if options.fixed_model:
        return None, "The model came from a file, and was not fitted to this folder."
    if options.earlier_model:
        return None, "The model went on learning from one that came from a file."
    if options.method != "auto":
        return None, f"This is worked out for the method auto, not for {options.method}."
    trained = pipeline.trained()
    explanation = explain(
        trained.labels.evidence,
        trained.summary.vectors,
        trained.names,
        seed=options.seed,
        propagation=trained.model.settings["propagation"],
    )
    return explanation, "It needs 10 different labelled images, and a tag with a yes and a no."
