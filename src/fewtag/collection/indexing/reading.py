"""What a worker does with a batch of files: read each once, hash, decode, and encode if new."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from PIL.Image import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.patches import Area, Patches
from fewtag.core.records import Box
from fewtag.encode.protocol import Encoder, PatchEncoder, StagedEncoder
from fewtag.encode.tiles import decoded_side, views_of
from fewtag.images.decode import decode, read_file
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
    prepared: dict[bytes, dict[Area, Any]] = field(default_factory=dict)
    patches: dict[bytes, Patches] = field(default_factory=dict)


def process_files(job: Job, tasks: Sequence[FileTask]) -> list[FileResult]:
    results: list[FileResult] = []
    waiting: list[tuple[FileResult, bytes, Image]] = []
    for task in tasks:
        try:
            identity, images = _read(job, task)
        except UnreadableImageError as error:
            results.append(FileResult(task.path, problem=str(error)))
            continue
        results.append(FileResult(task.path, identity))
        waiting += [(results[-1], key, image) for key, image in images.items()]
        if sum(image.width * image.height for _, _, image in waiting) > _PIXELS_HELD:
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
        vectors, patches = cast(PatchEncoder, job.encoder).encode_with_patches(views)
        starts = np.cumsum([0, *(len(its_views) for _, _, its_views in waiting)])[:-1]
        _fill_in(waiting, vectors[starts])
        for (result, key, areas), start in zip(waiting, starts, strict=True):
            result.patches[key] = Patches.join(patches[start : start + len(areas)], list(areas))
    for result, _, _ in waiting:
        result.prepared.clear()


def _read(job: Job, task: FileTask) -> tuple[Identity, dict[bytes, Image]]:
    data = read_file(job.folder / task.path) if task.content is None else task.content
    digest = hashlib.sha256(data).digest()[:16] if isinstance(data, bytes) else b""
    for known in task.lookalikes:
        if known.digest == digest and all(_cached(job, list(_wanted(task, known)))):
            return known, {}
    side = decoded_side(job.encoder.side, job.detail)
    picture = decode(data, task.path, side, [box for box in task.boxes if box])
    identity = Identity(digest, picture.pixels, *picture.size, picture.taken_at)
    crops = {
        key: picture.crop(box) if box else picture.image
        for key, box in _wanted(task, identity).items()
    }
    return identity, {key: image for key, image in crops.items() if image is not None}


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


def _encode_new(job: Job, waiting: Sequence[tuple[FileResult, bytes, Image]]) -> None:
    cached = _cached(job, [key for _, key, _ in waiting])
    new = [entry for entry, here in zip(waiting, cached, strict=True) if not here]
    if job.prepare_only or job.detail != "whole":
        prepare = cast(StagedEncoder, job.encoder).prepare
        for result, key, image in new:
            result.prepared[key] = {a: prepare(x) for a, x in views_of(image, job.detail).items()}
        if not job.prepare_only:
            encode_prepared(job, dict.fromkeys(result for result, _, _ in new))
    elif new:
        _fill_in(new, job.encoder.encode([image for _, _, image in new]))


def _fill_in(places: Sequence[tuple[FileResult, bytes, Any]], vectors: np.ndarray) -> None:
    for (result, key, _), vector in zip(places, vectors.astype(np.float16), strict=True):
        result.vectors[key] = vector
