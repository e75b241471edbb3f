"""Deep, many-band and many-page files: what each is seen as, and what tells it from others."""

import io
import pickle
import re
import struct
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import skimage
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box
from fewtag.images import limits
from fewtag.images.choices import Window
from fewtag.images.decode import decode
from fewtag.images.intensity import band_range, common_windows, neighbours
from fewtag.images.pictures import read_picture, upright_size
from fewtag.images.rendering import Rendering
from fewtag.images.stacks.describing import describe
from fewtag.images.stacks.drawing import sample_pages
from fewtag.images.stacks.opening import open_stack
from tests.images.made import dicom, exif_of, pages, saved, scene, tiff

GREY, COLOUR = scene(), scene(bands=3)
DEEP, DEEP_COLOUR = GREY.astype("u2") * 257, COLOUR.astype("u2") * 257
GEO = [(33550, "d", 3, (10.0, 10.0, 0.0), True)]
RLE, DEFLATED, IMPLICIT = "1.2.840.10008.1.2.5", "1.2.840.10008.1.2.1.99", "1.2.840.10008.1.2"


def seen(data, page=0, name="a.tif", side=224, **rendering):
    picture = read_picture(data, side, (), page, Rendering(**rendering), name)
    return np.asarray(picture.image, int)


def is_like(picture, expected, tolerance=6):
    expected = np.atleast_3d(expected)
    return picture.shape[:2] == expected.shape[:2] and np.abs(picture - expected).max() <= tolerance


def described(data, name="a.tif"):
    with open_stack(data, name) as stack:
        return describe(stack, name), stack.pages


def reason(data, name="a.tif"):
    with pytest.raises(UnreadableImageError) as caught:
        seen(data, name=name), described(data, name)
    return str(caught.value)


def written(write):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        write(writer)
    return file.getvalue()


@pytest.fixture
def no_codecs(monkeypatch):
    """As tifffile fails without imagecodecs."""

    def refuse(*_, **__):
        raise ValueError("it requires the 'imagecodecs' package")

    monkeypatch.setattr(tifffile.TiffPage, "asarray", refuse)
    monkeypatch.setattr(tifffile.TiffFrame, "asarray", refuse)


