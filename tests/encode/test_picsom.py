import pickle

import numpy as np
import pytest
from PIL import Image

from fewtag.encode.classical.picsom import DESCRIPTORS, PicsomEncoder, colour, edges
from fewtag.encode.classical.picsom.zones import BOTTOM, CENTRE, LEFT, RIGHT, TOP, zone_map
from fewtag.encode.classical.planes import Planes

RED, BLUE = (255, 0, 0), (0, 0, 255)
RED_LAB, BLUE_LAB = (53.24, 80.09, 67.20), (32.30, 79.19, -107.86)
ROWS, COLUMNS = np.mgrid[:128, :128]


def planes(pixels):
    return Planes.of(Image.fromarray(np.uint8(pixels)).convert("RGB"), 128)


def red_where(mask):
    return planes(np.where(mask[..., None], RED, BLUE))


def waves(phase, period=16):
    return planes(127 + 120 * np.sin(2 * np.pi * phase / period))


def noise(width, height, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def test_ten_descriptors_make_the_papers_682_numbers():
    sizes = [describe(planes(noise(192, 128))).size for describe in DESCRIPTORS]
    assert sizes == [12, 6, 128, 80, 256, 45, 15, 80, 20, 40]
    assert PicsomEncoder().encode([noise(192, 128)]).shape == (1, 682)
    assert PicsomEncoder().encode([]).shape == (0, 682)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (3000, 1), (1, 3000), (640, 480)])
@pytest.mark.parametrize("fill", ["black", "white", "red", None])
def test_any_image_gives_a_vector_that_float16_holds(size, fill):
    image = Image.new("RGB", size, fill) if fill else noise(*size)
    vectors = PicsomEncoder().encode([image])
    assert vectors.dtype == np.float32
    assert np.isfinite(vectors.astype(np.float16)).all()


def test_a_vector_depends_on_its_image_alone():
    images = [noise(150, 128, seed) for seed in range(3)]
    in_a_worker = pickle.loads(pickle.dumps(PicsomEncoder()))
    assert np.array_equal(PicsomEncoder().encode(images)[1:2], in_a_worker.encode(images[1:2]))


def test_the_zones_are_equal_and_lie_where_they_are_named():
    zones = zone_map(128, 192)
    assert np.bincount(zones.ravel()) / zones.size == pytest.approx([0.2] * 5, abs=0.005)
    at = zones[[0, 64, 64, 64, 127], [96, 0, 96, 191, 96]]
    assert at.tolist() == [TOP, LEFT, CENTRE, RIGHT, BOTTOM]


def test_colour_layout_tells_left_from_top():
    left = colour.colour_layout(planes(255 * (COLUMNS < 64)))
    top = colour.colour_layout(planes(255 * (ROWS < 64)))
    assert left[0] == pytest.approx(top[0])
    assert left[1] == pytest.approx(top[2]) and left[1] > 5
    assert abs(left[2]) < 1e-4 and abs(top[1]) < 1e-4


def test_dominant_colours_come_in_order_of_area():
    expected = np.array([RED_LAB, BLUE_LAB])
    assert colour.dominant_colours(red_where(ROWS < 96)) == pytest.approx(expected, abs=0.5)
    assert colour.dominant_colours(red_where(ROWS < 32)) == pytest.approx(expected[::-1], abs=0.5)


def test_scalable_colour_sees_shares_of_colours_and_not_places():
    top, left, less = (
        colour.scalable_colour(red_where(mask)) for mask in (ROWS < 64, COLUMNS < 64, ROWS < 16)
    )
    assert top == pytest.approx(left)
    # The transform is orthonormal, so it keeps products of the histograms' fourth roots.
    assert top @ top == pytest.approx(2 * 0.5**0.5)
    assert top @ less == pytest.approx((1 / 16) ** 0.25 + (7 / 16) ** 0.25)


def test_average_colour_is_per_zone():
    averages = colour.average_colour(red_where(zone_map(128, 128) == CENTRE))
    assert averages[CENTRE] == pytest.approx(RED_LAB, abs=0.5)
    assert averages[TOP] == pytest.approx(BLUE_LAB, abs=0.5)


def test_colour_moments_match_those_of_a_two_valued_lightness():
    share = 1 / 8
    mean, spread, skew = colour.colour_moments(planes(255 * (ROWS % 8 == 0)))[:, CENTRE, 0]
    assert mean == pytest.approx(100 * share, abs=0.5)
    assert spread == pytest.approx(100 * np.sqrt(share * (1 - share)), abs=0.5)
    assert skew == pytest.approx(100 * np.cbrt(share * (1 - share) * (1 - 2 * share)), abs=0.5)


def test_edge_fourier_peaks_at_the_frequency_of_the_edges_wherever_they_lie():
    spectrum = edges.edge_fourier(waves(ROWS))
    assert spectrum[1:].argmax() == np.ravel_multi_index((4, 8), (7, 16))  # 16 edges: band 5
    assert edges.edge_fourier(waves(COLUMNS))[1:].max() < 0.01
    assert edges.edge_fourier(waves(ROWS + 3))[5, 8] == pytest.approx(spectrum[5, 8], rel=0.03)


@pytest.mark.parametrize(
    ("phase", "kind", "direction"),
    [(COLUMNS, 0, 0), (ROWS, 1, 2), (ROWS + COLUMNS, 2, 1), (ROWS - COLUMNS, 3, 3)],
)
def test_the_edge_histograms_name_the_direction_of_stripes(phase, kind, direction):
    stripes = waves(phase)
    assert (edges.edge_types(stripes).argmax(axis=1) == kind).all()
    assert (edges.edge_directions(stripes).argmax(axis=1) == direction).all()
    pairs = edges.edge_cooccurrence(stripes).reshape(5, 16)
    assert (pairs.argmax(axis=1) == 4 * direction + direction).all()


def test_edge_types_are_local_and_a_chequerboard_has_no_direction():
    types = edges.edge_types(planes(255 * ((ROWS + COLUMNS) % 2) * (ROWS < 32) * (COLUMNS >= 96)))
    assert types[3, 4] == 1
    assert types.sum() == 1


def test_cooccurrence_tells_noise_from_lines():
    def mixed(picture):
        pairs = edges.edge_cooccurrence(picture)[CENTRE] ** 2
        return 1 - np.trace(pairs) / pairs.sum()

    assert (
        mixed(waves(np.hypot(ROWS - 64, COLUMNS - 64))) < 0.2 < 0.5 < mixed(planes(noise(128, 128)))
    )


def test_brighter_neighbours_point_up_a_ramp():
    shares = edges.brighter_neighbours(planes(2 * COLUMNS))[CENTRE]
    assert shares == pytest.approx([0, 0, 1, 0, 1, 0, 0, 1], abs=1e-5)
