"""Bringing labels and regions in: reading a source, and matching it with the folder."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.records import LabelRow, LabelSet, Problem, Tag
from fewtag.formats.read.boxes import box_from_corners
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.read.options import ColumnRoles, parse_roles
from fewtag.formats.read.refusals import MissingColumnError, RowError
from fewtag.formats.read.sources.folders import labels_from_folders
from fewtag.formats.read.sources.label_files import (
    labels_from_rows,
    read_labels,
    read_regions,
    unvalidated_images,
)
from fewtag.formats.read.tabular.frames import table_of
from fewtag.formats.xmp.names import shot
from fewtag.images.find import EXPORT_RECORD, excluder
from fewtag.images.kinds import without_extension
from fewtag.images.pictures import upright_size
from fewtag.index.upgrading import identity_now
from fewtag.labels.imports.cluster_names import refuse_cluster_names
from fewtag.labels.imports.corrections import as_corrections
from fewtag.labels.imports.imported import Imported, Matched
from fewtag.labels.imports.keywords import read_keyword_labels
from fewtag.labels.imports.pointers import with_mask_pointers
from fewtag.labels.imports.repeats import without_repeats
from fewtag.labels.imports.sources import FOLDERS, KEYWORDS, kept_options, short_name, source_name
from fewtag.labels.imports.storing import say_how
from fewtag.labels.imports.tag_names import with_full_names, with_parents
from fewtag.labels.sorted_files import sorted_by_export
from fewtag.project.workspace import Workspace

_UNUSED_REGIONS = "unused_regions"


def read_source(
    workspace: Workspace,
    source: Any,
    *,
    name: str = "table",
    tags: Sequence[Tag] = (),
    regions: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    columns: ColumnRoles | None = None,
    alone: bool = True,
    truth: bool = False,
    all_rows: bool | None = None,
    on_purpose: bool | None = None,
) -> Imported:
    """Read and match a source of labels, storing nothing.

    A DataFrame or a dict counts as a file in the folder, called `name` in brackets.
    Unless it is read `alone`, `columns` may be meant for another file. Of fewtag's own tags.csv,
    only changed rows count; `all_rows` says whether it is one, where that cannot be told. Every row
    of a `truth` counts, and how it was read is said at once.
    """
    known: dict[str, Any] = {
        "regions": regions,
        "vocabulary": [tag.name for tag in workspace.vocabulary.active()],
        "declared": workspace.vocabulary.declared(),
    }
    how: dict[str, Any] = {"separator": separator, "tag_names": [x.name for x in tags] or None}
    if isinstance(source, str) and source in (KEYWORDS, FOLDERS):
        imported = _read_from_images(workspace, source, encoding, on_purpose, all_rows)
    else:
        if isinstance(source, str | os.PathLike):
            path, how = Path(source), how | {"encoding": encoding, "columns": columns}
            labels, read_with = _read_file(workspace, path, how, known, alone)
            columns = columns if "columns" in read_with else None
        else:
            path, read_with = workspace.folder / f"({name})", {}
            how = {option: value for option, value in how.items() if value}
            header, rows = table_of(source)
            labels = labels_from_rows(header, rows, columns=columns, **how, **known)
            if labels.headings and isinstance(source, Mapping) and "path" not in source:
                labels.headings = ("image", "tags")
        imported = replace(match_rows(workspace, path, labels), read_with=read_with)
        # Naming both of a tags.csv's columns, or the clusters' names, makes the table one's own.
        roles = parse_roles(columns)
        is_own = roles == {"path": ["path"], "tags": ["tags"]} or roles.get("tags") == ["name"]
        if all_rows is None and is_own:
            all_rows = True
        if not truth:
            imported = _without_guesses(workspace, imported, path, all_rows, alone)
    if truth:
        # No earlier version of a truth is being replaced, whatever its name.
        imported = replace(
            with_full_names(workspace, replace(imported, source="")), source=imported.source
        )
        say_how(workspace, imported.source, imported.labels.reading, imported.labels.remarks)
        return imported
    return with_mask_pointers(workspace, imported)


def read_boxes(
    workspace: Workspace,
    source: Path,
    *,
    encoding: str | None = None,
    columns: ColumnRoles | None = None,
    min_confidence: float | None = None,
    alone: bool = True,
) -> Imported:
    """Read and match the boxes to describe, storing nothing."""
    read = partial(read_regions, source, encoding=encoding, min_confidence=min_confidence)
    return match_rows(workspace, source, _with_columns(read, columns, alone)[0])


def match_rows(workspace: Workspace, source: Path, labels: LabelSet) -> Imported:
    """Find each row's file. `source` need not exist, but paths are first relative to its place."""
    catalogue = workspace.catalogue
    matcher = PathMatcher(catalogue.paths(), workspace.folder, catalogue.gone())
    base = source if source.is_dir() else source.parent
    rows = [*labels.rows, *labels.blanks]
    results = matcher.match_rows(rows, base)
    size_of = cache(partial(_size_of, workspace))
    matched: Matched = []
    blanks: Matched = []
    waiting, misses, is_excluded = [], [], excluder(workspace.options.exclude)
    for number, (row, result) in enumerate(zip(rows, results, strict=True)):
        is_blank = number >= len(labels.rows)
        if row.digest:
            row = _with_upgraded_digest(workspace, row, result)
            result = _by_digest(workspace, row, result)
        try:
            if isinstance(result, Problem):
                raise RowError("left out by --exclude" if is_excluded(row.path) else result.reason)
            (blanks if is_blank else matched).append((result, _in_pixels(row, result, size_of)))
        except (RowError, UnreadableImageError) as error:
            place = f"{source.name}, {row.place}" if row.place else source.name
            misses += [] if is_blank else [Problem(row.path, f"{place}: {error}")]
            waiting += [row] if row.digest and not is_blank else []
    name = source_name(workspace, source)
    # A source that is known already may just be out of date: its images can have been renamed.
    if (
        misses
        and not (matched or waiting)
        and name not in (s.name for s in workspace.log.sources())
    ):
        raise InputError(
            f"no row of {source} matches an image in {workspace.folder} "
            f"('{misses[0].path}', {misses[0].reason})"
        )
    if matched:
        labels = replace(labels, remarks=[*labels.remarks, *matcher.remarks])
    return Imported(name, labels, matched, [*labels.problems, *misses], blanks, waiting)


