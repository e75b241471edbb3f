"""What a worker does with a batch of files: read each once, hash, decode, and encode if new."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.features import Packed, View
from fewtag.core.records import Box
from fewtag.encode.extractor import Extractor
from fewtag.encode.views import Frames
from fewtag.images.clips.sampling import index_clip, sample_frames
from fewtag.images.decode import Picture, side_needed
from fewtag.images.kinds import is_clip
from fewtag.images.metadata import plain_time
from fewtag.images.pictures import frame_side, read_ordinary
from fewtag.images.rendering import AS_EACH_FILE_IS, Rendering
from fewtag.images.stacks.base import Stack
from fewtag.images.stacks.describing import Description, describe
from fewtag.images.stacks.drawing import sample_pages
from fewtag.images.stacks.opening import Source, in_memory, open_stack
from fewtag.images.turns import sketch_of
from fewtag.store.catalogue import Identity
from fewtag.store.vectors import FeatureCache, vector_key

# Decoded images are looked up and encoded together, unless they add up to more than this.
_PIXELS_HELD = 16_000_000
_LARGEST_HASHED = 256_000_000
"""Of a larger file, such as a slide, only the samples that are read are hashed."""


@dataclass(frozen=True)
class Job:
    """What all the files of a run share."""

    folder: Path
    extractor: Extractor
    cache: FeatureCache | None = None
    """Workers only read it. None if they cannot see it."""
    prepare_only: bool = False
    """Leave the encoding to the process that has the GPU."""
    rendering: Rendering = AS_EACH_FILE_IS
    awaits_windows: bool = False
    """Only measure a deep file whose kind has no window yet, rather than show it by its own."""

    def key_of(self, identity: Identity, box: Box | None = None) -> bytes:
        return vector_key(identity.pixels + self.rendering.key(identity.kind), box)

    def must_wait(self, identity: Identity) -> bool:
        return self.awaits_windows and self.rendering.lacks_window(identity.kind)


class FileTask(NamedTuple):
    path: str
    boxes: tuple[Box | None, ...]
    """What to encode; None is the whole image."""
    lookalikes: Sequence[Identity] = ()
    """Known files of the same size. If it is one of them, it need not be decoded."""
    content: bytes | Image | np.ndarray | None = None
    """An image that is in memory already, of which `path` is only the name."""

    def source(self, folder: Path) -> Source:
        return folder / self.path if self.content is None else self.content


@dataclass(eq=False)
class FileResult:
    """Either an identity, with the features that the cache lacked, or a problem."""

    path: str
    identity: Identity | None = None
    encoded: dict[bytes, Packed] = field(default_factory=dict)
    problem: str | None = None
    prepared: dict[bytes, dict[View, Any]] = field(default_factory=dict)
    stated_time: str | None = None
    is_long_clip: bool = False


_Waiting = tuple[FileResult, bytes, Frames]


def process_files(job: Job, tasks: Sequence[FileTask]) -> list[FileResult]:
    results: list[FileResult] = []
    waiting: list[_Waiting] = []
    for task in tasks:
        try:
            results.append(result := FileResult(task.path))
            read = _read_clip if is_clip(task.path) else _read_photo
            result.identity, items = read(job, task, result)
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


def stack_identity(source: Source, stack: Stack, description: Description) -> Identity:
    pixels, kind, measurement = description
    digest, measured = _digest(source) or pixels, measurement and str(measurement)
    return Identity(digest, pixels, *stack.size, kind, stack.pages, measured)


def _digest(source: Source) -> bytes:
    """Of the file. Empty for an image that has none, and for a very large file."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).digest()[:16]
    if isinstance(source, Path):
        with suppress(OSError), source.open("rb") as file:
            if source.stat().st_size <= _LARGEST_HASHED:
                return hashlib.file_digest(file, "sha256").digest()[:16]
    return b""


def _read_photo(
    job: Job, task: FileTask, result: FileResult
) -> tuple[Identity, dict[bytes, Frames]]:
    source = in_memory(task.source(job.folder))
    digest, boxes = _digest(source), [box for box in task.boxes if box]
    if not isinstance(source, Path):  # Of a large file, the header is read later.
        result.stated_time = plain_time(source, task.path) if isinstance(source, bytes) else ""
    for known in task.lookalikes:
        if known.digest == digest and _needs_no_pictures(job, task, known):
            return known, {}
    with open_stack(source, task.path) as stack:
        if stack is None:
            picture, kind = read_ordinary(
                source, task.path, job.extractor.side, boxes, job.rendering
            )
            identity = Identity(digest or picture.pixels, picture.pixels, *picture.size, kind)
            identity = identity._replace(sketch=sketch_of(picture.image, picture.size))
            return identity, _crops(job, task, identity, {None: picture})
        description = describe(stack, task.path)
        identity = stack_identity(source, stack, description)
        if _needs_no_pictures(job, task, identity):
            return identity, {}
        side = side_needed(stack.size, job.extractor.side, boxes)
        pages = sample_pages(stack, task.path, description, job.rendering, side)
    return identity, _crops(job, task, identity, _as_pictures(pages, stack.size))


def _read_clip(
    job: Job, task: FileTask, result: FileResult
) -> tuple[Identity, dict[bytes, Frames]]:
    if task.content is not None:
        raise UnreadableImageError("a clip is read from its file: give its path")
    index = index_clip(job.folder / task.path, task.path)
    identity, result.is_long_clip = Identity(index.digest, index.pixels, *index.size), index.is_long
    if _needs_no_pictures(job, task, identity):
        return identity, {}
    side = frame_side(job.extractor.side, [x for x in task.boxes if x])
    frames = sample_frames(index, side)
    return identity, _crops(job, task, identity, _as_pictures(frames, index.size))


def _as_pictures(frames: Mapping[Any, Image], size: tuple[int, int]) -> dict[float | None, Picture]:
    return {time: Picture(image, size, b"") for time, image in frames.items()}


def _needs_no_pictures(job: Job, task: FileTask, identity: Identity) -> bool:
    return job.must_wait(identity) or all(_cached(job, list(_wanted(job, task, identity))))


def _crops(
    job: Job, task: FileTask, identity: Identity, pictures: Mapping[float | None, Picture]
) -> dict[bytes, Frames]:
    return {
        key: {time: (box and x.crop(box)) or x.image for time, x in pictures.items()}
        for key, box in _wanted(job, task, identity).items()
    }


def _wanted(job: Job, task: FileTask, identity: Identity) -> dict[bytes, Box | None]:
    wanted: dict[bytes, Box | None] = {}
    for box in task.boxes:
        clipped = box and box.clipped(identity.width, identity.height)
        if clipped or not box:
            wanted[job.key_of(identity, clipped)] = clipped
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
