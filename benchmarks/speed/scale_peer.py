"""scikit-learn's LabelSpreading on the same vectors, one fit for each tag.

Its exact neighbour search costs the same for every row, so it is timed on a sample of them. The
fits then share an approximate graph, whose recall is checked against that sample.
"""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from benchmarks.speed.perturbed import Perturbed
from benchmarks.speed.scale_folders import TAGS, labelled_rows, originals, precisions
from fewtag.learn.graphs.neighbours import nearest_neighbours

PEER_TAGS = slice(0, TAGS, 10)
NEIGHBOURS = 30
"""More than the 20 vectors that one original has among 100,000, or no label would leave them."""
ALPHAS = (0.2, 0.9)
QUERIES = 1024


class Spread(NamedTuple):
    search_seconds: float
    tag_seconds: float
    """For the rest of one fit, at the quicker alpha."""
    recall: float
    map: float
    """Of `PEER_TAGS`, at the better alpha."""


def spread_labels(size: int) -> Spread:
    real = originals()
    vectors, origins = Perturbed(real["vectors"]).first(size)
    search = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(vectors)
    start = time.process_time()
    exact = search.kneighbors(vectors[:QUERIES], return_distance=False)
    search_seconds = (time.process_time() - start) * size / QUERIES

    # Like the kNN kernel, count each row among its own neighbours.
    found = np.column_stack([np.arange(size), nearest_neighbours(vectors, NEIGHBOURS - 1)[0]])
    recall = np.mean([np.isin(true, found[row]).mean() for row, true in enumerate(exact)])
    starts = np.arange(size + 1) * NEIGHBOURS
    graph = sparse.csr_matrix((np.ones(found.size), found.ravel(), starts), (size, size))

    labelled, test = labelled_rows(origins), real["test"][origins]
    seconds, maps = [], []
    for alpha in ALPHAS:
        model, scores = LabelSpreading(lambda _a, _b: graph.copy(), alpha=alpha, max_iter=100), []
        start = time.process_time()
        for truth in real["truth"].T[PEER_TAGS]:
            y = np.full(size, -1)
            y[labelled] = truth[origins[labelled]]
            scores.append(model.fit(vectors, y).label_distributions_[test, 1])
        seconds.append((time.process_time() - start) / len(scores))
        maps.append(precisions(origins[test], np.transpose(scores), PEER_TAGS).mean())
    return Spread(search_seconds, min(seconds), recall, max(maps))
