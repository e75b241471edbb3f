import pickle

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from fewtag.core.errors import FewtagError
from fewtag.encode.classical.attributes import AttributesEncoder, hog, textons
from fewtag.encode.classical.attributes.canny import edge_bins

ROWS, COLUMNS = np.mgrid[:96, :96]
TEXTONS, HOG, COLOURS, EDGES = slice(128), slice(128, 384), slice(384, 448), slice(448, 457)


def waves(angle=0.0, period=12):
    phase = COLUMNS * np.cos(angle) + ROWS * np.sin(angle)
    return np.float32(127 + 100 * np.sin(2 * np.pi * phase / period))


def picture(pixels):
    return Image.fromarray(np.uint8(pixels)).convert("RGB")


def clouds(seed):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=(96, 96, 3)), (2, 2, 0))
    return np.clip(127 + 60 * field / field.std(), 0, 255)


@pytest.fixture(scope="module")
def encoder():
    encoder = AttributesEncoder()
    sample = [*map(clouds, range(4)), *map(waves, (0, 0.8, np.pi / 2))]
    encoder.codebook = encoder.learn_codebook(map(picture, sample), seed=0)
    return encoder


def bags(encoder, pixels):
    return encoder.encode([picture(pixels)]).reshape(3, 457)


def test_the_codebooks_have_the_papers_sizes(encoder):
    assert encoder.learns_codebook
    shapes = {name: words.shape for name, words in encoder.codebook.items()}
    assert shapes == {"textons": (128, 8), "hog": (256, 36), "colours": (64, 3)}


def test_each_bag_is_a_distribution_and_the_whole_is_the_mean_of_the_halves(encoder):
    shares = bags(encoder, clouds(9)) ** 2
    for kind in (TEXTONS, HOG, COLOURS, EDGES):
        assert shares[:, kind].sum(axis=1) == pytest.approx([1, 1, 1])
    assert shares[0, TEXTONS] == pytest.approx(shares[1:, TEXTONS].mean(axis=0))


def test_the_halves_describe_their_own_pixels(encoder):
    mixed = bags(encoder, np.where((ROWS < 48)[..., None], waves()[..., None], clouds(9)))
    upper, lower = bags(encoder, waves())[0], bags(encoder, clouds(9))[0]
    for kind in (TEXTONS, HOG, COLOURS, EDGES):
        assert mixed[1, kind] @ upper[kind] > mixed[2, kind] @ upper[kind]
        assert mixed[2, kind] @ lower[kind] > mixed[1, kind] @ lower[kind]


def test_turning_a_texture_changes_shape_words_but_not_textons_or_colours(encoder):
    upright, turned = bags(encoder, waves())[0], bags(encoder, waves().T)[0]
    assert upright[TEXTONS] @ turned[TEXTONS] > 0.99
    assert upright[COLOURS] @ turned[COLOURS] > 0.99
    assert upright[HOG] @ turned[HOG] < 0.1


def test_textons_tell_fine_from_coarse_and_ignore_the_lighting():
    fine, coarse = (textons.filter_responses(waves(period=p)).mean(axis=0) for p in (4, 24))
    assert fine[0] > fine[2] and coarse[0] < coarse[2]
    dimmed = textons.filter_responses(0.5 * waves() + 20)
    assert dimmed == pytest.approx(textons.filter_responses(waves()), abs=0.05)


def test_filter_responses_lie_on_their_pixels():
    dot = np.zeros((96, 120), np.float32)
    dot[30, 70] = 255
    finest_bar = textons.filter_responses(dot)[:, 3].reshape(dot.shape)
    assert np.unravel_index(finest_bar.argmax(), dot.shape) == (30, 70)


@pytest.mark.parametrize("orientation", range(8))
def test_canny_edges_fall_in_the_bin_of_their_orientation(orientation):
    counts = np.bincount(edge_bins(waves(orientation * np.pi / 8)).ravel(), minlength=9)
    assert counts[orientation] > 0.9 * counts[:8].sum()
    assert counts[8] > 0.7 * counts.sum()


@pytest.mark.parametrize("orientation", [0, 2, 7])
def test_hog_follows_the_gradient_at_two_scales_an_octave(orientation):
    descriptors, depths = hog.pyramid_descriptors(waves(orientation * np.pi / 9, period=24))
    assert len(descriptors) == sum((side // 4 - 3) ** 2 for side in (96, 68, 48, 32, 24, 16))
    assert descriptors.reshape(-1, 9).sum(axis=0).argmax() == orientation
    assert depths.mean() == pytest.approx(0.5)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (3000, 1), (1, 3000)])
def test_a_collection_of_one_tiny_flat_image_is_described(size):
    image, encoder = Image.new("RGB", size, "grey"), AttributesEncoder()
    encoder.codebook = encoder.learn_codebook([image], seed=0)
    vectors = encoder.encode([image])
    assert vectors.shape == (1, 1371) and vectors.dtype == np.float32
    assert np.isfinite(vectors).all()


def test_a_worker_gets_the_codebook_and_a_vector_depends_on_its_image_alone(encoder):
    images = [picture(clouds(seed)) for seed in (7, 8)]
    in_a_worker = pickle.loads(pickle.dumps(encoder))
    assert in_a_worker.key == encoder.key
    assert np.array_equal(in_a_worker.encode(images[1:]), encoder.encode(images)[1:])


def test_the_key_needs_and_follows_the_codebook(encoder):
    other = AttributesEncoder()
    with pytest.raises(FewtagError, match="no codebook"):
        other.encode([picture(waves())])
    other.codebook = other.learn_codebook([picture(waves())], seed=0)
    assert other.key != encoder.key
