"""Replacing images with copies that hold new keywords, once each copy has proved whole."""

import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.file_attributes import replace_keeping_attributes
from fewtag.core.open_files import OpenFiles
from fewtag.core.records import FoundFile
from fewtag.formats.xmp.embed import integrity
from fewtag.formats.xmp.embed.drafts import Rewrite, write_drafts
from fewtag.formats.xmp.packet import Packet, qualified
from fewtag.formats.xmp.sources import read_inside
from fewtag.images import kinds

EMBEDDABLE = (kinds.JPEG - {"mpo"}) | kinds.HEIF | {"tif", "tiff", "png", "dng"}
"""A stereo photo gets a sidecar, since the cameras that show it are strict about its layout."""
_LAYOUT = qualified("xmpNote:HasExtendedXMP")


def can_embed_in(path: Path) -> bool:
    """Whether keywords may go into this file, unless it has fewtag's already.

    Programs find the samples of ImageJ's, OME's and other scientific TIFFs by where they lie, and
    exiftool moves them.
    """
    if kinds.extension(path.name) not in ("tif", "tiff"):
        return kinds.extension(path.name) in EMBEDDABLE
    import tifffile

    with suppress(Exception), tifffile.TiffFile(path) as tiff:
        is_plain = tiff.flags <= {"uniform", "multipage"} and not tiff.is_bigtiff
        return is_plain or b"urn:fewtag:" in tiff.pages.first.tags.valueof("XMP", b"")
    return True  # Reading it will report the damage.


def rewrite_images(folder: Path, rewrites: Sequence[Rewrite]) -> list[FoundFile | str]:
    """For each image, the file that it now is, or why it is unchanged. One batch of exiftool."""
    results: dict[str, FoundFile | str] = {}
    try:
        results |= write_drafts(folder, rewrites)
        doubtful, open_files = [], OpenFiles()
        for rewrite in rewrites:
            if rewrite.file.path not in results:
                if result := _finish(folder, rewrite, None, open_files):
                    results[rewrite.file.path] = result
                else:
                    doubtful.append(rewrite)
        if doubtful:
            paths = [f"./{path}" for each in doubtful for path in (each.file.path, each.draft)]
            tags = integrity.list_tags(folder, paths)
            open_files = OpenFiles()
            results |= {x.file.path: _finish(folder, x, tags, open_files) for x in doubtful}
    finally:
        for rewrite in rewrites:
            if not isinstance(results.get(rewrite.file.path), FoundFile):
                with suppress(OSError):
                    (folder / rewrite.draft).unlink()
    return [results[rewrite.file.path] for rewrite in rewrites]


def _finish(
    folder: Path, rewrite: Rewrite, tags: dict[str, integrity.Tags] | None, open_files: OpenFiles
) -> FoundFile | str:
    """Check the copy and put it in place. Without `tags`, gives "" if the check needs them."""
    path, draft = folder / rewrite.file.path, folder / rewrite.draft
    try:
        if not draft.exists():
            return "exiftool made no copy of it"
        old, new = path.read_bytes(), draft.read_bytes()
        if integrity.is_cut_short(old):
            return "it is cut short, as if it were still being copied"
        if tags is not None:
            old_tags, new_tags = (tags.get(f"./{p}") for p in (rewrite.file.path, rewrite.draft))
            if not (old_tags and new_tags):
                return "exiftool could not check its copy"
            xmp = rewrite.old_packets[0] if rewrite.old_packets else b""
            if lost := integrity.first_difference(old, new, old_tags, new_tags, xmp):
                return f"exiftool would have changed {lost}"
        elif not integrity.is_same_outside_xmp(old, new):
            if (mended := integrity.with_pictures_found_again(old, new)) != new:
                draft.write_bytes(mended)
            return ""
        if not _holds_what_was_meant(draft, new, rewrite):
            return "exiftool would have changed its XMP, or left keywords that have to go"
        return _put_in_place(path, draft, rewrite.file, open_files)
    except OSError as error:
        return str(error.strerror)
    except InputError as error:
        return str(error)
    except (struct.error, LookupError, ValueError):
        return "it is laid out in a way that fewtag cannot check"


def _holds_what_was_meant(draft: Path, data: bytes, rewrite: Rewrite) -> bool:
    is_xmp_alone = not rewrite.iptc_to_remove and rewrite.windows_keywords is None
    if is_xmp_alone and rewrite.packet and rewrite.packet.to_block() in data:
        return True
    inside = read_inside(draft)
    wanted, found = (rewrite.packet or Packet()).properties(), inside.xmp.packet.properties()
    return (
        {**wanted, _LAYOUT: None} == {**found, _LAYOUT: None}
        and not inside.iptc.keys() & rewrite.iptc_to_remove
        and rewrite.windows_keywords in (None, list(inside.windows))
    )


def _put_in_place(path: Path, draft: Path, as_read: FoundFile, open_files: OpenFiles) -> FoundFile:
    """Replace the image. It gets a new modification time, so that photo managers reread it."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    # In this order, so that a writer who finishes between the two checks is seen by the second.
    if open_files.is_being_written(path, draft):
        raise InputError("another program has it open, and may still be writing it")
    status = path.stat()
    if (status.st_size, status.st_mtime_ns) != as_read[1:]:
        raise InputError("another program changed it meanwhile")
    replace_keeping_attributes(draft, path)
    status = path.stat()
    return FoundFile(as_read.path, status.st_size, status.st_mtime_ns)
