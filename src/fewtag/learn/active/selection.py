"""Which images to ask a person about. The work is on a pool of bounded size."""

from collections.abc import Callable, Iterable

import numpy as np

from fewtag.core.features import Block
from fewtag.learn.active.facility_location import FacilityLocation, centred, half_whitened
from fewtag.learn.evaluation.groups import comparable, typical_distance
from fewtag.learn.records import Evidence

Score = Callable[[np.ndarray], np.ndarray]
"""A model's (rows, tags) probabilities for some row numbers."""

RANDOM_SHARE = 1 / 6
SCREENED = 20_000
"""How many random rows the model scores, to fill a pool of `POOL`."""
POOL = 5000
PICKS_PER_POOL = 1000
LEAST_WORTH = 0.5
"""As a share of the mean. A model can be sure and wrong where it has seen no label."""
_SCORED_AT_ONCE = 2000

POSSIBLE_COPY = 0.6
"""As a share of the typical distance. Shrunk and recompressed copies lie within it."""
COPIES_CHECKED = 3

GRID_POOL = 1000
SHORTLIST_PER_PICK = 10


def suggest(
    points: Block,
    candidates: np.ndarray,
    n: int,
    *,
    score: Score | None,
    evidence: Evidence,
    seed: int,
    labelled_rows: np.ndarray,
    are_copies: Callable[[int, int], bool],
    random_share: float = RANDOM_SHARE,
) -> tuple[np.ndarray, np.ndarray]:
    """n candidate rows to label for all tags, and which of them were drawn at random.

    The others are chosen by facility location, weighted by the model's uncertainty once
    there are labels. The random ones are spread evenly through the list, which
    is shorter than n only if nothing but copies is left.

    `labelled_rows` is where the evidence lies in `points`. Points cannot tell a copy from the
    next frame of a fixed camera, so `are_copies` is asked about pairs of rows that look alike.
    """
    rng = np.random.default_rng(seed)
    waiting = rng.permutation(candidates)
    drawn: list[int] = []
    chosen: list[int] = []
    while (wanted := min(n - len(drawn) - len(chosen), PICKS_PER_POOL)) > 0 and len(waiting):
        n_random = round(random_share * wanted)
        screened = waiting[:SCREENED]
        worth = _worth(screened, score, evidence)
        kept = _thin(worth, 2 * n_random, rng)
        taken = np.array([*labelled_rows, *drawn, *chosen], int)
        pool = _Pool(points, screened[kept], taken, are_copies, seed)
        drawn += pool.take(range(len(kept)), n_random)
        ranked = pool.facility_location.best_first(worth[kept], np.ones(len(kept), np.float32))
        chosen += pool.take(ranked, wanted - n_random)
        waiting = waiting[~np.isin(waiting, pool.used)]
    turns = np.concatenate([(np.arange(len(part)) + 0.5) / len(part) for part in (drawn, chosen)])
    order = np.argsort(turns, kind="stable")
    return np.array(drawn + chosen, int)[order], order < len(drawn)


def pick_for_tag(
    points: Block,
    candidates: np.ndarray,
    probabilities: np.ndarray,
    n: int,
    *,
    yes_rows: np.ndarray,
    no_rows: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Up to n candidate rows for one tag: unsure, and unlike each other and those answered."""
    if min(n, len(candidates)) <= 0:
        return candidates[:0]
    rng = np.random.default_rng(seed)
    candidates = rng.permutation(candidates)  # So that ties do not follow the rows' order.
    doubt = probabilities[candidates] * (1 - probabilities[candidates]) + np.float32(1e-12)
    size = min(len(candidates), SHORTLIST_PER_PICK * n)
    shortlist = np.argpartition(-doubt, size - 1)[:size]
    rows, doubt = candidates[shortlist], doubt[shortlist]
    answered = rng.permutation(np.concatenate([yes_rows, no_rows]).astype(int))[:GRID_POOL]
    pool = centred(comparable(points[np.concatenate([rows, answered])]))
    return rows[FacilityLocation(pool[:size], pool[size:]).pick(n, doubt, doubt)]


def pick_varied(points: Block, candidates: np.ndarray, n: int, *, seed: int) -> np.ndarray:
    """Up to n candidate rows that stand for them all, the most typical first."""
    if min(n, len(candidates)) <= 0:
        return candidates[:0]
    size = min(len(candidates), max(GRID_POOL, n))
    rows = np.random.default_rng(seed).choice(candidates, size, replace=False)
    pool, even = centred(comparable(points[rows])), np.ones(size, np.float32)
    return rows[FacilityLocation(pool, pool[:0]).pick(n, even, even)]


def _worth(rows: np.ndarray, score: Score | None, evidence: Evidence) -> np.ndarray:
    """Each row's uncertainty, normalised per tag so that rare tags count too, and summed."""
    if score is None or len(evidence.answers) == 0:
        return np.ones(len(rows), np.float32)

    def doubt(start: int) -> np.ndarray:
        probabilities = score(rows[start : start + _SCORED_AT_ONCE])
        return np.sqrt(probabilities * (1 - probabilities)) + 1e-6

    weights = (1.0 + (evidence.answers == 1).sum(axis=0)) ** -0.25 / doubt(0).sum(axis=0)
    worth = np.concatenate([doubt(at) @ weights for at in range(0, len(rows), _SCORED_AT_ONCE)])
    return np.maximum(worth / max(worth.mean(), 1e-12), LEAST_WORTH).astype(np.float32)


def _thin(worth: np.ndarray, spared: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted positions for a pool: the first `spared`, and a sample weighted by `worth`."""
    lots = rng.exponential(size=len(worth)) / worth
    lots[:spared] = 0
    return np.sort(np.argsort(lots)[:POOL])


class _Pool:
    """Rows to pick from, beside those that are taken: labelled, or picked before."""

    def __init__(
        self,
        points: Block,
        rows: np.ndarray,
        taken: np.ndarray,
        are_copies: Callable[[int, int], bool],
        seed: int,
    ) -> None:
        self._rows, self._are_copies = np.concatenate([rows, taken]), are_copies
        self._points = comparable(points[self._rows])
        self._taken = np.arange(len(self._rows)) >= len(rows)
        self._tried = np.zeros(len(self._rows), bool)
        # In a set of one scene the typical distance is itself that of a copy.
        self._least_cosine = 1 - (POSSIBLE_COPY * max(typical_distance(self._points), 0.5)) ** 2 / 2
        spread_out = half_whitened(self._points, self._points[: len(rows)], seed)
        self.facility_location = FacilityLocation(spread_out[: len(rows)], spread_out[len(rows) :])

    @property
    def used(self) -> np.ndarray:
        """The rows that were picked, or found to be copies."""
        return self._rows[self._tried]

    def take(self, places: Iterable[int], n: int) -> list[int]:
        """The rows at the first n of these places that are no copy of a taken row."""
        rows: list[int] = []
        for place in places if n else ():
            if not self._tried[place] and not self._is_copy(place):
                self._taken[place] = True
                self.facility_location.add(place)
                rows.append(int(self._rows[place]))
            self._tried[place] = True
            if len(rows) == n:
                break
        return rows

    def _is_copy(self, place: int) -> bool:
        cosines = self._points @ self._points[place]
        alike = np.flatnonzero(self._taken & (cosines >= self._least_cosine))
        nearest = alike[np.argsort(-cosines[alike])[:COPIES_CHECKED]]
        return any(self._are_copies(int(self._rows[place]), int(r)) for r in self._rows[nearest])
