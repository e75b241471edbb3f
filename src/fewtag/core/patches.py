"""Patch vectors: what the parts of an image show, in a form small enough to keep for every image.

An item has one or more views: the whole picture, its tiles, or a clip's frames. A view is a grid
of cells, each of which belongs to one of its patches. Vectors are stored at 2 bits a number, as
residuals from the view's mean, after a fixed rotation that makes the numbers close to normal.
They are never rotated back. Instead `rotate` is applied to what they are compared with.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from fewtag.core.features import WHOLE, Index
from fewtag.core.products import CodeProduct
from fewtag.core.records import Area, Pointer

PATCH_FORMAT = 2
"""Part of the cache's key. Raise it with any change to how patches are pooled, tiled or packed."""

_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_LEVELS = ((np.arange(256)[:, None] >> _SHIFTS & 3) - 1.5).astype(np.float32)
"""The four numbers that each byte stands for."""
_HEADER = np.dtype(("<u2", 3))
_VIEWS_AT_ONCE = 12


@dataclass(frozen=True)
class Patches:
    """The views of n items: those of item i are `views[starts[i] : starts[i + 1]]`."""

    views: np.ndarray
    starts: np.ndarray

    @classmethod
    def pack(cls, vectors: np.ndarray, cells: np.ndarray) -> Self:
        """One view of one item, from (patches, d) unit vectors and each cell's patch number."""
        rotated = rotate(vectors)
        mean_codes, mean_scale = _quantise(rotated.mean(0, keepdims=True))
        codes, scales = _quantise(rotated - _levels(mean_codes) * mean_scale[:, None])
        view = np.zeros(1, _view_type(len(cells), *codes.shape))
        view["area"], view["time"], view["cells"] = WHOLE, np.nan, cells
        view["codes"], view["scales"] = np.vstack([mean_codes, codes]), [*mean_scale, *scales]
        return cls(view, np.arange(2))

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """An item for each of several single views."""
        return cls(np.concatenate([part.views for part in parts]), np.arange(len(parts) + 1))

    @classmethod
    def join(cls, parts: Sequence[Self], areas: Sequence[Area]) -> Self:
        """One item out of all these views, each of which shows an area of it."""
        views = np.concatenate([part.views for part in parts])
        views["area"] = areas
        return cls(views, np.array([0, len(views)]))

    def in_context(self, vectors: np.ndarray) -> Self:
        """Each patch averaged with its view's own vector, of which there is a row for each view.

        A patch says that something is there, and a tile's vector is better at saying what it is.
        Where that vector is the longer, as DINOv2's, its first part is in the patches' space.
        """
        views = self.views.copy()
        means = _levels(views["codes"][:, 0]) * views["scales"][:, :1]
        own = rotate(vectors[:, : means.shape[1]])
        own /= np.linalg.norm(own, axis=1, keepdims=True) + 1e-12
        views["codes"][:, 0], views["scales"][:, 0] = _quantise(means + own)
        views["scales"] /= 2
        return type(self)(views, self.starts)

    def to_bytes(self) -> bytes:
        """Serialise the views of a single item."""
        grid, (rows, width) = self.views["cells"].shape[1], self.views["codes"].shape[1:]
        return np.array([grid, rows - 1, width], _HEADER.base).tobytes() + self.views.tobytes()

    @classmethod
    def from_bytes(cls, items: Sequence[bytes]) -> Self:
        """Read one or more items that `to_bytes` wrote for the same encoder."""
        view_type = _view_type(*np.frombuffer(items[0], _HEADER, 1)[0].tolist())
        bodies = [memoryview(item)[_HEADER.itemsize :] for item in items]
        starts = np.cumsum([0, *map(len, bodies)]) // view_type.itemsize
        return cls(np.frombuffer(b"".join(bodies), view_type), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, items: Index) -> Self:
        counts = np.diff(self.starts)[items]
        starts = np.append(0, counts.cumsum())
        shifts = np.repeat(self.starts[:-1][items] - starts[:-1], counts)
        return type(self)(self.views[np.arange(starts[-1]) + shifts], starts)

    take = __getitem__

    @property
    def owners(self) -> np.ndarray:
        """(views,) the item that each view belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def vectors(self) -> np.ndarray:
        """(views, patches, d), of length 1 up to rounding, or a little less `in_context`."""
        codes, scales = self.views["codes"], self.views["scales"][..., None].astype(np.float32)
        vectors = np.empty((len(codes), codes.shape[1] - 1, 4 * codes.shape[2]), np.float32)
        for view, own_codes, own_scales in zip(vectors, codes, scales, strict=True):
            rows = _levels(own_codes)
            rows *= own_scales
            np.add(rows[1:], rows[0], out=view)
        return vectors

    def project(
        self, directions: np.ndarray, offsets: np.ndarray | float = 0
    ) -> Iterator[np.ndarray]:
        """`vectors() @ directions + offsets`, in parts that stay in the CPU's cache."""
        product = CodeProduct(directions)
        for start in range(0, len(self.views), _VIEWS_AT_ONCE):
            views = self.views[start : start + _VIEWS_AT_ONCE]
            scores = product(views["codes"])
            scores *= views["scales"][..., None].astype(np.float32)
            yield scores[:, 1:] + (scores[:, :1] + offsets)

    def overlap(self, pointers: Sequence[Pointer]) -> np.ndarray:
        """(views, patches): the share of each patch that lies in any of the pointers' areas.

        An area smaller than a cell, such as a click, counts as a cell's size. One with a time
        counts only in the frame that is nearest to it.
        """
        cells, corners = self.views["cells"], self.views["area"].reshape(-1, 1, 2, 2)
        size = (corners[:, :, 1] - corners[:, :, 0]) / cells.shape[1]
        starts = corners[:, :, 0] + size * np.arange(cells.shape[1])[:, None]
        inside = np.zeros(cells.shape)
        for pointer in pointers:
            low, high = np.reshape(pointer[:4], (2, 2))
            margin = np.maximum(size - (high - low), 0) / 2
            shared = np.minimum(starts + size, high + margin) - np.maximum(starts, low - margin)
            across, down = np.moveaxis(np.maximum(shared / size, 0), 2, 0)
            if len(pointer) > 4:
                apart = np.abs(self.views["time"] - pointer[4])
                across[apart > apart.min()] = 0
            inside = np.maximum(inside, down[:, :, None] * across[:, None, :])
        members = cells[..., None] == np.arange(self.views["scales"].shape[1] - 1)
        return np.einsum("vyx,vyxp->vp", inside, members) / np.maximum(members.sum((1, 2)), 1)


