"""Variational EM for supervised LDA, on whole batches of documents.

A token of word w in a document of N tokens belongs to topic k with probability

    φ_k ∝ π_kw exp(digamma(γ_k) + g_k),    γ = α + Σ_tokens φ,

where g is the pull of the document's label. To first order in η / N, the bound of Wang, Blei and
Fei-Fei (2009) gives g = (y - p) η / N, with y the label and p its prediction from the mean of φ.
That is the same for every token, so φ is never stored and a step is two matrix products.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from fewtag.learn.papers.zhuang.topics.corpus import Corpus, over_expected
from fewtag.learn.papers.zhuang.topics.responses import Response

WORD_PRIOR = 0.01
STEPS_A_ROUND = 5
ROUNDS_A_REGRESSION = 5
"""η moves slowly, and refitting it after every round would take half of a small fit."""
_STEPS_TO_INFER = 40
_REGRESSION_STEPS = 10
_LOWEST_EXPONENT = -40.0
"""Keeps float32 clear of subnormal numbers, which are very slow."""


@dataclass(frozen=True)
class TopicModel:
    """K topics over V words."""

    topics: np.ndarray
    """(K, V), π: each row is a distribution over the words."""
    alpha: float
    """The parameter of the Dirichlet prior on a document's topics."""

    def shares(self, corpus: Corpus) -> np.ndarray:
        """(documents, K) mean of φ, inferred without labels. An empty document's are equal."""
        topics = np.asfortranarray(self.topics, corpus.dtype)
        tokens = _spread_evenly(corpus, len(topics))
        for rows, counts in corpus.batches():
            for _ in range(_STEPS_TO_INFER):
                mixtures = _mixtures(tokens[rows] + self.alpha, 0.0)
                tokens[rows] = mixtures * (over_expected(counts, mixtures, topics) @ topics.T)
        return _as_shares(tokens)


def starting_topics(corpus: Corpus, n_topics: int, random: np.random.RandomState) -> np.ndarray:
    """Each topic starts as the mean document, jittered, plus one document drawn at random."""
    drawn = corpus.counts[np.resize(random.permutation(corpus.n_documents), n_topics)]
    mean = corpus.counts.mean(axis=0) + WORD_PRIOR / corpus.n_documents
    topics = mean * random.gamma(100, 0.01, (n_topics, corpus.n_words))
    topics += drawn.toarray() if sparse.issparse(drawn) else drawn
    return topics / topics.sum(axis=1, keepdims=True)


def fit_topics(
    corpus: Corpus,
    start: TopicModel,
    rounds: int,
    response: Response | None = None,
    penalty: float = 0.0,
) -> TopicModel:
    """Run EM from `start`. `penalty` is on η. With no response this is plain LDA."""
    topics = np.asfortranarray(start.topics, corpus.dtype)
    tokens = _spread_evenly(corpus, len(topics))
    coef = None
    for done in range(rounds):
        usage = np.zeros_like(topics)
        for rows, counts in corpus.batches():
            for _ in range(STEPS_A_ROUND):
                pull: Any = 0.0
                if response is not None and coef is not None:
                    residuals = response.residuals(_as_shares(tokens[rows]) @ coef.T, rows)
                    pull = residuals @ coef / np.maximum(corpus.lengths[rows], 1)
                mixtures = _mixtures(tokens[rows] + start.alpha, pull)
                ratios = over_expected(counts, mixtures, topics)
                tokens[rows] = mixtures * (ratios @ topics.T)
            usage += mixtures.T @ ratios
        topics = topics * usage + WORD_PRIOR
        topics /= topics.sum(axis=1, keepdims=True)
        if response is not None and done % ROUNDS_A_REGRESSION == 0:
            coef = response.regress(_as_shares(tokens), penalty, coef, _REGRESSION_STEPS)
            coef = coef.astype(corpus.dtype)
    return TopicModel(np.ascontiguousarray(topics), start.alpha)


def _spread_evenly(corpus: Corpus, n_topics: int) -> np.ndarray:
    return np.repeat(corpus.lengths / n_topics, n_topics, axis=1)


def _mixtures(gamma: np.ndarray, pull: Any) -> np.ndarray:
    """φ before the word is seen, up to a factor in each row."""
    exponents = special.digamma(gamma) + pull
    exponents -= exponents.max(axis=1, keepdims=True)
    return np.exp(np.maximum(exponents, _LOWEST_EXPONENT))


def _as_shares(tokens: np.ndarray) -> np.ndarray:
    totals = tokens.sum(axis=1, keepdims=True)
    return np.divide(
        tokens, totals, out=np.full_like(tokens, 1 / tokens.shape[1]), where=totals > 0
    )
