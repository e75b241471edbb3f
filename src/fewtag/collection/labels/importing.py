"""Bringing labels and regions in: reading a source, matching it with the folder, storing it."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewtag.collection.labels.answers import without_superseded
from fewtag.collection.labels.keywords import KEYWORDS, read_keyword_labels
from fewtag.collection.labels.only_tags import importing_labels
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.hierarchy import with_ancestors
from fewtag.core.records import Draw, Item, LabelRow, LabelSet, Problem, Tag
from fewtag.formats.read.folders import labels_from_folders
from fewtag.formats.read.labels import read_labels, read_regions
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.xmp.names import shot
from fewtag.images.find import excluder
from fewtag.images.kinds import without_extension
from fewtag.learn.records import UNKNOWN
from fewtag.store.log import REVIEW, Listing

FOLDERS = "folders"


@dataclass(frozen=True)
class Imported:
    """A source whose rows are matched with the folder's files. Every other row is `unmatched`."""

    source: str
    labels: LabelSet
    matched: list[tuple[str, LabelRow]]
    unmatched: list[Problem]

    @property
    def has_boxes(self) -> bool:
        return any(row.box for _, row in self.matched)


def source_name(workspace: Workspace, source: str | os.PathLike[str]) -> str:
    """A word, or a file's path: relative if it lies in the folder, so that both can move."""
    if source in (KEYWORDS, FOLDERS, REVIEW):
        return str(source)
    path = Path(source).resolve()
    if path.is_relative_to(workspace.folder):
        return f"./{path.relative_to(workspace.folder).as_posix()}"
    return str(path)


def read_source(
    workspace: Workspace,
    source: str | os.PathLike[str],
    *,
    tags: Sequence[Tag] = (),
    regions: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
) -> Imported:
    """Read and match a source of labels, storing nothing."""
    paths = workspace.catalogue.paths()
    if source in (KEYWORDS, FOLDERS):
        labels = (
            read_keyword_labels(workspace, paths)
            if source == KEYWORDS
            else labels_from_folders(paths)
        )
        rows = labels.rows + (_emptied(workspace, labels) if source == KEYWORDS else [])
        return Imported(str(source), labels, [(row.path, row) for row in rows], labels.problems)
    labels = read_labels(
        Path(source),
        regions=regions,
        encoding=encoding,
        separator=separator,
        tag_names=[tag.name for tag in tags],
    )
    for remark in labels.remarks:
        workspace.progress.note(f"In {Path(source).name}, {remark}.")
    return match_rows(workspace, Path(source), labels, paths)


def read_boxes(workspace: Workspace, source: Path, *, encoding: str | None = None) -> Imported:
    """Read and match the boxes to describe, storing nothing."""
    labels = read_regions(source, encoding=encoding)
    return match_rows(workspace, source, labels, workspace.catalogue.paths())


def match_rows(workspace: Workspace, source: Path, labels: LabelSet, paths: list[str]) -> Imported:
    results = PathMatcher(paths, workspace.folder).match_all([row.path for row in labels.rows])
    matched, misses, is_excluded = [], [], excluder(workspace.options.exclude)
    for row, result in zip(labels.rows, results, strict=True):
        if isinstance(result, Problem):
            place = f"{source.name}, {row.place}" if row.place else source.name
            reason = "left out by --exclude" if is_excluded(row.path) else result.reason
            misses.append(Problem(result.path, f"{place}: {reason}"))
        else:
            matched.append((result, row))
    name = source_name(workspace, source)
    # A source that is known already may just be out of date: its images can have been renamed.
    if misses and not matched and all(known.name != name for known in workspace.log.sources()):
        raise InputError(
            f"no row of {source} matches an image in {workspace.folder} "
            f"('{misses[0].path}', {misses[0].reason})"
        )
    return Imported(name, labels, matched, [*labels.problems, *misses])


def store_sources(
    workspace: Workspace, imports: Sequence[Imported], *, tags: Sequence[Tag], partial: bool | None
) -> None:
    """Store the tags and the answers of sources that have been read: all of them, or none."""
    with importing_labels(workspace, tags):
        workspace.vocabulary.add(tags, declared=True)
        for imported in imports:
            _store_source(workspace, imported, tags, partial)
    if any(imported.has_boxes for imported in imports):
        workspace.choose(regions=True)


