"""Graph propagation: answers spread along chains of near images, as far as validation bears out.

It finds what no direction can, such as the far side of an object that was labelled from the front.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from fewtag.learn.calibration import calibrate
from fewtag.learn.evaluation.folds import with_enough_held_out
from fewtag.learn.graphs.adaptive import NEIGHBOURS, adaptive_weights
from fewtag.learn.graphs.diffusion import diffuse
from fewtag.learn.graphs.neighbours import exact_neighbours
from fewtag.learn.graphs.weights import normalised_laplacian
from fewtag.learn.model.linear.graph_term import GraphTerm, blended, interpolation
from fewtag.learn.model.linear.summary import SAMPLE_NEIGHBOURS, VectorSummary
from fewtag.learn.model.linear.tuning import EVIDENCE_WEIGHT, posterior_mean
from fewtag.learn.records import UNKNOWN, Evidence, Split
from fewtag.learn.space import thinned, unit_rows

_HOLD, _DECAY = 10.0, 0.005
"""The weights that pull a labelled node towards its answer, and every node towards 0."""
_TOLERANCE = 1e-4
_LEAST_REACH = 1e-5
"""A node that receives less label mass than this falls back on the tag's share of the labels."""
_DOUBT = 0.02
"""How far each probability is drawn to that share, which bounds the log odds."""
_BALANCE = 1 / 3
"""Spreading favours the commoner answer, so this much of the share's log odds is taken off."""
_RELIABLE_ANSWERS = 1
_PRIOR_COSTS = {0.15: 3, 0.3: 3, 0.5: 3, 0.7: 3, 0.85: 3, 1: 0.5}
"""The log odds against each weight, before any label. Where classes are chains, the graph alone
mostly errs least, though a blend has the better log loss on few labels."""
_NEGLIGIBLE = 0.15
_SCREENED_TAGS = 12
_EDGES_AT_ONCE = 256

_Graph = tuple[sparse.csr_array, np.ndarray]
"""The Laplacian, and the (N, 1) roots of the degrees, by which it scales the nodes."""


