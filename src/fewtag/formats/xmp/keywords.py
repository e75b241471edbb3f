"""The keywords that people have given to photos, and the guesses that they removed, as labels."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below
from fewtag.core.progress import Progress
from fewtag.core.records import LabelRow, LabelSet, Problem
from fewtag.core.tags import MAX_TAGS, leaf
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.files import read_sidecar
from fewtag.formats.xmp.keyword_file import KeywordFile
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.formats.xmp.sources import Inside, read_inside, sort_out

Guessed = Callable[[str], Sequence[str]]
"""Gives, for an image's path, the keywords that fewtag is known to have guessed for its picture."""


def nothing_guessed(_path: str) -> Sequence[str]:
    """The `Guessed` of a collection that has never been exported."""
    return ()


def read_keywords(
    folder: Path, paths: Sequence[str], progress: Progress, guessed: Guessed = nothing_guessed
) -> LabelSet:
    """A yes for each of people's keywords, and a no for each of fewtag's that they removed.

    Images with neither are left out.
    """
    progress.start("Reading keywords", len(paths))
    rows = []
    problems: list[Problem] = []
    spellings: dict[str, str] = {}
    for prefix, names in by_folder(paths).items():
        try:
            listing = FolderListing(folder / prefix, names)
        except OSError as error:
            problems += [Problem(prefix + n, f"cannot be read: {error.strerror}") for n in names]
            progress.advance(len(names))
            continue
        for name in names:
            found = _answers(*_files_of(name, listing, prefix, problems), guessed(prefix + name))
            if found:
                answers = {spellings.setdefault(fields.key(t), t): yes for t, yes in found.items()}
                rows.append(LabelRow(prefix + name, answers))
            if len(spellings) > MAX_TAGS:
                raise InputError(f"the photos hold more than {MAX_TAGS:,} different keywords")
            progress.advance(1)
    return LabelSet(rows, list(spellings.values()), list(dict.fromkeys(problems)))


def _answers(
    inside: list[Inside], sidecars: list[KeywordFile], guessed: Sequence[str]
) -> dict[str, bool]:
    found = sort_out(inside, sidecars, guessed)
    yeses = {fields.key(tag): tag for tag in fields.as_tags(found.people)}
    if not found.declined:
        return dict.fromkeys(yeses.values(), True)
    declined = [tag for text in found.declined for tag in fields.as_tags(fields.spell([text]))]
    for tag in declined:
        # A guess that was dragged to the top of the tree has lost its parents, not its meaning.
        if fields.key(leaf(tag)) in yeses:
            yeses[fields.key(leaf(tag))] = tag
    left = [
        fields.out_from_under(text, file.record.under)
        for file in (*sidecars, *(each.xmp for each in inside))
        for text in file.given()
    ]
    left = [tag for tag in left if fields.key(tag) not in fields.keys(declined)]
    moved = fields.level_keys(yeses.values())
    # Removing a parent and leaving its child is tidying up.
    noes = [
        tag
        for tag in declined
        if fields.key(leaf(tag)) not in moved and not any(is_below(text, tag) for text in left)
    ]
    return dict.fromkeys(noes, False) | dict.fromkeys(yeses.values(), True)


def _files_of(
    image: str, listing: FolderListing, prefix: str, problems: list[Problem]
) -> tuple[list[Inside], list[KeywordFile]]:
    inside, sidecars = [], []
    try:
        inside.append(read_inside(listing.folder / image))
        if inside[0].damage:
            problems.append(Problem(prefix + image, inside[0].damage))
    except InputError as error:
        problems.append(Problem(prefix + image, str(error)))
    for name in listing.fitting(image):
        try:
            if image in listing.owners[name]:
                sidecars.append(read_sidecar(listing.folder / name))
            elif not listing.owners[name]:
                raise InputError(f"its name fits {listing.rivals(name)}: rename it after one")
        except InputError as error:
            problems.append(Problem(prefix + name, str(error)))
    return inside, sidecars
