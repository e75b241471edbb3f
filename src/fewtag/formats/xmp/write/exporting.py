"""Exporting tags as keywords, to sidecars or into the images, and undoing that."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.core.records import GivenTag, TaggedItem
from fewtag.core.tags import clean_tag
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.changes import SidecarReport
from fewtag.formats.xmp.embed.exiftool import find_exiftool
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.formats.xmp.packet import NOT_IN_XML
from fewtag.formats.xmp.write.run import KeywordRun, RunOptions, Tags
from fewtag.images import kinds

APPLICATIONS = ("digikam", "darktable", "immich", "lightroom")


def export_sidecars(
    folder: Path,
    items: Iterable[TaggedItem],
    *,
    application: str = "digikam",
    progress: Progress | None = None,
    embed: bool = False,
    under: str = "",
    **options: Any,
) -> SidecarReport:
    """Make fewtag's keywords for each item be the item's tags; others' keywords stay.

    An item without tags has its earlier ones withdrawn. Images not among `items` are left alone.
    With `embed`, an image that can hold keywords gets them itself, and no new sidecar. Guesses are
    filed beneath the keyword `under`. The other `options` are those of `RunOptions`.
    """
    if application not in APPLICATIONS:
        raise InputError(f"unknown application '{application}': choose {', '.join(APPLICATIONS)}")
    if NOT_IN_XML.search(under):
        raise InputError(f"XML cannot hold the characters of {under!r}")
    if embed:
        find_exiftool()
    comma = fields.COMMA_STAND_IN if application == "darktable" else ","
    under = clean_tag(under).replace(",", comma)
    run = KeywordRun(folder, RunOptions(application, embed=embed, under=under, **options))
    tags: dict[str, list[GivenTag]] = defaultdict(list)
    unfit: dict[str, str] = {}
    for item in items:
        its = [GivenTag(clean_tag(t.name).replace(",", comma), *t[1:3]) for t in item.tags]
        unfit |= {
            t.name: item.path for t in its if t.name not in unfit and NOT_IN_XML.search(t.name)
        }
        tags[item.path] += [tag for tag in its if tag.name and tag.name not in unfit]
    for name, path in unfit.items():
        run.note(path, f"the tag {name!r} is left out everywhere: XML cannot hold its characters")
    return run.apply(tags, progress or Progress())


def undo_sidecars(
    folder: Path, paths: Sequence[str], *, progress: Progress | None = None, **options: Any
) -> SidecarReport:
    """Take back what fewtag wrote for these images, and in sidecars that have lost their image.

    Every edit made since stays. An image is rewritten if fewtag embedded keywords in it or, with
    `embed`, if a program copied them there along with their record.
    """
    tags: Tags = {path: [] for path in (*paths, *_lost_images(folder, paths))}
    return KeywordRun(folder, RunOptions(None, **options)).apply(tags, progress or Progress())


def _lost_images(folder: Path, paths: Sequence[str]) -> Iterator[str]:
    """A name for the image of each sidecar of fewtag's that none of `paths` accounts for."""
    names_in = by_folder(paths)
    for parent, children, files in os.walk(folder):
        children[:] = [name for name in children if name[0] != "."]
        if not any(kinds.extension(name) == "xmp" for name in files):
            continue
        prefix = f"{Path(parent).relative_to(folder).as_posix()}/".removeprefix("./")
        listing = FolderListing(Path(parent), names_in.get(prefix, []))
        accounted = {name for image in names_in.get(prefix, []) for name in listing.fitting(image)}
        for name in listing.owners.keys() - accounted:
            with suppress(OSError):
                path = Path(parent, name)
                if path.is_file() and b"urn:fewtag:" in path.read_bytes():
                    base = kinds.without_extension(name)
                    has_extension = kinds.extension(base) in kinds.IMAGES
                    images = listing.owners[name] or [base if has_extension else f"{base}.jpg"]
                    yield from (prefix + image for image in images)
