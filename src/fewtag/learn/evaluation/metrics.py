"""How well probabilities and given tags agree with a known truth. All figures run from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from fewtag.core.errors import InputError
from fewtag.learn.records import UNKNOWN

TOP_TAGS = 5
CALIBRATION_EDGES = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class TagMeasures:
    """One tag's figures. None where there is no true, or no given, item to divide by."""

    true: int
    given: int
    average_precision: float | None
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Measures:
    """Overall figures, and each tag's own. A tag that no item has, has no average precision."""

    map: float
    """Mean average precision."""
    macro_f1: float
    micro_f1: float
    annotation_f1: float
    """Harmonic mean of the mean per-tag precision and recall, as papers on Corel5k report."""
    f1_at_5: float
    """`annotation_f1` when each item gets its five likeliest tags."""
    calibration_error: float | None
    """Mean gap between probability and hit rate, over probabilities of 0.2 or more, if any."""
    tags: list[TagMeasures]


def measure(
    truth: np.ndarray, probabilities: np.ndarray, given: np.ndarray, *, every_tag: bool = False
) -> Measures:
    """Score (n, m) probabilities and given tags against 1, 0 or UNKNOWN, which is left out.

    Micro F1 counts every mistake. Papers leave a tag that no item has out of the other figures;
    with `every_tag`, it counts in macro F1 if it is given, and in the calibration error.
    """
    yes, known = truth == 1, truth != UNKNOWN
    seen = yes.any(axis=0)
    if not seen.any():
        raise InputError("the truth gives no image any of the tags, so there is nothing to score")
    given = given.astype(bool) & known
    tags = [
        _measure_tag(yes[rows, m], probabilities[rows, m], given[rows, m])
        for m, rows in enumerate(known.T)
    ]
    top, counted = np.zeros_like(yes), known & (seen | every_tag)
    np.put_along_axis(top, np.argsort(-probabilities, axis=1)[:, :TOP_TAGS], True, axis=1)
    return Measures(
        map=float(np.mean([t.average_precision for t in tags if t.average_precision is not None])),
        macro_f1=float(np.mean([t.f1 or 0 for t in tags if t.true or (every_tag and t.given)])),
        micro_f1=float(2 * (yes & given).sum() / (yes.sum() + given.sum())),
        annotation_f1=_annotation_f1(yes[:, seen], given[:, seen]),
        f1_at_5=_annotation_f1(yes[:, seen], (top & known)[:, seen]),
        calibration_error=_calibration_error(yes[counted], probabilities[counted]),
        tags=tags,
    )


def _measure_tag(yes: np.ndarray, scores: np.ndarray, given: np.ndarray) -> TagMeasures:
    from sklearn.metrics import average_precision_score  # Slow to load, and `tag` needs none.

    n_true, n_given, hits = int(yes.sum()), int(given.sum()), int((yes & given).sum())
    return TagMeasures(
        true=n_true,
        given=n_given,
        average_precision=float(average_precision_score(yes, scores)) if n_true else None,
        precision=hits / n_given if n_given else None,
        recall=hits / n_true if n_true else None,
        f1=2 * hits / (n_true + n_given) if n_true or n_given else None,
    )


def _annotation_f1(yes: np.ndarray, given: np.ndarray) -> float:
    hits = (yes & given).sum(axis=0)
    precision = np.mean(hits / np.maximum(given.sum(axis=0), 1))
    recall = np.mean(hits / yes.sum(axis=0))
    return float(2 * precision * recall / (precision + recall)) if hits.any() else 0.0


def _calibration_error(yes: np.ndarray, probabilities: np.ndarray) -> float | None:
    bins = np.digitize(probabilities, CALIBRATION_EDGES)
    if not bins.any():
        return None
    gaps = np.bincount(bins, probabilities - yes)[1:]
    return float(np.abs(gaps).sum() / np.count_nonzero(bins))