def store_regions(workspace: Workspace, boxes: Imported | None) -> None:
    """Describe these boxes from now on; with None, whole images."""
    rows = [*boxes.matched, *boxes.blanks] if boxes else []
    workspace.catalogue.set_regions((path, row.box) for path, row in rows)
    workspace.database.remember(_UNUSED_REGIONS, boxes.unmatched if boxes else [])
    workspace.choose(regions=boxes is not None)
    if boxes:
        say_how(workspace, boxes.source, boxes.labels.reading, boxes.labels.remarks)
        counts = f"  Regions: {len(boxes.matched):,}. Images without one: {len(boxes.blanks):,}."
        files, paths = workspace.catalogue.files(), {path for path, _ in rows}
        listed = {file.photo for file in files if file.path in paths}
        if others := sum(file.photo not in listed for file in files):
            counts += f" Not listed, and so not tagged: {others:,}."
        workspace.progress.note(counts)


def unused_regions(workspace: Workspace) -> list[Problem]:
    """The rows of the file of regions that name no image, or no proper box."""
    stored = workspace.database.setting(_UNUSED_REGIONS, []) if workspace.options.regions else []
    return list(map(Problem._make, stored))


def forget_source(workspace: Workspace, source: str | os.PathLike[str]) -> str:
    """Withdraw a source's answers, and set aside the tags that came from it alone."""
    known = [entry.name for entry in workspace.log.sources()]
    named = [name for name in known if name in (source, source_name(workspace, source))]
    typed = (str(source), f"({source})")
    named = named or [name for name in known if short_name(workspace, name) in typed]
    if len(named) != 1:
        problem = "fits several sources" if named else "is no source of answers"
        raise InputError(f"'{source}' {problem}; there are: {', '.join(known) or 'none'}")
    with workspace.database.transaction():
        workspace.log.forget(named[0])
        used: set[int] = set()
        for _, listings in workspace.log.current_actions():
            used.update(*(x.answers for x in listings), *{x.implied_no for x in listings})
        workspace.vocabulary.keep_only(with_parents(workspace, used), spare_declared=True)
        if not any(item.box for item in [*workspace.log.items(), *workspace.catalogue.regions()]):
            workspace.choose(regions=False)
            workspace.remember()
    return named[0]


def size_mismatches(workspace: Workspace, imported: Imported) -> list[Problem]:
    """Images whose size is not the one that the source states: its boxes may be misplaced."""
    catalogue, problems = workspace.catalogue, {}
    for path, row in imported.matched:
        if row.size and (size := catalogue.size_of(catalogue.photo_at(path))) and size != row.size:
            stated, real = ("{} x {}".format(*pair) for pair in (row.size, size))
            name = Path(imported.source).name
            problems[path] = Problem(path, f"{name} says {stated}, but upright it is {real}")
    return list(problems.values())


def _read_file(
    workspace: Workspace, path: Path, given: dict[str, Any], known: dict[str, Any], alone: bool
) -> tuple[LabelSet, dict[str, Any]]:
    """The labels, and the options that applied. One that is not `given` holds as it was."""
    kept = {x: y for x, y in kept_options(workspace, path).items() if given.get(x) is None}
    how = {option: value for option, value in (given | kept).items() if value}
    columns = how.pop("columns", None)
    read = partial(read_labels, path, **how, **known)
    labels, columns = _with_columns(read, columns, alone and "columns" not in kept)
    if roles := parse_roles(columns):
        how["columns"] = ",".join(f"{role}={title}" for role in roles for title in roles[role])
    if flags := [f"--{option}" for option in kept if option in how and option != "tag_names"]:
        labels.remarks.append(f"its earlier {' and '.join(flags)} held; to end one, give it as ''")
    return labels, how


