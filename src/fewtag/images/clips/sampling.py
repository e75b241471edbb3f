"""A clip's identity, and the few frames that stand for it."""

import hashlib
import struct
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fewtag.images import limits
from fewtag.images.distinct import CELLS, most_distinct
from fewtag.images.video import SAME_MOMENT, Clip, open_clip

MOST_LOOKED_AT = 120
"""A frame every second; in a longer clip, one in each of so many equal parts."""
MOST_FRAMES = 32

_STEP = 1.01
"""In seconds. It allows for 29.97 frames a second."""


@dataclass(frozen=True, slots=True)
class ClipIndex:
    """What a pass over a clip's packets tells. Only the first frame is decoded for it."""

    path: Path
    name: str
    """As `limits.watch` is to know it."""
    digest: bytes
    """Of the file."""
    pixels: bytes
    """The clip's identity: 16 bytes of a SHA-256 of its compressed frames and upright size."""
    size: tuple[int, int]
    times: np.ndarray
    """Of the packets, in seconds."""
    is_key: np.ndarray

    @property
    def is_long(self) -> bool:
        """Whether the frames that are looked at lie more than a second apart."""
        return bool(np.ptp(self.times) > _STEP * MOST_LOOKED_AT)


class _Stop(NamedTuple):
    """A frame to look at."""

    time: float
    start: int
    """The packet from which it can be decoded."""


def index_clip(path: Path, name: str = "") -> ClipIndex:
    with open_clip(path) as clip, path.open("rb") as file:
        digest, packets, head = (
            hashlib.file_digest(file, "sha256").digest()[:16],
            clip.packets(),
            [],
        )

        def kept() -> Iterator[Any]:
            for packet in packets:
                head.append(packet)
                yield packet

        with limits.watch(name):
            size = clip.size_of(next(clip.decode(kept()))[1])
        pixels, stamps, is_key = hashlib.sha256(struct.pack(">II", *size)), [0], []
        for packet in chain(head, packets):
            pixels.update(packet)
            # The second field of an interlaced frame may have no time of its own.
            stamps.append(next(x for x in (packet.pts, packet.dts, stamps[-1]) if x is not None))
            is_key.append(packet.is_keyframe)
        times, identity = np.array(stamps[1:]) * float(clip.stream.time_base), pixels.digest()[:16]
        return ClipIndex(path, name, digest, identity, size, times, np.array(is_key))


def sample_frames(index: ClipIndex, side: int) -> dict[float, Image.Image]:
    """By time, the frames that differ most."""
    with open_clip(index.path) as clip:
        candidates = (
            (time, clip.srgb(frame, *CELLS), partial(clip.picture, frame, side))
            for time, frame in _looked_at(clip, index)
        )
        return most_distinct(candidates, MOST_FRAMES)


def _looked_at(clip: Clip, index: ClipIndex) -> Iterator[tuple[float, Any]]:
    """The frame at each stop, and its time. Only what those frames are built on is decoded."""
    stops, decoder = _stops(index), clip.stream.codec_context

    def needed() -> Iterator[Any]:
        last = -1
        for number, (time, packet) in enumerate(zip(index.times, clip.packets(), strict=False)):
            if number >= stops[0].start:
                if number > last + 1:
                    decoder.flush_buffers()
                decoder.skip_frame = "NONREF" if time < stops[0].time else "DEFAULT"
                last = number
                yield packet

    frames, start = clip.decode(needed()), None
    while stops:
        with limits.watch(index.name):
            due = (x for x in frames if start is None or x[0] >= stops[0].time - SAME_MOMENT)
            if (found := next(due, None)) is None:
                return
        time, frame = found
        start = time if start is None else start
        while stops and stops[0].time <= time + SAME_MOMENT:
            stops.popleft()
        yield round(max(time - start, 0), 3), frame


def _stops(index: ClipIndex) -> deque[_Stop]:
    """Frames at most a step apart, that are the cheapest to decode.

    From the end backwards, each is the earliest key frame in a step, or else the earliest frame.
    """
    order = np.argsort(index.times, kind="stable")
    times, is_key, keys = index.times[order], index.is_key[order], np.flatnonzero(index.is_key)
    step = max(_STEP, (times[-1] - times[0]) / MOST_LOOKED_AT)
    stops, place = deque[_Stop](), len(times)
    time = times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 0)
    while place > 0:
        first = min(int(np.searchsorted(times, time - step)), place - 1)
        place = first + int(is_key[first:place].argmax())
        time = times[place]
        # A frame can be stored after a key frame that it is shown before, and need the one before.
        before = keys[(keys <= order[place]) & (index.times[keys] <= time)]
        stops.appendleft(_Stop(time, int(before.max(initial=0))))
    return stops
