"""TIFF in all its forms, read with tifffile."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF

from fewtag.core.errors import UnreadableImageError, needs_extra
from fewtag.images import limits
from fewtag.images.rendering import Kind
from fewtag.images.stacks.arrays import decode_with_opencv, upright
from fewtag.images.stacks.base import Page, Stack, opaque_level, sample_type
from fewtag.images.stacks.tiff_layout import (
    CUT_SHORT,
    TiffView,
    find_views,
    has_bands_as_columns,
    open_tiff,
)

# It would print a line about each odd tag of each file. What matters is raised as an error here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_NO_DATA = 42113
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_DECODED_TO_RGB = (*_JPEG, COMPRESSION.APERIO_JP2000_YCBC)
_MODES = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.YCBCR: "YCbCr", PHOTOMETRIC.CIELAB: "LAB"}
_LIBTIFF = {1, 2, 3, 4, 5, 6, 7, 8, 32771, 32773, 32809, 32946, 34925, 50000}
"""The compressions that Pillow reads."""
_LEVEL_PIXELS = 64_000_000
"""A pyramid is read from no larger a level, if it has a smaller one."""
_HASHED_TILES = 1024


def open_stack(file: IO[bytes]) -> Stack | None:
    """None for a DNG, and for a single ordinary picture that Pillow reads."""
    try:
        tiff = open_tiff(file)
        if tiff.is_dng:
            return None
        stack = _TiffStack(file, tiff, find_views(tiff))
        return None if stack.is_ordinary() else stack
    except UnreadableImageError:
        raise
    except Exception:
        if _opens_in_pillow(file):
            return None
        raise


class _TiffStack(Stack):
    def __init__(self, file: IO[bytes], tiff: Any, views: list[TiffView]) -> None:
        self._file, self._tiff, self._views = file, tiff, views
        self._decoded: tuple[object, np.ndarray] | None = None
        self.pages, series = len(views), views[0].levels[0]
        size = _shape(series)[1::-1]
        self.size = size[::-1] if _orientation(series.keyframe) >= 5 else size
        limits.check_count(self.pages, limits.MAX_PAGES, "pages")
        limits.check_stack(sum(len(x.planes) * _bytes(x.levels[-1]) for x in views))

    def is_ordinary(self) -> bool:
        view = self._views[0]
        series, header = view.levels[0], view.levels[0].keyframe
        if (self.pages, len(view.planes), len(view.levels), header.treeindex) != (1, 1, 1, (0,)):
            return False
        if has_bands_as_columns(series) or not _suits_pillow(series):
            return False
        if not (_has_colour_codes(header) or _is_packed(header)):
            if header.dtype != np.uint8 or _colours(header) + 1 < header.samplesperpixel:
                return False
            if _colours(header) < header.samplesperpixel and not self._has_alpha(view):
                return False
        return _opens_in_pillow(self._file)

    def page(self, number: int, side: int) -> Page:
        view = self._views[number - 1]
        series = _level(view.levels, side)
        header, (height, width, samples) = series.keyframe, _shape(series)
        if header.dtype is None:
            raise UnreadableImageError(_unread_form(header))
        limits.check_count(samples * len(view.planes), limits.MAX_BANDS, "bands")
        limits.check_pixels((width, height))
        is_whole = has_bands_as_columns(series)
        limits.check_page(series.nbytes if is_whole else _bytes(series) * header.imagedepth)
        if len(view.planes) == 1 and (_has_colour_codes(header) or _is_packed(header)):
            if _suits_pillow(series):
                with suppress(UnreadableImageError):
                    return Page.of_image(self._by_pillow(series[view.planes[0]]))
            if _has_colour_codes(header):
                return Page.of_image(_in_colours(self._samples(view, series, 0), header))
        alpha = None
        if self._has_alpha(view, series):
            alpha, samples = self._samples(view, series, 0)[..., -1], samples - 1

        def band(number: int) -> np.ndarray:
            channel, sample = divmod(number - 1, samples)
            values = self._samples(view, series, channel)[..., sample]
            if _is_packed(header) and isinstance(header.bitspersample, int):
                return values * np.uint8(255 // (2**header.bitspersample - 1))
            return np.abs(values) if values.dtype.kind == "c" else values

        return Page(
            Kind(sample_type(header.dtype), samples * len(view.planes)),
            band,
            is_colour=_colours(header) == 3 and len(view.planes) == 1,
            alpha=alpha,
            no_data=_no_data(view.levels[0].keyframe),
            is_inverted=header.photometric == PHOTOMETRIC.MINISWHITE,
            profile=view.levels[0].keyframe.iccprofile,
        )

    def unseen_content(self) -> Iterator[bytes]:
        """Of a pyramid's full resolution, the length of every tile and the bytes of some."""
        for view in (view for view in self._views if len(view.levels) > 1):
            for image in (view.levels[0][plane] for plane in view.planes):
                if image is None:
                    continue
                yield np.array(image.databytecounts, "<u8").tobytes()
                tiles = list(zip(image.dataoffsets, image.databytecounts, strict=True))
                for offset, length in tiles[:: math.ceil(len(tiles) / _HASHED_TILES)]:
                    self._file.seek(offset)
                    yield self._file.read(min(length, 1 << 18))

    def _has_alpha(self, view: TiffView, series: Any = None) -> bool:
        """Writers mark any fourth band as alpha. In a true one, much of what shows is opaque."""
        series = view.levels[0] if series is None else series
        header = series.keyframe
        is_marked = len(header.extrasamples) == 1 and header.extrasamples[0] in _ALPHAS
        if not (is_marked and len(view.planes) == 1 and header.dtype.kind in "uif"):
            return False
        if _bytes(series) > limits.MAX_PAGE_BYTES:
            return True
        # The first page decides, so that all have the same bands.
        if view is not self._views[0] and view.levels[0] is self._views[0].levels[0]:
            return self._first_has_alpha
        alpha = self._samples(view, series, 0)[..., -1]
        opaque = np.count_nonzero(alpha == opaque_level(alpha))
        return bool(0 < np.count_nonzero(alpha) <= 3 * opaque)

    @cached_property
    def _first_has_alpha(self) -> bool:
        return self._has_alpha(self._views[0], self._views[0].levels[-1])

    def _samples(self, view: TiffView, series: Any, channel: int) -> np.ndarray:
        """(height, width, samples), upright. Only the last image that was decoded is kept."""
        key = id(series), view.planes[channel]
        if self._decoded is None or self._decoded[0] != key:
            self._decoded = None
            self._decoded = key, self._decode(series, view.planes[channel])
        return self._decoded[1][view.depth]

    def _decode(self, series: Any, plane: int) -> Any:
        """A (height, width, samples) array for each slice of one image."""
        header = series.keyframe
        if has_bands_as_columns(series):
            return series.asarray(maxworkers=1).reshape(-1, *_shape(series))
        if series.is_truncated:  # Only the first image has a header, and the others follow it.
            offset = series.dataoffset + plane * header.nbytes
            dtype = self._tiff.byteorder + header.dtype.char
            self._check_within(offset + header.nbytes)
            values = self._tiff.filehandle.read_array(dtype, header.size, offset)
        elif (image := series[plane]) is None:  # A channel that was never taken.
            values = np.zeros(header.shaped, header.dtype)
        else:
            ends = zip(image.dataoffsets, image.databytecounts, strict=False)
            self._check_within(max(map(sum, ends)) if header.compression != 1 else 0)
            try:
                values = image.asarray(maxworkers=1)
            except Exception as error:
                if isinstance(error, ImportError) or "'imagecodecs' package" in str(error):
                    return [self._without_codecs(image)]
                if header.compression not in TIFF.DECOMPRESSORS:
                    raise UnreadableImageError(_unread_form(header)) from error
                self._check_within(image.dataoffsets[-1] + image.databytecounts[-1])
                raise
        planes, depth, height, width, samples = header.shaped
        slices = np.moveaxis(values.reshape(header.shaped), 0, -1)
        slices = slices.reshape(depth, height, width, samples * planes)
        return [upright(each, _orientation(header)) for each in slices]

    def _without_codecs(self, image: Any) -> np.ndarray:
        """Pillow and OpenCV bring libtiff, which has the common compressions of common layouts."""
        header, values = image.keyframe, None
        expected = _colours(header) + (header.extrasamples[:1] in [(x,) for x in _ALPHAS])
        if header.compression in _LIBTIFF and len(image.treeindex) == 1:
            if header.dtype == np.uint8 and header.samplesperpixel == expected:
                values = np.atleast_3d(np.asarray(self._by_pillow(image)))
                values = ~values if header.photometric == PHOTOMETRIC.MINISWHITE else values
            elif header.dtype == np.uint16 and header.samplesperpixel == 1:
                with suppress(UnreadableImageError):
                    values = np.atleast_3d(np.asarray(self._by_pillow(image), np.uint16))
            is_simple = header.samplesperpixel == 1 or (_colours(header), header.shaped[0]) == (
                3,
                1,
            )
            if values is None and is_simple and header.bitspersample in (16, 32, 64):
                values = decode_with_opencv(self._file, image.index)
        if values is None or (values.dtype, values.size) != (header.dtype, header.size):
            name = getattr(header.compression, "name", "")
            what = f"{name} compression" if header.compression != 1 else "such packed samples"
            raise UnreadableImageError(needs_extra(f"Reading this TIFF's {what}", "tiff"))
        return values

    def _by_pillow(self, image: Any) -> Image.Image:
        self._check_within(image.dataoffsets[-1] + image.databytecounts[-1])
        self._file.seek(0)
        try:
            picture = Image.open(self._file, formats=["TIFF"])
            picture.seek(image.treeindex[0])
        except (OSError, SyntaxError):
            raise UnreadableImageError(_unread_form(image.keyframe)) from None
        limits.check_pixels(picture.size)
        picture.load()
        return picture

    def _check_within(self, end: int) -> None:
        if end > self._tiff.filehandle.size:
            raise UnreadableImageError(CUT_SHORT)


