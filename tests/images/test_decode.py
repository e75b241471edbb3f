import hashlib
import pickle
import re
import struct
import sys
import zlib
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box
from fewtag.images import decode as decoding
from fewtag.images import jpeg, limits
from fewtag.images.decode import decode, read_file
from fewtag.images.metadata import plain_time, read_times
from fewtag.images.pictures import read_picture
from tests.images.made import (
    BLUE,
    GREEN,
    dng,
    exif_of,
    is_upright,
    logo,
    noise,
    quarters,
    saved,
)

ORIENTATION = 274


def mean(image):
    return np.asarray(image).mean(axis=(0, 1))


def stored_as(image, orientation):
    """What a camera stores for an upright `image`: Pillow's own turn, undone."""
    inverse = image.copy()
    inverse.info["exif"] = exif_of({ORIENTATION: {6: 8, 8: 6}.get(orientation, orientation)})
    return Image.fromarray(np.asarray(ImageOps.exif_transpose(inverse)))


def reason(data, name="a.jpg"):
    with pytest.raises(UnreadableImageError) as caught:
        decode(data, name, 224)
    return str(caught.value)


def sample(samples, path, side=224):
    return read_picture(samples / path, side)


@pytest.mark.parametrize(
    "format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "JPEG2000"]
)
def test_the_format_is_told_from_the_bytes(format):
    picture = decode(saved(quarters(), format), "misnamed.png", 224)
    assert (picture.image.mode, picture.size) == ("RGB", (96, 64))
    assert is_upright(picture.image)
    assert pickle.loads(pickle.dumps(picture)).image.tobytes() == picture.image.tobytes()


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_orientation_is_applied_once(format, orientation):
    if format in ("TIFF", "AVIF", "HEIF") and orientation in (0, 9):
        orientation = 1  # Their writers refuse the invalid ones.
    exif = exif_of({ORIENTATION: orientation})
    picture = decode(saved(stored_as(quarters(), orientation), format, exif=exif), "a", 224)
    assert picture.size == picture.image.size == (96, 64)
    assert is_upright(picture.image)


def test_heic_with_exif_alone_or_a_rotation_box_alone():
    def orientation_entry(value):
        return struct.pack(">HHIH", ORIENTATION, 3, 1, value)

    for written, patched in ((1, 6), (6, 1)):
        data = saved(stored_as(quarters(), 6), "HEIF", exif=exif_of({ORIENTATION: written}))
        assert data.count(orientation_entry(written)) == 1
        data = data.replace(orientation_entry(written), orientation_entry(patched))
        picture = decode(data, "a.heic", 224)
        assert picture.size == (96, 64)
        assert is_upright(picture.image)


def test_a_heic_thumbnail_serves_only_while_it_is_large_enough():
    data = saved(quarters(640, 480), "HEIF", thumbnails=[320])
    small, large = decode(data, "a.heic", 224), decode(data, "a.heic", 400)
    assert (small.image.size, large.image.size) == ((320, 240), (640, 480))
    assert (small.size, small.pixels) == (large.size, large.pixels)


def test_white_artwork_shows_and_two_logos_are_two_photos():
    left, right = (decode(saved(logo(x), "PNG"), "a.png", 224) for x in (4, 36))
    assert [left.image.getpixel((x, 20)) for x in (10, 50)] == [(255,) * 3, (128,) * 3]
    blank = decode(saved(Image.new("RGB", (64, 64), "white"), "PNG"), "a.png", 224)
    assert len({left.pixels, right.pixels, blank.pixels}) == 3
    # Catalogues from before the two were told apart hold the digest of the blank image.
    assert left.pixels.startswith(blank.pixels)
    dark = decode(saved(logo(4, "navy"), "PNG"), "a.png", 224)
    assert (dark.image.getpixel((50, 20)), len(dark.pixels)) == ((255,) * 3, 16)


