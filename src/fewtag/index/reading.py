"""What a worker does with a batch of files: read each once, hash, decode, and encode if new."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL.Image import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.features import Packed, View
from fewtag.core.records import Box
from fewtag.encode.extractor import Extractor
from fewtag.encode.views import Frames
from fewtag.images.clips.sampling import index_clip, sample_frames
from fewtag.images.decode import Picture, decode, read_file
from fewtag.images.kinds import is_clip
from fewtag.images.metadata import plain_time
from fewtag.images.pictures import frame_side
from fewtag.store.catalogue import Identity
from fewtag.store.vectors import FeatureCache, vector_key

# Decoded images are looked up and encoded together, unless they add up to more than this.
_PIXELS_HELD = 16_000_000


@dataclass(frozen=True)
class Job:
    """What all the files of a run share."""

    folder: Path
    extractor: Extractor
    cache: FeatureCache | None = None
    """Workers only read it. None if they cannot see it."""
    prepare_only: bool = False
    """Leave the encoding to the process that has the GPU."""


class FileTask(NamedTuple):
    path: str
    boxes: tuple[Box | None, ...]
    """What to encode; None is the whole image."""
    lookalikes: Sequence[Identity] = ()
    """Known files of the same size. If it is one of them, it need not be decoded."""
    content: bytes | Image | None = None
    """An image that is in memory already, of which `path` is only the name."""


@dataclass(eq=False)
class FileResult:
    """Either an identity, with the features that the cache lacked, or a problem."""

    path: str
    identity: Identity | None = None
    encoded: dict[bytes, Packed] = field(default_factory=dict)
    problem: str | None = None
    prepared: dict[bytes, dict[View, Any]] = field(default_factory=dict)
    stated_time: str | None = None


_Waiting = tuple[FileResult, bytes, Frames]


def process_files(job: Job, tasks: Sequence[FileTask]) -> list[FileResult]:
    results: list[FileResult] = []
    waiting: list[_Waiting] = []
    for task in tasks:
        try:
            results.append(result := FileResult(task.path))
            read = _read_clip if is_clip(task.path) else partial(_read_photo, result=result)
            result.identity, items = read(job, task)
        except UnreadableImageError as error:
            result.problem = str(error)
            continue
        waiting += [(results[-1], key, frames) for key, frames in items.items()]
        if (
            sum(x.width * x.height for *_, frames in waiting for x in frames.values())
            > _PIXELS_HELD
        ):
            _encode_new(job, waiting)
            waiting = []
    _encode_new(job, waiting)
    return results


def encode_prepared(job: Job, results: Iterable[FileResult]) -> None:
    """Turn the results' prepared views into packed features."""
    waiting = [(result, key) for result in results for key in result.prepared]
    encoded = job.extractor.encode([result.prepared.pop(key) for result, key in waiting])
    for (result, key), packed in zip(waiting, encoded, strict=True):
        result.encoded[key] = packed


def _read_photo(
    job: Job, task: FileTask, result: FileResult
) -> tuple[Identity, dict[bytes, Frames]]:
    data = read_file(job.folder / task.path) if task.content is None else task.content
    digest = hashlib.sha256(data).digest()[:16] if isinstance(data, bytes) else b""
    result.stated_time = plain_time(data, task.path) if isinstance(data, bytes) else ""
    for known in task.lookalikes:
        if known.digest == digest and all(_cached(job, list(_wanted(task, known)))):
            return known, {}
    picture = decode(data, task.path, job.extractor.side, [box for box in task.boxes if box])
    identity = Identity(digest, picture.pixels, *picture.size, picture.taken_at)
    return identity, _crops(task, identity, {None: picture})


def _read_clip(job: Job, task: FileTask) -> tuple[Identity, dict[bytes, Frames]]:
    if task.content is not None:
        raise UnreadableImageError("a clip is read from its file: give its path")
    index = index_clip(job.folder / task.path, task.path)
    identity = Identity(index.digest, index.pixels, *index.size, index.taken_at)
    if all(_cached(job, list(_wanted(task, identity)))):
        return identity, {}
    side = frame_side(job.extractor.side, [x for x in task.boxes if x])
    frames = sample_frames(index, side).items()
    return identity, _crops(
        task, identity, {t: Picture(x, index.size, None, b"") for t, x in frames}
    )


def _crops(
    task: FileTask, identity: Identity, pictures: Mapping[float | None, Picture]
) -> dict[bytes, Frames]:
    return {
        key: {time: (box and x.crop(box)) or x.image for time, x in pictures.items()}
        for key, box in _wanted(task, identity).items()
    }


def _wanted(task: FileTask, identity: Identity) -> dict[bytes, Box | None]:
    wanted: dict[bytes, Box | None] = {}
    for box in task.boxes:
        clipped = box and box.clipped(identity.width, identity.height)
        if clipped or not box:
            wanted[vector_key(identity.pixels, clipped)] = clipped
    return wanted


def _cached(job: Job, keys: Sequence[bytes]) -> Iterable[bool]:
    return job.cache.get(keys)[0] if job.cache and keys else [False] * len(keys)


def _encode_new(job: Job, waiting: Sequence[_Waiting]) -> None:
    cached = _cached(job, [key for _, key, _ in waiting])
    for (result, key, frames), here in zip(waiting, cached, strict=True):
        if not here:
            result.prepared[key] = job.extractor.prepare(frames)
    if not job.prepare_only:
        encode_prepared(job, dict.fromkeys(result for result, _, _ in waiting))
