"""Giving stacks and deep pictures that version 0.2 had read the identity of their own samples.

That version saw only the first page, at 8 bits, and so took some different files for one photo.
This runs after a scan and before any labels are read, so nothing else sees a photo half changed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from fewtag.core.errors import UnreadableImageError
from fewtag.core.wording import listed
from fewtag.formats.read.paths import PathIndex
from fewtag.images import kinds
from fewtag.images.decode import former_identity, read_file
from fewtag.images.rendering import Kind
from fewtag.images.stacks.describing import describe
from fewtag.images.stacks.opening import open_stack
from fewtag.index.reading import stack_identity
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import Identity
from fewtag.store.upgraded_files import FormerFile, Successor, UpgradedFiles

_BEGUN = "upgrade_begun"
_FORMERLY_READ = kinds.OTHER | {"tif", "tiff"}
T = TypeVar("T")


def upgrade_identities(workspace: Workspace) -> None:
    store = UpgradedFiles(workspace.database)
    if not (waiting := store.waiting()):
        return
    by_photo: dict[int, list[FormerFile]] = defaultdict(list)
    for file in waiting:
        by_photo[file.photo].append(file)
    found, ordinary = _successors(workspace, store, waiting)
    unsure: list[str] = []
    merged: list[str] = []
    with workspace.catalogue.changing():
        if store.waiting() != waiting:
            return  # Another process has done it meanwhile.
        for photo, files in found.items():
            former = by_photo[photo][0]
            claimed = {path for x in files for path in (x.path, x.former_path)}
            files += [
                Successor(x, former.pixels) for x in store.present_files(photo) if x not in claimed
            ]
            gone = [x for x in by_photo[photo] if not (x.is_unchanged or x.path in claimed)]
            if gone and not _is_telling(workspace.folder / files[0].path, files[0].identity):
                digests = {x.identity.digest for x in files if x.identity}
                files += [
                    Successor(x.path, x.digest or x.path) for x in gone if x.digest not in digests
                ]
            if len({file.picture for file in files}) == 1:
                store.continue_photo(former, files)
            else:
                index = PathIndex(
                    sorted(claimed.union(x.path for x in files) - {""}), workspace.folder
                )
                merged += [file.path for file in files]
                if store.split_photo(former, files, partial(_match, index)):
                    unsure += [file.path for file in files]
            store.done([file.path for file in by_photo[photo]])
        store.done([*ordinary, *(x.path for x in waiting if x.is_replaced and not x.has_answers)])
        workspace.database.remember(_BEGUN, True)
    if merged:
        workspace.progress.note(
            f"An earlier fewtag had merged different files into one photo: "
            f"{listed(sorted(merged))}. They are now apart, and each answer from a label file "
            "has gone to the file that it named."
        )
    if unsure:
        workspace.progress.note(
            f"Some answers could be for any of {listed(sorted(unsure))}, so they count for none: "
            "label those files again. fewtag labels lists the answers under '(or a lookalike)'."
        )


def identity_now(path: Path, former: bytes) -> bytes:
    """What has become of an identity that an earlier version gave, if it is surely this file's."""
    with suppress(UnreadableImageError):
        identity = _identity(path) if kinds.extension(path.name) in _FORMERLY_READ else None
        if identity and _is_telling(path, identity) and _former(path)[0] == former[:16]:
            return identity.pixels
    return former


def _successors(
    workspace: Workspace, store: UpgradedFiles, waiting: list[FormerFile]
) -> tuple[dict[int, list[Successor]], list[str]]:
    """By former photo, its files that are stacks or deep; and the paths of ordinary pictures."""
    unchanged = {file.path: file for file in waiting if file.is_unchanged}
    lost = {file.path: file for file in waiting if file.has_answers and not file.is_unchanged}
    sizes, is_first = {x.size for x in lost.values()}, not workspace.database.setting(_BEGUN)
    arrived = [
        path
        for path, size in (store.unread() if lost else ())
        if kinds.extension(path) in _FORMERLY_READ and (is_first or path in lost or size in sizes)
    ]
    by_digest = {file.digest: file for file in lost.values()}
    by_pixels = {file.pixels[:16]: file for file in lost.values()}

    def look_at(path: str) -> tuple[FormerFile | None, Successor | None]:
        former, full_path = unchanged.get(path), workspace.folder / path
        try:
            identity = _identity(full_path)
        except UnreadableImageError:
            return former, Successor(path, former and former.digest)
        if identity is None:
            return former or lost.get(path), None
        if not (former := former or by_digest.get(identity.digest)):
            earlier = _former(full_path)[0]
            if path in lost and lost[path].pixels[:16] == earlier:
                former = lost[path]
            elif _is_telling(full_path, identity):
                former = by_pixels.get(earlier)
        return former, Successor(path, identity.pixels, identity, former.path if former else "")

    found, ordinary = defaultdict[int, list[Successor]](list), list[str]()
    for former, successor in _with_progress(workspace, look_at, [*unchanged, *arrived]):
        if former and successor:
            found[former.photo].append(successor)
        elif former:
            ordinary.append(former.path)
    return found, ordinary


def _with_progress(
    workspace: Workspace, function: Callable[[str], T], paths: list[str]
) -> Iterator[T]:
    if paths:
        workspace.progress.start("Upgrading the state", len(paths))
    with ThreadPoolExecutor(workspace.cores) as threads:
        for result in threads.map(function, paths):
            workspace.progress.advance(1)
            yield result


def _identity(path: Path) -> Identity | None:
    """None for an ordinary picture, whose identity has not changed."""
    with open_stack(path, path.name) as stack:
        return stack_identity(path, stack, describe(stack, path.name)) if stack else None


def _former(path: Path) -> tuple[bytes, bool]:
    with suppress(UnreadableImageError):
        return former_identity(read_file(path), path.name)
    return b"", True


def _is_telling(path: Path, identity: Identity | None) -> bool:
    """Whether another file with the same former identity would have to show the same picture."""
    is_one_picture = identity and identity.pages == 1 and Kind.parse(identity.kind).bands in (1, 3)
    return bool(is_one_picture) and not _former(path)[1]


def _match(index: PathIndex, name: str) -> str | None:
    found = index.match(name)
    return found if isinstance(found, str) else None
