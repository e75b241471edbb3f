"""Which items a run covers, and the table of those that have a vector."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fewtag.core.features import PATCHES, Features
from fewtag.core.garbage_collection import collector_paused
from fewtag.core.records import Area, Box, Item, Problem
from fewtag.images.kinds import is_clip
from fewtag.images.rendering import AS_EACH_FILE_IS, Rendering
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry
from fewtag.store.database import box_text
from fewtag.store.vectors import vector_key

_T = TypeVar("_T")
_WHOLE: tuple[Box | None, ...] = (None,)


class Scope(NamedTuple):
    """The files that a run covers, by path."""

    files: list[FileEntry]
    boxes: dict[int, tuple[Box | None, ...]]
    """What to describe in each photo; empty when that is every whole image."""
    named: list[Item]
    """The regions to write out. With none, all that is described is written."""
    labelled: set[str]
    left_out: int
    """Images beyond the limit."""
    searched: frozenset[int] = frozenset()
    """The photos in the file of regions, whether or not it has a box for them."""
    files_revision: int = 0

    def boxes_of(self, photo: int) -> tuple[Box | None, ...]:
        return self.boxes.get(photo, _WHOLE)


@dataclass(frozen=True)
class ItemTable:
    """Encoded items, in the order of their pixels' digests: random, and independent of names."""

    items: list[Item]
    files: list[FileEntry]
    """The file that each item is read from."""
    features: Features
    line_paths: list[str]
    line_rows: np.ndarray
    """The lines of an output, by path: each file's path, and the row of its item."""
    images: int
    """Files that have a vector. A RAW file and its JPEG count once."""
    pending: list[FileEntry]
    """Files that have yet to be read."""
    empty_boxes: list[Problem]
    searched: list[FileEntry] = field(default_factory=list)
    """By path, the files that were searched for regions, whether or not any was found."""
    files_revision: int = 0
    """The catalogue's, just before the files were listed."""
    rendering: Rendering = AS_EACH_FILE_IS
    """How stacks and deep pictures were shown to the encoder."""

    @cached_property
    def row_of(self) -> dict[Item, int]:
        return {item: row for row, item in enumerate(self.items)}

    @cached_property
    def vectors(self) -> np.ndarray:
        """(items, dimensions) float16."""
        return self.features.vectors

    @property
    def patches(self) -> Any:
        return self.features.blocks.get(PATCHES)

    def box_of(self, row: int, area: Area) -> Box:
        """An area of an item, in pixels of its upright photo."""
        file = self.files[row]
        return (self.items[row].box or Box(0, 0, file.width, file.height)).part(area)

    def frame_times(self, row: int) -> list[float]:
        """A stack's pages, or the seconds of a clip's frames that have patches."""
        if (pages := self.files[row].pages) > 1:
            return list(range(1, pages + 1))
        if not (PATCHES in self.features and is_clip(self.files[row].path)):
            return []
        times = self.features.read(PATCHES, [row]).views["time"]
        return [round(time, 3) for time in np.unique(times).tolist()]

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A number for each item that depends on its pixels and box alone."""
        digests = (
            hashlib.sha256(vector_key(file.pixels or b"", item.box)).digest()[:8]
            for item, file in zip(self.items, self.files, strict=True)
        )
        return np.frombuffer(b"".join(digests), "<i8")


@collector_paused()
def find_scope(workspace: Workspace) -> Scope:
    options, revision = workspace.options, workspace.catalogue.revision
    files = workspace.catalogue.files()
    answered = workspace.log.items()
    photos, earlier = {item.photo for item in answered}, workspace.catalogue.earlier_photos()
    labelled = {f.path for f in files if f.photo in photos or earlier.get(f.path) in photos}
    labelled |= workspace.catalogue.perhaps_answered()
    named = workspace.catalogue.regions() if options.regions else []
    wanted: dict[int, dict[Box | None, None]] = {}
    searched = frozenset[int]()
    if options.regions:
        searched = searched.union((x.photo for x in named), workspace.catalogue.without_regions())
        wanted = {photo: {} for photo in searched}
        for photo, box in [*named, *answered]:
            # The answers for a searched image teach its boxes, so it needs no vector of its own.
            if box or photo not in searched:
                wanted.setdefault(photo, {})[box] = None
        # A file that is not read yet may turn out to be one of those photos.
        files = [file for file in files if file.photo in wanted or file.pixels is None]
        wanted |= {file.photo: {} for file in files if file.photo not in wanted}
    boxes = {photo: tuple(its_boxes) for photo, its_boxes in wanted.items()}
    scope = Scope(files, boxes, named, labelled, 0, searched, revision)
    if options.limit is None:
        return scope
    in_order = in_reading_order([f for f in files if not f.companion], scope, options.seed)
    kept = {file.path for file in in_order[: options.limit]}
    files = [file for file in files if file.companion or file.path in kept]
    return scope._replace(files=files, left_out=len(in_order) - len(kept))


def in_reading_order(files: list[FileEntry], scope: Scope, seed: int) -> list[FileEntry]:
    """Labelled files first, then a random order that adding a file does not change."""

    def turn(file: FileEntry) -> tuple[bool, bool, bytes]:
        lot = hashlib.sha256(f"{seed} {file.path}".encode()).digest()
        return file.path not in scope.labelled, not scope.boxes_of(file.photo), lot

    return sorted(files, key=turn)


@collector_paused()
def load_items(workspace: Workspace, scope: Scope) -> ItemTable:
    """Gather the features that the cache has for a scope.

    The files' objects lie in memory in the order of their paths, and with a million of them any
    other order misses the CPU's cache at every step. So the work is done in that order, or on
    arrays, and the objects are put in the table's order only once.
    """
    read = [file for file in scope.files if file.pixels is not None]
    firsts = np.unique(np.fromiter((file.photo for file in read), int), return_index=True)[1]
    primary = _picked(read, np.sort(firsts))
    files, boxes, empty_boxes = _described(primary, scope)
    rendering = workspace.rendering
    shown = {kind: rendering.key(kind) for kind in {file.kind for file in files}}
    keys = [
        vector_key((file.pixels or b"") + shown[file.kind], box)
        for file, box in zip(files, boxes, strict=True)
    ]
    order = np.argsort(np.array([file.pixels for file in files], "S8").view(">u8"), kind="stable")
    if lacking := set(filter(rendering.lacks_window, shown)):
        # Outside a collection such a file is shown by its own range, and that may be in the cache.
        keys = [b"" if file.kind in lacking else key for file, key in zip(files, keys, strict=True)]
    found, features = workspace.cache.get(_copied(keys, order))

    pending = {f.path: f for f in scope.files if f.pixels is None and not f.companion}
    pending.update((file.path, file) for file in _picked(files, order[~found]))
    photos = np.fromiter((file.photo for file in files), int)[order := order[found]]
    items, files = list(map(Item, photos.tolist(), _picked(boxes, order))), _picked(files, order)
    paths, rows, images = _lines(scope, photos, _are_written(scope, items, files))
    searched = []
    if scope.searched:
        done = {file.photo for file in primary} - {file.photo for file in pending.values()}
        searched = [x for x in scope.files if x.photo in scope.searched and x.photo in done]
        with_items = set(photos.tolist())
        # An image whose boxes all lie outside it is a problem to report, and not an empty one.
        searched = [x for x in searched if x.photo in with_items or not scope.boxes_of(x.photo)]
        images += sum(not (x.companion or x.photo in with_items) for x in searched)
    rest = list(pending.values()), empty_boxes, searched, scope.files_revision, rendering
    return ItemTable(items, files, features, paths, rows, images, *rest)


def _picked(values: list[_T], places: np.ndarray) -> list[_T]:
    return np.fromiter(values, object, len(values))[places].tolist()


def _copied(keys: list[bytes], order: np.ndarray) -> list[bytes]:
    """New objects, which lie in memory in their new order."""
    lengths, joined = np.fromiter(map(len, keys), int), b"".join(keys)
    ends = lengths.cumsum()[order]
    starts = ends - lengths[order]
    return [joined[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _described(
    primary: list[FileEntry], scope: Scope
) -> tuple[list[FileEntry], list[Box | None], list[Problem]]:
    """Each item's file and box, and the boxes that lie outside their image."""
    if not scope.boxes:
        return primary, [None] * len(primary), []
    files, boxes, empty_boxes = list[FileEntry](), list[Box | None](), list[Problem]()
    for file in primary:
        inside, empty = _clipped(scope.boxes_of(file.photo), file)
        files += [file] * len(inside)
        boxes += inside
        empty_boxes += empty
    return files, boxes, empty_boxes


