"""A collection's clusters, their names and its map. None of them depends on an answer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.features import PATCHES, Features
from fewtag.core.records import Box
from fewtag.index.items import ItemTable
from fewtag.learn.discovery.clusters import find_clusters
from fewtag.learn.discovery.layout import lay_out
from fewtag.learn.discovery.naming import Namer
from fewtag.learn.discovery.points import LANDMARKS, Cloud, by_topics, reduced
from fewtag.learn.model.summary import Summary
from fewtag.learn.scorer import Arrays
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.workspace import Workspace
from fewtag.store.arrays import read_arrays, write_arrays

_VERSION = 1


class Member(NamedTuple):
    """An image or region, with its cluster's number and the name proposed for that, if any."""

    path: str
    box: Box | None
    cluster: int
    name: str | None


@dataclass(frozen=True, eq=False)
class Atlas:
    """A table's items as points. These and the map are slow to make, and are kept in the state."""

    workspace: Workspace
    table: ItemTable
    cloud: Cloud
    narrowness: float

    @classmethod
    def of(cls, workspace: Workspace, table: ItemTable) -> Self:
        kept = _kept(workspace, table, "points", lambda: _points(workspace, table))
        cloud = Cloud(kept["points"], kept["neighbours"])
        return cls(workspace, table, cloud, float(kept["narrowness"][0]))

    def clusters(self, count: int | None = None) -> list[np.ndarray]:
        """Each cluster's rows, the most typical first, and the largest cluster first."""
        self.workspace.progress.start("Finding clusters", 1)
        return find_clusters(self.cloud, count)

    def names(self, clusters: Sequence[np.ndarray]) -> list[str | None]:
        workspace, vectors = self.workspace, self.table.vectors
        if not (workspace.options.names and workspace.encoder.reads_text):
            return [None] * len(clusters)
        namer = Namer.of(vectors, self.narrowness, workspace.embed)
        return [namer.name(vectors, rows) if len(rows) else None for rows in clusters]

    def places(self) -> np.ndarray:
        """(items, 2), between 0 and 1."""

        def draw() -> Arrays:
            self.workspace.progress.start("Drawing the map", 1)
            return {"places": lay_out(self.cloud, self.workspace.options.seed)}

        return _kept(self.workspace, self.table, "map", draw)["places"]


def discover(workspace: Workspace, table: ItemTable, count: int | None) -> list[Member]:
    """Every line of an output, cluster by cluster."""
    atlas = Atlas.of(workspace, table)
    # A labelled box that is not among the regions has no line.
    written = np.bincount(table.line_rows, minlength=len(table.items)) > 0
    clusters = [rows[written[rows]] for rows in atlas.clusters(count) if written[rows].any()]
    if count and len(clusters) < count:
        workspace.progress.note(f"Too few images differ for {count:,} clusters.")
    names, (numbers, turns) = atlas.names(clusters), np.zeros((2, len(written)), int)
    for number, rows in enumerate(clusters):
        numbers[rows], turns[rows] = number, np.arange(len(rows))
    lines = np.lexsort((turns[table.line_rows], numbers[table.line_rows]))
    rows = table.line_rows[lines]
    return [
        Member(table.line_paths[line], table.items[row].box, number + 1, names[number])
        for line, row, number in np.column_stack([lines, rows, numbers[rows]]).tolist()
    ]


def by_cluster(members: Sequence[Member]) -> list[list[Member]]:
    clusters: dict[int, list[Member]] = {}
    for member in members:
        clusters.setdefault(member.cluster, []).append(member)
    return list(clusters.values())


def _points(workspace: Workspace, table: ItemTable) -> Arrays:
    encoder, seed = workspace.encoder, workspace.options.seed
    features = Features({name: x for name, x in table.features.blocks.items() if name != PATCHES})
    workspace.progress.start("Comparing the images", len(features))
    # The whole collection's summary would link every image to its neighbours, which is slow.
    summary = Summary.of(
        features.take(slice(LANDMARKS)), seed=seed, standardise=encoder.is_hand_made
    )
    describe = by_topics(table.vectors, seed) if encoder.gives_counts else summary.likeness
    cloud = Cloud.of(reduced(describe, features, workspace.progress.advance))
    return vars(cloud) | {"narrowness": np.array([summary.vectors.narrowness])}


def _kept(workspace: Workspace, table: ItemTable, name: str, make: Callable[[], Arrays]) -> Arrays:
    path, items = workspace.state / f"explore-{name}.safetensors", table.fingerprints.tobytes()
    made_with = fingerprint(workspace, Input.FEATURES, _VERSION, workspace.options.seed, items)
    with suppress(InputError):
        _, description, arrays = read_arrays(path, name, _VERSION)
        if description == made_with:
            return arrays
    write_arrays(path, name, _VERSION, made_with, arrays := make())
    return arrays
