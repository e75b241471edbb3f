"""Whether unlabelled rows help as much as they do in scikit-learn's kNN `LabelSpreading`.

python -m benchmarks.accuracy.unlabelled [DRAWS]

Each draw makes a set anew and labels 100 rows. 300 others are kept out of the fit, as new rows.
It ends with status 1 if either of fewtag's estimators errs more than the peer on some set.
"""

import sys
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.semi_supervised import LabelSpreading

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.accuracy.manifolds import SETS
from fewtag import FewShotTagger, GraphPropagation

LABELS, NEW_ROWS, DRAWS = 100, 300, 12
FIRST_SEED = 200
"""The defaults were chosen on lower seeds."""
ESTIMATORS = {
    "`LabelSpreading`": LabelSpreading(kernel="knn", alpha=0.9),
    "`FewShotTagger`": FewShotTagger(),
    "`GraphPropagation`": GraphPropagation(),
    '`GraphPropagation("knn")`': GraphPropagation("knn"),
}


def errors(X: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(estimators, 2) in percent: on the unlabelled rows of the fit, and on the new rows."""
    y, found = np.where(np.arange(len(truth)) < LABELS, truth, -1), []
    for estimator in ESTIMATORS.values():
        with warnings.catch_warnings():
            # The peer warns of its limit of 30 steps, and of rows that no label reaches.
            warnings.filterwarnings("ignore", module="sklearn.semi_supervised")
            wrong = clone(estimator).fit(X[:-NEW_ROWS], y[:-NEW_ROWS]).predict(X) != truth
        found.append([wrong[LABELS:-NEW_ROWS].mean(), wrong[-NEW_ROWS:].mean()])
    return 100 * np.array(found)


def main() -> None:
    seeds = FIRST_SEED + np.arange(int(sys.argv[1]) if sys.argv[1:] else DRAWS)
    print_header("Set", *ESTIMATORS)
    table = {}
    for name, make in SETS.items():
        table[name] = np.mean([errors(*make(np.random.default_rng(seed))) for seed in seeds], 0)
    table["Mean"] = np.mean(list(table.values()), 0)
    for name, row in table.items():
        print_row(name, *(f"{fitted:.1f} / {new:.1f}" for fitted, new in row))
    if missed := [name for name, row in table.items() if (row[1:3] > row[0]).any()]:
        raise SystemExit(f"More errors than LabelSpreading on: {', '.join(missed)}")


if __name__ == "__main__":
    main()
