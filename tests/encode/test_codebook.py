import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fewtag.core.errors import FewtagError
from fewtag.encode.classical.codebook import (
    DescriptorSample,
    codebook_digest,
    learn_words,
    learned,
    nearest_words,
)


def test_words_find_the_clusters_and_repeat_with_the_seed():
    random = np.random.default_rng(0)
    centres = 10 * random.normal(size=(5, 4))
    descriptors = np.repeat(centres, 100, axis=0) + 0.1 * random.normal(size=(500, 4))
    words = learn_words(descriptors, 5, seed=0)
    assert cdist(centres, words).min(axis=1).max() < 0.1
    assert np.array_equal(words, learn_words(descriptors, 5, seed=0))


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_too_few_distinct_descriptors_still_give_every_word(rows):
    words = learn_words(np.ones((rows, 3)), 8, seed=0)
    assert words.shape == (8, 3)
    assert words.dtype == np.float32
    assert words.sum() == (3 if rows else 0)


def test_nearest_words_agree_with_exact_distances():
    random = np.random.default_rng(1)
    descriptors, words = random.normal(size=(5000, 6)), random.normal(size=(20, 6))
    nearest = nearest_words(descriptors, words.astype(np.float32))
    assert np.array_equal(nearest, cdist(descriptors, words).argmin(axis=1))
    assert nearest_words(descriptors[:0], words).shape == (0,)


def test_the_sample_is_bounded_and_treats_early_late_and_large_images_alike():
    sample = DescriptorSample(1, seed=0, per_image=20, limit=1000)
    sample.add(np.empty((0, 1)))
    assert sample.rows.shape == (0, 1)
    for image in range(400):
        sample.add(np.full((5000 if image < 200 else 20, 1), image))
    assert sample.rows.shape == (1000, 1)
    assert np.mean(sample.rows < 200) == pytest.approx(0.5, abs=0.06)


def test_the_digest_follows_the_words_and_not_their_order_of_insertion():
    a, b = np.ones((2, 3), np.float32), np.zeros((2, 3), np.float32)
    assert codebook_digest({"a": a, "b": b}) == codebook_digest({"b": b, "a": a})
    assert codebook_digest({"a": a, "b": b}) != codebook_digest({"a": b, "b": a})


def test_a_missing_codebook_is_a_clear_error():
    with pytest.raises(FewtagError, match="no codebook yet"):
        learned(None)
