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


class TiffView(NamedTuple):
    """One page as a person counts them."""

    levels: list[Any]
    """tifffile's series, from the full resolution down."""
    planes: list[int]
    """The places in a series of the images that are its channels."""
    depth: int = 0
    """Its slice, where a single image is a volume."""


def open_tiff(file: IO[bytes]) -> TiffFile:
    tiff = TiffFile(file, **_ONE_FILE)  # type: ignore[arg-type]
    if len(set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))) > 1:
        file.seek(0)
        return TiffFile(file, is_ome=False, **_ONE_FILE)  # type: ignore[arg-type]
    return tiff


def find_views(tiff: TiffFile) -> list[TiffView]:
    limits.check_count(len(tiff.pages), limits.MAX_PLANES, "images")
    _check_whole(tiff)
    pyramids = _pyramids(tiff)
    views = []
    for levels in pyramids:
        series, depths = levels[0], range(levels[0].keyframe.imagedepth)
        if has_bands_as_columns(series):
            views.append(TiffView(levels, [0]))
            continue
        count = series.size // series.keyframe.size
        limits.check_count(count * len(depths), limits.MAX_PLANES, "images")
        views += [TiffView(levels, x, depth) for x in _channels(series, count) for depth in depths]
    if len(pyramids) > 1 and pyramids[0][0].kind == "generic":
        # tifffile has sorted the pages by their shapes.
        views.sort(key=lambda view: view.levels[0][view.planes[0]].treeindex)
    if not views:
        raise UnreadableImageError("it holds no picture")
    return views


def has_bands_as_columns(series: Any) -> bool:
    """tifffile stores a (height, width, bands) array as a narrow image for each row."""
    if not (series.kind == "shaped" and series.axes == "QYX"):
        return False
    height, width, bands = series.shape
    return bands < min(height, width) and (bands <= 32 or height == width)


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
    if len(pictures) == 1 and len(pictures[0]) == 1:
        # Overviews at factors that tifffile does not expect.
        pictures[0] += [x[0] for x in found if _is_overview(x[0], pictures[0][0])]
    return [x for x in pictures if len(x) > 1] or pictures


def _is_level(series: Any) -> bool:
    page = series.keyframe
    return page.is_reduced or page.is_tiled or page.is_subifd or series.kind != "generic"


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


def _check_whole(tiff: TiffFile) -> None:
    """tifffile stops quietly at a page that lies beyond the end.

    Some programs leave rubbish where a single page would point to the next, so that passes if
    the file holds little else than that page.
    """
    file, form = tiff.filehandle, tiff.tiff
    if not tiff.pages:
        raise UnreadableImageError(CUT_SHORT)
    has_more = file.size > 1.25 * sum(tiff.pages.first.databytecounts) + 4096
    if has_more or len(tiff.pages) > 1 or tiff.is_imagej or tiff.is_ome:
        file.seek(tiff.pages.next_page_offset or 0)
        pointer = file.read(form.offsetsize).ljust(form.offsetsize, b"\0")
        if struct.unpack(form.offsetformat, pointer)[0] >= file.size:
            raise UnreadableImageError(CUT_SHORT)