def _shape(series: Any) -> Any:
    """Height, width and samples of one image, as stored."""
    header = series.keyframe
    if has_bands_as_columns(series):
        return series.shape[-3:]
    return header.imagelength, header.imagewidth, header.samplesperpixel


def _bytes(series: Any) -> int:
    return math.prod(_shape(series)) * series.dtype.itemsize


def _level(levels: list[Any], side: int) -> Any:
    """The smallest with a shorter side of `side`, or else the largest that is affordable."""
    ordered = sorted(levels, key=_bytes)
    affordable = [x for x in ordered if math.prod(_shape(x)[:2]) <= _LEVEL_PIXELS] or ordered[:1]
    return next((x for x in affordable if min(_shape(x)[:2]) >= side), affordable[-1])


def _colours(header: Any) -> int:
    is_rgb = header.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    return 3 if is_rgb and header.samplesperpixel >= 3 else 1


def _is_packed(header: Any) -> bool:
    return np.min(header.bitspersample) < 8


def _has_colour_codes(header: Any) -> bool:
    """Whether its samples are codes for colours, which tifffile leaves as they are."""
    if header.dtype is None:
        return False
    if header.photometric == PHOTOMETRIC.PALETTE:
        return header.dtype.itemsize == 1 and header.colormap is not None
    if header.photometric == PHOTOMETRIC.YCBCR and header.compression in _DECODED_TO_RGB:
        return False
    mode = _MODES.get(header.photometric)
    return bool(mode and header.dtype.kind == "u") and (
        header.samplesperpixel >= Image.getmodebands(str(mode))
    )