class Propagation:
    """The graph of the summary's sample, and the labelled rows' places on it."""

    def __init__(self, evidence: Evidence, summary: VectorSummary) -> None:
        self._evidence, self._summary = evidence, summary
        self._silent = evidence.silent
        self._answers = np.where(self._silent, 0, evidence.answers)
        self._has_graph = len(summary.sample) > SAMPLE_NEIGHBOURS

    def best_weight(self, splits: list[Split], scores: np.ndarray) -> float:
        """The weight for the (n, m) held-out log odds of the other parts; mostly 0.

        A few tags are tried first, on the summary's sparser graph, so that a graph that does not
        help takes little time.
        """
        splits, reliability = with_enough_held_out(splits), _reliability(self._answers)
        tags = np.argsort(-reliability, kind="stable")[: np.count_nonzero(reliability)]
        if not len(tags) or not self._has_graph:
            return 0.0
        # A graph can tell little about the rarer half of many tags.
        few = thinned(tags[: max(len(tags) // 2, _SCREENED_TAGS)], _SCREENED_TAGS + 1)
        fewer = with_enough_held_out(splits, self._answers)
        if not self._weight_for(self._sparse_graph, few, fewer, scores):
            return 0.0
        return self._weight_for(self._graph, tags, splits, scores)

    def term(self, rows: np.ndarray, weight: float) -> GraphTerm | None:
        """The term that these labelled rows give."""
        if not weight or not len(rows) or not self._has_graph:
            return None
        weights = np.float32(weight) * _reliability(self._answers[rows])
        spread = self._spread(self._graph, rows, self._answers[rows])
        return GraphTerm(self._summary.main_axes, self._nodes, spread, weights)

    def _weight_for(
        self, graph: _Graph, tags: np.ndarray, splits: list[Split], scores: np.ndarray
    ) -> float:
        found, reliability = [], []
        for train, test in splits:
            answers = self._answers[train][:, tags]
            found.append(self._places[test] @ self._spread(graph, train, answers))
            reliability.append(np.tile(_reliability(answers), (len(test), 1)))
        held_out = np.ix_(np.concatenate([test for _, test in splits]), tags)
        answers, silent = self._evidence.answers[held_out], self._silent[held_out]

        def cost(weight: float) -> float:
            blend = blended(scores[held_out], np.vstack(found), weight * np.vstack(reliability))
            return EVIDENCE_WEIGHT * calibrate(blend, answers, silent, adapt=3).loss

        without = cost(0)
        if cost(min(_PRIOR_COSTS)) >= without:
            return 0.0
        weight = posterior_mean(
            {0: without} | {each: cost(each) + prior for each, prior in _PRIOR_COSTS.items()}
        )
        return weight if weight > _NEGLIGIBLE else 0.0

    def _spread(self, graph: _Graph, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(N, m): of the answers that reach each node, the share of yeses."""
        (laplacian, roots), m = graph, answers.shape[1]
        known, yes = answers != UNKNOWN, answers == 1
        # Tags that were answered on the same rows share one column of answers.
        patterns, pattern_of = np.unique(known, axis=1, return_inverse=True)
        sources = self._places[rows].T @ np.hstack([yes, patterns], dtype=np.float32)
        held = _DECAY + _HOLD * sources[:, m:]
        if patterns.shape[1] > 1:
            held = np.hstack([held[:, pattern_of], held])
        spread, _ = diffuse(laplacian, roots * _HOLD * sources / held, held, tol=_TOLERANCE)
        spread = np.maximum(spread, 0) / roots
        share = ((yes.sum(0) + 0.5) / (known.sum(0) + 1)).astype(np.float32)
        found = (spread[:, :m] + _LEAST_REACH * share) / (spread[:, m + pattern_of] + _LEAST_REACH)
        found = (1 - _DOUBT) * np.minimum(found, 1) + _DOUBT * share
        return expit(logit(found) - _BALANCE * logit(share))

    @cached_property
    def _graph(self) -> _Graph:
        return _graph_of(*exact_neighbours(self._nodes, NEIGHBOURS))

    @cached_property
    def _sparse_graph(self) -> _Graph:
        """From the summary's edges, with no search."""
        (starts, ends), nodes = self._summary.edges, self._nodes
        parts = np.array_split(self._summary.edges, 1 + len(starts) // _EDGES_AT_ONCE, axis=1)
        gaps = (nodes[first] - nodes[second] for first, second in parts)
        lengths = np.sqrt(np.concatenate([np.vecdot(gap, gap) for gap in gaps]))
        firsts = np.searchsorted(starts, np.arange(len(nodes)))
        nearest = np.lexsort((lengths, starts))[firsts[:, None] + np.arange(SAMPLE_NEIGHBOURS)]
        return _graph_of(ends[nearest], lengths[nearest])

    @cached_property
    def _nodes(self) -> np.ndarray:
        return unit_rows(self._summary.projected)

    @cached_property
    def _places(self) -> sparse.csr_array:
        rows = self._summary.space(self._evidence.vectors)
        return interpolation(unit_rows(rows @ self._summary.main_axes), self._nodes)


def _graph_of(neighbours: np.ndarray, distances: np.ndarray) -> _Graph:
    weights = adaptive_weights(neighbours, distances)
    return normalised_laplacian(weights), np.sqrt(weights.sum(1), dtype=np.float32)[:, None]


def _reliability(answers: np.ndarray) -> np.ndarray:
    """(m,) from 0, for a tag that lacks yeses or noes, towards 1."""
    fewer = np.minimum((answers == 1).sum(0), (answers == 0).sum(0))
    return (fewer / (fewer + _RELIABLE_ANSWERS)).astype(np.float32)
