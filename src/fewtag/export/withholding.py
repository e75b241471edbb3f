"""Which of the model's guesses no export gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fewtag.core.tags import tag_key
from fewtag.export.job import ExportJob
from fewtag.labels.imports.keywords import KEYWORDS
from fewtag.learn.evaluation.positive_unlabelled import YesRanking
from fewtag.learn.records import TagQuality
from fewtag.pipeline.predicting import Predictions

_LEAST_PRECISION = 0.5
_LEAST_LOWER_BOUND = 0.25
"""For a precision that counts every photo whose owner left the keyword out as a mistake."""
_NO_SKILL = "validation shows no skill"
_NOT_YET = "their skill is not yet shown"
_UNPROVEN = "too few of their examples rank well above chance"
_UNFIT = "they have no labelled example, and their names say little about these pictures"
_LOOKALIKE = "validation cannot tell them from a similar tag"
_IMPRECISE = "too many of their guesses were wrong in validation"


@dataclass(frozen=True, eq=False)
class Withholding(Predictions):
    """Predictions in which the guesses at some tags are unsure, and not given."""

    reasons: dict[str, str] = field(default_factory=dict)
    """By tag, why its guesses are withheld."""
    are_keywords: bool = False
    """A keyword names its parents, so a withheld one need not be given beside its child."""

    def verdicts(
        self, probabilities: np.ndarray, answers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        model, (given, unsure) = self.model, super().verdicts(probabilities, answers)
        guessed = given & (answers != 1)
        withheld = guessed & [name in self.reasons for name in model.names]
        # A parent is given wherever a child is, so a withheld guess takes such a parent with it.
        below = model.hierarchy.raise_parents(probabilities * withheld)
        is_raised = (probabilities <= below) | (probabilities < model.thresholds)
        dropped = withheld | (guessed & model.hierarchy.raise_parents(withheld.copy()) & is_raised)
        kept = model.hierarchy.raise_parents(given & ~dropped)
        return kept & ~withheld if self.are_keywords else kept, unsure | (given & ~kept)


def withholding(job: ExportJob, include: Sequence[str], *, are_keywords: bool) -> Withholding:
    """`include` overrides validation for a tag."""
    workspace, predictions = job.workspace, job.predictions
    model, settled = predictions.model, job.keys_of(include)
    doubted = {name for name in job.tags if tag_key(name) not in settled}
    met = set(_met_in_photos(predictions))
    if workspace.options.fixed_model and not model.rankings:
        met.clear()  # A model file that is older than the rankings.
    reasons = {
        name: why
        for name, quality in zip(model.names, model.quality.tags, strict=True)
        if name in doubted and (why := _doubt(quality, model.rankings.get(name), name in met))
    }
    unfit = (model.names[tag] for tag in model.unfit_names)
    reasons |= {name: _UNFIT for name in unfit if name in doubted}
    return Withholding(model, predictions.labels, predictions.threads, reasons, are_keywords)


def _doubt(quality: TagQuality, ranking: YesRanking | None, is_from_keywords: bool) -> str | None:
    ranking = ranking or YesRanking(is_above_chance=False, least_precision=None)
    if quality.has_skill is False:
        return _NO_SKILL
    if is_from_keywords and not ranking.is_above_chance:
        return _UNPROVEN
    if quality.is_unproven:
        return _NOT_YET
    if ranking.lookalikes:
        return _LOOKALIKE
    if quality.precision:
        return _IMPRECISE if quality.precision.value < _LEAST_PRECISION else None
    if quality.agreed_precision is not None and not quality.is_harsh:
        return _IMPRECISE if quality.agreed_precision < _LEAST_PRECISION else None
    bound = ranking.least_precision
    return _IMPRECISE if bound is not None and bound < _LEAST_LOWER_BOUND else None


def _met_in_photos(predictions: Predictions) -> list[str]:
    answers = predictions.labels.answers
    places = [place for place, action in enumerate(answers.actions) if action.source == KEYWORDS]
    if not places:
        return []
    from_keywords = np.isin(answers.strength % len(answers.actions), places) & (answers.values == 1)
    return [answers.tags[column] for column in np.flatnonzero(from_keywords.any(axis=0))]
