"""Having exiftool write a copy of each image, with new XMP, beside the image."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewtag.core.records import FoundFile
from fewtag.formats.xmp import fields
from fewtag.formats.xmp.embed.exiftool import UTF8_NAMES, run_exiftool
from fewtag.formats.xmp.embed.integrity import PNG_SIGNATURE
from fewtag.formats.xmp.embed.leftovers import work_folder
from fewtag.formats.xmp.packet import NAMESPACES, Packet
from fewtag.formats.xmp.record import ARRAYS, PROPERTIES
from fewtag.formats.xmp.sources import Inside
from fewtag.images import jpeg, kinds

_TOKEN = secrets.token_hex(4)
"""Makes the copies' names unique, since a killed export's exiftool may still be writing some."""
_LARGEST_SEGMENT = 65_000
_LONGEST_NAME = 120
"""Bytes. The name of a copy is longer, and an encrypted home folder allows only 143."""
_KEYWORD_TAGS = (
    *("XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList", "XMP-fewtag:all"),
    *("XMP-microsoft:LastKeywordXMP", "XMP-microsoft:LastKeywordIPTC"),
    *("XMP-acdsee:Categories", "XMP-acdsee:Keywords", "XMP-mediapro:CatalogSets"),
)
_RECORD_TAGS = ", ".join(
    name.partition(":")[2] + (" => { List => 'Bag' }" if name in ARRAYS else " => {}")
    for name in PROPERTIES
)
_CONFIG = f"""
%Image::ExifTool::UserDefined = ('Image::ExifTool::XMP::Main' => {{
    fewtag => {{ SubDirectory => {{ TagTable => 'Image::ExifTool::UserDefined::fewtag' }} }} }});
%Image::ExifTool::UserDefined::fewtag = (GROUPS => {{ 0 => 'XMP', 1 => 'XMP-fewtag' }},
    NAMESPACE => {{ fewtag => '{NAMESPACES["fewtag"]}' }}, WRITABLE => 'string', {_RECORD_TAGS});
