"""Whether a rewritten image still has its pixels, and all its metadata but the keywords."""

import io
import json
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fewtag.formats.xmp.embed.exiftool import run_exiftool
from fewtag.images import jpeg
from fewtag.images.blocks import heif_content

Tags = Counter[tuple[str, str]]
"""Each tag's group and name, with its value."""

PNG_SIGNATURE = b"\x89PNG"
_XMP_SEGMENTS = (b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0")
_END_OF_IMAGE = re.compile(rb"\xff\xd9")
_XMP_CHUNK = b"XML:com.adobe.xmp\0"
_BOXES = (b"ftyp", b"meta", b"moov", b"mdat", b"mpvd", b"free", b"wide", b"uuid")
_MULTI_PICTURE = b"MPF\0"
_MULTI_PICTURE_ENTRIES = 0xB002
_PLACES = re.compile(r".*(Offsets?|Start|:MediaData(Size)?)$")
"""Tags that say where something lies. What lies there is compared instead."""
_KEYWORD_TAGS = re.compile(r".*:(Keywords|XPKeywords|(Current)?IPTCDigest)$")


def is_cut_short(data: bytes) -> bool:
    """Whether a file ends inside a picture or a video, as a copy does that has been interrupted.

    A copier can close the file between pieces, and then resume at an offset in the old bytes.
    """
    if data.startswith(PNG_SIGNATURE):
        return data.rfind(b"IEND\xaeB`\x82") < 0
    start = 0
    if data.startswith(jpeg.SIGNATURE):
        if (start := data.find(b"\xff\xd9", _jpeg_parts(data)[1]) + 2) < 2:
            return True
        if data.startswith(jpeg.SIGNATURE, start) and is_cut_short(data[start:]):  # A gain map.
            return True
    elif data[4:8] != b"ftyp":
        return False
    at = data.find(b"ftyp", start + 4) - 4  # The boxes of HEIC, or of a motion photo's video.
    while 0 <= at <= len(data) - 8 and data[at + 4 : at + 8] in _BOXES:
        length = int.from_bytes(data[at : at + 4])
        at += (int.from_bytes(data[at + 8 : at + 16]) if length == 1 else length) or len(data) - at
    return at > len(data)


def is_same_outside_xmp(old: bytes, new: bytes) -> bool:
    """Whether a plain JPEG or PNG is the same but for its XMP. False calls for the full check."""
    if old.startswith(jpeg.SIGNATURE):
        (old_segments, old_scan), (new_segments, new_scan) = _jpeg_parts(old), _jpeg_parts(new)
        # What follows the end of the image can be found by offsets, which may have gone stale.
        end = _END_OF_IMAGE.search(old, old_scan)
        has_trailer = end is not None and end.end() < len(old)
        return (
            not has_trailer
            and [body for _, body in old_segments] == [body for _, body in new_segments]
            and len(new) - new_scan == len(old) - old_scan
            and new.endswith(memoryview(old)[old_scan:])
        )
    return old.startswith(PNG_SIGNATURE) and list(_png_chunks(old)) == list(_png_chunks(new))


def with_pictures_found_again(old: bytes, new: bytes) -> bytes:
    """`new`, with the offsets of a JPEG's further pictures, such as its gain map, made right.

    exiftool leaves them as they were, although XMP that follows their index moves the pictures.
    """
    if not old.startswith(jpeg.SIGNATURE):
        return new
    places = [
        at + 8
        for data in (old, new)
        for at, body in _jpeg_parts(data)[0]
        if body[4:8] == _MULTI_PICTURE
    ]
    if len(places) != 2 or not (shift := (len(new) - places[1]) - (len(old) - places[0])):
        return new
    start, mended = places[1], bytearray(new)
    order = "<" if new[start : start + 2] == b"II" else ">"
    directory = start + struct.unpack_from(order + "I", new, start + 4)[0]
    for entry in range(struct.unpack_from(order + "H", new, directory)[0]):
        tag, _, size, first = struct.unpack_from(order + "HHII", new, directory + 2 + 12 * entry)
        for at in range(first + 8, first + size, 16) if tag == _MULTI_PICTURE_ENTRIES else ():
            if offset := struct.unpack_from(order + "I", old, places[0] + at)[0]:
                struct.pack_into(order + "I", mended, start + at, offset + shift)
    return bytes(mended)


def list_tags(folder: Path, paths: Sequence[str]) -> dict[str, Tags]:
    """All that exiftool finds outside each file's XMP, with previews and maker notes in full."""
    options = ["-json", "-n", "-b", "-a", "-u", "-e", "-G1:4", "--XMP:all", "--System:all"]
    output, _ = run_exiftool([*options, "--ExifTool:all", *paths], folder)
    listed: list[dict[str, Any]] = json.loads(output.decode(errors="replace") or "[]", strict=False)
    return {
        found.pop("SourceFile"): Counter(
            (re.sub(r":(Copy\d+)?:", ":", name), str(value)) for name, value in found.items()
        )
        for found in listed
    }


def first_difference(old: bytes, new: bytes, old_tags: Tags, new_tags: Tags, xmp: bytes) -> str:
    """What was lost or changed besides the keywords and the old `xmp` packet, or ""."""
    old_content = Counter(part for part in _content(old, old_tags) if not xmp or xmp not in part)
    if not old_content or old_content - Counter(_content(new, new_tags)):
        return "its image data"
    lost = (name for name, _ in old_tags - new_tags)
    return next((n for n in lost if not (_PLACES.match(n) or _KEYWORD_TAGS.match(n))), "")


def _content(data: bytes, tags: Tags) -> Iterator[bytes]:
    """The compressed pixels, with any further pictures and trailers."""
    if data.startswith(jpeg.SIGNATURE):
        segments, scan = _jpeg_parts(data)
        # The tags of EXIF, IPTC and the index of pictures are compared one by one.
        rewritten = (b"Exif", b"Phot", _MULTI_PICTURE)
        yield from (body for _, body in segments if body[4:8] not in rewritten)
        yield data[scan:]
    elif data.startswith(PNG_SIGNATURE):
        yield from (x for x in _png_chunks(data) if x[4:8] not in (b"eXIf", b"zTXt", b"tEXt"))
    elif data[4:8] == b"ftyp":
        yield from heif_content(io.BytesIO(data))
    else:
        values = dict(tags.keys())
        for name, offsets in values.items():
            if (sizes := values.get(name.replace("Offsets", "ByteCounts"))) and "Offsets" in name:
                for at, size in zip(offsets.split(), sizes.split(), strict=True):
                    yield data[int(at) : int(at) + int(size)]


def _jpeg_parts(data: bytes) -> tuple[list[tuple[int, bytes]], int]:
    """The segments other than XMP, each with its place, and where the first scan starts."""
    segments, at = [], 2
    while data[at : at + 1] == b"\xff" and data[at + 1 : at + 2] != b"\xda":
        if data[at + 1 : at + 2] == b"\xff":  # Padding.
            at += 1
            continue
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if not data.startswith(_XMP_SEGMENTS, at + 4):
            segments.append((at, data[at:end]))
        at = end
    return segments, at


def _png_chunks(data: bytes) -> Iterator[bytes]:
    """The chunks other than XMP, and whatever follows the last."""
    at = 8
    while at < len(data):
        is_last = data[at + 4 : at + 8] == b"IEND"
        end = len(data) if is_last else at + 12 + int.from_bytes(data[at : at + 4])
        if not data.startswith(_XMP_CHUNK, at + 8):
            yield data[at:end]
        at = end