def _store_source(
    workspace: Workspace, imported: Imported, tags: Sequence[Tag], partial: bool | None
) -> None:
    """Log a source's answers. An image that it lists says no to its other tags, and to `tags`."""
    labels = imported.labels
    if partial is None and imported.source == KEYWORDS:
        partial = all(s.partial for s in workspace.log.sources() if s.name == KEYWORDS)
    with workspace.database.transaction():
        names = [*labels.tags, *(tag.name for tag in tags)]
        ids = workspace.vocabulary.add(map(Tag, names), declared=False)
        covered = frozenset(ids.values() if labels.implies_no else ())
        everything = covered.union(tag.id for tag in workspace.vocabulary.active())
        listings, digest = [], hashlib.sha256(repr(sorted(covered)).encode())
        for path, row in imported.matched:
            item = Item(workspace.catalogue.photo_at(path), row.box)
            answers = _answers_by_id(row, ids)
            implied_no = everything if row.none_apply else covered
            if imported.source == KEYWORDS and not any(answers.values()):
                implied_no = frozenset()
            draw = Draw.RANDOM if row.random else Draw.CHOSEN if row.chosen else Draw.UNKNOWN
            listings.append(Listing(item, answers, implied_no, draw, row.partial))
            digest.update(repr((item, answers, len(implied_no), row.random, row.partial)).encode())
            digest.update(b"chosen" * row.chosen)
        workspace.log.record_import(
            imported.source, listings, token=digest.hexdigest(), partial=partial
        )
        _set_aside_dropped(workspace, imported.source, set(ids.values()))


def store_regions(workspace: Workspace, boxes: Imported | None) -> None:
    """Describe these boxes from now on; with None, whole images."""
    matched = boxes.matched if boxes else []
    workspace.catalogue.set_regions((path, row.box) for path, row in matched)
    workspace.choose(regions=boxes is not None)


def forget_source(workspace: Workspace, source: str | os.PathLike[str]) -> str:
    """Withdraw a source's answers, and set aside the tags that came from it alone."""
    known = [entry.name for entry in workspace.log.sources()]
    named = [name for name in known if name in (source, source_name(workspace, source))]
    named = named or [name for name in known if Path(name).name == str(source)]
    if len(named) != 1:
        problem = "fits several sources" if named else "is no source of answers"
        raise InputError(f"'{source}' {problem}; there are: {', '.join(known) or 'none'}")
    with workspace.database.transaction():
        workspace.log.forget(named[0])
        used: set[int] = set()
        for _, listings in workspace.log.current_actions():
            used.update(*(x.answers for x in listings), *{x.implied_no for x in listings})
        workspace.vocabulary.keep_only(_with_parents(workspace, used), spare_declared=True)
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


def _set_aside_dropped(workspace: Workspace, source: str, covered: set[int]) -> None:
    """A tag that only an earlier version of this source gave, such as a typo, goes out of use."""
    actions = workspace.log.current_actions()
    earlier = [listings for action, listings in actions if action.source == source][:-1]
    if not earlier:
        return
    current = (listings for _, listings in without_superseded(workspace, actions))
    before, now = (
        _with_parents(workspace, {tag for listings in each for x in listings for tag in x.answers})
        for each in (earlier, current)
    )
    dropped = before - now - _with_parents(workspace, covered)
    kept = {tag.id for tag in workspace.vocabulary.active()} - dropped
    workspace.vocabulary.keep_only(_with_parents(workspace, kept), spare_declared=True)


def _with_parents(workspace: Workspace, ids: set[int]) -> set[int]:
    """The tags that these ids refer to after merges, and all above them."""
    merged, vocabulary = workspace.vocabulary.merged(), workspace.vocabulary
    ids = {merged.get(tag, tag) for tag in ids}
    parents = with_ancestors(tag.name for tag in vocabulary.active() if tag.id in ids)
    return ids.union(filter(None, map(vocabulary.find, parents)))


def _answers_by_id(row: LabelRow, ids: dict[str, int]) -> dict[int, int]:
    answers: dict[int, int] = {}
    for name, value in row.answers.items():
        if name in ids:
            code = UNKNOWN if value is None else int(value)
            answers[ids[name]] = max(code, answers.get(ids[name], UNKNOWN))
    return answers
