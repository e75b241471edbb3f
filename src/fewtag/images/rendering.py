"""How files that are no ordinary pictures become 8-bit colour: their bands, and their windows."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from fewtag.images.choices import Window
from fewtag.images.intensity import EIGHT_BITS, BandRange, common_windows, misses

SAMPLE_SIZE = 100
"""The files of one kind that its windows are taken from."""
RENDERING_FORMAT = 1
"""Part of the cache's key. Raise it with any change to how samples become a picture."""
BYTES, WINDOWED_DICOM = "8-bit", "DICOM with a window"
"""The two types of sample that need no window from the collection."""
OWN_RANGE = "does not fit the window, so it is shown by its own range"
_HYPERSPECTRAL = 17


class Kind(NamedTuple):
    """Files of one kind share their windows. Its text, such as "float, 3 bands", is stored."""

    samples: str
    bands: int

    def __str__(self) -> str:
        return f"{self.samples}, {self.bands} band{'s' * (self.bands > 1)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        samples, _, bands = text.rpartition(", ")
        return cls(samples, int(bands.split()[0]))

    @property
    def is_deep(self) -> bool:
        return self.samples != BYTES


ORDINARY_TIFF = Kind(BYTES, 3)


class Measurement(NamedTuple):
    """What a deep file's samples are like, whatever the collection."""

    ranges: Sequence[BandRange | None]
    is_colour: bool = False
    stated: Window | None = None
    """The window that the file itself asks for."""

    @classmethod
    def parse(cls, text: str) -> Self:
        ranges, is_colour, stated = json.loads(text)
        return cls([x and BandRange(*x) for x in ranges], is_colour, stated and Window(*stated))

    def __str__(self) -> str:
        return json.dumps(self, separators=(",", ":"))


@dataclass(frozen=True)
class Rendering:
    bands: tuple[int, ...] = ()
    """The bands that a person chose, counted from 1."""
    window: Window | None = None
    """The window that a person set."""
    windows: Mapping[str, tuple[Window, ...]] = field(default_factory=dict)
    """For each kind of file, the window of each band, as taken from a sample."""

    def bands_of(self, kind: Kind) -> tuple[int, ...]:
        """The bands to show. A choice applies to the files that have all its bands."""
        return self.bands if 0 < max(self.bands, default=0) <= kind.bands else _default_bands(kind)

    def lacks_window(self, kind: str) -> bool:
        """Whether files of this kind, which is empty for ordinary pictures, await a sample."""
        if not kind or self.window or kind in self.windows:
            return False
        return Kind.parse(kind).samples not in (BYTES, WINDOWED_DICOM)

    def shared_windows(self, kind: Kind) -> list[Window] | None:
        """For the bands that are shown; None if each file has its own."""
        bands = self.bands_of(kind)
        if fixed := self.window if kind.is_deep else EIGHT_BITS:
            return [fixed] * len(bands)
        windows = self.windows.get(str(kind))
        return [windows[band - 1] for band in bands] if windows else None

    def windows_for(self, kind: Kind, measured: Measurement) -> list[Window] | None:
        """For the bands that are shown; None if the picture is to be shown by its own range."""
        windows = self.shared_windows(kind) or (measured.stated and [measured.stated])
        if not (windows and kind.is_deep):
            return windows
        ranges = [measured.ranges[band - 1] for band in self.bands_of(kind)]
        is_set, is_stated = bool(self.window), bool(measured.stated)
        return None if misses(windows, ranges, is_set=is_set, is_stated=is_stated) else windows

    def misses(self, kind: str, measurement: str | None) -> bool:
        """Whether a file, as the catalogue has it, has a window and is shown without."""
        if not measurement or self.lacks_window(kind):
            return False
        return self.windows_for(Kind.parse(kind), Measurement.parse(measurement)) is None

    def key(self, kind: str) -> bytes:
        """What the cache's key holds besides a file's identity. Empty for ordinary pictures."""
        if not kind:
            return b""
        parsed = Kind.parse(kind)
        bands, windows = self.bands_of(parsed), self.shared_windows(parsed) or ()
        if not parsed.is_deep and bands == _default_bands(parsed):
            return b""
        parts = RENDERING_FORMAT, bands, [tuple(map(float, x)) for x in windows], bool(self.window)
        return hashlib.sha256(repr(parts).encode()).digest()[:8]

    def with_sample(self, kind: str, sample: Sequence[Measurement]) -> Self:
        """With windows for a kind of file, from some files of that kind."""
        is_colour = all(x.is_colour for x in sample)
        windows = common_windows([x.ranges for x in sample], is_colour=is_colour)
        return replace(self, windows={**self.windows, kind: windows})

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """The reverse of `vars`."""
        window, windows = saved.get("window"), saved.get("windows", {})
        return cls(
            tuple(saved.get("bands", ())),
            Window(*window) if window else None,
            {kind: tuple(map(Window._make, each)) for kind, each in windows.items()},
        )


AS_EACH_FILE_IS = Rendering()
"""Outside a collection, each deep picture is shown by its own range."""


def _default_bands(kind: Kind) -> tuple[int, ...]:
    """The first three. Narrow bands are much like their neighbours, so of many they are spread."""
    if kind.bands >= _HYPERSPECTRAL:
        return tuple(kind.bands * sixths // 6 + 1 for sixths in (5, 3, 1))
    return (1, 2, 3)[: kind.bands]
