"""The summary of a collection's unlabelled images, kept in its state. No answer changes it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from fewtag.core.errors import InputError
from fewtag.index.items import ItemTable
from fewtag.learn.model.summary import Summary
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.workspace import Workspace
from fewtag.store.arrays import read_arrays, write_arrays

REBUILD_SHARE = 0.1
"""The summary is kept until this share of the images has come or gone."""
ALWAYS_REBUILD_BELOW = 2_000
"""For so few images it is quick to make, and then no result depends on earlier runs."""
_VERSION = 2


def load_summary(workspace: Workspace, table: ItemTable) -> Summary:
    path, seed = workspace.state / "summary.safetensors", workspace.options.seed
    made_with = fingerprint(workspace, Input.FEATURES, _VERSION, seed)
    with suppress(InputError):
        _, description, arrays = read_arrays(path, "summary", _VERSION)
        if description == made_with and _still_fits(arrays["members"], table.fingerprints):
            return Summary.of(table.features, seed=seed, kept=arrays)
    workspace.progress.start("Relating the images", 1)
    summary = Summary.of(table.features, seed=seed, standardise=workspace.encoder.is_hand_made)
    if workspace.options.method == "auto" and len(table.items) >= ALWAYS_REBUILD_BELOW:
        summary = replace(summary, vectors=summary.vectors.worked_out())
    # One made while files are still being encoded must not be reused for the whole collection.
    if {file.path for file in table.pending} <= {x.path for x in workspace.catalogue.problems()}:
        arrays = {**summary.to_arrays(), "members": table.fingerprints}
        write_arrays(path, "summary", _VERSION, made_with, arrays)
    workspace.progress.advance(1)
    return summary


def _still_fits(before: np.ndarray, now: np.ndarray) -> bool:
    allowed = REBUILD_SHARE * len(before) if len(before) >= ALWAYS_REBUILD_BELOW else 0
    return np.array_equal(before, now) or len(np.setxor1d(before, now, True)) <= allowed
