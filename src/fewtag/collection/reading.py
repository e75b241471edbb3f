"""What a worker does with a batch of files: read each once, hash, decode, and encode if new."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box
from fewtag.encode.protocol import Encoder
from fewtag.images.decode import decode, read_file
from fewtag.store.catalogue import Identity
from fewtag.store.vectors import VectorCache, vector_key


@dataclass(frozen=True)
class Job:
    """What all the files of a run share. `cache` is only read; None if workers cannot see it."""

    folder: Path
    encoder: Encoder
    cache: VectorCache | None


class FileTask(NamedTuple):
    path: str
    boxes: tuple[Box | None, ...]
    """What to encode; None is the whole image."""
    lookalikes: Sequence[Identity] = ()
    """Known files of the same size. If it is one of them, it need not be decoded."""


@dataclass
class FileResult:
    """Either an identity, with the vectors that the cache lacked, or a problem."""

    path: str
    identity: Identity | None = None
    vectors: dict[bytes, np.ndarray] = field(default_factory=dict)
    problem: str | None = None


def process_files(job: Job, tasks: Sequence[FileTask]) -> list[FileResult]:
    results = []
    for task in tasks:
        try:
            identity, images = _read(job, task)
        except UnreadableImageError as error:
            results.append(FileResult(task.path, problem=str(error)))
            continue
        vectors = job.encoder.encode(list(images.values())) if images else np.empty(0)
        halves = dict(zip(images, vectors.astype(np.float16), strict=True))
        results.append(FileResult(task.path, identity, halves))
    return results


def _read(job: Job, task: FileTask) -> tuple[Identity, dict[bytes, Image]]:
    data = read_file(job.folder / task.path)
    digest = hashlib.sha256(data).digest()[:16]
    for known in task.lookalikes:
        if known.digest == digest and not _uncached(job, task, known):
            return known, {}
    picture = decode(data, task.path, job.encoder.side, [box for box in task.boxes if box])
    identity = Identity(digest, picture.pixels, *picture.size, picture.taken_at)
    crops = {
        key: picture.crop(box) if box else picture.image
        for key, box in _uncached(job, task, identity).items()
    }
    return identity, {key: image for key, image in crops.items() if image is not None}


def _uncached(job: Job, task: FileTask, identity: Identity) -> dict[bytes, Box | None]:
    wanted: dict[bytes, Box | None] = {}
    for box in task.boxes:
        clipped = box and box.clipped(identity.width, identity.height)
        if clipped or not box:
            wanted[vector_key(identity.pixels, clipped)] = clipped
    if job.cache is None:
        return wanted
    found, _ = job.cache.get(list(wanted))
    return {key: box for (key, box), here in zip(wanted.items(), found, strict=True) if not here}