1;
"""


@dataclass(frozen=True)
class Rewrite:
    """What is to change in one image."""

    file: FoundFile
    """As it was when its keywords were read."""
    packet: Packet | None
    """Its new XMP, or None for none."""
    old_packets: Sequence[bytes] = ()
    iptc_to_remove: Sequence[str] = ()
    windows_keywords: Sequence[str] | None = None
    """What XPKeywords is to hold, if that changes."""

    @property
    def draft(self) -> str:
        """The path of the copy, which is hidden."""
        parent, slash, name = self.file.path.rpartition("/")
        if _is_long(name):
            name = hashlib.sha256(os.fsencode(name)).hexdigest()
        return f"{parent}{slash}.{name}.fewtag-{_TOKEN}"


def plan_rewrite(
    file: FoundFile, inside: Inside, packet: Packet | None, people: fields.Entries
) -> Rewrite:
    """Photo managers copy keywords to IPTC and XPKeywords, so withdrawn ones leave those too."""
    staying = inside.xmp.record.keywords if packet else []
    withdrawn = fields.keys(inside.xmp.recorded) | fields.level_keys(inside.xmp.recorded)
    withdrawn -= fields.keys(staying) | fields.level_keys(staying) | fields.covered(people)

    def stale(entries: dict[str, list[str]]) -> list[str]:
        return [text for text, its in entries.items() if its and fields.keys(its) <= withdrawn]

    windows = None
    if gone := stale(inside.windows):
        windows = [text for text in inside.windows if text not in gone and text]
    return Rewrite(file, packet, inside.embedded.packets, stale(inside.iptc), windows)


def write_drafts(folder: Path, rewrites: Sequence[Rewrite]) -> dict[str, str]:
    """Write each `draft`, and give exiftool's errors by the image's path."""
    with work_folder() as work:
        whole: list[str] = []
        emptied: list[str] = []
        commands, sources = [], {}
        for number, rewrite in enumerate(rewrites):
            path, block = rewrite.file.path, rewrite.packet and rewrite.packet.to_block()
            packet_file = work / f"{number}.xmp"
            source = _under_a_true_name(folder, path, work / str(number))
            sources[source] = path
            is_jpeg = kinds.extension(source) in kinds.JPEG
            is_split = len(rewrite.old_packets) > 1 or (
                is_jpeg and len(block or b"") > _LARGEST_SEGMENT
            )
            changes = _legacy_changes(rewrite)
            if block and is_split:
                # Only exiftool's own writer keeps, or starts, a JPEG's extended XMP.
                changes += [f"-{tag}=" for tag in _KEYWORD_TAGS]
                changes += ["-tagsFromFile", str(packet_file), *(f"-{t}" for t in _KEYWORD_TAGS)]
            elif changes or not source.startswith("./") or "%" in path or _is_long(path):
                changes += [f"-XMP:XMP<={packet_file}" if block else "-XMP:all="]
            else:
                (whole if block else emptied).append(source)
                packet_file = work / "packets" / f"{path}.xmp"
                packet_file.parent.mkdir(parents=True, exist_ok=True)
            packet_file.write_bytes(block or b"")
            if changes:
                commands.append([*changes, "-o", str(work / f"{number}.draft"), source])
        # One command for many files takes a third of the time of one for each.
        beside = ["-o", f"%d.%f.%e.fewtag-{_TOKEN}"]
        if whole:
            commands.append([f"-XMP:XMP<={work}/packets/%d%f.%e.xmp", *beside, *whole])
        if emptied:
            commands.append(["-XMP:all=", *beside, *emptied])
        (config := work / "config").write_text(_CONFIG)
        arguments = [word for each in commands for word in ("-execute", *UTF8_NAMES, "-q", *each)]
        _, messages = run_exiftool(arguments[1:], folder, config)
        errors = {}
        for message in messages:
            for source, path in sources.items():
                if message.startswith("Error") and message.endswith(f" - {source}"):
                    errors[path] = message.removesuffix(f" - {source}").partition(": ")[2]
        for draft in work.glob("*.draft"):
            rewrite = rewrites[int(draft.stem)]
            try:
                shutil.copyfile(draft, folder / rewrite.draft)
            except OSError as error:
                errors[rewrite.file.path] = str(error.strerror)
        return errors


def _is_long(path: str) -> bool:
    return len(os.fsencode(path.rpartition("/")[2])) > _LONGEST_NAME


def _under_a_true_name(folder: Path, path: str, spare: Path) -> str:
    """The image, or a copy of it at `spare` if its extension misleads, which exiftool refuses."""
    extension = kinds.extension(path)
    try:
        with (folder / path).open("rb") as file:
            head = file.read(4)
        for signature, usual in ((jpeg.SIGNATURE, ("jpg", "jpeg")), (PNG_SIGNATURE, ("png",))):
            if head.startswith(signature) and extension not in usual:
                return shutil.copyfile(folder / path, spare.with_suffix(f".{usual[0]}")).as_posix()
    except OSError:
        pass  # exiftool will say why it cannot read the file.
    return f"./{path}"


def _legacy_changes(rewrite: Rewrite) -> list[str]:
    changes = []
    for entry in rewrite.iptc_to_remove:
        # Both ways in which the file can hold the text. exiftool is told to take bytes as they are.
        in_cp1252 = entry.encode("cp1252", "replace").decode(errors="surrogateescape")
        changes += [f"-IPTC:Keywords-={text}" for text in sorted({entry, in_cp1252})]
    if changes:
        # With a stale digest, Lightroom would prefer all of the IPTC to the XMP.
        changes += ["-Photoshop:IPTCDigest-=old", "-Photoshop:IPTCDigest=new"]
        changes += ["-charset", "iptc=utf8"]
    if rewrite.windows_keywords is not None:
        changes.append(f"-EXIF:XPKeywords={';'.join(rewrite.windows_keywords)}")
    return changes
