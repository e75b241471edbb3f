"""The keywords that people have given to photos, and the guesses that they removed, as labels."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below
from fewtag.core.progress import Progress
from fewtag.core.records import LabelRow, LabelSet, Problem
from fewtag.core.tags import MAX_TAGS, leaf
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.files import read_sidecar
from fewtag.formats.xmp.keyword_file import Authorship, KeywordFile
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.formats.xmp.sources import Inside, read_inside, sort_out


@dataclass
class Memory:
    """What the state remembers of earlier exports and reads. The default is empty."""

    guessed: Callable[[str], Sequence[str]] = lambda _path: ()
    """Gives, for an image's path, the keywords that fewtag guessed for its picture."""
    shared_entries: dict[str, fields.Entries] = field(default_factory=lambda: defaultdict(dict))
    """For any path of a sidecar or an image, people's entries that it had in several fields."""
    lost: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By image, the tags that were removed by accident, and are to be written again."""
    encoding: str | None = None
    """That of the images' IPTC and EXIF."""

    def find_deletions(self, file: KeywordFile, path: str) -> None:
        """Tell the file what has left some of its fields since it was last read."""
        earlier = self.shared_entries[path]
        if (entries := file.find_deletions(earlier)) != earlier:
            self.shared_entries[path] = entries


@dataclass
class KeywordLabels(LabelSet):
    wiped: dict[str, list[str]] = field(default_factory=dict)
    """For each image with a record of fewtag's, the noes that may stem from a stale catalogue."""
    edited: set[str] = field(default_factory=set)
    """Those of the images in which more than keywords has been edited since the export."""


def read_keywords(
    folder: Path, paths: Sequence[str], progress: Progress, memory: Memory | None = None
) -> KeywordLabels:
    """A yes for each of people's keywords, and a no for each of fewtag's that they removed.

    Images with neither are left out.
    """
    progress.start("Reading keywords", len(paths))
    rows, wiped, edited, memory = [], {}, set(), memory or Memory()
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
            inside, sidecars = _files_of(name, listing, prefix, problems, memory)
            files = [*sidecars, *(each.xmp for each in inside)]
            authorship = sort_out(inside, sidecars, memory.guessed(prefix + name))
            if found := _answers(authorship, files):
                found = {spellings.setdefault(fields.key(t), t): yes for t, yes in found.items()}
                rows.append(LabelRow(prefix + name, found))
            if any(file.has_record for file in files):
                gone = fields.keys(authorship.wiped)
                wiped[prefix + name] = [t for t in found if not found[t] and fields.key(t) in gone]
                if gone and any(file.has_other_edits() for file in files):
                    edited.add(prefix + name)
            if len(spellings) > MAX_TAGS:
                raise InputError(f"the photos hold more than {MAX_TAGS:,} different keywords")
            progress.advance(1)
    problems = list(dict.fromkeys(problems))
    return KeywordLabels(rows, list(spellings.values()), problems, wiped=wiped, edited=edited)


def _answers(found: Authorship, files: Sequence[KeywordFile]) -> dict[str, bool]:
    yeses = {fields.key(tag): tag for tag in fields.as_tags(found.people)}
    if not found.declined:
        return dict.fromkeys(yeses.values(), True)
    declined = [tag for text in found.declined for tag in fields.as_tags(fields.spell([text]))]
    for tag in declined:
        # A guess that was dragged to the top of the keyword tree confirms the nested tag.
        if fields.key(leaf(tag)) in yeses:
            yeses[fields.key(leaf(tag))] = tag
    left = [
        fields.out_from_under(text, file.record.under) for file in files for text in file.given()
    ]
    left = [tag for tag in left if fields.key(tag) not in fields.keys(declined)]
    moved = fields.level_keys(yeses.values())
    # Removing a parent while its child stays is no answer about the parent.
    noes = [
        tag
        for tag in declined
        if fields.key(leaf(tag)) not in moved and not any(is_below(text, tag) for text in left)
    ]
    return dict.fromkeys(noes, False) | dict.fromkeys(yeses.values(), True)


def _files_of(
    image: str, listing: FolderListing, prefix: str, problems: list[Problem], memory: Memory
) -> tuple[list[Inside], list[KeywordFile]]:
    inside, sidecars = [], []
    try:
        inside.append(read_inside(listing.folder / image, memory.encoding))
        if inside[0].damage:
            problems.append(Problem(prefix + image, inside[0].damage))
        memory.find_deletions(inside[0].xmp, prefix + image)
    except InputError as error:
        problems.append(Problem(prefix + image, str(error)))
    for name in listing.fitting(image):
        try:
            if image in listing.owners[name]:
                sidecars.append(read_sidecar(listing.folder / name))
                memory.find_deletions(sidecars[-1], prefix + name)
            elif not listing.owners[name]:
                raise InputError(f"its name fits {listing.rivals(name)}: rename it after one")
        except InputError as error:
            problems.append(Problem(prefix + name, str(error)))
    return inside, sidecars
