"""The one test of whether a stored result still stands.

A result is kept with the fingerprint of what it was made from, and stands while that is the same.
"""

import hashlib
import json
from collections.abc import Iterator
from enum import Flag, auto
from pathlib import Path

from fewtag.images.rendering import AS_EACH_FILE_IS
from fewtag.project.options import REMEMBERED
from fewtag.project.workspace import Workspace

_MODEL_OPTIONS = [name for name, option in REMEMBERED.items() if option.shapes_model]


class Input(Flag):
    """The parts of a collection that a result can depend on."""

    FEATURES = auto()
    """All that decides an image's features. This opens the encoder."""
    FILES = auto()
    """The catalogue, as of the last scan."""
    ANSWERS = auto()
    """The answers, the tags and their groups."""
    MODEL_OPTIONS = auto()
    """The options that a fit depends on."""
    OPTIONS = auto()
    """Every remembered option."""
    THRESHOLDS = auto()
    """Those that a person has set."""


def fingerprint(workspace: Workspace, inputs: Input, *more: object) -> str:
    """`more` are JSON values, bytes, or paths, which count by their file's size and time."""
    values = [*_values(workspace, inputs), *more]
    return hashlib.sha256(json.dumps(values, default=_as_json).encode()).hexdigest()


def _values(workspace: Workspace, inputs: Input) -> Iterator[object]:
    options = workspace.options
    if Input.FEATURES in inputs:
        yield workspace.extractor.key
        if (rendering := workspace.rendering) != AS_EACH_FILE_IS:
            yield vars(rendering)
    if Input.FILES in inputs:
        yield workspace.catalogue.revision
    if Input.ANSWERS in inputs:
        yield workspace.database.revision
    if Input.MODEL_OPTIONS in inputs:
        # An option at its default is left out, so that declaring a new one makes nothing stale.
        chosen = {name: getattr(options, name) for name in _MODEL_OPTIONS}
        yield {name: value for name, value in chosen.items() if value != REMEMBERED[name].default}
        yield options.earlier_model
    if Input.OPTIONS in inputs:
        yield vars(options)
    if Input.THRESHOLDS in inputs:
        yield [tag.threshold for tag in workspace.vocabulary.active()]


def _as_json(value: bytes | Path) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    try:
        status = value.stat()
    except OSError:
        return None
    return value.name, status.st_size, status.st_mtime_ns
