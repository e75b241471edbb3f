"""Where outputs go: checked before any slow work, and never over what a person wrote."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.files import file_digest, replacing
from fewtag.formats.read.sources.label_files import is_part_of
from fewtag.formats.write.outputs import set_byte_order_mark
from fewtag.images.kinds import IMAGES, extension
from fewtag.labels.imports.sources import place_of, source_name
from fewtag.pipeline.kept_model import advice_to_keep_model
from fewtag.project.workspace import Workspace
from fewtag.store.outputs import OutputLog, share_table, tagged_folder

_STATE_FILES = (
    "state.",
    "summary.safetensors",
    "codebook-",
    "explore-",
    "windows.safetensors",
    "earlier-model.",
)


def check_destinations(
    workspace: Workspace,
    outputs: Sequence[Path],
    inputs: Iterable[Path] = (),
    *,
    reusable: Path | None = None,
) -> None:
    """Refuse an output that cannot be written, or that would replace something of the user's.

    Files that earlier runs took labels, tags or regions from count as inputs, except `reusable`
    and a tags.csv of fewtag's own that was corrected.
    """
    protected = list(inputs)
    if workspace.exists:
        sources = (workspace.folder / source.name for source in workspace.log.sources())
        protected += [path for path in sources if not reusable or path != reusable.resolve()]
        protected += map(Path, workspace.database.setting("inputs", []))
    for place, output in enumerate(outputs):
        target = output.resolve()
        if any(target == other.resolve() for other in outputs[:place]):
            raise InputError(f"{output} is named for two outputs")
        if target.is_dir():
            raise InputError(f"cannot write {output}: it is a folder")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {output}: there is no folder {output.parent}")
        if not os.access(target.parent, os.W_OK):
            raise InputError(f"cannot write {output}: its folder is read-only")
        if not target.exists():
            continue
        if not target.is_file():
            raise InputError(f"cannot write {output}: it is not an ordinary file")
        if _is_held_open(target):
            raise _held_open_error(output)
        if any(_holds(path, target) for path in protected) and not _held_guesses(workspace, target):
            raise InputError(f"{output} is an input, and is never replaced: choose another name")
        if extension(target.name) in IMAGES | {"xmp"}:
            raise InputError(f"{output} is an image or its sidecar, and is never replaced")
        if target.parent == workspace.state and target.name.startswith(_STATE_FILES):
            raise InputError(f"{output} is part of the state, and is never replaced")


def remember_inputs(workspace: Workspace, paths: Iterable[Path]) -> None:
    """Protect these files from later outputs, as sources of labels are."""
    known = {*workspace.database.setting("inputs", []), *(str(path.resolve()) for path in paths)}
    workspace.database.remember("inputs", sorted(known))


@contextmanager
def writing(
    workspace: Workspace, path: Path, *, guesses: bool = False, bom: bool | None = None
) -> Iterator[Path]:
    """Surround the writing of an output. What is there is first backed up, unless fewtag wrote it.

    A table of `guesses` is kept, so that corrections to it can be told from the rest. `bom` forces
    a byte-order mark, or its absence.
    """
    outputs = OutputLog(workspace.database)
    if path.is_file() and path.stat().st_size and not outputs.has_written(file_digest(path)):
        backup, other = _back_up(path), tagged_folder(path)
        why = f"has earlier tags for {other}" if other else "was edited, or came from elsewhere"
        note = f"{path} {why}: it is kept as {backup}."
        if not other and _held_guesses(workspace, path) and not _was_imported(workspace, path):
            flags = f"--labels {backup}{advice_to_keep_model(workspace)}"
            note += f" To learn from its corrections, pass {flags}"
        workspace.progress.note(note)
    try:
        yield path
        set_byte_order_mark(path, bom)
    except PermissionError as error:
        if _is_held_open(path):
            raise _held_open_error(path) from error
        raise
    record_output(workspace, path, guesses=guesses)


def record_output(workspace: Workspace, path: Path, *, guesses: bool = False) -> None:
    """Note that fewtag wrote this file as it now is."""
    place, table = place_of(workspace, path), path if guesses else None
    OutputLog(workspace.database).record(place, file_digest(path), table)
    if guesses:
        share_table(workspace.folder, path.read_bytes(), path)


def _back_up(path: Path) -> Path:
    """Copy it to `tags.backup-1.csv` or the next free number, unless such a copy is there."""
    names = (path.with_name(f"{path.stem}.backup-{n}{path.suffix}") for n in count(1))
    backup = next(x for x in names if not x.exists() or filecmp.cmp(x, path, shallow=False))
    with replacing(backup) as draft:
        shutil.copy2(path, draft)
    return backup


def _held_guesses(workspace: Workspace, path: Path) -> bool:
    place = place_of(workspace, path)
    return workspace.exists and OutputLog(workspace.database).last_table_at(place) is not None


def _was_imported(workspace: Workspace, path: Path) -> bool:
    imported = workspace.log.last_import(source_name(workspace, path))
    return workspace.settings.remembers and imported >= path.stat().st_mtime  # A trial forgets.


def _is_held_open(path: Path) -> bool:
    """On Windows, a program can keep others from writing to a file that they may write to."""
    try:
        path.open("rb+").close()
    except OSError as error:
        return isinstance(error, PermissionError) and os.access(path, os.W_OK)
    return False


def _held_open_error(path: Path) -> FewtagError:
    return FewtagError(
        f"cannot write {path}: it is open in another program, such as Excel. "
        "Close it there, and run this again"
    )


def _holds(source: Path, target: Path) -> bool:
    return source.exists() and (source.samefile(target) or is_part_of(source.resolve(), target))
