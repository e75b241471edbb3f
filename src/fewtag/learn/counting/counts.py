"""Counts with 95% intervals, from probabilities and held-out answers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fewtag.core.exclusion import TagGroups
from fewtag.learn.counting.classes import Classes, as_classes
from fewtag.learn.counting.recalibration import Recalibration, recalibrate, slope_gradients
from fewtag.learn.counting.sampling import ELSEWHERE, Sampling
from fewtag.learn.counting.shares import Folders, adjust_to_folders
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.records import UNKNOWN

_FOLDER_DEVIATION = 0.2
"""In log odds: how far one folder's pictures may put a tag's probabilities off."""
_UNCHECKED_DEVIATION = 0.4
"""The same for the whole collection, if the labels are not typical of it."""
_UNSEEN = 0.2
"""In items: a variance for mistakes that the model thinks impossible."""
_UNCHECKED_REACH = 0.7
"""If no doubt was checked, a tag's share may be off by so many of its standard deviations."""
_UNSEEN_EMPTY = 3.0
"""In log odds: how far the model may underrate "no tag", if no label has shown it."""
_MOST_MISSING = 0.98


class Counts(NamedTuple):
    """Each is (1 + folders, tags), and starts with the whole collection."""

    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray


def estimate_counts(
    probabilities: np.ndarray,
    answers: np.ndarray,
    folders: Folders,
    reference: Reference,
    sampling: Sampling,
    groups: TagGroups,
    wanted: np.ndarray | None = None,
) -> Counts:
    """From (n, m) probabilities and people's answers, which count as they are.

    With `wanted` columns, the others may hold the answers alone.
    """
    guessed = np.zeros((3, 1 + len(folders.sizes), answers.shape[1]))
    for classes in as_classes(probabilities, answers, reference.answers, groups):
        if wanted is not None and not np.isin(classes.columns, wanted).any():
            continue
        possible = classes.possible(reference.answers)
        # A file that lacks a rare tag leaves it open on its tagged images, but not on its empty
        # ones. Without those images, the collection would seem emptier than it is.
        answered = (reference.answers[:, classes.columns] != UNKNOWN).mean(1)
        settled = (possible.sum(1) == 1) | (answered > 0.5)
        # A tag that has only yeses would seem to be everywhere.
        settled &= len(np.unique(possible[settled], axis=0)) > 1 or sampling.is_typical
        logs = classes.logs(reference.probabilities[settled])
        scaling = recalibrate(logs, possible[settled], reference.groups[settled], classes.tags)
        counter = _Counter(classes, scaling, probabilities, answers, folders)
        found = counter.counts(sampling if settled.any() else None)
        is_empty = ~classes.tags.any(1)
        if not (sampling.is_random or classes.is_group or possible[:, is_empty].any()):
            # Only tagged images were labelled, so the model may take empty ones for tagged.
            emptier = scaling._replace(offsets=scaling.offsets + _UNSEEN_EMPTY * is_empty)
            low = replace(counter, scaling=emptier).by_score(sampling).low
            found = found._replace(low=np.minimum(found.low, low))
        guessed[..., classes.columns] = found
    return Counts(*(guessed + with_total(folders.sums(answers == 1))))


def with_total(by_folder: np.ndarray) -> np.ndarray:
    return np.vstack([by_folder.sum(0), by_folder])


@dataclass
class _Counter:
    """Counts one set of classes, on the items that have no answer."""

    classes: Classes
    scaling: Recalibration
    probabilities: np.ndarray
    answers: np.ndarray
    folders: Folders

    def __post_init__(self) -> None:
        self._logs = self.classes.logs(self.probabilities)
        self._chances = self.scaling(self._logs, self.classes.possible(self.answers))
        self._is_open = self.answers[:, self.classes.columns] == UNKNOWN
        self._sizes = with_total(self.folders.sums(self._is_open))

    def counts(self, sampling: Sampling | None) -> Counts:
        """`sampling` is None if no answer has checked the probabilities."""
        if sampling is None:
            return self.by_score(ELSEWHERE)
        by_score = self.by_score(sampling)
        if sampling.is_random:
            return by_score
        # How other labels were picked is never certain, so the interval allows for both ways.
        by_class = self._with_interval(*self._moments(self.scaling.shares, sampling))
        return Counts(
            by_score.expected + sampling.by_class * (by_class.expected - by_score.expected),
            np.minimum(by_class.low, by_score.low),
            np.maximum(by_class.high, by_score.high),
        )

    def by_score(self, sampling: Sampling) -> Counts:
        """If the probabilities are as right for the other items as for the labelled ones."""
        return self._with_interval(*self._moments(None, sampling))

    def _moments(
        self, fitted_shares: np.ndarray | None, sampling: Sampling
    ) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances, by the delta method. See `adjust_to_folders` for the shares."""
        folders, scaling, tags = self.folders, self.scaling, self.classes.tags
        adjusted, prior = adjust_to_folders(self._chances, folders, fitted_shares)
        luck, by_slope = self._sensitivities(adjusted)
        # EM magnifies an error by the information on the shares that the probabilities lack.
        counts = folders.sums(adjusted) + prior
        complete = counts @ tags * (counts @ (1 - tags)) / counts.sum(1, keepdims=True)
        gains = 1 / (1 - np.minimum(luck / np.maximum(complete, 1e-9), _MOST_MISSING))
        own = with_total(gains * luck + (_FOLDER_DEVIATION * gains * luck) ** 2)
        by_offset, by_slope = with_total(gains * luck), with_total(gains * by_slope)
        if fitted_shares is None:
            # The total is then the sum of the probabilities, which EM only shares out.
            by_offset[0], by_slope[0] = (x.sum(0) for x in self._sensitivities(self._chances))
            own[0] = by_offset[0]
        expected = with_total(folders.sums(adjusted @ tags * self._is_open))
        deviation = 0 if sampling.is_typical else _UNCHECKED_DEVIATION
        variances = (
            own
            + (scaling.offset_variances + deviation**2) * by_offset**2
            + scaling.slope_variance * by_slope**2
            # Easy labels cannot show how far the model errs on hard images.
            + (_UNCHECKED_REACH * sampling.unchecked) ** 2 * expected * (self._sizes - expected)
        )
        return expected, variances

    def _sensitivities(self, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How each folder's count changes with a tag's offset, and with the slope."""
        by_tag = (chances @ self.classes.tags).clip(0, 1)
        by_offset = self.folders.sums(by_tag * (1 - by_tag))
        by_slope = self.folders.sums(slope_gradients(chances, self._logs) @ self.classes.tags)
        return by_offset, by_slope - self.scaling.pivots * by_offset

    def _with_interval(self, counts: np.ndarray, variances: np.ndarray) -> Counts:
        """By a beta distribution with that mean and variance, which stays between none and all."""
        room = self._sizes + 2 * _UNSEEN
        mean = (counts + _UNSEEN) / room
        weight = np.maximum(mean * (1 - mean) * room**2 / (variances + _UNSEEN) - 1, 0.5)
        levels = np.array([0.025, 0.975])[:, None, None]
        ends = betaincinv(weight * mean, weight * (1 - mean), levels)
        low, high = np.clip(np.rint(ends * room - _UNSEEN), 0, self._sizes)
        rounded = counts.round(1)
        return Counts(
            counts, np.minimum(low, np.floor(rounded)), np.maximum(high, np.ceil(rounded))
        )