def _clipped(
    boxes: tuple[Box | None, ...], file: FileEntry
) -> tuple[tuple[Box | None, ...], list[Problem]]:
    inside: set[Box | None] = set()
    empty = []
    for box in boxes:
        clipped = box and box.clipped(file.width, file.height)
        if box and not clipped:
            size = f"{file.width} x {file.height}"
            empty.append(Problem(file.path, f"the box {box_text(box)} is empty in a {size} image"))
        else:
            inside.add(clipped)
    return tuple(sorted(inside, key=lambda box: box or ())), empty


def _are_written(scope: Scope, items: list[Item], files: list[FileEntry]) -> np.ndarray:
    """A mask of the items that get lines in an output."""
    named: dict[int, list[Box]] = {}
    for photo, box in scope.named:
        named.setdefault(photo, []).extend([box] if box else [])
    if not named:
        return np.ones(len(items), bool)
    clipped = ([b.clipped(f.width, f.height) for b in named.get(f.photo, ())] for f in files)
    return np.array([item.box in its for item, its in zip(items, clipped, strict=True)], bool)


def _lines(
    scope: Scope, photos: np.ndarray, written: np.ndarray
) -> tuple[list[str], np.ndarray, int]:
    """Each line's path and row, and the number of images, from the photo of each row."""
    files = [file for file in scope.files if file.pixels is not None or file.companion]
    shown, rows = np.fromiter((file.photo for file in files), int), np.flatnonzero(written)
    rows = rows[np.argsort(photos[rows], kind="stable")]
    starts, ends = (np.searchsorted(photos[rows], shown, side) for side in ("left", "right"))
    owners = np.repeat(np.arange(len(files)), ends - starts)
    rows = rows[np.arange(len(owners)) + (ends - (ends - starts).cumsum())[owners]]
    is_image = np.isin(shown, photos) & ~np.fromiter((file.companion for file in files), bool)
    return _picked([file.path for file in files], owners), rows, int(is_image.sum())
