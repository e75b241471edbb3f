"""What the last run made, and from what, so that a repeat of it need not do the same work.

A run always scans the folder and reads its labels. If that changes nothing that the model rests
on, the model stands. If its outputs are as it left them too, so do they.
"""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import fewtag
from fewtag.core.files import file_digest
from fewtag.core.records import Problem
from fewtag.index.codebooks import restore_codebook
from fewtag.pipeline.run.outcome import RunTally
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.options import Request
from fewtag.project.workspace import Workspace

_SETTING = "last_run"


@dataclass(frozen=True)
class LastRun:
    """Three fingerprints, and the run's counts."""

    inputs: str
    """What the model was fitted from, apart from the features."""
    results: str
    """The features, and the files in the state that the fit made."""
    outputs: str
    tally: dict[str, Any]

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """None if there was none, or if other code made it."""
        kept = workspace.database.setting(_SETTING) if workspace.exists else None
        return cls(**kept) if kept and kept.pop("code") == _code(workspace) else None

    def model_stands(self, workspace: Workspace, request: Request) -> bool:
        inputs = inputs_of(workspace, request, workspace.catalogue.revision)
        return self.inputs == inputs and self.results == _results(workspace)

    def outputs_stand(self, workspace: Workspace, request: Request, listed: list[Problem]) -> bool:
        """Assuming that the model stands. `listed` are the problems that only the report shows."""
        thresholds = fingerprint(workspace, Input.THRESHOLDS)
        return self.outputs == _outputs(workspace, request, thresholds, listed)


def keep_run(
    workspace: Workspace,
    request: Request,
    inputs: str,
    thresholds: str,
    tally: RunTally,
    listed: list[Problem],
) -> None:
    """Call it when all is written. `inputs` and `thresholds` were taken before they were used."""
    outputs = _outputs(workspace, request, thresholds, listed)
    run = LastRun(inputs, _results(workspace), outputs, asdict(tally))
    workspace.database.remember(_SETTING, {"code": _code(workspace), **vars(run)})


def inputs_of(workspace: Workspace, request: Request, files_revision: int) -> str:
    options = workspace.options
    model = request.model and (file_digest(request.model), bool(request.keep_learning))
    choices = options.encoder, options.detail, options.layers, options.regions, options.fixed_model
    inputs = Input.ANSWERS | Input.MODEL_OPTIONS
    return fingerprint(workspace, inputs, files_revision, choices, model)


def _results(workspace: Workspace) -> str:
    restore_codebook(workspace)
    return fingerprint(workspace, Input.FEATURES, *sorted(workspace.state.glob("*.safetensors")))


def _outputs(workspace: Workspace, request: Request, thresholds: str, listed: list[Problem]) -> str:
    """A run also mends the cache, so it has work to do if that has changed."""
    paths = request.output, request.scores, request.unsure, request.report, request.save_model
    contents = [path and path.is_file() and file_digest(path) for path in paths]
    more = contents, workspace.options.bom, thresholds, listed, workspace.cache.paths
    return fingerprint(workspace, Input(0), *more)


@cache
def _sources() -> list[Path]:
    package = Path(fewtag.__file__).parent
    return sorted(path for kind in ("py", "html") for path in package.rglob(f"*.{kind}"))


def _code(workspace: Workspace) -> str:
    """A checkout can change without changing its version."""
    return fingerprint(workspace, Input(0), fewtag.__version__, *_sources())
