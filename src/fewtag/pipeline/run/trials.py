"""`--limit`, and `--model` without `--keep-learning`: runs that leave the collection as it was.

A collection that has tags of its own is tried on a copy of its state. A new one has nothing to
lose, so it keeps the trial's labels and options, but never its limit. What a trial excludes stays
excluded in either, so that the run that follows it does not publish those files.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fewtag.pipeline.kept_model import model_path
from fewtag.pipeline.run.saved_models import is_borrowed
from fewtag.pipeline.run.stages import Pipeline, copy_model_files
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.options import Request
from fewtag.project.settings import EXCLUDED
from fewtag.project.workspace import Workspace

_TRIED = "answers_after_trial"


def needs_copy(workspace: Workspace, request: Request) -> bool:
    if not (request.is_trial and workspace.exists and workspace.vocabulary.active()):
        return False
    if is_borrowed(workspace):
        return request.model is None or bool(request.keep_learning)
    is_new = workspace.database.setting(_TRIED) == fingerprint(workspace, Input.ANSWERS)
    return model_path(workspace).exists() or not is_new


def note_trial(workspace: Workspace) -> None:
    """While nothing else changes it, the collection is still new for the next trial."""
    workspace.database.remember(_TRIED, fingerprint(workspace, Input.ANSWERS))


@contextmanager
def copy_of(workspace: Workspace) -> Iterator[Pipeline]:
    """A collection like this one, whose state is deleted afterwards. They share the cache."""
    with TemporaryDirectory(prefix="fewtag-trial-") as folder:
        state = Path(folder)
        workspace.database.query("VACUUM INTO ?", [str(state / workspace.database.path.name)])
        copy_model_files(workspace.state, state)
        copy = Workspace(
            workspace.folder,
            state,
            jobs=workspace.jobs,
            device=workspace.device,
            progress=workspace.progress,
        )
        copy.listed, copy.settings.given = workspace.listed, workspace.settings.given
        copy.settings.remembers = False
        copy.choose(**vars(workspace.options))
        workspace.settings.remember_exclusions()
        with closing(Pipeline(copy)) as pipeline:
            yield pipeline
            workspace.database.remember(EXCLUDED, copy.database.setting(EXCLUDED, {}))
