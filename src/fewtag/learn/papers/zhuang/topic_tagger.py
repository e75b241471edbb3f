"""`--method rsslda`: r-SSLDA for many tags, as yes/no tasks that share a graph and topics.

A topic model for each tag would cost hundreds of fits, and as many inferences for each image.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import optimize, sparse

from fewtag.core.errors import InputError
from fewtag.core.features import Features
from fewtag.learn.evaluation.folds import group_folds
from fewtag.learn.graphs.diffusion import diffuse
from fewtag.learn.graphs.low_rank import low_rank_graph
from fewtag.learn.graphs.weights import normalised_laplacian
from fewtag.learn.papers.zhuang.class_mass import as_distributions, normalise_mass
from fewtag.learn.papers.zhuang.semi_supervised_lda import SemiSupervisedLDA, graph_features
from fewtag.learn.papers.zhuang.topics.corpus import Corpus
from fewtag.learn.papers.zhuang.topics.em import TopicModel, fit_topics, starting_topics
from fewtag.learn.papers.zhuang.topics.responses import Tags
from fewtag.learn.records import UNKNOWN, Evidence, Fit
from fewtag.learn.scorer import Scorer

_DEFAULTS = SemiSupervisedLDA()
_MOST_UNLABELLED = 10_000
_ROUNDS_WITHOUT_LABELS, _ROUNDS_WITH_LABELS = 40, 10
_REGRESSION_STEPS = 30
_FOLDS = 4
_NEVER = -20.0
"""The logit of a tag that no image is known to have."""


@dataclass(frozen=True)
class TopicScorer(Scorer):
    """Topics over visual words, and a logistic classifier of topic shares for each tag."""

    kind: ClassVar[str] = "topics"

    model: TopicModel
    coef: np.ndarray
    """(tags, topics)."""

    def topic_shares(self, features: Features) -> np.ndarray:
        """(n, topics): the share of each image's visual words that each topic has."""
        return self.model.shares(Corpus(features.vectors))

    def probabilities(self, features: Features) -> np.ndarray:
        return Tags.probabilities(self.topic_shares(features) @ self.coef.T).astype(np.float32)

    def to_arrays(self) -> dict[str, np.ndarray]:
        alpha = np.array([self.model.alpha])
        return {"topics": self.model.topics, "alpha": alpha, "coef": self.coef}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(TopicModel(arrays["topics"], arrays["alpha"].item()), arrays["coef"])


def fit_topic_tagger(
    evidence: Evidence, vectors: np.ndarray, rows: np.ndarray, *, seed: int, jobs: int
) -> Fit:
    """Fit to the answers and a bounded sample of `vectors`, in which `rows` are those answered."""
    if not (evidence.answers == 1).any():
        raise InputError("the method rsslda needs labelled images: it cannot tag from names")
    random = np.random.RandomState(seed)
    others = random.permutation(np.setdiff1d(np.arange(len(vectors)), rows))[:_MOST_UNLABELLED]
    counts = np.vstack([evidence.vectors, vectors[np.sort(others)]], dtype=np.float32)
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("the method rsslda takes counts of visual words: use the encoder sift")

    corpus = Corpus(counts)
    start = TopicModel(
        starting_topics(corpus, _DEFAULTS.n_topics, random), _DEFAULTS.doc_topic_prior
    )
    # These topics have seen no label, so every fold can use them.
    plain = fit_topics(corpus, start, _ROUNDS_WITHOUT_LABELS)
    graph = low_rank_graph(
        graph_features(counts), n_edges=_DEFAULTS.n_edges, n_jobs=jobs, random_state=seed
    )
    tasks = _Tasks(plain.shares(corpus), normalised_laplacian(graph), evidence.chosen)
    # Positive-only labels have no negatives, so a missing tag counts as a no.
    answers = np.where(evidence.partial[:, None], evidence.answers == 1, evidence.answers)

    response = tasks.complete(answers)
    model = fit_topics(corpus, plain, _ROUNDS_WITH_LABELS, response, _DEFAULTS.penalty)
    coef = _regress(response, model.shares(corpus))
    held_out = None
    folds = group_folds(evidence.groups, _FOLDS, seed)
    if folds.any():
        logits = tasks.held_out_logits(answers, folds)
        slope, offset = _calibration(logits, answers)
        coef = slope * coef + offset
        held_out = Tags.probabilities(slope * logits + offset).astype(np.float32)
    coef[~(answers == 1).any(axis=0)] = _NEVER
    return Fit(TopicScorer(model, np.ascontiguousarray(coef, np.float32)), held_out)


@dataclass(frozen=True)
class _Tasks:
    """What all tags and folds share. The answered images come first."""

    shares: np.ndarray
    laplacian: sparse.csr_array
    chosen: np.ndarray

    def complete(self, answers: np.ndarray) -> Tags:
        """Every image's probability of every tag, by label propagation from the answers."""
        missing = ((0, len(self.shares) - len(answers)), (0, 0))
        padded = np.pad(answers, missing, constant_values=UNKNOWN)
        yes, known = padded == 1, padded != UNKNOWN
        initial = Tags.probabilities(self.shares @ _regress(Tags(yes, known), self.shares).T)
        start = np.where(known, yes, initial).astype(np.float32)
        strengths = np.where(known, _DEFAULTS.fit_weight, _DEFAULTS.prior_weight)
        both = np.hstack([1 - start, start])
        scores, _ = diffuse(self.laplacian, both, np.tile(strengths, 2), tol=1e-3)
        rates = self._rates(answers)
        prior = np.column_stack([1 - rates, rates])
        distributions = as_distributions(np.stack(np.hsplit(scores, 2), axis=-1), prior)
        chances = normalise_mass(distributions, prior, _DEFAULTS.normalisation)[..., 1]
        # Rounded to yes or no, a rare tag's few guesses would be lost among thousands of noes.
        return Tags(np.where(known, yes, chances), np.ones(known.shape))

    def held_out_logits(self, answers: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each answered image's logits, from a run in which its fold had no answers."""
        logits = np.empty(answers.shape)
        for fold in np.unique(folds):
            hidden = np.flatnonzero(folds == fold)
            response = self.complete(np.where((folds == fold)[:, None], UNKNOWN, answers))
            logits[hidden] = self.shares[hidden] @ _regress(response, self.shares).T
        return logits

    def _rates(self, answers: np.ndarray) -> np.ndarray:
        """Each tag's frequency. Images that a model picked count only for a tag with no others."""
        yes, known = answers == 1, answers != UNKNOWN
        fair = ~self.chosen[:, None]
        counted = known & (fair | ~(yes & fair).any(axis=0))
        typical = (yes.sum() + 0.5) / (known.sum() + 1)
        return ((yes & counted).sum(axis=0) + typical) / (counted.sum(axis=0) + 1)


def _regress(response: Tags, shares: np.ndarray) -> np.ndarray:
    return response.regress(shares, _DEFAULTS.penalty, steps=_REGRESSION_STEPS)


def _calibration(logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """One slope and offset for all tags (Platt scaling), shrunk towards 1 and 0."""
    counted = (answers != UNKNOWN) & (answers == 1).any(axis=0)
    inputs = np.column_stack([logits[counted], np.ones(counted.sum())])
    targets, unchanged = answers[counted], np.array([1.0, 0.0])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, drift = inputs @ point, point - unchanged
        value = (Tags.log_partition(scaled) - targets * scaled).sum() + drift @ drift
        return value, (Tags.probabilities(scaled) - targets) @ inputs + 2 * drift

    return optimize.minimize(loss, unchanged, jac=True, bounds=[(0.1, None), (None, None)]).x
