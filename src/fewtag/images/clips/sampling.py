"""A clip's identity, and the few frames that stand for it."""

import hashlib
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from fewtag.images.clips.container import open_clip

MOST_LOOKED_AT = 120
"""One frame a second; in a longer clip so many, evenly spread."""
MOST_FRAMES = 32

_STEP = 1.01
"""In seconds. It allows for 29.97 frames a second."""
_FLUENT_RATE = 20
"""From this frame rate, the frames that no other depends on are too close together to matter."""
_CELLS = (160, 120)
_TOLERANCE = 12
"""The most that noise and compression change a cell, in levels of 255."""

_Thing = TypeVar("_Thing")


@dataclass(frozen=True, slots=True)
class ClipIndex:
    """What a pass over a clip's packets tells. Only the first frame is decoded for it."""

    path: Path
    digest: bytes
    """Of the file."""
    pixels: bytes
    """The clip's identity: 16 bytes of a SHA-256 of its compressed frames and upright size."""
    size: tuple[int, int]
    taken_at: float | None
    times: np.ndarray
    """Of the packets, in seconds."""
    is_key: np.ndarray


def index_clip(path: Path) -> ClipIndex:
    with open_clip(path) as clip:
        size, taken_at = clip.size_of(next(clip.decode(clip.packets()))[1]), clip.taken_at
    pixels, times, is_key = hashlib.sha256(struct.pack(">II", *size)), [], []
    with open_clip(path) as clip, path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()[:16]
        for packet in clip.packets():
            pixels.update(packet)
            stamp = packet.dts if packet.pts is None else packet.pts
            times.append(float((stamp or 0) * clip.stream.time_base))
            is_key.append(packet.is_keyframe)
    identity = pixels.digest()[:16]
    return ClipIndex(path, digest, identity, size, taken_at, np.array(times), np.array(is_key))


def sample_frames(index: ClipIndex, side: int) -> dict[float, Image.Image]:
    """By time, the frames that differ from all before them. Beyond the cap, those that do most.

    Frames are compared by the one cell that differs most, since a mean would hide a small animal.
    """
    frames: dict[float, Image.Image] = {}
    cells: dict[float, np.ndarray] = {}
    novelty: dict[float, float] = {}
    for time, image in _looked_at(index, side):
        own = np.asarray(image.resize(_CELLS, Image.Resampling.BOX), np.int16)
        change = min((_change(own, other) for other in cells.values()), default=np.inf)
        if change > _TOLERANCE:
            frames[time], cells[time], novelty[time] = image, own, change
        if len(frames) > MOST_FRAMES:
            dullest = min(novelty, key=novelty.__getitem__)
            del frames[dullest], cells[dullest], novelty[dullest]
    return dict(sorted(frames.items()))


def _change(cells: np.ndarray, other: np.ndarray) -> float:
    difference = cells - other
    flicker = np.clip(round(difference.mean()), -_TOLERANCE, _TOLERANCE)
    return float(max(difference.max() - flicker, flicker - difference.min()))


def _looked_at(index: ClipIndex, side: int) -> Iterator[tuple[float, Image.Image]]:
    """Frames at most a step apart, for which as few others as possible are decoded."""
    times = np.sort(index.times)
    step = max(_STEP, (times[-1] - times[0]) / MOST_LOOKED_AT)
    key_gaps = np.diff(np.sort([times[0], *index.times[index.is_key], times[-1]]))
    with open_clip(index.path) as clip:
        packets, decoder = clip.packets(), clip.stream.codec_context
        if index.is_key.all():
            timed = zip(index.times.tolist(), packets, strict=False)
            packets = (packet for _, packet in _spaced(timed, step))
        elif index.is_key[0] and key_gaps.max() <= step:
            decoder.skip_frame = "NONKEY"
        elif np.diff(times).max(initial=0) <= 1 / _FLUENT_RATE:
            decoder.skip_frame = "NONREF"
        start = None
        for time, frame in _spaced(clip.decode(packets), step):
            start = time if start is None else start
            yield round(max(time - start, 0), 3), clip.picture(frame, side)


def _spaced(timed: Iterable[tuple[float, _Thing]], step: float) -> Iterator[tuple[float, _Thing]]:
    """The first, and then each without which the gap would be longer than `step`."""
    taken, waiting = None, None
    for entry in timed:
        if taken is None:
            taken = entry[0]
            yield entry
            continue
        if waiting and entry[0] - taken > step:
            taken = waiting[0]
            yield waiting
        waiting = entry
    if waiting and taken is not None and waiting[0] - taken > step / 2:
        yield waiting
