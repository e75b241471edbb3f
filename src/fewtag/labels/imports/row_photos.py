"""Which photo each row of an import is about. An answer stays on its picture when paths change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fewtag.core.records import Item, Problem
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.sources import FOLDERS, KEYWORDS, short_name
from fewtag.project.workspace import Workspace
from fewtag.store.log import Listing

_STAYS = (
    "is not the picture that it was when {source} was imported. Its row is unchanged, so the "
    "answers stay with the earlier one; to move them, first run fewtag labels --forget {source}"
)
_MOVES = "is not the picture that it was at the last import, and {source} now labels the new one"
_WAITS = "is not the picture whose digest {source} gives, so those answers wait for theirs"


class Expected(NamedTuple):
    """A file that should show this photo, which is certain only once it has been read."""

    path: str
    photo: int
    otherwise: str


def with_former_paths(imported: Imported, earlier: list[Listing]) -> Imported:
    """Keep the rows whose file has gone, for the photos that they were about before.

    Such a photo has often only been renamed, and corrections to its row must still reach it.
    """
    known = {(x.named, x.item.box) for x in earlier}
    placed = {x.path for _, x in imported.matched} | {x.path for x in imported.waiting}
    rows = [x for x in imported.labels.rows if x.path not in placed and (x.path, x.box) in known]
    return replace(imported, waiting=[*imported.waiting, *rows])


def place_rows(
    workspace: Workspace,
    imported: Imported,
    answers: Sequence[Mapping[int, int]],
    earlier: list[Listing],
) -> tuple[list[int], list[Expected]]:
    """The photo of each matched row and then of each waiting one.

    A row's digest decides. Without one, a row whose `answers`, by tag id, have not changed since
    `earlier` stays with its photo. But if any row about a new picture has changed, its author has
    seen the new pictures, and all such rows label those.
    """
    catalogue, merged = workspace.catalogue, workspace.vocabulary.merged()
    # Keywords and folder names move with the file, so they always describe its current picture.
    before = (
        {}
        if imported.source in (KEYWORDS, FOLDERS)
        else {(x.named, x.item.box): x for x in earlier}
    )
    photos, expected, moved = [], [], dict[int, Listing]()
    for number, (path, row) in enumerate(imported.matched):
        photos.append(catalogue.photo_at(path))
        if row.digest:
            photos[-1] = catalogue.photo_showing(row.digest, path)
            expected.append(Expected(path, photos[-1], _WAITS))
        elif (old := before.get((row.path, row.box))) and old.item.photo != photos[-1]:
            moved[number] = old

    def yeses(given: Mapping[int, int]) -> set[int]:
        return {merged.get(tag, tag) for tag, value in given.items() if value == 1}

    stay = all(yeses(old.answers) == yeses(answers[number]) for number, old in moved.items())
    for number, old in moved.items():
        photos[number] = old.item.photo if stay else photos[number]
        expected.append(
            Expected(imported.matched[number][0], old.item.photo, _STAYS if stay else _MOVES)
        )
    for row in imported.waiting:
        if row.digest:
            photos.append(catalogue.photo_showing(row.digest, row.path.removesuffix(" (replaced)")))
        else:
            photos.append(before[row.path, row.box].item.photo)
    return photos, expected


def withdrawals(
    workspace: Workspace, imported: Imported, earlier: list[Listing], listed: set[Item]
) -> Iterator[Listing]:
    """Listings without answers, for the items that had some and are now left blank.

    A blank without a box stands for all the boxes of its image that are not `listed`.
    """
    if not (earlier and imported.labels.blanks):
        return
    gone = {x.path for x in imported.labels.blanks} - {x.path for _, x in imported.blanks}
    for x in earlier:
        if x.named in gone and x.item not in listed:
            yield Listing(x.item, {}, named=x.named)
    catalogue, by_photo = workspace.catalogue, dict[int, list[Listing]]()
    for listing in earlier:
        by_photo.setdefault(listing.item.photo, []).append(listing)
    was, is_folders = catalogue.earlier_photos(), imported.source == FOLDERS
    perhaps_moved = catalogue.perhaps_answered() if is_folders else set()
    for path, row in imported.blanks:
        photo = catalogue.photo_at(path)
        boxes = {
            listing.item.box
            for listing in by_photo.get(was.get(path, photo), ())
            if (is_folders or listing.named in (row.path, ""))
            and row.box in (None, listing.item.box)
        }
        for box in sorted(
            boxes | ({None} if path in perhaps_moved else set()), key=lambda b: b or ()
        ):
            if Item(photo, box) not in listed:
                yield Listing(Item(photo, box), {}, named=row.path)


def surprises(workspace: Workspace, source: str, expected: Sequence[Expected]) -> list[Problem]:
    """The files that have been read, and show another photo than was expected."""
    catalogue, name = workspace.catalogue, short_name(workspace, source)
    return [
        Problem(path, otherwise.format(source=name))
        for path, photo, otherwise in dict.fromkeys(expected)
        if (file := catalogue.entry(path)).pixels and file.photo != catalogue.survivor(photo)
    ]
