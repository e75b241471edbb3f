"""What every format's writer is given."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fewtag.pipeline.predicting import Predictions
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry


class ExportJob(NamedTuple):
    workspace: Workspace
    predictions: Predictions
    output: Path
    """The file or folder. For keywords it is the folder of images."""
    dry_run: bool
    files: Sequence[FileEntry] | None = None
    """Keywords only: the files of the predictions' table, if those are not all there are."""
