"""The tags' names as vectors among the images."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fewtag.core.records import Tag
from fewtag.core.tags import leaf
from fewtag.learn.space import unit_rows

_PROMPTS = ("{}", "a photo with {} in it.", "this is a photo of {}.")

# A baseline for the similarity of any text to any image, however few the user's own tags are.
_EVERYDAY_WORDS = """
animal bird fish insect dog horse wildlife plant flower forest fruit meal drink kitchen person
child family crowd portrait hand wedding party concert sport game worker soldier doctor house
room office shop street city bridge factory ruin farm garden mountain river beach sky snow car
bicycle boat aircraft machine tool computer furniture clothing jewellery toy book bottle
instrument painting drawing cartoon sculpture poster logo map chart document screenshot pattern
texture microscopy x-ray night fire rain shadow red green blue blur close-up aerial indoors
outdoors old modern love fear fun travel nature science history business damage something
"""


class Names(NamedTuple):
    """Text vectors: (m, d) for the tags, and (b, d) for everyday words to compare them with."""

    vectors: np.ndarray
    background: np.ndarray

    @classmethod
    def checked(cls, name_vectors: ArrayLike | None, shape: tuple[int, int]) -> Self:
        """From an estimator's argument, with no everyday words."""
        vectors = np.asarray_chkfinite(name_vectors, np.float32)
        if vectors.shape != shape:
            raise ValueError(
                f"name_vectors needs a row per tag or class and a column per feature, "
                f"{shape}, not {vectors.shape}"
            )
        return cls(unit_rows(vectors), vectors[:0])


def describe_names(tags: Sequence[Tag], embed: Callable[[Sequence[str]], np.ndarray]) -> Names:
    """The mean of a few prompts for each tag. `embed` is the text encoder."""
    subjects = [tag.description.rstrip(".") or leaf(tag.name).replace("_", " ") for tag in tags]
    own = [prompt.format(subject.lower()) for subject in subjects for prompt in _PROMPTS]
    everyday = [
        prompt.format(word) for prompt, word in zip(cycle(_PROMPTS), _EVERYDAY_WORDS.split())
    ]
    vectors, background = np.split(unit_rows(embed(own + everyday)), [len(own)])
    return Names(vectors.reshape(len(tags), len(_PROMPTS), background.shape[1]).mean(1), background)
