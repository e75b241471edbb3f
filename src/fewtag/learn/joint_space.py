"""Image vectors that know how to place a text among themselves.

A pipeline hands an estimator nothing but X and y. So the encoder's step puts its text encoder on X,
and the estimator, which knows no encoder, asks X for the vectors of the words in y.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fewtag.core.features import Features
from fewtag.core.records import Tag
from fewtag.learn.names import Names, describe_names

Embed = Callable[[Sequence[str]], np.ndarray]


class JointVectors(np.ndarray):
    """(n, d) vectors of a space that texts share. Only a choice of rows stays in that space."""

    embed: Embed | None = None
    features: Features | None = None
    """All that the encoder made of the same rows."""

    @staticmethod
    def of(
        vectors: np.ndarray, embed: Embed | None, features: Features | None = None
    ) -> "JointVectors":
        joint = vectors.view(JointVectors)
        joint.embed, joint.features = embed, features
        return joint

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        columns = index[1:] if isinstance(index, tuple) else ()
        whole = all(x is Ellipsis or (isinstance(x, slice) and x == slice(None)) for x in columns)
        if not (whole and np.ndim(part) == 2):
            return part
        rows = np.arange(len(self))[index[:1] if isinstance(index, tuple) else index]
        features = None if self.features is None else self.features.take(rows)
        return self.of(part, self.embed, features)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (np.asarray(self), self.embed, self.features)


def features_among(X: Any) -> Features | None:
    """The features that X carries, unless its rows were changed in place since."""
    features = X.features if isinstance(X, JointVectors) else None
    return features if features is not None and np.array_equal(X, features.vectors) else None


def can_name(X: Any, labels: Sequence[Any]) -> bool:
    """Whether X can embed texts, and every label has a word in it."""
    are_words = [isinstance(label, str) and any(map(str.isalpha, label)) for label in labels]
    return bool(isinstance(X, JointVectors) and X.embed and are_words and all(are_words))


def names_among(X: Any, labels: Sequence[Any]) -> Names | None:
    """The labels' vectors in the space of X, if they can have any."""
    return describe_names(list(map(Tag, labels)), X.embed) if can_name(X, labels) else None
