"""Whether the images that a saved model meets are unlike those it was fitted on."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewtag.core.features import Features
from fewtag.index.items import ItemTable
from fewtag.learn.novelty.home import BATCH_ITEMS, Home
from fewtag.pipeline.earlier_model import read_start
from fewtag.pipeline.model import Model
from fewtag.project.workspace import Workspace

_EXAMPLES = 5
WINDOW = 10_000


@dataclass(frozen=True)
class Drift:
    """Images that, taken together, are unlike the folder that a model was saved from."""

    compared: int
    """How many images were looked at."""
    far: int
    """How many of them stand out even alone, with a novelty above 1."""
    examples: list[str]
    """The most novel."""

    def __str__(self) -> str:
        alone = f" {self.far:,} of the {self.compared:,} compared stand out even alone."
        return (
            "These images are unlike those that the model was fitted on, so do not rely on their "
            f"tags.{alone if self.far and self.compared > 1 else ''}"
        )


class DriftWatch:
    """Gathers images as they are scored, and judges the latest of them together."""

    def __init__(self, home: Home | None, window: int = WINDOW) -> None:
        self._home = home
        self._seen = deque[tuple[str, float, dict[str, np.ndarray]]](maxlen=window)

    def add(self, paths: Sequence[str], features: Features) -> list[float | None]:
        """Gives each image's novelty, or None if the model does not know its home."""
        if self._home is None:
            return [None] * len(paths)
        read = self._home.read(features)
        novelty = self._home.novelty(read).tolist()
        rows = ({block: x[row] for block, x in read.items()} for row in range(len(paths)))
        self._seen.extend(zip(paths, novelty, rows, strict=True))
        return novelty

    def drift(self) -> Drift | None:
        if not (self._home and self._seen):
            return None
        paths, novelty, rows = zip(*self._seen, strict=True)
        if not self._home.has_drifted({x: np.stack([row[x] for row in rows]) for x in rows[0]}):
            return None
        ranked = dict.fromkeys(paths[at] for at in np.argsort(novelty, kind="stable")[::-1])
        return Drift(len(paths), sum(x > 1 for x in novelty), list(ranked)[:_EXAMPLES])


def find_drift(model: Model, table: ItemTable) -> Drift | None:
    """Judged on a random sample of a large collection."""
    rows, watch = np.unique(table.line_rows)[:BATCH_ITEMS], DriftWatch(model.home)
    watch.add([table.files[row].path for row in rows], table.features.take(rows))
    return watch.drift()


def with_home(workspace: Workspace, model: Model, table: ItemTable) -> Model:
    """The model as it is saved. One that came from a file keeps the home that it had."""
    if workspace.options.fixed_model:
        return model
    # A folder can be too small to describe, though the model that it learns on from is not.
    start = read_start(workspace)
    return replace(model, home=Home.of(table.features) or (start.home if start else None))
