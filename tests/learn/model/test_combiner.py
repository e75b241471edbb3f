import numpy as np
import pytest
from scipy.special import expit

from fewtag.learn.experts import Vote
from fewtag.learn.model.combiner import Blend


def expected_counts(guessed):
    """Three tags that whole images cannot tell apart. The last has strong patches in a third."""
    random = np.random.default_rng(0)
    whole = np.tile(random.normal(-4, 1, (300, 1)), 3).astype(np.float32)
    best = random.normal(1.3, 0.6, (300, 3)).astype(np.float32)
    best[:100, 2] += 3
    patches = Vote(None, best, slopes=1.55, displaces=0.6, guessed=np.full(3, guessed, np.float32))
    blend = Blend([Vote(None, whole), patches])
    return expit(blend.at(np.full((1, 3), 0.5)).sum_of([whole, best])).sum(0) / expit(whole).sum(0)


def test_patches_tell_how_common_a_tag_is_only_until_the_answers_do():
    assert expected_counts(guessed=0) == pytest.approx([1, 1, 1], abs=0.02)
    first, second, small_thing = expected_counts(guessed=1)
    assert small_thing > 2 * max(first, second)
