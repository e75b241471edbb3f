"""Which of the model's guesses are kept out of people's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below
from fewtag.core.records import GivenTag, TaggedItem
from fewtag.core.tags import ancestors, tag_key
from fewtag.labels.imports.keywords import KEYWORDS
from fewtag.pipeline.predicting import Predictions
from fewtag.project.workspace import Workspace


@dataclass(frozen=True)
class Withholding:
    predictions: Predictions
    no_skill: list[str]
    """Tags that validation finds no better than chance."""
    unproven: list[str]
    """Keywords from the photos whose held-out yeses do not yet rank well above chance."""
    excluded: frozenset[str]
    """Tags that are not written at all, whoever gave them."""

    def items(self) -> Iterator[TaggedItem]:
        """Every file, with the tags that may be written for it."""
        model, withheld = self.predictions.model, {*self.no_skill, *self.unproven}
        thresholds = dict(zip(model.names, model.thresholds.tolist(), strict=True))
        for item in self.predictions.tagged():
            given = [GivenTag(*tag[:3]) for tag in item.tags]
            kept = [tag for tag in given if tag.by_person or tag.name not in withheld]
            if len(kept) < len(given):
                dropped = [tag for tag in given if tag not in kept]
                kept = _without_raised_parents(kept, dropped, thresholds)
            yield item._replace(tags=tuple(tag for tag in kept if tag.name not in self.excluded))


def withholding(
    workspace: Workspace, predictions: Predictions, include: Sequence[str], exclude: Sequence[str]
) -> Withholding:
    """`include` overrides validation for a tag, and `exclude` leaves out a whole branch."""
    model, vocabulary = predictions.model, workspace.vocabulary
    for name in (*include, *exclude):
        if vocabulary.find(name) is None:
            raise InputError(f"there is no tag '{name}'")
    wanted, unwanted = ({vocabulary.find(name) for name in names} for names in (include, exclude))
    ids = {tag.name: tag.id for tag in vocabulary.active()}
    roots = {*map(tag_key, exclude), *(tag_key(name) for name in ids if ids[name] in unwanted)}
    excluded = {n for n in model.names if roots.intersection(map(tag_key, [n, *ancestors(n)]))}
    settled = excluded.union(name for name in ids if ids[name] in wanted)
    no_skill = [name for name in model.no_skill if name not in settled]
    proven = {name for name, ranking in model.rankings.items() if ranking.is_above_chance}
    if workspace.options.fixed_model and not model.rankings:
        proven = set(model.names)  # A model file that is older than this test.
    settled |= proven.union(no_skill)
    unproven = [name for name in _met_in_photos(predictions) if name not in settled]
    return Withholding(predictions, no_skill, unproven, frozenset(excluded))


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
