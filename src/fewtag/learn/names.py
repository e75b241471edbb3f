"""What the tags' names say about the images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.core.records import Tag
from fewtag.core.tags import leaf
from fewtag.learn.space import unit_rows

_BACKGROUND = ("an object", "a place", "an animal", "a person", "a scene", "a thing", "a texture")


@dataclass(frozen=True)
class Names:
    """Unit text vectors: (m, d) for the tags, and (b, d) for texts that say little."""

    vectors: np.ndarray
    background: np.ndarray


def describe_names(tags: Sequence[Tag], embed: Callable[[Sequence[str]], np.ndarray]) -> Names:
    """Place each tag among the images. `embed` is the text encoder."""
    texts = [tag.description or f"a photo of {leaf(tag.name)}." for tag in tags]
    vectors = unit_rows(embed([*texts, *(f"a photo of {word}." for word in _BACKGROUND)]))
    return Names(vectors[: len(tags)], vectors[len(tags) :])
