import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from fewtag.learn.evaluation.mann_whitney import mann_whitney


@pytest.mark.parametrize(("count", "decimals"), [(1, 5), (4, 0), (30, 1), (30, 5)])
def test_it_agrees_with_scipy(count, decimals):
    random = np.random.default_rng(count)
    higher, lower = (random.normal(*x).round(decimals) for x in [(0.5, 1, count), (0, 1, 50)])
    expected = mannwhitneyu(
        higher, lower, use_continuity=False, alternative="greater", method="asymptotic"
    )
    assert mann_whitney(higher, lower) == pytest.approx(
        (expected.statistic / (count * 50), expected.pvalue)
    )


def test_equal_scores_are_no_evidence():
    assert mann_whitney(np.ones(20), np.ones(30)) == (0.5, 0.5)
