"""Tip-Adapter (Zhang et al., ECCV 2022), a baseline that uses names and labels together.

For unit vectors f of an image, F of the labelled images and W of the names, and labels L:

    logits = 100 f W' + alpha exp(-beta (1 - f F')) L

This is the form without training. The paper has one class an image and as many images for each
class. Here L has a 1 for each of an image's tags, and the variants below make up for the rest.
The variant and both weights are picked on the test rows, which favours the baseline.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import log_softmax

from benchmarks.accuracy.cases import Case, Size, case_of, print_header, print_row
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows

ALPHAS = (0.3, 1, 3, 10, 30, 100, 300, 1000)
BETAS = (1, 2.5, 5.5, 10)
CASES: dict[str, tuple[Size, ...]] = {
    "corel5k": (45, 450),
    "posters": (45, 450),
    "scenes": (20, 200),
    "coco256": (45,),
}


def tip_adapter(case: Case, labels: list[Evidence]) -> float:
    """The mAP in percent, averaged over the draws, at the settings that suit it best."""
    truth = case.test_truth.astype(np.int8)
    by_draw = [
        [mean_average_precision(truth, scores) for scores in _scores(case, evidence)]
        for evidence in labels
    ]
    return 100 * float(np.mean(by_draw, axis=0).max())


def _scores(case: Case, evidence: Evidence) -> Iterator[np.ndarray]:
    """The test rows' scores at each setting."""
    images = unit_rows(case.test_vectors)
    # The names have fewtag's own prompts, as the paper has an ensemble of them.
    zero_shot = 100 * images @ unit_rows(case.names.vectors).T
    likeness = images @ unit_rows(evidence.vectors).T
    for beta, values in product(BETAS, _cache_values(evidence.answers == 1)):
        cache = np.exp(-beta * (1 - likeness)) @ values
        for alpha in ALPHAS:
            logits = zero_shot + alpha * cache
            # Each tag is ranked by itself, or after the paper's softmax over the tags.
            yield logits
            yield log_softmax(logits, axis=1)


def _cache_values(yes: np.ndarray) -> list[np.ndarray]:
    """L; L with equal weight for each tag; and both with the noes counting against a tag."""
    plain, balanced = yes.astype(np.float32), yes / np.maximum(yes.sum(axis=0), 1)
    return [plain, balanced, plain - plain.mean(axis=0), balanced - balanced.mean(axis=0)]


def main() -> None:
    print_header("Collection", "Labels", "Tip-Adapter")
    for name, sizes in CASES.items():
        case = case_of(name)
        for size in sizes:
            print_row(name, size, tip_adapter(case, case.labels(size)))


if __name__ == "__main__":
    main()
