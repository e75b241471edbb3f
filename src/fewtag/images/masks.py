"""Masks, which show where a defect lies in another image and are no pictures of their own.

A mask is known by its name and place, as in `ground_truth/crack/000_mask.png` beside
`test/crack/000.png`. Since `masks` is also a subject, a few files of each set are opened to check.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fewtag.core.records import Area
from fewtag.images import kinds

REASON = "masks are not tagged; they show the model where to look"
IMAGE_FOLDERS = frozenset(("images", "image", "imgs", "img", "rgb"))

_FORMATS = {"png": "PNG", "bmp": "BMP", "tif": "TIFF", "tiff": "TIFF", "gif": "GIF", "jpg": "JPEG"}
_MASK_WORD = re.compile("mask|truth|gt|label|annotation|seg")
_MASK_FOLDER = re.compile(r"(?<![^/])(ground[ _-]?truths?|gt|masks?|labels?|annotations?)/")
_MASK_SUFFIX = re.compile(r"[ _-](mask|gt|label|seg)([ _-]?\d+)?$")
_SPLITS = frozenset(("train", "training", "val", "valid", "validation", "test", "testing"))
_SAMPLES = 3
_MOST_PIXELS = 50_000_000
_GRID = 128
_MOST_AREAS = 8

_Key = tuple[str, ...]


class _Candidate(NamedTuple):
    path: str
    group: str
    """Files of one group are masks or not together."""
    keys: list[_Key]
    is_in_mask_folder: bool


def find_masks(folder: Path, paths: Sequence[str]) -> dict[str, str | None]:
    """The masks among these files of the folder, each with its image if that can be told."""
    named = (path for path in paths if _MASK_WORD.search(path.lower()))
    candidates = [*filter(None, map(_candidate, named)), *_namesakes_of_jpegs(paths)]
    if not candidates:
        return {}
    taken, stems = {x.path for x in candidates}, {key[-1] for x in candidates for key in x.keys}
    images = defaultdict(list)
    for path in paths:
        if path not in taken and _stem(path) in stems:
            images[_key(path)].append(path)
    groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for x in candidates:
        found = [image for key in x.keys for image in images.get(key, ())]
        if found or x.is_in_mask_folder:
            groups[x.group][x.path] = found
    masks: dict[str, str | None] = {}
    for group in groups.values():
        paired = [path for path, found in group.items() if found]
        samples = paired[:: max(len(paired) // _SAMPLES, 1)][:_SAMPLES]
        # One may mark nearly all of its image, as that of a part that is the wrong way up does.
        if 2 * sum(_looks_like_a_mask(folder / path) for path in samples) > len(samples):
            masks |= {path: _closest(path, found) for path, found in group.items()}
    return masks


def is_named_like_a_mask(path: str) -> bool:
    return _candidate(path) is not None


def marked_areas(masks: Iterable[Path]) -> tuple[Area, ...]:
    """The boxes round the largest marks in these masks, in shares of the image."""
    from scipy import ndimage

    areas = list[Area]()
    for values in (x for x in map(_values, masks) if x is not None and x.any()):
        # Small values number the classes, while large ones have soft edges.
        marked = Image.fromarray((values > (values.max() / 2 if values.max() > 127 else 0)) * 1.0)
        grid = np.asarray(marked.resize((_GRID, _GRID), Image.Resampling.BOX)) > 0
        for rows, columns in ndimage.find_objects(ndimage.label(grid, np.ones((3, 3)))[0]):
            left, top, right, bottom = columns.start, rows.start, columns.stop, rows.stop
            areas.append((left / _GRID, top / _GRID, right / _GRID, bottom / _GRID))
    areas.sort(key=lambda x: (x[2] - x[0]) * (x[3] - x[1]), reverse=True)
    return tuple(area for area in areas[:_MOST_AREAS] if area != (0, 0, 1, 1))


def _candidate(path: str) -> _Candidate | None:
    if kinds.extension(path) not in _FORMATS:
        return None
    text = path.casefold()
    parent, stem = text[: text.rfind("/") + 1], _stem(path)
    bare = _MASK_SUFFIX.sub("", stem)
    if folders := list(_MASK_FOLDER.finditer(parent)):
        above, below = parent[: folders[-1].start()], parent[folders[-1].end() :]
        # MVTec LOCO has a folder of masks for each image.
        places = [f"{above}{below}{bare}", *([f"{above}{below[:-1]}"] if "/" in below[:-1] else ())]
        keys = [_key(f"{place}.png") for place in places]
        return _Candidate(path, parent[: folders[-1].end()], keys, True)
    if bare != stem:
        suffix = stem[len(bare) :].rstrip(" _-0123456789")
        return _Candidate(path, f"{parent}*{suffix}", [_key(f"{parent}{bare}.png")], False)
    return None


def _namesakes_of_jpegs(paths: Sequence[str]) -> list[_Candidate]:
    """Some sets have the mask `Imgs/1.png` beside `Imgs/1.jpg`."""
    pngs = [path for path in paths if path.endswith(".png")]
    if not 0 < len(pngs) < len(paths):
        return []
    jpegs = {kinds.without_extension(x) for x in paths if kinds.extension(x) in kinds.JPEG}
    parents = ((x, x.rpartition("/")[0]) for x in pngs if kinds.without_extension(x) in jpegs)
    return [
        _Candidate(path, parent, [_key(path)], False)
        for path, parent in parents
        if parent.rpartition("/")[2].casefold() in IMAGE_FOLDERS
    ]


def _stem(path: str) -> str:
    return kinds.without_extension(path.rpartition("/")[2]).casefold()


def _key(path: str) -> _Key:
    """What an image has in common with its mask: all but its split, and a folder like `images`."""
    folders = path.casefold().split("/")[:-1]
    return *(x for x in folders if x not in _SPLITS and x not in IMAGE_FOLDERS), _stem(path)


def _closest(mask: str, images: list[str]) -> str | None:
    """Splits repeat their file names. A mask outside them is for the test images."""
    folders = set(mask.casefold().split("/")[:-1])
    splits = folders & _SPLITS or {"test", "testing"}
    if len(images) > 1:
        images = [x for x in images if not splits.isdisjoint(x.casefold().split("/"))]
    return images[0] if len(images) == 1 else None


def _looks_like_a_mask(path: Path) -> bool:
    """Nearly all of it has a few values, and much of it is black."""
    if (values := _values(path)) is None:
        return False
    levels, counts = np.unique(values[::4, ::4], return_counts=True)
    shares = counts / counts.sum()
    return bool(levels[0] == 0 and shares[0] >= 0.25 and np.sort(shares)[-8:].sum() >= 0.9)


def _values(path: Path) -> np.ndarray | None:
    """Each pixel's grey level, palette index or brightest band. None if it cannot be a mask."""
    with suppress(Exception), Image.open(path, formats=list(_FORMATS.values())) as image:
        if image.width * image.height <= _MOST_PIXELS:
            values = np.asarray(image)
            if image.mode in ("RGBA", "LA"):
                # Transparent artwork is black underneath.
                return values[..., :-1].max(axis=2) if values[..., -1].min() else None
            return values.max(axis=2) if values.ndim == 3 else values
    return None