def test_a_jpeg_with_endless_scans_is_refused_before_decoding():
    data = saved(noise(64, 64), progressive=True)
    repeated = data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 600 + data[-2:]
    with pytest.raises(UnreadableImageError, match="more than 500 scans"):
        decode(repeated, "a.jpg", 224)


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGBA", "PNG", {}),
        ("RGBA", "WEBP", {"lossless": True}),
        ("LA", "PNG", {}),
        ("P", "PNG", {"transparency": 0}),
        ("P", "GIF", {"transparency": 0}),
        ("RGB", "PNG", {"transparency": (0, 0, 0)}),
    ],
)
def test_transparency_is_laid_on_white(mode, format, options):
    image = decode(saved(Image.new(mode, (8, 8)), format, **options), "a", 224).image
    assert mean(image).tolist() == [255, 255, 255]


def test_cmyk():
    data = saved(Image.new("CMYK", (16, 16), (55, 225, 225, 0)))
    assert mean(decode(data, "a.jpg", 224).image) == pytest.approx((200, 30, 30), abs=3)


def test_a_colour_profile_is_converted_to_srgb_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed = srgb.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    swapped = renamed.replace(b"rXYZ", b"****").replace(b"gXYZ", b"rXYZ").replace(b"****", b"gXYZ")
    image = Image.new("RGB", (8, 8), (200, 40, 90))
    for profile, colour in ((swapped, (40, 200, 90)), (srgb, (200, 40, 90)), (b"?", (200, 40, 90))):
        picture = decode(saved(image, "PNG", icc_profile=profile), "a.png", 224)
        assert mean(picture.image) == pytest.approx(colour, abs=2)
        assert "icc_profile" not in picture.image.info


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(options):
    data = saved(noise(480, 456), **options)
    assert decode(data[:-2], "a.jpg", 224).pixels == decode(data, "a.jpg", 224).pixels
    last_scan = data.rindex(b"\xff\xda")
    for length in (len(data) // 3, len(data) * 3 // 4, len(data) - 300, max(last_scan, 700)):
        assert reason(data[:length]) == "the file is cut short"


@pytest.mark.parametrize("format", ["PNG", "TIFF", "GIF", "WEBP", "AVIF", "HEIF"])
def test_other_files_cut_short_are_reported(format):
    data = saved(noise(96, 64), format)
    assert re.search("cut short|damaged", reason(data[: len(data) * 3 // 4]))


def test_what_is_no_image():
    assert reason(b"") == "the file is empty"
    assert reason(b"<html>404</html>") == "not an image, or damaged at its start"
    assert reason(b"%!PS-Adobe-3.0 EPSF-3.0\n") == "not an image, or damaged at its start"
    assert reason(b"\xff\x0a", "a.jxl") == "fewtag does not read .jxl files"
    assert reason(b"no raw" * 100, "a.nef").startswith("damaged: ")


@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 400), st.binary(max_size=4))
def test_damage_raises_nothing_but_our_error(format, at, junk):
    data = saved(quarters(), format, exif=exif_of({ORIENTATION: 6}))
    with suppress(UnreadableImageError):
        assert decode(data[:at] + junk + data[at + 2 :], "a", 224).image.mode == "RGB"


def test_a_200_megapixel_panorama_is_decoded_at_an_eighth():
    # One grey block costs 6 bits, so the scan is the same three bytes over and over.
    header, marker, scan = saved(Image.new("L", (32, 8), 128)).partition(b"\xff\xda")
    header = header.replace(struct.pack(">BHH", 8, 8, 32), struct.pack(">BHH", 8, 8000, 25600))
    data = header + marker + scan[:8] + scan[8:-2] * (800 * 1000) + b"\xff\xd9"
    picture = decode(data, "a.jpg", 512)
    assert (picture.size, picture.image.size) == ((25600, 8000), (3200, 1000))
    assert mean(picture.image).tolist() == [128, 128, 128]


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    progressive = saved(quarters(), progressive=True)
    progressive = progressive.replace(struct.pack(">HH", 64, 96), struct.pack(">HH", side, side))
    for data in (png, progressive):
        assert reason(data).startswith("too large: more than 250 megapixels")


def test_a_small_box_cannot_push_a_jpeg_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 500_000)
    monkeypatch.setattr(jpeg, "MAX_PIXELS", 500_000)
    picture = decode(saved(quarters(1600, 1000)), "a.jpg", 224, [Box(0, 0, 10, 10)])
    assert picture.image.size == (800, 500)


def test_read_file(tmp_path, monkeypatch):
    with pytest.raises(UnreadableImageError, match="cannot be read: No such file"):
        read_file(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes(b"four")
    assert read_file(tmp_path / "a.jpg") == b"four"
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 3)
    with pytest.raises(UnreadableImageError, match="too large"):
        read_file(tmp_path / "a.jpg")


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("name", ["a.DNG", "misnamed.tif"])
def test_raw_gives_its_preview_upright(orientation, name):
    upright = quarters(240, 360) if orientation > 4 else quarters(360, 240)
    picture = decode(dng(stored_as(upright, orientation), orientation), name, 224)
    assert picture.size == ((400, 600) if orientation > 4 else (600, 400))
    assert picture.image.size == upright.size
    assert is_upright(picture.image)


def test_raw_with_a_mere_thumbnail_is_developed():
    data = dng(quarters(), tags=[(36867, "s", 0, "1970:01:01 00:01:00")])
    assert decode(data, "a.dng", 224).image.size == (300, 200)
    assert plain_time(data, "a.dng") == "1970-01-01T00:01:00"


@pytest.mark.parametrize(("module", "extra"), [("pillow_heif", "heif"), ("rawpy", "raw")])
def test_a_missing_extra_is_named_with_its_command(monkeypatch, module, extra):
    data = dng(quarters()) if extra == "raw" else saved(quarters(), "HEIF")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in reason(data, "a.dng" if extra == "raw" else "a.heic")


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2001:09:09 01:46:40", "2001-09-09T01:46:40"),
        ("0000:00:00 00:00:00", None),
        ("    :  :  ", None),
    ],
)
def test_time_taken(text, time):
    data = saved(quarters(), exif=exif_of({ORIENTATION: 6, 0x8769: {36867: text}}))
    assert (plain_time(data, "a.jpg"), decode(data, "a.jpg", 224).size) == (time, (64, 96))


