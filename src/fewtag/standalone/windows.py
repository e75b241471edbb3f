"""Taking intensity windows from the images that a program holds."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from fewtag.core.errors import FewtagError
from fewtag.images.rendering import SAMPLE_SIZE, Measurement, Rendering
from fewtag.images.stacks.describing import measure
from fewtag.images.stacks.opening import may_be_stack, open_stack
from fewtag.standalone.inputs import as_tasks

_MOST_OPENED = 10 * SAMPLE_SIZE
_FIRST_LOOK = 50
"""If none of so many images is deep, no more are opened."""


def with_windows(rendering: Rendering, images: Iterable[Any]) -> Rendering:
    """With a window for each kind of deep image in a sample of these."""
    samples = defaultdict[str, list[Measurement]](list)
    for number, image in enumerate(() if rendering.window else _drawn(images)):
        if number == _FIRST_LOOK and not samples:
            break
        # A stream could not be read a second time. An unreadable image is reported later.
        if isinstance(image, JpegImageFile) or (
            hasattr(image, "read") and not isinstance(image, io.BytesIO)
        ):
            continue
        with suppress(FewtagError):
            (task,) = as_tasks([image], rendering)
            if not may_be_stack(task.path):
                continue
            with open_stack(task.source(Path()), task.path) as stack:
                if stack and (found := measure(stack, task.path)).measurement:
                    samples[found.kind].append(found.measurement)
                    if len(samples[found.kind]) >= SAMPLE_SIZE:
                        break
    for kind in filter(rendering.lacks_window, list(samples)):
        rendering = rendering.with_sample(kind, samples[kind])
    return rendering


def _drawn(images: Iterable[Any]) -> Iterator[Any]:
    """At random. A data set that decodes its images on demand is asked only for those."""
    if isinstance(images, Iterator):
        images = list(islice(images, _MOST_OPENED))
    is_indexed = hasattr(images, "__getitem__") and isinstance(images, Sized)
    listed: Any = images if is_indexed and not hasattr(images, "iloc") else list(images)
    for number in np.random.default_rng(0).permutation(len(listed))[:_MOST_OPENED].tolist():
        yield listed[number]