def _suits_pillow(series: Any) -> bool:
    """Pillow garbles deep planes, and shows a palette of 8-bit colours as black."""
    header = series.keyframe
    is_palette = header.photometric == PHOTOMETRIC.PALETTE and _has_colour_codes(header)
    if is_palette and header.colormap.max() < 256:
        return False
    has_deep_planes = header.shaped[0] > 1 and np.max(header.bitspersample) > 8
    return header.compression in _LIBTIFF and not (has_deep_planes or series.is_truncated)


def _in_colours(codes: np.ndarray, header: Any) -> Image.Image:
    """A picture from samples that are codes for colours, without any extra samples."""
    if header.photometric == PHOTOMETRIC.PALETTE:
        palette = header.colormap.T >> 8 * int(header.colormap.max() > 255)
        return Image.fromarray(palette.astype(np.uint8)[codes[..., 0].astype(np.uint8)])
    mode = _MODES[header.photometric]
    levels = codes[..., : Image.getmodebands(mode)] >> header.bitspersample - 8
    image = Image.frombytes(mode, codes.shape[1::-1], levels.astype(np.uint8).tobytes())
    image.info["icc_profile"] = header.iccprofile
    return image


def _opens_in_pillow(file: IO[bytes]) -> bool:
    with suppress(Exception):
        file.seek(0)
        return bool(Image.open(file, formats=["TIFF"]))
    return False


def _orientation(header: Any) -> int:
    return int(header.tags.valueof(ExifTags.Base.Orientation, 1))


def _no_data(header: Any) -> float | None:
    with suppress(ValueError):
        value = float(str(header.tags.valueof(_NO_DATA)).replace(",", "."))
        return value if math.isfinite(value) else None
    return None


def _unread_form(header: Any) -> str:
    compression, colours = (
        getattr(x, "name", str(x)) for x in (header.compression, header.photometric)
    )
    return (
        f"fewtag does not read TIFFs with {header.bitspersample}-bit {colours} samples "
        f"and the compression {compression}"
    )