@pytest.mark.parametrize(
    ("format", "side", "size"),
    [("JPEG", 224, (338, 225)), ("JPEG", 226, (675, 450)), ("PNG", 224, (675, 450))],
)
def test_images_are_reduced_but_not_below_the_side(format, side, size):
    assert decode(saved(quarters(2700, 1800), format), "a", side).image.size == size


def test_boxes_are_in_upright_full_size_pixels_and_get_the_resolution_they_need():
    data = saved(stored_as(quarters(2400, 1800), 6), exif=exif_of({ORIENTATION: 6}))
    green, outside = Box(1300, 100, 1800, 800), Box(2400, 0, 2401, 1)
    picture = decode(data, "a.jpg", 224, [green, outside])
    assert picture.crop(green).size == (250, 350)
    assert mean(picture.crop(green)) == pytest.approx(GREEN, abs=3)
    assert mean(picture.crop(Box(-50, 1000, 1000, 9000))) == pytest.approx(BLUE, abs=3)
    assert picture.crop(Box(5, 5, 6, 6)).size == (1, 1)
    assert picture.crop(outside) is None


class TestIdentity:
    """Catalogues hold these digests. If one of these tests fails, users lose their answers."""

    def test_definition(self):
        image = noise(1200, 1000)
        digest = hashlib.sha256(struct.pack(">II", 1200, 1000) + image.tobytes()).digest()[:16]
        assert decode(saved(image, "BMP"), "a.bmp", 224).pixels == digest

    def test_a_jpeg_is_pinned_at_its_reduction(self):
        assert (
            decode(saved(quarters(1000, 900), quality=90), "a.jpg", 224).pixels.hex()
            == "5ca3ea0c4b8c6458600b608bdd97a43f"
        )

    def test_side_and_boxes_do_not_matter(self):
        data = saved(noise(1000, 900))
        calls = [(32, []), (224, []), (300, []), (5000, []), (224, [Box(0, 0, 50, 50)])]
        assert len({decode(data, "a.jpg", *call).pixels for call in calls}) == 1

    def test_metadata_and_lossless_recoding_do_not_matter(self):
        image = noise(500, 460)
        edits = [{}, {"exif": exif_of({18246: 5})}, {"xmp": b"<x/>"}, {"optimize": True}]
        assert len({decode(saved(image, **edit), "a", 224).pixels for edit in edits}) == 1
        turned = saved(stored_as(image, 6), "PNG", exif=exif_of({ORIENTATION: 6}))
        assert decode(turned, "a", 224).pixels == decode(saved(image, "TIFF"), "a", 224).pixels

    def test_a_small_animal_and_a_turn_do_matter(self):
        frame = quarters(2048, 1536)
        files = [saved(frame), saved(frame, exif=exif_of({ORIENTATION: 3}))]
        frame.paste("black", (700, 500, 703, 503))
        assert len({decode(data, "a", 224).pixels for data in [*files, saved(frame)]}) == 3

    def test_it_costs_no_second_decode(self, monkeypatch):
        calls, load = [], decoding.load
        monkeypatch.setattr(decoding, "load", lambda *given: calls.append(1) or load(*given))
        decode(saved(quarters(2000, 1800)), "a.jpg", 224)
        assert len(calls) == 1


