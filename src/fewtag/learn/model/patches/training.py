"""The patch classifier on one user's labels, and its blend with the whole-image model.

At weight 0 a tag keeps its whole-image log odds w. At weight 1 they become `_WHOLE_KEPT * w +
_PATCH_SLOPE * z`, where z is the best patch's standard score among the collection's images. Either
way an offset keeps the tag as common as the whole-image model found it, as far as answers
have told that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from fewtag.core.patches import PatchSource, rotate
from fewtag.learn.linear import LinearScorer
from fewtag.learn.model.competition import chances_of, offsets_for
from fewtag.learn.model.patches.instances import MOST_YESES, Yeses, learn_directions
from fewtag.learn.model.patches.sample import HeldPatches, PatchSample
from fewtag.learn.model.patches.scorer import PatchClassifier, PatchScorer, log_odds
from fewtag.learn.model.training import Trainer
from fewtag.learn.records import UNKNOWN, Evidence, Scorer
from fewtag.learn.summary import Summary

_WHOLE_KEPT, _PATCH_SLOPE = 0.4, 1.55
_GREATEST_WEIGHT = 1.4
_PEAK_SHARE, _PEAK_ITEMS = 0.02, 5
_SALIENCES, _USUAL_WEIGHTS = (4.0, 6.5), (0.18, 0.75)
_OWN_SHARE = 0.3
"""A tag's own salience is noisy, so the median over all tags makes up the rest."""
_LEAST_SPREAD = 0.5
"""Of the best patches' scores. A few images can be alike by chance."""
_RELIABLE_YESES = 1.5
"""With so many yeses and no name, a tag's patches count half. A pointer is worth two more."""
_POINTER_YESES = 2
_SMALL_AREA = 0.25
_TILED_WEIGHT = 1.25
"""Patches in context hold the whole image's vector too, so little is left for it to add."""
_OVERLOOKED, _RARE = 1.2, 0.1
"""Log odds, at weight 1, for a name that finds few whole images: more have its thing somewhere."""
_COUNTING_ANSWERS = 30
"""With so many answers, they half settle how common a tag is."""
_HELD_ITEMS = 5000
_NEVER = np.float32(-30)


