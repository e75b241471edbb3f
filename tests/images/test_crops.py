import pytest
from PIL import Image, ImageEnhance

from fewtag.images.crops import is_crop_of
from tests.support import picture


@pytest.mark.parametrize(
    "box", [(0, 0, 96, 64), (10, 5, 80, 60), (48, 0, 96, 64), (30, 20, 80, 56)]
)
def test_a_crop_is_found_whatever_its_size_and_tones(box):
    part = ImageEnhance.Contrast(picture(0).crop(box)).enhance(1.3)
    assert is_crop_of(part.resize((part.width * 2, part.height * 2)), picture(0))
    assert not is_crop_of(part, picture(6))


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_crop_is_found_however_it_is_turned(turn):
    part = picture(0).crop((10, 5, 80, 60)).transpose(turn)
    assert is_crop_of(part, picture(0)) and not is_crop_of(part, picture(6))


def test_stripes_blanks_and_slivers_match_nothing():
    assert not is_crop_of(picture(1), picture(7))
    assert not is_crop_of(Image.new("RGB", (40, 40)), Image.new("RGB", (96, 64)))
    assert not is_crop_of(Image.new("RGB", (190, 1)), picture(0))
