"""Word counts, held in the form in which the variational updates are quickest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

_BATCH_ENTRIES = 2**17
"""Counts worked on at a time, so that the temporaries stay in the processor's cache."""
_DENSE_FROM = 0.05
"""Above this share of non-zero counts, dense products beat gathering the non-zeros."""


class Corpus:
    """(documents, words) counts in batches of rows, dense or sparse by their content alone."""

    def __init__(self, counts: Any, dtype: Any = np.float32) -> None:
        self.dtype = dtype
        self.n_documents, self.n_words = counts.shape
        filled = counts.count_nonzero() if sparse.issparse(counts) else np.count_nonzero(counts)
        if filled < _DENSE_FROM * self.n_documents * self.n_words:
            self.counts = sparse.csr_array(counts.astype(dtype))
            per_row = filled // self.n_documents + 1
        else:
            dense = counts.toarray() if sparse.issparse(counts) else counts
            self.counts = np.ascontiguousarray(dense, dtype)
            per_row = self.n_words
        self.lengths = self.counts.sum(axis=1)[:, None]
        self._batch_rows = max(_BATCH_ENTRIES // per_row, 32)

    def batches(self) -> Iterator[tuple[slice, Any]]:
        """Each batch's rows, and their counts."""
        for start in range(0, self.n_documents, self._batch_rows):
            rows = slice(start, start + self._batch_rows)
            yield rows, self.counts[rows]


def over_expected(counts: Any, mixtures: np.ndarray, topics: np.ndarray) -> Any:
    """`counts / (mixtures @ topics)`, entry by entry, and as sparse as the counts are."""
    if not sparse.issparse(counts):
        expected = mixtures @ topics
        return np.divide(counts, expected, out=expected)
    of_documents = np.repeat(mixtures, np.diff(counts.indptr), axis=0)
    expected = np.einsum("ek,ek->e", of_documents, topics.T[counts.indices])
    return sparse.csr_array((counts.data / expected, counts.indices, counts.indptr), counts.shape)