@dataclass(frozen=True)
class Blend:
    """Both classifiers, with their (sample, m) scores, to be combined at any weights."""

    whole: LinearScorer
    classifier: PatchClassifier
    sample_whole: np.ndarray
    sample_best: np.ndarray
    unseen: np.ndarray
    """False for the yeses that a tag learned from, whose best patches score too well."""
    reliability: np.ndarray
    """(m,) from 0, for a tag with neither a trusted name nor a yes, to 1."""
    least_weights: np.ndarray
    """(m,) high with tiles, and for a tag whose pointers show something small."""
    guessed: np.ndarray
    """(m,) how far it was the name, and not the answers, that said how common a tag is."""

    @cached_property
    def prior(self) -> np.ndarray:
        """(m,) weights before any answer, from how much a tag's patches look like a thing's.

        A thing's best patches stand out, and agree with the whole images' scores. A scene's do not
        stand out, and stray matches, such as a word on a poster, do not agree. A person who points
        at something small, or asks for tiles, settles it.
        """
        best, whole = np.where(self.unseen, self.sample_best, 0), self.sample_whole
        top = max(round(_PEAK_SHARE * len(best)), _PEAK_ITEMS)
        agreement = ((best - best.mean(0)) * (whole - whole.mean(0))).mean(0)
        agreement /= best.std(0) * whole.std(0) + 1e-6
        own = np.sort(best, axis=0)[-top:].mean(0) * agreement
        usual = np.median(own[self.reliability > 0]) if self.reliability.any() else 0
        salience = _OWN_SHARE * own + (1 - _OWN_SHARE) * usual
        weights = np.interp(salience, _SALIENCES, _USUAL_WEIGHTS)
        return np.maximum(weights, self.least_weights).astype(np.float32)

    def shifted(self, shifts: np.ndarray | float) -> PatchScorer:
        return self.at(np.clip(self.prior + shifts, 0, _GREATEST_WEIGHT))

    def at(self, weights: np.ndarray) -> PatchScorer:
        weights = weights * self.reliability
        spread = np.maximum(self.sample_best.std(0, where=self.unseen), _LEAST_SPREAD)
        slopes = np.zeros((3, len(weights)), np.float32)
        slopes[1:] = 1 - (1 - _WHOLE_KEPT) * weights, _PATCH_SLOPE * weights / self._pooled(spread)
        scorer = PatchScorer(self.whole, self.classifier, slopes)
        scores = scorer.scores(self.sample_whole, self.sample_best)
        slopes[0] = (self.sample_whole - scores).mean(0, where=self.unseen)
        counts = chances_of(np.where(self.unseen, self.sample_whole, _NEVER)).sum(0)
        slopes[0] += offsets_for(np.where(self.unseen, scores + slopes[0], _NEVER), counts)
        offsets = self._pooled(slopes[0] / np.maximum(weights, 1e-6), weights > 0)
        seems_rare = np.maximum(1 - counts / (_RARE * len(scores)), 0)
        slopes[0] = weights * (offsets + _OVERLOOKED * self.guessed * seems_rare)
        return scorer

    def _pooled(self, values: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        """The tags' values, drawn to their median as far as they rest on names alone.

        With a shared scale and offset, a tag whose patches match often is found to be common,
        however rare the whole images make it seem.
        """
        named = (self.guessed > 0) & among
        return (
            values + self.guessed * (np.median(values[named]) - values) if named.any() else values
        )


class PatchTrainer:
    """Holds the labelled items, to be fitted on any subset of them."""

    def __init__(self, evidence: Evidence, summary: Summary, whole: Trainer) -> None:
        self.patches = cast(PatchSource, evidence.patches)
        # Every tag reads its yeses for every fold, so few items are best read just once.
        if 0 < len(self.patches) <= min(_HELD_ITEMS, MOST_YESES * evidence.answers.shape[1]):
            self.patches = HeldPatches.of(self.patches)
        self.silent, self._trust = whole.silent, whole.trust
        self.answers = np.where(self.silent, 0, evidence.answers)
        """Silence counts as a no here, which shifts the scores but keeps their order."""
        self._pointers, self._sample = evidence.pointers, cast(PatchSample, summary.patches)
        self._names = np.zeros((self.answers.shape[1], len(self._sample.moments[0])), np.float32)
        if whole.names is not None:
            self._names = self._sample.standardised(rotate(whole.names.directions.T), exact=True)
        self._learned: dict[tuple[int, float, tuple[int, ...]], np.ndarray] = {}
        """By tag, trust and yeses: a fold that holds none of a tag's yeses changes nothing."""
        labelled = evidence.vectors.astype(self._sample.vectors.dtype)
        row_of = {vector.tobytes(): row for row, vector in enumerate(labelled)}
        self._sample_rows = np.array([row_of.get(x.tobytes(), -1) for x in self._sample.vectors])

    def learn(self, subsets: Sequence[np.ndarray]) -> None:
        """Find the directions for several fits together, which is quicker than one by one."""
        new: dict[tuple[int, float, tuple[int, ...]], Yeses] = {}
        for rows in subsets:
            trust = self._trust(rows).tolist()
            for tag, bags in self._bags(rows):
                if (key := (tag, trust[tag], bags)) not in self._learned:
                    pointers = [self._pointers.get((row, tag), ()) for row in bags]
                    new[key] = Yeses(bags, pointers, self._names[tag] * trust[tag])
        keys = sorted(new)
        found = learn_directions(self.patches, [new[key] for key in keys], self._sample)
        self._learned.update(zip(keys, found, strict=True))

    def fit(self, rows: np.ndarray, whole: Scorer, sample_size: int | None = None) -> Blend:
        """Learn from these labelled rows, to which `whole` was fitted too."""
        self.learn([rows])
        sample, part, trust = self._sample, slice(sample_size), self._trust(rows)
        directions = self._names * trust[:, None]
        yeses, small = np.zeros((2, len(trust)), np.float32)
        unseen = np.ones((len(sample.vectors[part]), len(trust)), bool)
        for tag, bags in self._bags(rows):
            pointers = [self._pointers.get((row, tag), ()) for row in bags]
            directions[tag] = self._learned[tag, float(trust[tag]), bags]
            unseen[:, tag] = (np.array(bags)[:, None] != self._sample_rows[part]).all(0)
            yeses[tag] = len(bags) + _POINTER_YESES * sum(map(bool, pointers))
            if areas := [area for its in pointers for area in its]:
                small[tag] = np.mean([(r - x) * (b - y) < _SMALL_AREA for x, y, r, b, *_ in areas])
        least = np.maximum(small * _USUAL_WEIGHTS[1], sample.is_tiled * _TILED_WEIGHT)
        unseen[:, unseen.sum(0) < 2] = True
        directions = np.ascontiguousarray(sample.standardised(directions, exact=True).T)
        classifier = PatchClassifier(directions, sample.moments[0] @ directions)
        linear = cast(LinearScorer, whole)
        # The sample includes labelled images, on which the kernel residual is overconfident.
        plain = replace(linear, kernel_residual=None).probabilities(sample.vectors[part])
        best = classifier(sample.source.take(part))
        reliability = np.maximum(trust, yeses / (yeses + _RELIABLE_YESES))
        answered = (self.answers[rows] != UNKNOWN).sum(0, dtype=np.float32)
        guessed = trust * _COUNTING_ANSWERS / (_COUNTING_ANSWERS + answered)
        return Blend(linear, classifier, log_odds(plain), best, unseen, reliability, least, guessed)

    def _bags(self, rows: np.ndarray) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each tag that has a yes, and the rows that it learns from: first those with pointers."""
        is_yes = self.answers[rows] == 1
        for tag in np.flatnonzero(is_yes.any(0)).tolist():
            bags = rows[is_yes[:, tag]].tolist()
            bags.sort(key=lambda row: (row, tag) not in self._pointers)
            yield tag, tuple(bags[:MOST_YESES])
