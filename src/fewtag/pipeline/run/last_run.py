"""What the last run made, and from what, so that a repeat of it need not do the same work.

A run always scans the folder and reads its labels. If that changes nothing that the model rests
on, the model stands. If its outputs are as it left them too, so do they.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import fewtag
from fewtag.core.files import file_digest
from fewtag.core.records import Problem
from fewtag.index.codebooks import restore_codebook
from fewtag.pipeline.run.outcome import RunTally
from fewtag.pipeline.run.request import Request
from fewtag.project.workspace import Workspace

_SETTING = "last_run"


@dataclass(frozen=True)
class LastRun:
    inputs: str
    """A digest of all that the model was fitted from."""
    results: str
    """Of the files in the state that the fit made."""
    encoder: str
    outputs: str
    tally: dict[str, Any]

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """None if there was none, or if other code made it."""
        kept = workspace.database.setting(_SETTING) if workspace.exists else None
        return cls(**kept) if kept and kept.pop("code") == _code() else None

    def model_stands(self, workspace: Workspace, request: Request) -> bool:
        return (
            self.inputs == inputs_digest(workspace, request, workspace.catalogue.revision)
            and self.results == _results(workspace)
            and self.encoder == _encoder(workspace)
        )

    def outputs_stand(self, workspace: Workspace, request: Request, listed: list[Problem]) -> bool:
        """Given that the model does. `listed` are the problems that only the report depends on."""
        return self.outputs == _outputs(workspace, request, own_thresholds(workspace), listed)


def keep_run(
    workspace: Workspace,
    request: Request,
    inputs: str,
    thresholds: list[float | None],
    tally: RunTally,
    listed: list[Problem],
) -> None:
    """Call it when all is written. `inputs` and `thresholds` were taken before they were used."""
    outputs = _outputs(workspace, request, thresholds, listed)
    run = LastRun(inputs, _results(workspace), _encoder(workspace), outputs, asdict(tally))
    workspace.database.remember(_SETTING, {"code": _code(), **vars(run)})


def inputs_digest(workspace: Workspace, request: Request, files_revision: int) -> str:
    model = request.model and (file_digest(request.model).hex(), bool(request.keep_learning))
    return _digest(files_revision, workspace.database.revision, asdict(workspace.options), model)


def own_thresholds(workspace: Workspace) -> list[float | None]:
    return [tag.threshold for tag in workspace.vocabulary.active()]


def _results(workspace: Workspace) -> str:
    return _digest(_signatures(workspace.state.glob("*.safetensors")))


def _encoder(workspace: Workspace) -> str:
    """Its caches are named for all that decides their content."""
    restore_codebook(workspace)
    return _digest([path.name for path in _caches(workspace)])


def _outputs(
    workspace: Workspace, request: Request, thresholds: list[float | None], listed: list[Problem]
) -> str:
    """A run also mends the caches, so it has work to do if they have changed."""
    paths = request.output, request.scores, request.report, request.save_model
    contents = [path and path.is_file() and file_digest(path).hex() for path in paths]
    return _digest(contents, request.bom, thresholds, listed, _signatures(_caches(workspace)))


def _caches(workspace: Workspace) -> list[Path]:
    return [each.path for each in (workspace.cache, workspace.patch_cache) if each]


@cache
def _sources() -> str:
    package = Path(fewtag.__file__).parent
    return _digest(_signatures(x for kind in ("py", "html") for x in package.rglob(f"*.{kind}")))


def _code() -> list[str]:
    """A checkout can change without changing its version."""
    return [fewtag.__version__, _sources()]


def _signatures(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    found = ((path.name, path.stat()) for path in paths if path.exists())
    return sorted((name, status.st_size, status.st_mtime_ns) for name, status in found)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
