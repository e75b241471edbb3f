"""The keywords that people have given to photos, as a source of labels."""

from collections.abc import Sequence
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.core.records import LabelRow, LabelSet, Problem
from fewtag.core.tags import MAX_TAGS
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.files import read_sidecar
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.formats.xmp.sources import read_inside, sort_out


def read_keywords(folder: Path, paths: Sequence[str], progress: Progress) -> LabelSet:
    """The union of each image's own keywords and its sidecars', less those that fewtag wrote.

    Images without a keyword are left out.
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
            tags = _tags_of(name, listing, prefix, problems)
            if tags:
                answers = {spellings.setdefault(fields.key(tag), tag): True for tag in tags}
                rows.append(LabelRow(prefix + name, answers))
            if len(spellings) > MAX_TAGS:
                raise InputError(f"the photos hold more than {MAX_TAGS:,} different keywords")
            progress.advance(1)
    return LabelSet(rows, list(spellings.values()), list(dict.fromkeys(problems)))


def _tags_of(image: str, listing: FolderListing, prefix: str, problems: list[Problem]) -> list[str]:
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
    return fields.as_tags(sort_out(inside, sidecars)[0])