class TestTiff:
    @pytest.mark.parametrize("order", "<>")
    @pytest.mark.parametrize(
        ("dtype", "scale", "offset"),
        [
            ("i1", 1, -128),
            ("u2", 15, 33_000),
            ("i2", 8, -1024),
            ("u4", 1e5, 3e9),
            ("i4", 3, -1e6),
            ("u8", 1000, 1e15),
            ("i8", 1, -500),
            ("f2", 0.01, -1),
            ("f4", 0.1, -30),
            ("f4", 1e-12, 0),
            ("f8", 1e-6, 288),
            ("c8", 5j, 0),
        ],
    )
    def test_any_type_of_sample_in_either_byte_order(self, dtype, scale, offset, order):
        values = (GREY.astype(float) * scale + offset).astype(dtype)
        picture = seen(tiff(values, byteorder=order, compression="zlib"))
        assert np.corrcoef(picture[..., 0].ravel(), GREY.ravel())[0, 1] > 0.999
        assert np.ptp(picture) > 200

    @pytest.mark.parametrize("tile", [None, (32, 48)])
    @pytest.mark.parametrize("compression", [None, "lzw", "zstd", "packbits"])
    @pytest.mark.parametrize("planar", [False, True])
    def test_layouts_give_one_picture_and_one_identity(self, planar, compression, tile):
        values = np.moveaxis(DEEP_COLOUR, 2, 0) if planar else DEEP_COLOUR
        layout = {"planarconfig": "separate" if planar else "contig", "tile": tile}
        data = tiff(values, photometric="rgb", compression=compression, **layout)
        assert is_like(seen(data), COLOUR, 0)
        png = cv2.imencode(".png", DEEP_COLOUR[..., ::-1])[1].tobytes()
        assert described(data)[0].pixels == described(png)[0].pixels

    @pytest.mark.parametrize("values", [~DEEP, 1 - GREY.astype("f4") / 255])
    def test_white_is_zero(self, values):
        assert is_like(seen(tiff(values, photometric="miniswhite")), GREY, 1)

    @pytest.mark.parametrize("orientation", range(1, 9))
    def test_orientation_is_as_for_any_picture(self, orientation):
        turn = [(274, "H", 1, orientation)]
        expected = decode(tiff(GREY, extratags=turn), "a.tif", 224).image
        assert is_like(seen(tiff(DEEP, extratags=turn)), np.asarray(expected), 0)
        png = saved(Image.fromarray(DEEP), "PNG", exif=exif_of({274: orientation}))
        assert is_like(seen(png), np.asarray(expected), 0)

    @pytest.mark.parametrize(
        ("dtype", "filler", "stated"),
        [
            ("i2", -32768, "-32768"),
            ("u2", 0, "0"),
            ("u2", 65535, "65535"),
            ("f4", np.finfo("f4").min, "-3.4028234663852886e+38"),
            ("f4", np.nan, "nan"),
            ("f4", -np.inf, None),
            ("f4", -9999, None),
        ],
    )
    def test_no_data_is_black_and_leaves_the_window_alone(self, dtype, filler, stated):
        values = (GREY.astype(float) * 4 + 1500).astype(dtype)
        values[:20] = filler
        picture = seen(tiff(values, extratags=GEO + [(42113, "s", 0, stated)] * bool(stated)))
        assert not picture[:20].any()
        assert is_like(picture[20:], GREY[20:], 24)

    @pytest.mark.parametrize("hot", [np.s_[[9, 30, 50], [30, 80, 60]], np.s_[:, 40], np.s_[7]])
    def test_hot_pixels_darken_nothing(self, hot):
        values = GREY.astype("u2") * 4
        values[hot] = 65535
        assert np.median(np.abs(seen(tiff(values))[..., 0] - GREY)) <= 1

    @pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
    @pytest.mark.parametrize("extension", [".png", ".tif", ".pnm"])
    @pytest.mark.parametrize("values", [GREY, COLOUR], ids=["grey", "colour"])
    def test_a_photograph_fills_the_range_of_its_bits(self, values, extension, bits):
        deep = np.atleast_3d(values)[..., ::-1].astype("u2") << bits - 8
        assert is_like(seen(cv2.imencode(extension, deep)[1].tobytes()), values, 0)

    def test_a_photograph_of_fog_or_a_sunset_is_not_stretched(self):
        for photo in (COLOUR // 4 + 100, COLOUR // np.array([1, 2, 9], "u1")):
            assert is_like(seen(tiff(photo.astype("u2") * 257, photometric="rgb")), photo, 0)

    def test_transparency_of_deep_pictures_is_laid_on_white(self):
        alpha = np.where(np.arange(96) < 30, 0, 65535).astype("u2") + 0 * DEEP
        rgba = np.dstack([DEEP_COLOUR, alpha])
        png = cv2.imencode(".png", rgba[..., [2, 1, 0, 3]])[1].tobytes()
        for data in (png, tiff(rgba, photometric="rgb", extrasamples=["unassalpha"])):
            assert is_like(seen(data), np.where(alpha[..., None], COLOUR, 255), 0)
        assert seen(saved(Image.new("I;16", (8, 8)), "PNG", transparency=0)).min() == 255

    def test_a_fourth_band_is_alpha_only_if_it_looks_so(self):
        def with_band(band):
            return tiff(np.dstack([COLOUR, band]), photometric="rgb", extrasamples=["unassalpha"])

        infrared = with_band(scene(9))
        assert described(infrared)[0].kind == "8-bit, 4 bands"
        assert is_like(seen(infrared), COLOUR, 0)
        assert is_like(seen(infrared, bands=(4,)), scene(9), 0)
        with open_stack(with_band((GREY > 99) * np.uint8(255)), "a.tif") as stack:
            assert stack is None

    @pytest.mark.parametrize("dtype", ["u2", "i2", "f4"])
    def test_an_alpha_of_255_is_opaque_in_any_type_of_sample(self, dtype):
        alpha = np.where(np.arange(96) < 30, 0, 255) + 0 * GREY
        values = np.dstack([GREY, alpha]).astype(dtype)
        data = tiff(values, photometric="minisblack", extrasamples=["unassalpha"])
        assert is_like(seen(data), np.where(alpha, GREY, 255), 0)

    def test_an_extra_sample_leaves_a_photographs_colours_alone(self):
        sunset = COLOUR // np.array([1, 2, 4], "u1")
        values = np.dstack([sunset, GREY]).astype("u2") * 257
        assert is_like(seen(tiff(values, photometric="rgb", extrasamples=[0])), sunset, 0)

    @pytest.mark.parametrize("white", [255, 65535])
    @pytest.mark.parametrize(
        "options", [{}, {"compression": "lerc"}, {"bigtiff": True, "byteorder": ">"}]
    )
    def test_a_palette(self, white, options):
        palette = np.array([range(256), range(255, -1, -1), [9] * 256], "u2")
        data = tiff(GREY, photometric="palette", colormap=palette * (white // 255), **options)
        assert is_like(seen(data), palette.T[GREY], 0)

    def test_inks_lab_and_packed_samples_in_forms_that_pillow_lacks(self):
        inks, lab = np.dstack([~COLOUR, 0 * GREY]), skimage.color.rgb2lab(COLOUR)
        planes = inks.transpose(2, 0, 1).astype("u2") * 257
        for data in (
            tiff(planes, photometric="separated", planarconfig="separate"),
            tiff(np.dstack([inks, GREY | 255]), photometric="separated", extrasamples=[2]),
            tiff((lab * [655, 256, 256] % 65536).astype("u2"), photometric="cielab"),
        ):
            assert np.abs(seen(data) - COLOUR).mean() < 6
        bits = tiff(COLOUR.transpose(2, 0, 1) > 127, photometric=1, planarconfig="separate")
        assert is_like(seen(bits), (COLOUR > 127) * 255, 0)

    @pytest.mark.parametrize("count", [1, 5])
    @pytest.mark.parametrize("compression", [None, "zlib"])
    @pytest.mark.parametrize("form", [{"ome": True}, {"imagej": True}, {}])
    def test_a_description_of_another_file_is_ignored(self, form, compression, count):
        values = np.array([scene(n) for n in range(5)]).astype("u2") * 257
        other = tiff(values[:3], photometric="minisblack", metadata={"axes": "ZYX"}, **form)
        text = tifffile.TiffFile(io.BytesIO(other)).pages[0].description
        data = tiff(values[:count], description=text, compression=compression)
        assert described(data)[1] == count
        assert is_like(seen(data), scene(count // 2), 0)

    @pytest.mark.parametrize(
        "write",
        [
            lambda x: tiff(x, photometric="minisblack", planarconfig="contig"),
            lambda x: tiff(x.transpose(2, 0, 1), photometric="minisblack", planarconfig="separate"),
            lambda x: tiff(x.transpose(2, 0, 1), ome=True, metadata={"axes": "CYX"}),
            lambda x: tiff(x.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}),
            lambda x: tiff(x, metadata={}),
            lambda x: tiff(x[None], metadata={}),
            lambda x: tiff(x, metadata={"axes": "YXC"}),
        ],
        ids=["interleaved", "planar", "OME", "ImageJ", "an array", "a batch of one", "YXC"],
    )
    def test_bands(self, write):
        values = scene(bands=5)
        data = write(values.astype("u2") * 257)
        assert (described(data)[0].kind, described(data)[1]) == ("16-bit, 5 bands", 1)
        full = {"window": Window(0, 65536)}
        assert is_like(seen(data, **full), values[..., :3], 0)
        assert is_like(seen(data, bands=(5, 3, 1), **full), values[..., ::-2], 0)
        assert is_like(seen(data, bands=(4, 2), **full), values[..., [3, 1, 3]], 0)
        assert is_like(seen(data, bands=(6,), **full), values[..., :3], 0)

    def test_each_band_has_its_own_window(self):
        values = (COLOUR * np.array([1, 20, 200]) + [100, 5000, 0]).astype("u2")
        data = tiff(values, photometric="minisblack", planarconfig="contig")
        assert is_like(seen(data), COLOUR, 16)

    def test_bands_of_an_ordinary_tiff_can_be_chosen_but_not_those_of_a_png(self):
        image = Image.fromarray(COLOUR)
        assert is_like(seen(saved(image, "TIFF"), bands=(2,)), COLOUR[..., 1], 0)
        assert is_like(seen(saved(image, "PNG"), bands=(2,)), COLOUR, 0)

    @pytest.mark.parametrize(
        ("axes", "options"),
        [
            ("TZCYX", {"imagej": True}),
            ("TZCYX", {"imagej": True, "truncate": True}),
            ("TZCYX", {"ome": True, "compression": "zlib"}),
            ("CTZYX", {"ome": True}),
            ("TCZYX", {}),
        ],
    )
    def test_a_hyperstack_has_channels_as_bands_and_all_else_as_pages(self, axes, options):
        values = np.array([scene(n) for n in range(20)]).reshape(2, 5, 2, 64, 96)
        stored = values.transpose(["TZCYX".index(axis) for axis in axes])
        data = tiff(stored, metadata={"axes": axes}, photometric="minisblack", **options)
        assert (described(data)[0].kind, described(data)[1]) == ("8-bit, 2 bands", 10)
        assert is_like(seen(data, 8), np.dstack(values[1, 2, [0, 1, 0]]), 0)

    def test_a_volume_in_one_image(self):
        values = np.array([scene(n) for n in range(5)])
        data = tiff(values, volumetric=True, tile=(2, 32, 32), photometric="minisblack")
        assert is_like(seen(data, 4), values[3], 0)

    def test_a_dark_slice_stays_dark_and_a_deep_stack_is_shown_by_its_middle(self):
        data = tiff(np.array([GREY.astype("u2") * n for n in (1, 8, 16, 8, 1)]))
        assert seen(data, 1).max() < 20
        assert is_like(seen(data), GREY, 0)

    def test_the_pages_of_a_document_keep_their_order_whatever_their_form(self):
        fax, half = Image.fromarray(GREY > 127), Image.fromarray(scene(5, 48, 32, bands=3))
        colour = Image.fromarray(COLOUR)
        images = [colour, fax, half, colour.quantize(), colour.convert("CMYK"), colour]
        data = pages(images, compression="tiff_lzw")
        assert described(data)[1] == 6
        for number, image in enumerate(images, 1):
            assert is_like(seen(data, number), np.asarray(image.convert("RGB")), 0)

    @pytest.mark.parametrize("metadata", [{}, None])
    @pytest.mark.parametrize(
        ("shape", "pages"),
        [
            ((60, 80, 6), 1),
            ((120, 100, 40), 1),
            ((50, 50, 70), 1),
            ((40, 48, 64), 40),
            ((70, 50, 50), 70),
            ((5, 200, 40), 5),
        ],
    )
    def test_an_array_without_named_axes_is_told_by_its_shape(self, shape, pages, metadata):
        assert described(tiff(np.ones(shape, np.uint16), metadata=metadata))[1] == pages

    def test_a_thumbnail_is_no_page(self):
        def write(writer):
            writer.write(COLOUR, metadata=None)
            writer.write(COLOUR[::5, ::5], subfiletype=1, metadata=None)

        with open_stack(written(write), "a.tif") as stack:
            assert stack is None

    @pytest.mark.parametrize("marks", [{}, {"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}])
    def test_a_thumbnail_that_comes_first_is_not_the_picture(self, marks):
        def write(writer):
            writer.write(COLOUR[::5, ::5], metadata=None, **marks)
            writer.write(COLOUR, metadata=None)

        assert described(written(write))[1] == 1
        assert is_like(seen(written(write)), COLOUR, 0)

    @pytest.mark.parametrize("form", ["subifds", "overviews", "svs"])
    def test_a_pyramid_is_read_from_a_small_level(self, form, monkeypatch, tmp_path):
        def slide(full):
            def write(writer):
                tiles = {"tile": (256, 256), "compression": "jpeg", "metadata": None}
                first = {"subifds": {"subifds": 2}, "svs": {"description": "Aperio Image"}}
                writer.write(full, **tiles, **first.get(form, {}))
                if form == "svs":
                    writer.write(base[::32, ::32], metadata=None)
                for step in (2, 4):
                    writer.write(base[::step, ::step], **tiles, subfiletype=int(form != "svs"))
                if form == "svs":
                    writer.write(scene(7), subfiletype=1, metadata=None)

            return written(write)

        base = scene(0, 2048, 1792, bands=3)
        (path := tmp_path / "a.svs").write_bytes(slide(base))
        monkeypatch.setattr(limits, "MAX_PIXELS", 1_000_000)
        picture = read_picture(path, 224)
        assert (picture.size, picture.image.size) == (upright_size(path), (512, 448))
        assert picture.size == (2048, 1792)
        assert np.abs(np.asarray(picture.image, int) - base[::4, ::4]).mean() < 2
        assert read_picture(path, 224, [Box(0, 0, 500, 500)]).image.size == (1024, 896)
        spotted = base.copy()
        spotted[5:7, 5:7] = 0
        assert described(slide(spotted)) != described(path)
        assert described(path)[1] == 1

    def test_a_file_of_a_set_is_read_alone(self, tmp_path):
        ome = tiff(np.stack([DEEP, DEEP]), ome=True, metadata={"axes": "CYX"})
        xml = tifffile.TiffFile(io.BytesIO(ome)).ome_metadata
        parts = "".join(
            f'<TiffData FirstC="{n}" PlaneCount="1"><UUID FileName="{n}.tif">u{n}</UUID></TiffData>'
            for n in range(2)
        )
        for n in range(2):
            values, text = scene(n).astype("u2") * 257, re.sub("<TiffData[^>]*>", parts, xml)
            (tmp_path / f"{n}.tif").write_bytes(tiff(values, description=text))
        assert is_like(seen(tmp_path / "1.tif"), scene(1), 0)

    def test_common_compressions_need_no_extra(self, request):
        files = [
            tiff(DEEP, compression="lzw", predictor=True),
            tiff(GREY.astype("u2") * 9, compression="zstd", byteorder=">"),
            tiff(DEEP >> 4, bitspersample=12),
            tiff(DEEP, compression="lzw", photometric="miniswhite", extratags=[(274, "H", 1, 6)]),
            tiff(GREY.astype("f4") - 99, compression="lzw", byteorder=">"),
            tiff(DEEP_COLOUR, compression="lzw", photometric="rgb"),
            tiff(np.stack([~DEEP, DEEP]), compression="lzw"),
            tiff(np.stack([~GREY, GREY]), compression="lzw", photometric="miniswhite"),
            pages([~COLOUR, COLOUR], compression="tiff_lzw"),
        ]
        bands = tiff(scene(bands=5), compression="lzw", planarconfig="contig")
        with_codecs = list(map(described, files))
        request.getfixturevalue("no_codecs")
        assert list(map(described, files)) == with_codecs
        assert re.search(r'LZW compression needs .* pip install "\.\[tiff\]"', reason(bands))

    def test_true_reasons(self):
        stack = np.array([scene(n) for n in range(5)]).astype("u2")
        for data in (
            tiff(DEEP),
            tiff(DEEP, compression="zlib"),
            tiff(stack),
            tiff(stack, imagej=True, metadata={"axes": "ZYX"}),
            pages(stack.astype("u1"), compression="tiff_lzw"),
        ):
            assert reason(data[: len(data) * 2 // 3]) == "the file is cut short"
        unknown = with_tags(tiff(DEEP), Compression=32909)
        assert reason(unknown).endswith("and the compression PIXARLOG")


@pytest.mark.parametrize("shift", [0, 4])
def test_deep_colour_in_jpeg_2000(shift):
    data = imagecodecs.jpeg2k_encode(DEEP_COLOUR >> shift, level=0, codecformat="jp2")
    assert is_like(seen(data), COLOUR, 0)


@pytest.mark.parametrize("format", ["PNG", "JPEG2000"])
def test_a_fourth_band_that_passes_for_alpha_hides_nothing(format):
    def with_band(band, colours=COLOUR):
        return saved(Image.fromarray(np.dstack([colours, band])), format)

    for band in (0 * GREY, scene(9) // 2 + 20):
        assert is_like(seen(with_band(band)), COLOUR, 0)
        assert is_like(seen(with_band(band), bands=(4,)), band, 0)
        assert described(with_band(band)) != described(with_band(band, ~COLOUR))
    for true_alpha in (GREY, GREY | 255, 0 * GREY + 128):
        with open_stack(with_band(true_alpha), "a") as stack:
            assert stack is None


def test_sound_files_that_are_not_read_are_not_called_damaged():
    bands = imagecodecs.jpeg2k_encode(scene(bands=8), codecformat="jp2", planar=False)
    assert reason(bands) == "fewtag does not read JPEG 2000 with 8 bands"
    deep = imagecodecs.jpeg8_encode(DEEP >> 4, bitspersample=12)
    assert reason(deep) == "fewtag does not read JPEGs with 12 bits"


class TestCommonWindow:
    @staticmethod
    def window(*fields):
        ranges = [[band_range(neighbours(field, None))] for field in fields]
        return common_windows(ranges, is_colour=False)[0]

    @staticmethod
    def field(seed, size, level=3000):
        """Noise from 100 to 130, and a round spot."""
        distance = np.hypot(*np.ogrid[-100:156, -100:156])
        noise = np.random.default_rng(seed).uniform(100, 130, distance.shape)
        return (noise + level * np.exp(-((distance / size) ** 4))).astype("u2")

    def test_a_small_spot_is_the_picture_and_hot_pixels_are_not(self):
        assert self.window(self.field(0, 4)).high > 2500
        empty = self.field(0, 4, level=0)
        empty.flat[::101], empty[50] = np.arange(649) * 50, 9000
        assert self.window(empty).high < 200

    def test_clouds_in_some_scenes_do_not_darken_the_others(self):
        scenes = [scene(n).astype("u2") * 5 + 300 for n in range(12)]
        assert self.window(*scenes, *(x * 6 for x in scenes[:6])).high > 7000
        for cloudy in scenes[:4]:
            cloudy[:20] = 8000 + GREY[:20] * np.uint16(4)
        assert 1575 < self.window(*scenes).high < 4500

    def test_the_few_wells_that_are_not_empty_set_the_window(self):
        fields = [self.field(n, 30, level=3000 * (n < 2)) for n in range(20)]
        assert self.window(*fields).high > 3000


def with_tags(data, **values):
    with tifffile.TiffFile(file := io.BytesIO(data)) as opened:
        for name, value in values.items():
            opened.pages[0].tags[name].overwrite(value)
    return file.getvalue()


class TestDicom:
    @pytest.mark.parametrize("syntax", [RLE, DEFLATED, IMPLICIT])
    def test_frames_with_their_rescale_and_window(self, syntax):
        frames = np.array([scene(n) for n in range(3)])
        fields = {"RescaleSlope": 0.5, "RescaleIntercept": -1024}
        fields |= {"WindowCenter": [232, 0], "WindowWidth": [512, 50]}
        data = dicom(frames.astype("u2") * 4 + 2000, syntax, **fields)
        assert described(data)[1] == 3
        assert is_like(seen(data, 3), frames[2], 0)
        assert is_like(seen(data, 3, window=Window(-24, 1000)), frames[2] // 2, 0)

    @pytest.mark.parametrize("values", [GREY, GREY.astype("u2") * 16])
    def test_monochrome1_is_white_at_zero(self, values):
        inverted = dicom(values, photometric="MONOCHROME1")
        assert is_like(seen(inverted), ~GREY, 0)
        assert described(inverted)[0].pixels != described(dicom(values))[0].pixels

    def test_a_lookup_table_a_sigmoid_and_a_window_of_a_frames_own(self):
        def item(**fields):
            (data := pydicom.Dataset()).update(fields)
            return [data]

        values, curve = GREY.astype("u2") + 100, (np.arange(256) ** 2).astype("<u2")
        table = item(LUTDescriptor=[256, 100, 16])
        table[0].add_new("LUTData", "OW", curve.tobytes())
        assert is_like(seen(dicom(values, VOILUTSequence=table)), GREY**2.0 / 255, 3)
        sigmoid = dicom(values, WindowCenter=200, WindowWidth=100, VOILUTFunction="SIGMOID")
        assert is_like(seen(sigmoid), 255 / (1 + np.exp(-4 * (values - 200.0) / 100)), 2)
        shared = item(PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-100))
        own = [
            item(FrameVOILUTSequence=item(WindowCenter=x, WindowWidth=2 * x))[0] for x in (128, 256)
        ]
        groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": own}
        enhanced = dicom(np.stack([values, values]), **groups)
        assert is_like(seen(enhanced, 1), GREY, 0)
        assert is_like(seen(enhanced, 2), GREY // 2, 0)

    @pytest.mark.parametrize("window", [(30_000, 100), (0, 0), (100_000, 200_000)])
    def test_a_window_that_shows_nothing_is_not_followed(self, window):
        data = dicom(GREY.astype("u2") * 16, WindowCenter=window[0], WindowWidth=window[1])
        assert is_like(seen(data), GREY, 0)

    def test_a_rescale_with_an_empty_field_is_none(self):
        data = dicom(GREY.astype("u2") * 16, RescaleSlope=1, RescaleIntercept=None)
        assert is_like(seen(data), GREY, 0)

    def test_colour_and_no_extension(self):
        assert is_like(seen(dicom(COLOUR, photometric="RGB"), name="IM0001"), COLOUR, 0)

    @pytest.mark.filterwarnings("ignore::UserWarning")
    def test_the_packages_own_files_are_read_or_refused_for_a_true_reason(self):
        refused, folder = {}, Path(pydicom.__file__).parent / "data" / "test_files"
        for path in sorted(folder.glob("*.dcm")):
            try:
                assert np.ptp(seen(path)) > 20, path.name
                described(path, path.name)
            except UnreadableImageError as error:
                refused[path.name] = str(error)
        for name, why in refused.items():
            data = pydicom.dcmread(folder / name, force=True)
            if "PixelData" not in data:
                assert re.search("holds no picture|pixels are missing|damaged at its start", why), (
                    name
                )
                continue
            with pytest.raises(Exception, match=r"\w"):
                data.pixel_array  # noqa: B018
        assert refused["MR_truncated.dcm"] == "the file is cut short"
        assert not {"SC_rgb_jpeg_gdcm.dcm", "MR_small_jpeg_ls_lossless.dcm"} & set(refused)
        assert len(refused) < len(list(folder.glob("*.dcm"))) / 2


@pytest.mark.parametrize("name", ["multipage.tif", "multipage_rgb.tif"])
def test_the_tiffs_that_scikit_image_ships(name):
    path = Path(skimage.__file__).parent / "data" / name
    assert described(path)[1] == 2
    assert np.ptp(seen(path, 2)) > 200


@pytest.mark.parametrize("format", ["PDF", "GIF", "WEBP", "PNG"])
def test_documents_and_animations_have_pages(format):
    data = pages([GREY, scene(1), scene(2)], format, resolution=150, lossless=True)
    assert described(data)[0].kind == ""
    assert described(data)[1] == 3
    assert np.abs(seen(data, 2, side=64)[:64, :96, 0] - scene(1)).mean() < 3
    assert described(pages([GREY, scene(1), scene(3)], format))[0] != described(data)[0]


def test_a_pdf_that_cannot_be_read():
    assert reason(pages([GREY], "PDF")[:200], "a.pdf") == "not a PDF, damaged, or cut short"


@pytest.mark.parametrize(("module", "extra"), [("pydicom", "dicom"), ("pypdfium2", "pdf")])
def test_a_missing_extra_is_named(monkeypatch, module, extra):
    data = dicom(GREY) if extra == "dicom" else pages([GREY], "PDF")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in reason(data)


def test_any_one_sample_makes_another_photo_and_metadata_does_not():
    values = np.random.default_rng(0).normal(-20, 1, (3, 6, 16, 16)).astype("f4")
    changed = values.copy()
    changed[2, 5, 15, 15] += 1e-4
    first, second, captioned = (
        described(tiff(x, ome=True, metadata={"axes": "ZCYX", "Name": name}))[0].pixels
        for x, name in ((values, "a"), (changed, "a"), (values, "b"))
    )
    assert first == captioned != second


def test_the_identity_of_a_stack_is_pinned():
    """Catalogues hold these. If this fails, users lose their answers."""
    ramp = np.arange(2 * 12 * 16, dtype="u2").reshape(2, 12, 16)
    assert described(tiff(ramp))[0].pixels.hex() == "dee764a4e16ef3780051d71e4ddbd181"


def test_of_a_long_stack_the_pages_that_differ_are_kept():
    values = np.array([GREY] * 90)
    values[61, 10:14, 10:14] ^= 128
    with open_stack(tiff(values), "a.tif") as stack:
        assert list(sample_pages(stack, "", describe(stack, ""), Rendering(), 224)) == [1, 62]


@given(st.integers(0, 3), st.integers(0, 500), st.binary(max_size=4))
def test_damage_raises_nothing_but_our_error(which, at, junk):
    small = DEEP[:12, :16]
    data = [tiff(small), tiff(np.stack([small] * 2), compression="lzw"), dicom(small)]
    data = [*data, saved(Image.fromarray(small), "PNG")][which]
    with suppress(UnreadableImageError):
        assert seen(data[:at] + junk + data[at + len(junk) :]).shape[2] == 3


class TestLimits:
    def test_pages_and_bands(self, monkeypatch):
        monkeypatch.setattr(limits, "MAX_PAGES", 4)
        monkeypatch.setattr(limits, "MAX_BANDS", 4)
        five = np.array([GREY] * 5)
        for data in (tiff(five), dicom(five), pages(five, "PDF")):
            assert re.fullmatch(r"too large: more than 4 (pages|frames) \(5\)", reason(data))
        bands = tiff(five, planarconfig="separate", photometric="minisblack")
        assert reason(bands) == "too large: more than 4 bands (5)"

    @pytest.mark.skipif(sys.platform != "linux", reason="it caps the memory as Linux does")
    def test_headers_that_claim_too_much_are_refused_under_a_cap_on_memory(self):
        def claiming(side, values=DEEP, **options):
            data = tiff(values, compression="zlib", **options)
            return with_tags(data, ImageWidth=side, ImageLength=side, RowsPerStrip=side)

        image = dicom(DEEP)
        files = [
            claiming(60_000),
            claiming(15_000, DEEP.astype("f8")),
            claiming(9_000, scene(bands=13).astype("u2"), planarconfig="contig"),
            claiming(60_000, scene(bands=4)),
            image.replace(b"US\2\0" + struct.pack("<H", 64), b"US\2\0\xff\xff").replace(
                b"US\2\0" + struct.pack("<H", 96), b"US\2\0\xff\xff"
            ),
            dicom(DEEP, NumberOfFrames=2**30),
        ]
        program = (
            "import pickle, resource, sys, psutil, pydicom, imagecodecs, tifffile\n"
            "from fewtag.images.pictures import read_picture\n"
            "cap = psutil.Process().memory_info().vms + 200_000_000\n"
            "resource.setrlimit(resource.RLIMIT_AS, (cap, cap))\n"
            "for data in pickle.load(sys.stdin.buffer):\n"
            "    try: read_picture(data, 224)\n"
            "    except Exception as error: print(error)"
        )
        run = subprocess.run(
            [sys.executable, "-c", program], input=pickle.dumps(files), capture_output=True
        )
        assert [x[:10] for x in run.stdout.decode().splitlines()] == ["too large:"] * len(files)

    @pytest.mark.parametrize("write", [tiff, dicom])
    def test_memory_does_not_grow_with_the_pages(self, write, tmp_path):
        def peak(count):
            values = np.array([scene(n % 40, 256, 256) for n in range(count)], "u2")
            (path := tmp_path / "stack").write_bytes(write(values))
            tracemalloc.start()
            with open_stack(path, "") as stack:
                sample_pages(stack, "", describe(stack, ""), Rendering(), 32)
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return size

        assert peak(140) - peak(40) < 0.1 * 100 * 256 * 256 * 2
