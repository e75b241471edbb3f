"""The export of a folder for each tag."""

import os
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.records import UNSURE, Problem
from fewtag.core.tags import most_specific
from fewtag.core.wording import counted
from fewtag.export.job import ExportJob
from fewtag.export.results import Exported
from fewtag.formats.write.folders.naming import file_names, tag_folders
from fewtag.formats.write.folders.record import read_record
from fewtag.formats.write.folders.tree import FolderTree
from fewtag.images import kinds
from fewtag.images.find import EXPORT_RECORD
from fewtag.labels.sorted_files import remember_sorted
from fewtag.project.workspace import Workspace


def check_folders(workspace: Workspace, output: Path, **_: object) -> None:
    """Refuse a folder that holds other images than an export's, since scans will skip it."""
    place, collection = output.resolve(), workspace.folder.resolve()
    if collection.is_relative_to(place) or workspace.state.resolve().is_relative_to(place):
        raise InputError(f"{output} holds the collection or its state: choose a new folder")
    if (place / EXPORT_RECORD).exists():
        earlier = read_record(place)[0]
        is_others = earlier and Path(earlier).is_dir() and not collection.samefile(earlier)
        if is_others and not place.is_relative_to(collection):
            raise InputError(f"{output} holds the export of {earlier}: choose another folder")
        return
    for _folder, _inner, names in os.walk(place):
        if any(kinds.extension(name) in kinds.IMAGES for name in names):
            raise InputError(f"{output} holds images that no export put there: choose a new folder")


def export_folders(job: ExportJob, copy: bool = False) -> Exported:
    workspace, wanted = job.workspace, _wanted(job)
    if not wanted:
        raise InputError("no image has a tag, so the export would be empty")
    catalogue = workspace.catalogue
    present = {file.photo for file in catalogue.files()}
    moved = {path for photo, path in catalogue.former_paths() if photo in present}

    def is_lost(path: str) -> bool:
        return path not in moved and not (workspace.folder / path).exists()

    if not job.dry_run:
        remember_sorted(workspace, wanted)
    tree = FolderTree(workspace.folder, job.output, copy=copy, dry_run=job.dry_run)
    tree.update(wanted, is_lost, workspace.progress)
    counts = tree.counts
    workspace.progress.note(
        f"{'Would make' if job.dry_run else 'Made'} {counted(counts['linked'], 'link')} and "
        f"{counted(counts['copied'], 'copy', 'copies')}, with {counts['removed']:,} removed "
        f"and {counts['kept']:,} kept."
    )
    if counts["copied"] and not copy:
        workspace.progress.note(f"Links cannot be made in {job.output}, so it has copies.")
    problems = {f"{job.output.name}/{path}": reason for path, reason in reversed(tree.problems)}
    left_out = [*map(Problem._make, sorted(problems.items())), *catalogue.problems()]
    return Exported(len(set(wanted.values())), left_out=left_out)


def _wanted(job: ExportJob) -> dict[str, str]:
    """The original of each path in the output. An image of `a|b` is in `a/b`, and not in `a`."""
    folders, places = tag_folders(job.tags), dict[str, set[str]]()
    for item in job.tagged():
        its = places.setdefault(item.path, set())
        its.update(folders[name] for name in most_specific([tag.name for tag in item.tags]))
        # An image whose tags are all excluded is unsure without a name, and stays out.
        its.update(UNSURE for tag in item.unsure if tag.name in folders)
    names = file_names(places)
    return {f"{folder}/{names[path]}": path for path, its in places.items() for folder in its}