def _without_guesses(
    workspace: Workspace, imported: Imported, path: Path, all_rows: bool | None, alone: bool
) -> Imported:
    """Leave out of a table what it only repeats from fewtag's own files."""
    if not all_rows:
        refuse_cluster_names(workspace, imported, path)
    if found := as_corrections(workspace, imported, path, all_rows=all_rows, alone=alone):
        encoding = {x: y for x, y in imported.read_with.items() if x == "encoding"}
        return replace(match_rows(workspace, path, found[0]), corrects=found[1], read_with=encoding)
    return without_repeats(workspace, imported)


def _emptied(workspace: Workspace, labels: LabelSet) -> list[LabelRow]:
    """Rows without answers for the photos that had keywords, and now have none."""
    had, earlier = workspace.log.photos_of(KEYWORDS), workspace.catalogue.earlier_photos()
    files = workspace.catalogue.files() if had else []
    listed = {row.path for row in labels.rows}
    # Keywords that cannot be read are not gone, nor are those of another file of the photo.
    unread = {shot(problem.path.casefold().removesuffix(".xmp")) for problem in labels.problems}
    spared = {file.photo for file in files if file.path in listed or shot(file.path) in unread}
    # Nor are those in a sidecar that stayed behind when its image was renamed.
    for photo, path in workspace.catalogue.former_paths():
        stems = (path, without_extension(path)) if photo in had else ()
        if any((workspace.folder / f"{stem}.xmp").exists() for stem in stems):
            spared.add(photo)
    return [
        LabelRow(file.path, {})
        for file in files
        if file.photo not in spared and (file.photo in had or earlier.get(file.path) in had)
    ]


def _read_from_images(
    workspace: Workspace,
    source: str,
    encoding: str | None,
    on_purpose: bool | None,
    all_rows: bool | None,
) -> Imported:
    paths = workspace.catalogue.paths()
    records = (folder / EXPORT_RECORD for folder in (workspace.folder, *workspace.folder.parents))
    if source == KEYWORDS:
        labels = read_keyword_labels(workspace, paths, encoding, on_purpose)
        rows = labels.rows + _emptied(workspace, labels)
    elif record := next(filter(Path.exists, records), None):
        raise InputError(
            f"fewtag sorted these folders itself, so its guesses would become labels. "
            f"If you have checked every image, delete {record} and run this again"
        )
    else:
        copies = sorted_by_export(workspace, paths, checked=bool(all_rows))
        unchecked = copies | unvalidated_images(workspace.folder)
        labels = labels_from_folders(paths, has_masks=bool(workspace.masks), unchecked=unchecked)
        if copies:
            labels.remarks.append(
                f"where fewtag's export had sorted an image, such as {min(copies)}, its folder is "
                "no label; if you have checked them all, pass --all-rows"
            )
        rows = labels.rows
    blanks = [(row.path, row) for row in labels.blanks]
    return Imported(source, labels, [(row.path, row) for row in rows], labels.problems, blanks)


def _with_columns(
    read: Callable[..., LabelSet], columns: ColumnRoles | None, alone: bool
) -> tuple[LabelSet, ColumnRoles | None]:
    """The labels, and the columns if they applied."""
    try:
        return read(columns=columns), columns
    except MissingColumnError as error:
        if alone:
            raise
        try:
            labels = read()
        except InputError:
            raise error from None
        labels.remarks.append("it lacks a heading that --columns names, and is read without that")
        return labels, None


def _with_upgraded_digest(workspace: Workspace, row: LabelRow, by_path: str | Problem) -> LabelRow:
    """A backup of version 0.2 names a deep picture by an identity that it no longer has."""
    if not (row.digest and isinstance(by_path, str)) or workspace.catalogue.file_showing(
        row.digest
    ):
        return row
    return replace(row, digest=identity_now(workspace.folder / by_path, row.digest))


def _by_digest(workspace: Workspace, row: LabelRow, by_path: str | Problem) -> str | Problem:
    """The file with the row's pixels; failing that its path's, while that one may still be it."""
    catalogue = workspace.catalogue
    file = catalogue.entry(by_path) if isinstance(by_path, str) else None
    if file and file.pixels == row.digest:
        return file.path
    if path := catalogue.file_showing(row.digest or b""):
        return path
    if file and file.pixels is None:
        return file.path
    found = "this file shows another picture than the row's digest" if file else "no such image yet"
    return Problem(row.path, f"{found}; the answers wait for their picture")


def _in_pixels(row: LabelRow, path: str, size_of: Callable[[str], tuple[int, int]]) -> LabelRow:
    if row.area is None:
        return row
    corners = [round(share * side) for share, side in zip(row.area, size_of(path) * 2, strict=True)]
    return replace(row, box=box_from_corners(corners), area=None)


def _size_of(workspace: Workspace, path: str) -> tuple[int, int]:
    known = workspace.catalogue.size_of(workspace.catalogue.photo_at(path))
    return known or upright_size(workspace.folder / path)