class TestSamples:
    @pytest.mark.parametrize("number", range(9))
    def test_orientation(self, samples, number):
        picture, upright = (sample(samples, f"orientation/Portrait_{n}.jpg") for n in (number, 1))
        assert picture.size == (1200, 1800)
        assert np.abs(np.asarray(picture.image, int) - np.asarray(upright.image)).mean() < 3

    @pytest.mark.parametrize(
        ("path", "size"),
        [
            ("formats/arrow.heic", (3024, 4032)),
            ("copyleft/iphone_7.heic", (3024, 4032)),
            ("formats/RGB_10__128x128.heif", (128, 128)),
            ("formats/zPug_3.heic", (64, 64)),
            ("formats/denali.webp", (600, 315)),
            ("copyleft/digikam.jpg", (500, 375)),
            ("copyleft/this-is-a-jpeg.png", (240, 180)),
            ("copyleft/fox.profile0.8bpc.yuv420.avif", (1204, 800)),
            ("made/no_eoi.jpg", (400, 600)),
        ],
    )
    def test_sizes(self, samples, path, size):
        picture = sample(samples, path)
        assert picture.size == size
        assert picture.image.width / picture.image.height == pytest.approx(size[0] / size[1], 0.01)

    def test_dng(self, samples):
        picture = sample(samples, "copyleft/canon_eos_6d.dng", 600)
        assert (picture.size, picture.image.size) == ((1224, 816), (1024, 683))
        assert read_times(samples / "copyleft/canon_eos_6d.dng").taken == datetime(
            2019, 6, 6, 7, 29, 51
        )

    def test_colours(self, samples):
        assert mean(sample(samples, "made/cmyk.jpg").image) == pytest.approx((200, 30, 30), abs=3)
        assert mean(sample(samples, "made/g16.tif").image) == pytest.approx([128] * 3, abs=1)
        for path in ("made/alpha.png", "png/tbbn3p08.png", "png/tbwn0g16.png", "png/basn6a16.png"):
            assert sample(samples, path).image.getpixel((0, 0)) == (255, 255, 255)
        for path in (samples / "png").iterdir():
            assert 40 < mean(sample(samples, f"png/{path.name}").image).mean() < 220

    def test_truncated(self, samples):
        assert reason(read_file(samples / "made/truncated.jpg")) == "the file is cut short"
