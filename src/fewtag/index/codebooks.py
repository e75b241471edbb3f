"""Codebooks of visual words: learned once from the collection, and kept in its state."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL.Image import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images.pictures import read_picture
from fewtag.index.items import Scope, in_reading_order
from fewtag.project.workspace import Workspace
from fewtag.store.arrays import read_arrays, write_arrays

SAMPLE_SIZE = 200
_VERSION = 1


def ensure_codebook(workspace: Workspace, scope: Scope) -> None:
    """Give the encoder its codebook, if it takes one.

    One that was learned from a handful of images is learned again once they have doubled.
    """
    encoder = workspace.encoder
    if not encoder.learns_codebook:
        return
    available = min(sum(len(scope.boxes_of(file.photo)) for file in scope.files), SAMPLE_SIZE)
    if (learned_from := restore_codebook(workspace)) is not None:
        options = workspace.options
        if options.fixed_model or options.earlier_model or available < 2 * learned_from:
            return
    workspace.progress.start("Learning the codebook", available)
    sample = islice(_images(workspace, scope), SAMPLE_SIZE)
    keep_codebook(workspace, encoder.learn_codebook(sample, workspace.options.seed), available)


def restore_codebook(workspace: Workspace) -> int | None:
    """Give the encoder the state's codebook, if any, and say how many images that was from."""
    encoder = workspace.encoder
    if not (encoder.learns_codebook and _path(workspace).exists()):
        return None
    _, learned_from, encoder.codebook = read_arrays(_path(workspace), "codebook", _VERSION)
    return learned_from


def keep_codebook(
    workspace: Workspace, codebook: dict[str, np.ndarray], learned_from: int = SAMPLE_SIZE
) -> None:
    if (encoder := workspace.encoder).learns_codebook:
        workspace.state.mkdir(parents=True, exist_ok=True)
        write_arrays(_path(workspace), "codebook", _VERSION, learned_from, codebook)
        encoder.codebook = codebook


def _path(workspace: Workspace) -> Path:
    return workspace.model_files / f"codebook-{workspace.options.encoder}.safetensors"


def _images(workspace: Workspace, scope: Scope) -> Iterator[Image]:
    files = [file for file in scope.files if not file.companion and scope.boxes_of(file.photo)]
    for file in in_reading_order(files, scope._replace(labelled=set()), workspace.options.seed):
        boxes = scope.boxes_of(file.photo)
        try:
            path, side = workspace.folder / file.path, workspace.encoder.side
            picture = read_picture(path, side, [b for b in boxes if b], 0, workspace.rendering)
        except UnreadableImageError:
            continue  # It is reported when its turn comes to be encoded.
        for box in boxes:
            if image := picture.crop(box) if box else picture.image:
                workspace.progress.advance(1)
                yield image
