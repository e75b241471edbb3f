"""What the model thinks of each tag: all at once after a fit, or one alone in a moment."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewtag.collection.modelling.model import Model
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.workspace import Workspace
from fewtag.core.records import Tag
from fewtag.learn.default.fitting import fit_auto
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.linear import LinearScorer
from fewtag.learn.names import describe_names
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.review.live.current_labels import CurrentLabels
from fewtag.review.live.item_index import ItemIndex
from fewtag.review.live.shortlists import Scored, Shortlist, make_shortlists

FIRST_LOOK = 40_000
"""A new tag's first guesses come from at most so many rows. The next full fit sees them all."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model of one tag."""

    score: Callable[[np.ndarray], np.ndarray]
    """Vectors to probabilities."""
    threshold: float
    """The model's own, whatever a person has set."""
    shortlist: Shortlist
    taught: bytes
    """The digest of the answers that it learned from."""


def survey(
    workspace: Workspace,
    index: ItemIndex,
    model: Model,
    thresholded: Model,
    standing: CurrentLabels,
) -> tuple[dict[Tag, Predictor], dict[str, int]]:
    """Score every row: a predictor for each tag, and the number of items that are given it."""
    predictions = Predictions(index.table, thresholded, standing.answers)
    given = np.zeros(len(model.tags), int)

    def score(rows: np.ndarray) -> Scored:
        probabilities, answers = model.probabilities(index.table.vectors[rows]), standing.at(rows)
        given[:] += predictions.decide(probabilities, answers).sum(axis=0)
        workspace.progress.advance(len(rows))
        return Scored(rows, probabilities, answers)

    workspace.progress.start("Tagging", len(index.shuffled))
    shortlists = make_shortlists(index.shuffled, score, thresholded.thresholds)
    predictors = {
        tag: Predictor(
            partial(_score_column, model, column),
            float(model.thresholds[column]),
            shortlists[column],
            standing.digest(column),
        )
        for column, tag in enumerate(model.tags)
    }
    return predictors, dict(zip(model.names, given.tolist(), strict=True))


def fit_alone(
    workspace: Workspace,
    index: ItemIndex,
    standing: CurrentLabels,
    tag: Tag,
    earlier: Predictor | None,
) -> Predictor:
    """Fit one tag without the others, to stand in until they have all been fitted again."""
    summary, options, vectors = index.summary, workspace.options, index.table.vectors
    assert summary is not None
    column, answers = standing.column(tag.name), standing.answers
    telling = (standing.values[:, column] != UNKNOWN) | answers.partial[standing.places]
    places = standing.places[telling]
    evidence = Evidence(
        vectors[standing.rows[telling]].astype(np.float32),
        standing.values[telling, column, None],
        np.arange(len(places)),
        answers.random[places],
        answers.chosen[places],
        answers.partial[places],
    )
    names = describe_names([tag], workspace.embed) if workspace.uses_names else None
    fit = fit_auto(evidence, summary, names, seed=options.seed, validate=False)
    thresholds = choose_thresholds(
        fit, evidence, summary.sample, min_precision=options.min_precision
    )

    def score(rows: np.ndarray) -> Scored:
        probabilities = fit.scorer.probabilities(vectors[rows])
        return Scored(rows, probabilities, standing.at(rows, column)[:, None])

    if earlier:
        rows = earlier.shortlist.rows
        shortlist = Shortlist(rows, score(rows).probabilities[:, 0])
    else:
        (shortlist,) = make_shortlists(index.shuffled[:FIRST_LOOK], score, thresholds)
    return Predictor(
        lambda vectors: fit.scorer.probabilities(vectors)[:, 0],
        float(thresholds[0]),
        shortlist,
        standing.digest(column),
    )


def _score_column(model: Model, column: int, vectors: np.ndarray) -> np.ndarray:
    is_parent = any(parent == column for _, parent in model.lines)
    if isinstance(model.scorer, LinearScorer) and not is_parent:
        return model.scorer.column(column).probabilities(vectors)[:, 0]
    return model.probabilities(vectors)[:, column]
