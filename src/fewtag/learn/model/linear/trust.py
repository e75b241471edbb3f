"""Which names mean something to the encoder, judged by the labels."""

import numpy as np
from scipy.special import logsumexp, softmax

from fewtag.learn.odds import chances_of
from fewtag.learn.optim.losses import Logistic

_SLOPES = np.array([0, 0.4, 0.8, 1.3, 2, 3], np.float32)
_PRIOR_TAGS = np.array([0.3, 0.6, 0.8, 1, 1, 0.8])
"""A Dirichlet prior on how many tags have each slope."""


def trust_in_names(
    match: np.ndarray, answers: Logistic, doubts: np.ndarray | float = 0
) -> np.ndarray:
    """(m,) weights from 0 to 1: the odds that a name's slope is not zero, against the prior odds.

    A code, a private word or a misleading name has slope zero. How common each slope is in this
    vocabulary is estimated from all the tags, so a tag with no example is judged by the others.
    `doubts` are (m,) further log odds for a slope of zero.
    """
    yeses, known = (answers.targets * answers.weights).sum(0), answers.weights.sum(0)
    telling = (yeses > 0) & (yeses < known - 1e-3)
    fits = np.zeros((len(_SLOPES), match.shape[1]))
    fits[:, telling] = _log_likelihoods(
        match[:, telling], answers.targets[:, telling], answers.weights[:, telling]
    )
    shares = prior = _PRIOR_TAGS / _PRIOR_TAGS.sum()
    # A thing too small to see misleads both kinds of evidence, so only the stronger one counts.
    against = fits[0] - logsumexp(fits[1:], 0, prior[1:, None] / prior[1:].sum())
    fits[0] += doubts - np.maximum(np.minimum(against, doubts), 0)
    for _ in range(30):
        counts = softmax(fits[:, telling] + np.log(shares)[:, None], 0).sum(1) + _PRIOR_TAGS
        shares = counts / counts.sum()
    meaningful = softmax(fits + np.log(shares)[:, None], 0)[1:].sum(0)
    return np.minimum(meaningful / prior[1:].sum(), 1).astype(np.float32)


def _log_likelihoods(match: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(slopes, m), each at the tag's best intercept, which Newton's method finds."""
    yeses, known = (targets * weights).sum(0), weights.sum(0)
    intercepts = np.log(yeses / (known - yeses))
    result = []
    for slope in _SLOPES:
        for _ in range(4):
            chances = chances_of(slope * match + intercepts)
            expected = np.einsum("nm,nm->m", weights, chances)
            variance = expected - np.einsum("nm,nm,nm->m", weights, chances, chances)
            intercepts = intercepts + np.clip((yeses - expected) / (variance + 1e-6), -2, 2)
        scores = slope * match + intercepts
        losses = np.maximum(np.log1p(np.exp(np.minimum(scores, 30))), scores) - targets * scores
        result.append(-(weights * losses).sum(0))
    return np.array(result)
