"""Which of a TIFF's images are pages, which are channels, and which are only smaller copies."""

import math
import re
import struct
from typing import IO, Any, NamedTuple

import numpy as np
from tifffile import TiffFile

from fewtag.core.errors import UnreadableImageError
from fewtag.images import limits

CUT_SHORT = "the file is cut short"
_CHANNEL_AXES = "CES"
_SLIDES = ("svs", "ndpi", "scn", "qpi", "bif", "philips", "avs")
_ONE_FILE = {"is_mmstack": False, "is_ndtiff": False}
"""Else tifffile opens the other files of an acquisition, each of which is an item of its own."""
_UNDESCRIBED = {"is_ome": False, "is_imagej": False, "is_shaped": False}
_LARGEST_THUMBNAIL = 320


class TiffView(NamedTuple):
    """One page as a person counts them."""

    levels: list[Any]
    """tifffile's series, from the full resolution down."""
    planes: list[int]
    """The places in a series of the images that are its channels."""
    depth: int = 0
    """Its slice, where the samples that are decoded together are a volume."""


def open_tiff(file: IO[bytes]) -> TiffFile:
    """A description that does not fit the file is ignored, and each image is then a page."""
    tiff = TiffFile(file, **_ONE_FILE)  # type: ignore[arg-type]
    limits.check_count(len(tiff.pages), limits.MAX_PLANES, "images")
    _check_whole(tiff)
    names = set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))
    if len(names) <= 1 and _fits_its_description(tiff):
        return tiff
    file.seek(0)
    return TiffFile(file, **_ONE_FILE, **_UNDESCRIBED)  # type: ignore[arg-type]


def find_views(tiff: TiffFile) -> list[TiffView]:
    pyramids = _pyramids(tiff)
    views = []
    for levels in pyramids:
        series, depths = levels[0], range(levels[0].keyframe.imagedepth)
        if has_bands_as_columns(series):
            views += [TiffView(levels, [0], n) for n in range(math.prod(series.shape[:-3]))]
            continue
        count = _count(series)
        limits.check_count(count * len(depths), limits.MAX_PLANES, "images")
        pages = _channels(series, count)
        if series.kind == "ome":  # An acquisition that was stopped lists images that it never took.
            pages = [x for x in pages if any(series[plane] is not None for plane in x)]
        views += [TiffView(levels, x, depth) for x in pages for depth in depths]
    if len(pyramids) > 1 and pyramids[0][0].kind == "generic":
        # tifffile has sorted the pages by their shapes.
        views.sort(key=lambda view: view.levels[0][view.planes[0]].treeindex)
    if not views:
        raise UnreadableImageError("it holds no picture")
    return views


def has_bands_as_columns(series: Any) -> bool:
    """tifffile stores a (..., height, width, bands) array as a narrow image for each row."""
    page, is_shaped = series.keyframe, series.kind == "shaped"
    is_bare = series.kind in ("generic", "uniform") and page.software == "tifffile.py"
    if not (is_shaped or is_bare) or series.ndim < 3 or page.samplesperpixel > 1:
        return False
    height, width, bands = series.shape[-3:]
    if is_shaped and not series.axes.endswith("QYX"):
        return series.axes[-3:-1] == "YX" and bands > 1
    # No axis is named. The picture is the pair of axes that is plainly more like one.
    is_strip = bands < min(height, width) and (bands <= 32 or height / 2 <= width > 2 * bands)
    return is_strip or height == width != bands


def _count(series: Any) -> int:
    """The number of images that the file's description gives it."""
    return series.size // max(series.keyframe.size, 1)


def _fits_its_description(tiff: TiffFile) -> bool:
    """False if an editor saved one slice under a stack's description, or a script added images."""
    first: Any = next(iter(tiff.series), None)
    if first is None or first.kind not in ("ome", "imagej", "shaped"):
        return True
    listed = sum(_count(level) for series in tiff.series for level in series.levels)
    if listed < len(tiff.pages):
        extra: Any = tiff.pages.get(len(tiff.pages) - 1)
        return extra.shape != first.keyframe.shape
    if first.kind == "ome":
        return all(first[plane] is not None for plane in _channels(first, _count(first))[0])
    if first.is_truncated:  # Only its first image has a header.
        return first.dataoffset + first.nbytes <= tiff.filehandle.size or _has_more(tiff)
    return _count(first) <= len(tiff.pages)


