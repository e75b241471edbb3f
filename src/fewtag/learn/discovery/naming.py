"""Proposing a name for a cluster, from the words that ship with fewtag, or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

import numpy as np

from fewtag.learn.space import unit_rows

# An encoder always has a best word. If it is one of these, it sees a kind of picture and no thing.
_NO_THINGS = """a microscope image, cells under a microscope, plankton, a tissue section, an x-ray,
a medical scan, a grey texture, a metal surface, a scratch, a pattern, a blurred shape, noise,
a blank image, a specimen on a white background, a trail camera, a satellite image, abstract shapes,
something"""
_SAMPLE, _MEMBERS = 2000, 200
_AMONG_BEST, _AGREEING = 3, 0.45
"""A name must be among the best three words for this share of the members."""
_LEADS = 0.02, 0.045
"""In cosines, for everyday photos and for pictures that are all of one kind."""


def shipped_words() -> list[str]:
    lines = (files(__package__) / "words.txt").read_text("utf-8").splitlines()
    return _listed(",".join(line for line in lines if not line.startswith("#")))


def _listed(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


@dataclass(frozen=True)
class Namer:
    words: list[str]
    vectors: np.ndarray
    """Of the words, and then of the texts that name no thing."""
    needed: np.ndarray
    """For each, the cosine from which it sets a cluster apart from the collection."""

    @classmethod
    def of(
        cls, images: np.ndarray, narrowness: float, embed: Callable[[Sequence[str]], np.ndarray]
    ) -> Self:
        """`images` are a collection's vectors in a random order, and `embed` the text encoder."""
        words = shipped_words()
        vectors = unit_rows(
            embed([f"a photo of {x.lower()}." for x in words + _listed(_NO_THINGS)])
        )
        cosines = unit_rows(images[:_SAMPLE]) @ vectors.T
        # Every frame of a camera trap is a little like "canyon", and every leaf is "leaves".
        needed = np.quantile(cosines, 0.25, axis=0) + np.interp(narrowness, (0, 1), _LEADS)
        if narrowness >= 0.5 and np.mean(cosines.argmax(1) >= len(words)) > 0.5:
            needed[:] = np.inf
        return cls(words, vectors, needed)

    def name(self, images: np.ndarray, rows: np.ndarray) -> str | None:
        """For the cluster of these rows."""
        cosines = unit_rows(images[rows[:: 1 + len(rows) // _MEMBERS]]) @ self.vectors.T
        best = int(cosines.mean(0).argmax())
        if best >= len(self.words) or cosines[:, best].mean() < self.needed[best]:
            return None
        ranks = (cosines > cosines[:, [best]]).sum(1)
        return self.words[best] if np.mean(ranks < _AMONG_BEST) >= _AGREEING else None
