"""Checking where outputs will go, before any slow work and before anything can be lost."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.formats.read.annotations import camtrap
from fewtag.images.kinds import IMAGES, extension

_STATE_FILES = ("state.", "summary.safetensors", "codebook-")


def check_destinations(
    workspace: Workspace,
    outputs: Sequence[Path],
    inputs: Iterable[Path] = (),
    *,
    reusable: Path | None = None,
) -> None:
    """Refuse an output that cannot be written, or that would replace something of the user's.

    Files that earlier runs took labels, tags or regions from count as inputs, except `reusable`.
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
        if any(_holds(path, target) for path in protected):
            raise InputError(f"{output} is an input, and is never replaced: choose another name")
        if extension(target.name) in IMAGES | {"xmp"}:
            raise InputError(f"{output} is an image or its sidecar, and is never replaced")
        if target.parent == workspace.state and target.name.startswith(_STATE_FILES):
            raise InputError(f"{output} is part of the state, and is never replaced")


def remember_inputs(workspace: Workspace, paths: Iterable[Path]) -> None:
    """Protect these files from later outputs, as sources of labels are."""
    known = {*workspace.database.setting("inputs", []), *(str(path.resolve()) for path in paths)}
    workspace.database.remember("inputs", sorted(known))


def _holds(source: Path, target: Path) -> bool:
    package = source.parent if source.name in camtrap.FILES else source
    if target.name in camtrap.FILES and target.parent == package.resolve():
        return True
    if source.is_dir():
        return target.is_relative_to(source.resolve()) and target.suffix.lower() == ".xml"
    return source.exists() and source.samefile(target)