def _pyramids(tiff: TiffFile) -> list[list[Any]]:
    """The series that are pictures, each with its smaller levels."""
    found = []
    for series in tiff.series:
        full, *smaller = series.levels
        if not full.size or full.keyframe.is_mask:
            continue
        # tifffile takes any page for a level if it has half the size of an earlier one.
        found.append([full, *filter(_is_level, smaller)])
        found += [[level] for level in smaller if not _is_level(level)]
    if found and found[0][0].kind in _SLIDES:  # The others show the label and the glass.
        return [max(found, key=lambda levels: levels[0].keyframe.size)]
    pictures = [x for x in found if not x[0].keyframe.is_reduced] or found[:1]
    if len(pictures) == 2:  # Not every writer marks its thumbnail as one.
        small, large = sorted(pictures, key=lambda x: x[0].keyframe.imagewidth)
        pictures = [large] if _is_thumbnail(small[0], large[0]) else pictures
    if len(pictures) == 1 and len(pictures[0]) == 1:
        # Overviews at factors that tifffile does not expect.
        pictures[0] += [x[0] for x in found if _is_overview(x[0], pictures[0][0])]
    return [x for x in pictures if len(x) > 1] or pictures


def _is_level(series: Any) -> bool:
    page = series.keyframe
    return page.is_reduced or page.is_tiled or page.is_subifd or series.kind != "generic"


def _is_thumbnail(series: Any, full: Any) -> bool:
    """One tiny image, of the other's proportions."""
    page, whole = series.keyframe, full.keyframe
    scale = page.imagewidth / whole.imagewidth
    return (
        len(series) == 1
        and scale <= 1 / 4
        and max(page.imagewidth, page.imagelength) <= _LARGEST_THUMBNAIL
        and abs(page.imagelength - scale * whole.imagelength) <= 2
    )


def _is_overview(series: Any, full: Any) -> bool:
    page, whole = series.keyframe, full.keyframe
    return (
        series is not full
        and page.is_tiled
        and page.imagewidth < whole.imagewidth
        and (series.axes, series.dtype) == (full.axes, full.dtype)
        and (len(series), page.samplesperpixel) == (len(full), whole.samplesperpixel)
    )


def _channels(series: Any, count: int) -> list[list[int]]:
    """For each page, its images. The axes before those of one image are time, depth and so on."""
    outer = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) >= count)
    places = np.arange(count).reshape(series.shape[:outer])
    channels = [n for n, axis in enumerate(series.axes[:outer]) if axis in _CHANNEL_AXES]
    places = np.moveaxis(places, channels, range(-len(channels), 0))
    return places.reshape(-1, math.prod(series.shape[n] for n in channels)).tolist()


def _has_more(tiff: TiffFile) -> bool:
    """Whether the file is much longer than its first image."""
    return tiff.filehandle.size > 1.25 * sum(tiff.pages.first.databytecounts) + 4096


def _check_whole(tiff: TiffFile) -> None:
    """tifffile stops quietly at a page that lies beyond the end.

    Some programs leave rubbish where a single page would point to the next, so that passes if
    the file holds little else than that page.
    """
    file, form = tiff.filehandle, tiff.tiff
    if not tiff.pages:
        raise UnreadableImageError(CUT_SHORT)
    if _has_more(tiff) or len(tiff.pages) > 1 or tiff.is_imagej or tiff.is_ome:
        file.seek(tiff.pages.next_page_offset or 0)
        pointer = file.read(form.offsetsize).ljust(form.offsetsize, b"\0")
        if struct.unpack(form.offsetformat, pointer)[0] >= file.size:
            raise UnreadableImageError(CUT_SHORT)
