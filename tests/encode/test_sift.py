import pickle

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from fewtag.core.errors import FewtagError
from fewtag.encode.classical.sift import SiftEncoder


def texture(seed, blur, shape=(120, 160)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    grey = np.clip(128 + 50 * noise / noise.std(), 0, 255).astype(np.uint8)
    return Image.fromarray(grey).convert("RGB")


@pytest.fixture(scope="module", params=[False, True], ids=["dense", "keypoints"])
def encoder(request):
    encoder = SiftEncoder(keypoints=request.param)
    images = [texture(seed, blur) for seed in range(4) for blur in (2, (1.5, 6))]
    encoder.codebook = encoder.learn_codebook(images, seed=0)
    return encoder


def test_counts_tell_textures_apart_and_depend_on_one_image(encoder):
    images = [texture(10, 2), texture(11, 2), texture(12, (1.5, 6))]
    counts = encoder.encode(images)
    assert counts.shape == (3, 300)
    assert np.array_equal(counts, counts.round())
    assert np.array_equal(pickle.loads(pickle.dumps(encoder)).encode(images[1:2])[0], counts[1])
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    assert roots[0] @ roots[1] > roots[0] @ roots[2] + 0.1


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 900), (300, 300)])
def test_blank_and_thin_images_have_grid_words_but_no_key_points(encoder, size):
    total = encoder.encode([Image.new("RGB", size, "white")]).sum()
    assert (total == 0) == encoder.keypoints


def test_the_busiest_image_is_counted_exactly_in_float16(encoder):
    assert 1000 < encoder.encode([texture(0, 1.5, (700, 700))]).sum() <= 2048


def test_key_follows_the_sampling_and_the_codebook(encoder):
    other_words = SiftEncoder(encoder.keypoints, {"words": encoder.codebook["words"] + 1})
    other_sampling = SiftEncoder(not encoder.keypoints, encoder.codebook)
    assert len({encoder.key, other_words.key, other_sampling.key}) == 3
    with pytest.raises(FewtagError, match="no codebook"):
        SiftEncoder().encode([])
