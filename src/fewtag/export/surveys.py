"""The exports of a camera-trap survey: events, MegaDetector's format and Camtrap DP."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath

from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.records import Problem
from fewtag.export.findings import Findings
from fewtag.export.job import ExportJob
from fewtag.export.results import Exported
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.write.camtrap import PACKAGE_FILES, DataPackage, is_allowed_path
from fewtag.formats.write.events import Capture, write_events
from fewtag.formats.write.megadetector import write_megadetector
from fewtag.images.clips.container import open_clip
from fewtag.images.kinds import is_clip
from fewtag.pipeline.destinations import check_destinations, writing
from fewtag.project.workspace import Workspace

USUAL_GAP = 60.0


def check_package(workspace: Workspace, output: Path, **options: object) -> None:
    """Only a package that fewtag wrote, and that no labels came from, is written over."""
    if output.exists():
        files = [output / name for name in PACKAGE_FILES]
        check_destinations(workspace, files)
        if any(file.exists() for file in files) and not DataPackage.read(output).is_fewtags:
            raise InputError(f"{output} holds another program's package: choose another folder")


def export_megadetector(job: ExportJob) -> Exported:
    workspace, predictions = job.workspace, job.predictions
    table, rate = predictions.table, partial(_frame_rate, workspace.folder)
    if not job.dry_run:
        items, unread = predictions.tagged(evidence=True), workspace.catalogue.problems()
        with writing(workspace, job.output):
            write_megadetector(job.output, items, predictions.model.names, unread, rate)
    return Exported(len({*table.line_paths, *(file.path for file in table.searched)}))


def export_events(job: ExportJob, gap: float = USUAL_GAP, bom: bool = False) -> Exported:
    workspace, findings = job.workspace, Findings(job.predictions)
    captures, left_out = _captures(workspace, findings)
    events = findings.events(captures, gap)
    if not job.dry_run:
        with writing(workspace, job.output, bom=bom):
            write_events(job.output, events)
    return Exported(len(captures), left_out=[*left_out, *workspace.catalogue.problems()])


def export_package(job: ExportJob, gap: float = USUAL_GAP, timezone: str = "") -> Exported:
    workspace, output, findings = job.workspace, job.output, Findings(job.predictions)
    if source := _imported_package(workspace, output):
        workspace.progress.note(f"This completes the package in {source}.")
        package = DataPackage.read(source)
        captures, id_of, left_out = _listed(workspace, findings, package)
    else:
        captures, left_out = _captures(workspace, findings)
        reason = "Camtrap DP allows no path that has '..' in it, or starts with '.' or '~'"
        left_out += [Problem(x.path, reason) for x in captures if not is_allowed_path(x.path)]
        captures = [
            x._replace(site=workspace.folder.name) if x.site == "." else x
            for x in captures
            if is_allowed_path(x.path)
        ]
        package = DataPackage.read(output)
        id_of = package.list_media(captures)
    if lacking := package.lacking():
        workspace.progress.note(
            f"To publish it, fill in these in {source or output}, and export again: "
            f"{'; '.join(lacking)}."
        )
    package.observe(findings.events(captures, gap), findings.of_file, id_of)
    if not job.dry_run:
        package.write(output)
    return Exported(len(captures), left_out=[*left_out, *workspace.catalogue.problems()])


def _captures(workspace: Workspace, findings: Findings) -> tuple[list[Capture], list[Problem]]:
    """A file's site is its folder."""
    captures, left_out = [], []
    untagged = "it was not among the tagged images"
    untagged += ": does --regions list it?" if workspace.options.regions else ""
    for file in workspace.catalogue.files():
        if file.companion or file.pixels is None:
            continue
        if file.path not in findings.places:
            left_out.append(Problem(file.path, untagged))
        elif file.taken_at is None:
            left_out.append(Problem(file.path, "it has no capture time"))
        else:
            start = datetime.fromtimestamp(0, UTC) + timedelta(seconds=file.taken_at)
            site = str(PurePosixPath(file.path).parent)
            captures.append(Capture(file.path, site, start, _end(workspace, file.path, start)))
    return captures, left_out


def _listed(
    workspace: Workspace, findings: Findings, package: DataPackage
) -> tuple[list[Capture], dict[str, str], list[Problem]]:
    """The files that a package lists, at its times and deployments, with their ids."""
    matcher = PathMatcher(workspace.catalogue.paths(), workspace.folder)
    matches: dict[str, list[tuple[str, Capture]]] = {}
    for medium, capture in package.listed_media():
        if isinstance(path := matcher.match(capture.path), str):
            matches.setdefault(path, []).append((medium, capture))
    captures, id_of, left_out = [], {}, []
    for path in findings.places:
        if len(listed := matches.get(path, [])) == 1:
            id_of[path], capture = listed[0]
            captures.append(capture._replace(path=path, end=_end(workspace, path, capture.start)))
        else:
            how = "lists several files of this name" if listed else "does not list it"
            left_out.append(Problem(path, f"the package's media.csv {how}"))
    return captures, id_of, left_out


def _imported_package(workspace: Workspace, output: Path) -> Path | None:
    """The folder of a package that labels came from, or else of one that holds the images."""
    sources = [workspace.folder / source.name for source in reversed(workspace.log.sources())]
    for path in (*sources, workspace.folder, workspace.folder.parent):
        folder = path.parent if path.name in PACKAGE_FILES else path
        is_package = all((folder / name).is_file() for name in ("media.csv", "observations.csv"))
        if is_package and folder.resolve() != output.resolve():
            return folder.resolve()
    return None


def _end(workspace: Workspace, path: str, start: datetime) -> datetime:
    if is_clip(path):
        with suppress(UnreadableImageError, OverflowError), open_clip(workspace.folder / path) as x:
            return start + timedelta(seconds=max(round(x.seconds), 0))
    return start


def _frame_rate(folder: Path, path: str) -> float | None:
    if not is_clip(path):
        return None
    with suppress(UnreadableImageError), open_clip(folder / path) as clip:
        return round(float(clip.stream.guessed_rate or 0), 3)
    return 0.0
