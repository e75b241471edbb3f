"""Which of the model's guesses are kept out of people's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below
from fewtag.core.records import GivenTag, TaggedItem
from fewtag.core.tags import ancestors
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


@dataclass(frozen=True)
class Withholding:
    predictions: Predictions
    reasons: dict[str, str]
    """By tag, why its guesses are withheld."""
    excluded: frozenset[str]
    """Tags that are not written at all, whoever gave them."""

    def items(self) -> Iterator[TaggedItem]:
        """Every file, with the tags that may be written for it."""
        model, withheld = self.predictions.model, self.reasons
        thresholds = dict(zip(model.names, model.thresholds.tolist(), strict=True))
        for item in self.predictions.tagged():
            given = [GivenTag(*tag[:3]) for tag in item.tags]
            kept = [tag for tag in given if tag.by_person or tag.name not in withheld]
            if len(kept) < len(given):
                dropped = [tag for tag in given if tag not in kept]
                kept = _without_raised_parents(kept, dropped, thresholds)
            yield item._replace(tags=tuple(tag for tag in kept if tag.name not in self.excluded))


def withholding(job: ExportJob, include: Sequence[str]) -> Withholding:
    """`include` overrides validation for a tag."""
    workspace, predictions = job.workspace, job.predictions
    model, vocabulary = predictions.model, workspace.vocabulary
    for name in (*include, *job.exclude_tags):
        if vocabulary.find(name) is None:
            raise InputError(f"there is no tag '{name}'")
    wanted, excluded = set(map(vocabulary.find, include)), set(model.names).difference(job.tags)
    settled = excluded.union(tag.name for tag in vocabulary.active() if tag.id in wanted)
    met = set(_met_in_photos(predictions))
    if workspace.options.fixed_model and not model.rankings:
        met.clear()  # A model file that is older than the rankings.
    reasons = {
        name: why
        for name, quality in zip(model.names, model.quality.tags, strict=True)
        if name not in settled and (why := _doubt(quality, model.rankings.get(name), name in met))
    }
    unfit = (model.names[tag] for tag in model.unfit_names)
    reasons |= {name: _UNFIT for name in unfit if name not in settled}
    return Withholding(predictions, reasons, frozenset(excluded))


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


def _without_raised_parents(
    kept: list[GivenTag], dropped: Sequence[GivenTag], thresholds: dict[str, float]
) -> list[GivenTag]:
    """A parent is given wherever a child is, so a withheld guess takes such a parent with it."""
    for tag in sorted(kept, key=lambda tag: -len(ancestors(tag.name))):
        below = [other.confidence for other in dropped if is_below(other.name, tag.name)]
        if tag.by_person or not below or any(is_below(other.name, tag.name) for other in kept):
            continue
        if tag.confidence <= max(below) or tag.confidence < thresholds[tag.name]:
            kept = [other for other in kept if other is not tag]
    return kept
