"""Counts with 95% intervals, from probabilities and held-out answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fewtag.core.exclusion import TagGroups
from fewtag.learn.counting.classes import Classes, as_classes
from fewtag.learn.counting.recalibration import Recalibration, recalibrate, slope_gradients
from fewtag.learn.counting.sampling import Sampling
from fewtag.learn.counting.shares import Folders, adjust_to_folders, prior_strength
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.records import UNKNOWN

_FOLDER_DEVIATION = 0.2
"""In log odds: how far one folder's pictures may put a tag's probabilities off."""
_UNCHECKED_DEVIATION = 0.4
"""The same for the whole collection, if no fair sample of it was labelled."""
_UNSEEN = 0.2
"""In items: a variance for mistakes that the model thinks impossible."""
_LABELS_TO_TRUST_SHARES = 200
_MOST_MISSING = 0.98
_RULED_OUT = -1e4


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
        settled = possible.sum(1) == 1
        # A tag that has only yeses would seem to be everywhere.
        settled &= possible[settled].any(0).sum() > 1 or sampling is Sampling.FAIR
        logs = classes.logs(reference.probabilities[settled])
        scaling = recalibrate(logs, possible[settled], reference.groups[settled], classes.tags)
        counter = _Counter(classes, scaling, probabilities, answers, folders)
        guessed[..., classes.columns] = counter.counts(sampling if settled.any() else None)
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
        possible = self.classes.possible(self.answers)
        self._chances = self.scaling(np.where(possible, self._logs, _RULED_OUT))
        self._is_open = self.answers[:, self.classes.columns] == UNKNOWN
        self._strength = prior_strength(self._chances, self.folders)

    def counts(self, sampling: Sampling | None) -> Counts:
        """`sampling` is None if no answer has checked the probabilities."""
        deviation = 0 if sampling is Sampling.FAIR else _UNCHECKED_DEVIATION
        summed = self._moments(None, deviation)
        if sampling is None:
            return self._with_interval(*summed)
        shifted = self._moments(self.scaling.shares, deviation)
        if sampling is Sampling.CLEAR_CASES:
            return Counts(shifted[0], 0 * shifted[0], with_total(self.folders.sums(self._is_open)))
        if sampling is Sampling.FAIR:
            # Both are right for a fair sample, and a mean of them errs less than either.
            gap, labels = shifted[0] - summed[0], self.scaling.labels
            count = summed[0] + gap * min(labels / (labels + _LABELS_TO_TRUST_SHARES), 0.5)
            return self._with_interval(count, summed[1] + (gap / 2) ** 2)
        # How other labels were picked is never certain, so the interval allows for both ways.
        by_score, by_class = self._with_interval(*summed), self._with_interval(*shifted)
        return Counts(
            (by_class if sampling is Sampling.BY_CLASS else by_score).expected,
            np.minimum(by_class.low, by_score.low),
            np.maximum(by_class.high, by_score.high),
        )

    def _moments(
        self, fitted_shares: np.ndarray | None, deviation: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances, by the delta method. See `adjust_to_folders` for the shares."""
        folders, scaling, tags = self.folders, self.scaling, self.classes.tags
        adjusted, shares = adjust_to_folders(self._chances, folders, self._strength, fitted_shares)
        luck, by_slope = self._sensitivities(adjusted)
        # EM magnifies an error by the information on the shares that the probabilities lack.
        complete = (folders.sizes[:, None] + self._strength) * (shares @ tags) * (1 - shares @ tags)
        gains = 1 / (1 - np.minimum(luck / np.maximum(complete, 1e-9), _MOST_MISSING))
        own = with_total(gains * luck + (_FOLDER_DEVIATION * gains * luck) ** 2)
        by_offset, by_slope = with_total(gains * luck), with_total(gains * by_slope)
        if fitted_shares is None:
            # The total is then the sum of the probabilities, which EM only shares out.
            by_offset[0], by_slope[0] = (x.sum(0) for x in self._sensitivities(self._chances))
            own[0] = by_offset[0]
        variances = (
            own
            + (scaling.offset_variances + deviation**2) * by_offset**2
            + scaling.slope_variance * by_slope**2
        )
        return with_total(folders.sums(adjusted @ tags * self._is_open)), variances

    def _sensitivities(self, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How each folder's count changes with a tag's offset, and with the slope."""
        by_tag = (chances @ self.classes.tags).clip(0, 1)
        by_offset = self.folders.sums(by_tag * (1 - by_tag))
        by_slope = self.folders.sums(slope_gradients(chances, self._logs) @ self.classes.tags)
        return by_offset, by_slope - self.scaling.pivots * by_offset

    def _with_interval(self, counts: np.ndarray, variances: np.ndarray) -> Counts:
        """By a beta distribution with that mean and variance, which stays between none and all."""
        sizes = with_total(self.folders.sums(self._is_open))
        room = sizes + 2 * _UNSEEN
        mean = (counts + _UNSEEN) / room
        weight = np.maximum(mean * (1 - mean) * room**2 / (variances + _UNSEEN) - 1, 0.5)
        levels = np.array([0.025, 0.975])[:, None, None]
        ends = betaincinv(weight * mean, weight * (1 - mean), levels)
        low, high = np.clip(np.rint(ends * room - _UNSEEN), 0, sizes)
        rounded = counts.round(1)
        return Counts(
            counts, np.minimum(low, np.floor(rounded)), np.maximum(high, np.ceil(rounded))
        )
