"""fewtag's figures as a user gets them: a `Collection`, a file of labels and a list of tags."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.accuracy.cases import Figures, Size, case_of, mean
from benchmarks.common import RESULTS, SINGLE_LABEL
from fewtag import Collection


def run_figures(name: str, size: Size, detail: str = "patches", **options: Any) -> Figures:
    """Averaged over the draws of labels. The `options` are those of a `Collection`."""
    case, figures = case_of(name), []
    data, indexed = case.data, RESULTS / "states" / f"{name}-siglip2"
    for labels in sorted((data.folder / "labels").glob(f"{size}-*.csv")) if size else [None]:
        with TemporaryDirectory() as scratch:
            state = shutil.copytree(indexed, Path(scratch, "state"))
            with Collection(data.folder / "images", state, detail=detail, **options) as photos:
                photos.add_tags(data.tags)
                if name in SINGLE_LABEL:
                    photos.set_single_label()
                if labels:
                    photos.import_labels(labels, tags=data.tags)
                predictions, table = photos.pipeline.predictions(), photos.pipeline.table
                row_of = dict(zip(table.line_paths, table.line_rows, strict=True))
                rows = np.array([row_of[path] for path in data.paths])[data.is_test]
                probabilities = predictions.probabilities(rows)
                figures.append(case.score(probabilities, predictions.decide(probabilities)))
    return mean(figures)