@cache
def _view_type(grid: int, patches: int, width: int) -> np.dtype:
    """Row 0 of `codes` and `scales` is the view's mean."""
    return np.dtype(
        [
            ("area", "<f4", 4),
            ("time", "<f4"),
            ("scales", "<f2", 1 + patches),
            ("cells", "u1", (grid, grid)),
            ("codes", "u1", (1 + patches, width)),
        ]
    )


@cache
def _signs(dimensions: int) -> np.ndarray:
    # RandomState, unlike Generator, promises the same stream in every NumPy version.
    return np.random.RandomState(0).choice(np.array([-1, 1], np.float32), dimensions)


def rotate(rows: np.ndarray) -> np.ndarray:
    """Vectors of the encoder's space, in the coordinates of `Patches.vectors`."""
    # Imported here, because it would double the time that every worker takes to start.
    from scipy.fft import dct

    return dct(rows.astype(np.float32) * _signs(rows.shape[-1]), norm="ortho")


def _quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Four even levels, at the scale that leaves inner products unbiased."""
    steps = np.clip(np.floor(rows / (rows.std(1, keepdims=True) + 1e-12)), -2, 1) + 2
    codes = (steps.astype(np.uint8).reshape(len(rows), -1, 4) << _SHIFTS).sum(2, dtype=np.uint8)
    scales = np.square(rows).sum(1) / ((rows * (steps - 1.5)).sum(1) + 1e-12)
    return codes, scales.astype(np.float16)


def _levels(codes: np.ndarray) -> np.ndarray:
    return _LEVELS.take(codes, axis=0).reshape(*codes.shape[:-1], -1)
