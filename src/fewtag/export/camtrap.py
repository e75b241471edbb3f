"""The export of a Camtrap DP package: a new one, or a completed copy of an existing one."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.records import Problem
from fewtag.core.wording import counted
from fewtag.export.captures import find_captures, length_of, require_captures
from fewtag.export.findings import USUAL_GAP, Findings
from fewtag.export.job import ExportJob
from fewtag.export.results import Exported
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.write.camtrap.media import list_deployments, list_media
from fewtag.formats.write.camtrap.observations import list_observations
from fewtag.formats.write.camtrap.package import PACKAGE_FILES, DataPackage, is_allowed_path
from fewtag.formats.write.camtrap.revision import Revision
from fewtag.formats.write.events import Capture
from fewtag.pipeline.destinations import check_destinations, writing
from fewtag.project.workspace import Workspace

Listed = tuple[list[Capture], dict[str, str], list[Problem]]
"""The files that a package has, their media ids by path, and the files that it lacks."""


def check_package(workspace: Workspace, output: Path, **options: object) -> None:
    """Only a package that fewtag wrote, and that no labels came from, is written over."""
    if output.exists():
        files = [output / name for name in PACKAGE_FILES]
        check_destinations(workspace, files)
        if any(file.exists() for file in files) and not DataPackage.read(output).is_fewtags:
            raise InputError(f"{output} holds another program's package: choose another folder")


def export_package(
    job: ExportJob, gap: float = USUAL_GAP, timezone: str | None = None, clock: Sequence[str] = ()
) -> Exported:
    workspace, output, note = job.workspace, job.output, job.workspace.progress.note
    findings, source = Findings(job), _package_to_complete(workspace, output)
    revision = Revision(output, source)
    if source:
        note(f"This completes the package in {source.folder}.")
        captures, id_of, left_out = _match_media(workspace, findings, revision, source)
    else:
        captures, id_of, left_out = _make_media(workspace, findings, revision, clock, timezone)
    require_captures(captures, left_out)
    events = findings.events(captures, gap)
    if disputed := list_observations(revision, events, findings.of_file, id_of):
        note(
            f"For {counted(len(disputed), 'file')}, such as {disputed[0]}, the package has another "
            "observation by a person than yours. Both are listed: delete the wrong one."
        )
    list_deployments(revision, captures)
    package = revision.package()
    if lacking := package.lacking():
        note(f"To publish {output}, give these, and export again: {'; '.join(lacking)}.")
    if not job.dry_run:
        with ExitStack() as stack:
            for table in sorted(revision.at_risk):
                stack.enter_context(writing(workspace, output / f"{table}.csv"))
            package.write(output, revision.record())
    return Exported(len(captures), left_out=[*left_out, *workspace.catalogue.problems()])


def _make_media(
    workspace: Workspace,
    findings: Findings,
    revision: Revision,
    clocks: Sequence[str],
    zone: str | None,
) -> Listed:
    captures, left_out = find_captures(workspace, findings.places, clocks, zone)
    reason = "Camtrap DP allows no path that has '..' in it, or starts with '.' or '~'"
    left_out += [Problem(x.path, reason) for x in captures if not is_allowed_path(x.path)]
    captures = [
        x._replace(site=workspace.folder.name) if x.site == "." else x
        for x in captures
        if is_allowed_path(x.path)
    ]
    files = [file for file in workspace.catalogue.files() if file.pixels]
    of_photo = {file.photo: file.pixels.hex() for file in files if file.pixels}
    paths = [*workspace.catalogue.former_paths(), *((file.photo, file.path) for file in files)]
    pictures = {path: of_photo[photo] for photo, path in paths if photo in of_photo}
    return *list_media(revision, captures, pictures, workspace.folder), left_out


def _match_media(
    workspace: Workspace, findings: Findings, revision: Revision, source: DataPackage
) -> Listed:
    """The files that the package lists, at its times and deployments."""
    revision.merge("media", source.tables["media"])
    matcher = PathMatcher(workspace.catalogue.paths(), workspace.folder)
    matches: dict[str, list[tuple[str, Capture]]] = {}
    for medium, capture in revision.captures():
        if isinstance(path := matcher.match(capture.path), str):
            matches.setdefault(path, []).append((medium, capture))
    captures, id_of, left_out = [], {}, []
    for path in findings.places:
        if len(listed := matches.get(path, [])) == 1:
            id_of[path], (_, site, start, end) = listed[0]
            captures.append(Capture(path, site, start, end + length_of(workspace.folder, path)))
        else:
            how = "lists several files of this name" if listed else "does not list it"
            left_out.append(Problem(path, f"the package's media.csv {how}"))
    return captures, id_of, left_out


def _package_to_complete(workspace: Workspace, output: Path) -> DataPackage | None:
    """One that labels came from, or else one that holds the images."""
    sources = [workspace.folder / source.name for source in reversed(workspace.log.sources())]
    for path in (*sources, workspace.folder, workspace.folder.parent):
        folder = path.parent if path.name in PACKAGE_FILES else path
        is_package = all((folder / name).is_file() for name in ("media.csv", "observations.csv"))
        if is_package and folder.resolve() != output.resolve():
            return DataPackage.read(folder.resolve())
    return None
