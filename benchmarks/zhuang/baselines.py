"""Slow and literal forms of Zhuang et al. (2013), against which the fast ones are checked."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from fewtag.learn.graphs.admm import shrink_columns, shrink_entries
from fewtag.learn.papers.zhuang.topics.em import ROUNDS_A_REGRESSION, STEPS_A_ROUND, WORD_PRIOR


def algorithm_1(rows, *, sparsity=0.3, error_weight=2.0, largest_mu=10.0, max_iter=20_000):
    """Yield the coefficients of unit-length `rows` after each iteration of Algorithm 1.

    Corrected: step 4 shrinks Z - Y2 / μ by β / μ; η comes from X; and μ is capped, without
    which the iterates freeze short of the optimum. `largest_mu=np.inf` leaves that last one out.
    """
    X = np.asarray(rows, np.float64).T
    n, size = X.shape[1], np.linalg.norm(X)
    Z, W, Y2 = np.zeros((3, n, n))
    E, Y1, XZ = np.zeros((3, *X.shape))
    mu, eta = 0.1, 1 + np.linalg.norm(X, 2) ** 2
    for _ in range(max_iter):
        previous = Z, E, W
        step = X.T @ (X - XZ - E + Y1 / mu) + W - Z + Y2 / mu
        left, values, right = np.linalg.svd(Z + step / eta)
        Z = left * np.maximum(values - 1 / (eta * mu), 0) @ right
        XZ = X @ Z
        E = shrink_columns(X - XZ + Y1 / mu, error_weight / mu)
        W = shrink_entries(Z - Y2 / mu, sparsity / mu)
        Y1 = Y1 + mu * (X - XZ - E)
        Y2 = Y2 + mu * (W - Z)
        change = sum(np.linalg.norm(a - b) for a, b in zip((Z, E, W), previous, strict=True))
        if mu * change / size < 0.1:
            mu = min(1.1 * mu, largest_mu)
        yield W.T
        if (np.linalg.norm(X - XZ - E) + np.linalg.norm(W - Z)) / size < 1e-8:
            return


def graph_objective(rows, coefficients, *, sparsity=0.3, error_weight=2.0, low_rank=True):
    """Problem 3 at dense `coefficients`, with the errors that make them feasible."""
    errors = np.linalg.norm(rows - coefficients @ rows, axis=1).sum()
    nuclear = np.linalg.norm(coefficients, "nuc") if low_rank else 0
    return nuclear + sparsity * np.abs(coefficients).sum() + error_weight * errors


@dataclass
class FullBound:
    """The label terms of the bound of Wang, Blei and Fei-Fei (2009), with no approximation.

    For each document they are η_y · mean φ - log Σ_c Π_tokens A_c, with A_c = φ · exp(η_c / N).
    Every token has a topic of its own; the tokens of one word share their φ by symmetry.
    """

    counts: np.ndarray
    """(documents, slots): the counts of each document's distinct words, padded with zeros."""
    one_hot: np.ndarray

    def __post_init__(self):
        self.lengths = self.counts.sum(axis=1)[:, None, None]

    def _parts(self, phi, coef):
        growth = np.exp(coef / self.lengths)
        factors = phi @ growth.transpose(0, 2, 1)
        products = np.einsum("dw,dwc->dc", self.counts, np.log(factors))
        return growth, special.softmax(products, axis=1)[:, None] / factors, products

    def pull(self, phi, coef):
        """(documents, slots, topics): the label's term in log φ, η_y / N - h / (h · φ)."""
        growth, weights, _ = self._parts(phi, coef)
        return (self.one_hot @ coef)[:, None] / self.lengths - weights @ growth

    def value_and_gradient(self, phi, coef):
        """The terms summed over the documents, and their gradient in η."""
        growth, weights, products = self._parts(phi, coef)
        tokens = phi * (self.counts[..., None] / self.lengths)
        observed = self.one_hot.T @ tokens.sum(axis=1)
        expected = (weights.transpose(0, 2, 1) @ tokens * growth).sum(axis=0)
        return (observed * coef).sum() - special.logsumexp(products, 1).sum(), observed - expected


def fit_full_bound(counts, one_hot, start, rounds, penalty):
    """The topics and η of EM on the full bound, on the schedule of `fit_topics`."""
    slots = np.count_nonzero(counts, axis=1).max()
    words = np.argsort(counts == 0, axis=1, kind="stable")[:, :slots]
    bound = FullBound(np.take_along_axis(counts, words, axis=1).astype(np.float64), one_hot)
    topics, n_topics = start.topics.astype(np.float64), len(start.topics)
    phi = np.full((*words.shape, n_topics), 1 / n_topics)
    coef = np.zeros((one_hot.shape[1], n_topics))

    def loss(flat):
        value, gradient = bound.value_and_gradient(phi, flat.reshape(coef.shape))
        return penalty / 2 * flat @ flat - value, penalty * flat - gradient.ravel()

    for done in range(rounds):
        of_words = np.log(topics.T)[words]
        for _ in range(STEPS_A_ROUND):
            gamma = start.alpha + bound.counts[:, None] @ phi
            phi = special.softmax(of_words + special.digamma(gamma) + bound.pull(phi, coef), axis=2)
        topics = np.full(topics.shape, WORD_PRIOR)
        np.add.at(topics.T, words, phi * bound.counts[..., None])
        topics /= topics.sum(axis=1, keepdims=True)
        if done % ROUNDS_A_REGRESSION == 0 or done == rounds - 1:
            result = optimize.minimize(
                loss, coef.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 30}
            )
            coef = result.x.reshape(coef.shape)
    return topics, coef
