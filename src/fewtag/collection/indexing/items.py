"""Which items a run covers, and the table of those that have a vector."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from fewtag.collection.workspace import Workspace
from fewtag.core.patches import Area, Index, Patches, PatchSource
from fewtag.core.records import Box, Item, Problem
from fewtag.images.kinds import is_clip
from fewtag.store.catalogue import FileEntry
from fewtag.store.database import box_text
from fewtag.store.vectors import PatchCache, vector_key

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


@dataclass(frozen=True, eq=False)
class CachedPatches:
    """The patches of some items, which stay in the cache until they are asked for."""

    cache: PatchCache
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, items: Index) -> Patches:
        return self.cache.get(self.keys[items].tolist())

    def take(self, items: Index) -> Self:
        return replace(self, keys=self.keys[items])


@dataclass(frozen=True)
class ItemTable:
    """Encoded items, in the order of their pixels' digests: random, and independent of names."""

    items: list[Item]
    files: list[FileEntry]
    """The file that each item is read from."""
    vectors: np.ndarray
    """(items, dimensions) float16."""
    line_paths: list[str]
    line_rows: np.ndarray
    """The lines of an output, by path: each file's path, and the row of its item."""
    images: int
    """Files that have a vector. A RAW file and its JPEG count once."""
    pending: list[FileEntry]
    """Files that have yet to be read."""
    empty_boxes: list[Problem]
    patches: PatchSource | None = None
    """None at the detail "whole"."""
    searched: list[FileEntry] = field(default_factory=list)
    """By path, the files that were searched for regions, whether or not any was found."""
    files_revision: int = 0
    """The catalogue's, just before the files were listed."""

    @cached_property
    def row_of(self) -> dict[Item, int]:
        return {item: row for row, item in enumerate(self.items)}

    def box_of(self, row: int, area: Area) -> Box:
        """An area of an item, in pixels of its upright photo."""
        file = self.files[row]
        x, y, right, bottom = self.items[row].box or (0, 0, file.width, file.height)
        corners = np.reshape(area, (2, 2)).clip(0, 1) * (right - x, bottom - y) + (x, y)
        return Box(*np.hstack([np.floor(corners[0]), np.ceil(corners[1])]).astype(int).tolist())

    def frame_times(self, row: int) -> list[float]:
        """The seconds of a clip's encoded frames. Empty for a photo, and at the detail "whole"."""
        if not (self.patches and is_clip(self.files[row].path)):
            return []
        return [round(time, 3) for time in np.unique(self.patches[[row]].views["time"]).tolist()]

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A number for each item that depends on its pixels and box alone."""
        digests = (
            hashlib.sha256(vector_key(file.pixels or b"", item.box)).digest()[:8]
            for item, file in zip(self.items, self.files, strict=True)
        )
        return np.frombuffer(b"".join(digests), "<i8")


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


def load_items(workspace: Workspace, scope: Scope) -> ItemTable:
    """Gather the vectors that the cache has for a scope."""
    primary: dict[int, FileEntry] = {}
    for file in scope.files:
        if file.pixels is not None:
            primary.setdefault(file.photo, file)
    items, files, empty_boxes = [], [], []
    for file in sorted(primary.values(), key=lambda file: file.pixels or b""):
        boxes = scope.boxes_of(file.photo)
        if scope.boxes:
            boxes, empty = _clipped(boxes, file)
            empty_boxes += empty
        items += [Item(file.photo, box) for box in boxes]
        files += [file] * len(boxes)
    keys = [vector_key(f.pixels or b"", item.box) for item, f in zip(items, files, strict=True)]
    patch_cache = workspace.patch_cache
    found = patch_cache.has(keys) if patch_cache else np.ones(len(keys), bool)
    found[found.copy()], vectors = workspace.cache.get(list(compress(keys, found)))
    patches = CachedPatches(patch_cache, np.array(keys, object)[found]) if patch_cache else None

    pending = {f.path: f for f in scope.files if f.pixels is None and not f.companion}
    pending.update((files[row].path, files[row]) for row in np.flatnonzero(~found))
    kept = np.flatnonzero(found).tolist()
    items, files = [items[row] for row in kept], [files[row] for row in kept]
    paths, rows, images = _lines(scope, items, files)
    unread, read = list(pending.values()), primary.keys() - {x.photo for x in pending.values()}
    searched = [x for x in scope.files if x.photo in scope.searched and x.photo in read]
    if searched:
        with_items = {item.photo for item in items}
        # An image whose boxes all lie outside it is a problem to report, and not an empty one.
        searched = [x for x in searched if x.photo in with_items or not scope.boxes_of(x.photo)]
        images += sum(not (x.companion or x.photo in with_items) for x in searched)
    return ItemTable(
        items,
        files,
        vectors,
        paths,
        rows,
        images,
        unread,
        empty_boxes,
        patches,
        searched,
        scope.files_revision,
    )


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


def _lines(
    scope: Scope, items: list[Item], files: list[FileEntry]
) -> tuple[list[str], np.ndarray, int]:
    named: dict[int, list[Box]] = {}
    for photo, box in scope.named:
        named.setdefault(photo, []).extend([box] if box else [])
    rows_of: dict[int, list[int]] = {}
    for row, ((photo, box), file) in enumerate(zip(items, files, strict=True)):
        its_rows = rows_of.setdefault(photo, [])
        if not named or box in (b.clipped(file.width, file.height) for b in named.get(photo, ())):
            its_rows.append(row)
    paths, rows, images = [], [], 0
    for file in scope.files:
        if file.photo in rows_of and (file.pixels is not None or file.companion):
            rows += rows_of[file.photo]
            paths += [file.path] * len(rows_of[file.photo])
            images += not file.companion
    return paths, np.array(rows, int), images
