"""A stack's identity and the range of its samples, neither of which depends on the collection."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from fewtag.images.decode import decoding
from fewtag.images.intensity import band_range, neighbours
from fewtag.images.rendering import Kind, Measurement
from fewtag.images.stacks.base import Page, Stack

_IDENTITY_SIDE = 448
"""The size at which a pyramid or a PDF is hashed. It cannot change: states keep the hashes."""
_MEASURED_PAGES = 5
_HASHED_AT_ONCE = 1 << 20


class Description(NamedTuple):
    pixels: bytes
    """16 bytes of a SHA-256 of every band of every page, upright, and of how they are meant."""
    kind: str
    """That of its first page. Empty for a document or an animation."""
    measurement: Measurement | None
    """None for 8-bit samples."""


def describe(stack: Stack, name: str) -> Description:
    """One pass over the file, with one page in memory at a time."""
    digest, meter = hashlib.sha256(repr(stack.size).encode()), _Meter(stack)
    for number in range(1, stack.pages + 1):
        with decoding(name):
            page = stack.page(number, _IDENTITY_SIDE)
            window = page.window and tuple(map(float, page.window))
            digest.update(repr((page.no_data, page.is_inverted, window)).encode())
            for band in range(1, page.kind.bands + 1):
                _hash(digest, page.band(band))
                meter.add(number, page, band)
            for values in (page.alpha, page.curve):
                if values is not None:
                    _hash(digest, np.atleast_2d(values))
            del page
    with decoding(name):
        for content in stack.unseen_content():
            digest.update(content)
    kind = str(meter.kind) if stack.has_bands else ""
    return Description(digest.digest()[:16], kind, meter.measurement())


def measure(stack: Stack, name: str) -> Description:
    """As `describe`, but from a few pages, and so without an identity."""
    meter = _Meter(stack)
    for number in sorted(meter.pages) if stack.has_bands else ():
        with decoding(name):
            page = stack.page(number, _IDENTITY_SIDE)
            for band in range(1, page.kind.bands + 1):
                meter.add(number, page, band)
        if not page.kind.is_deep and number == 1:
            break
    return Description(b"", str(meter.kind or ""), meter.measurement())


def measure_page(page: Page) -> Measurement:
    bands = range(1, page.kind.bands + 1)
    ranges = [band_range(neighbours(page.band(band), page.no_data)) for band in bands]
    return Measurement(ranges, page.is_colour, page.window)


class _Meter:
    """Gathers pixels from evenly spaced pages of the first page's kind."""

    def __init__(self, stack: Stack) -> None:
        self.pages = set(np.linspace(1, stack.pages, _MEASURED_PAGES).round().astype(int).tolist())
        self.kind: Kind | None = None
        self._empty = Measurement([])
        self._pixels: dict[int, list[np.ndarray]] = {}

    def add(self, number: int, page: Page, band: int) -> None:
        if self.kind is None:
            self.kind, self._empty = page.kind, Measurement([], page.is_colour, page.window)
        if number in self.pages and page.kind == self.kind and page.kind.is_deep:
            triples = neighbours(page.band(band), page.no_data, page.kind.bands)
            self._pixels.setdefault(band, []).append(triples)

    def measurement(self) -> Measurement | None:
        ranges = [band_range(np.hstack(each)) for each in self._pixels.values()]
        return self._empty._replace(ranges=ranges) if ranges else None


def _hash(digest: Any, values: np.ndarray) -> None:
    dtype = values.dtype.newbyteorder("<")
    digest.update(repr((values.shape, dtype.str)).encode())
    rows = max(_HASHED_AT_ONCE // values.shape[1], 1)
    for top in range(0, len(values), rows):
        digest.update(np.ascontiguousarray(values[top : top + rows], dtype))
