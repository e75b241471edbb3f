"""What a worker does with a batch of files: read each once, hash, decode, and encode if new."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from PIL.Image import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.patches import WHOLE, Patches
from fewtag.core.records import Box
from fewtag.encode.frames import pool_frames
from fewtag.encode.protocol import Encoder, PatchEncoder, StagedEncoder
from fewtag.encode.tiles import Frames, ViewKey, decoded_side, views_of_frames
from fewtag.images.clips.sampling import index_clip, sample_frames
from fewtag.images.decode import Picture, decode, read_file
from fewtag.images.kinds import is_clip
from fewtag.images.pictures import frame_side
from fewtag.store.catalogue import Identity
from fewtag.store.vectors import PatchCache, VectorCache, vector_key

# Decoded images are looked up and encoded together, unless they add up to more than this.
_PIXELS_HELD = 16_000_000


@dataclass(frozen=True)
class Job:
    """What all the files of a run share. `cache` is only read; None if workers cannot see it."""

    folder: Path
    encoder: Encoder
    cache: VectorCache | None
    prepare_only: bool = False
    """Leave the last step of a `StagedEncoder` to the process that has the GPU."""
    detail: str = "whole"
    patch_cache: PatchCache | None = None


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
    """Either an identity, with the vectors that the cache lacked, or a problem."""

    path: str
    identity: Identity | None = None
    vectors: dict[bytes, np.ndarray] = field(default_factory=dict)
    problem: str | None = None
    prepared: dict[bytes, dict[ViewKey, Any]] = field(default_factory=dict)
    patches: dict[bytes, Patches] = field(default_factory=dict)


_Waiting = tuple[FileResult, bytes, Frames]


def process_files(job: Job, tasks: Sequence[FileTask]) -> list[FileResult]:
    results: list[FileResult] = []
    waiting: list[_Waiting] = []
    for task in tasks:
        try:
            identity, items = (_read_clip if is_clip(task.path) else _read_photo)(job, task)
        except UnreadableImageError as error:
            results.append(FileResult(task.path, problem=str(error)))
            continue
        results.append(FileResult(task.path, identity))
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
    """Turn the results' prepared views into vectors and patches."""
    waiting = [(result, *entry) for result in results for entry in result.prepared.items()]
    views = [view for _, _, its_views in waiting for view in its_views.values()]
    if views and job.detail == "whole":
        _fill_in(waiting, cast(StagedEncoder, job.encoder).encode_prepared(views))
    elif views:
        _fill_in(waiting, *cast(PatchEncoder, job.encoder).encode_with_patches(views))
    for result, _, _ in waiting:
        result.prepared.clear()


def _read_photo(job: Job, task: FileTask) -> tuple[Identity, dict[bytes, Frames]]:
    data = read_file(job.folder / task.path) if task.content is None else task.content
    digest = hashlib.sha256(data).digest()[:16] if isinstance(data, bytes) else b""
    for known in task.lookalikes:
        if known.digest == digest and all(_cached(job, list(_wanted(task, known)))):
            return known, {}
    side = decoded_side(job.encoder.side, job.detail)
    picture = decode(data, task.path, side, [box for box in task.boxes if box])
    identity = Identity(digest, picture.pixels, *picture.size, picture.taken_at)
    return identity, _crops(task, identity, {None: picture})


def _read_clip(job: Job, task: FileTask) -> tuple[Identity, dict[bytes, Frames]]:
    if task.content is not None:
        raise UnreadableImageError("a clip is read from its file: give its path")
    index = index_clip(job.folder / task.path, task.path)
    identity = Identity(index.digest, index.pixels, *index.size, index.taken_at)
    if all(_cached(job, list(_wanted(task, identity)))):
        return identity, {}
    side = frame_side(decoded_side(job.encoder.side, job.detail), [x for x in task.boxes if x])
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
    if not (job.cache and keys):
        return [False] * len(keys)
    return job.cache.get(keys)[0] & (job.patch_cache.has(keys) if job.patch_cache else True)


def _encode_new(job: Job, waiting: Sequence[_Waiting]) -> None:
    cached = _cached(job, [key for _, key, _ in waiting])
    new = [
        (result, key, views_of_frames(frames, job.detail))
        for (result, key, frames), here in zip(waiting, cached, strict=True)
        if not here
    ]
    if job.prepare_only or job.detail != "whole":
        prepare = cast(StagedEncoder, job.encoder).prepare
        for result, key, views in new:
            result.prepared[key] = {view: prepare(image) for view, image in views.items()}
        if not job.prepare_only:
            encode_prepared(job, dict.fromkeys(result for result, _, _ in new))
    elif new:
        _fill_in(new, job.encoder.encode([x for _, _, views in new for x in views.values()]))


def _fill_in(
    items: Sequence[tuple[FileResult, bytes, Collection[ViewKey]]],
    vectors: np.ndarray,
    patches: Sequence[Patches] = (),
) -> None:
    """Give each item its part of what the encoder made of all their views."""
    start = 0
    for result, key, views in items:
        own, start = slice(start, start + len(views)), start + len(views)
        whole = vectors[own][[view.area == WHOLE for view in views]]
        result.vectors[key] = pool_frames(whole).astype(np.float16)
        if patches:
            joined = Patches.join(patches[own], [view.area for view in views])
            joined.views["time"] = np.array([view.time for view in views], float)
            is_tiled = len(whole) < len(views)
            result.patches[key] = joined.in_context(vectors[own]) if is_tiled else joined
