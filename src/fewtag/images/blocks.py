"""Where each file format keeps its XMP, EXIF and IPTC. The pixel data is skipped."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, Literal

from fewtag.images import jpeg

Kind = Literal["xmp", "exif", "iptc"]
Block = tuple[Kind, bytes]

MAX_BLOCK_BYTES = 64_000_000
_JPEG_SEGMENTS: dict[bytes, Kind] = {
    b"http://ns.adobe.com/xap/1.0/\0": "xmp",
    b"Exif\0\0": "exif",
    b"Photoshop 3.0\0": "iptc",
}
_JPEG_MARKER = re.compile(rb"\xff[^\xff]")
_JPEG_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_PNG_PROFILES: dict[bytes, Kind] = {
    b"Raw profile type xmp": "xmp",
    b"Raw profile type exif": "exif",
    b"Raw profile type APP1": "exif",
    b"Raw profile type iptc": "iptc",
    b"Raw profile type 8bim": "iptc",
}
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


def find_blocks(file: BinaryIO) -> Iterator[Block]:
    """The blocks of any format but TIFF, which is an EXIF block itself."""
    head = read_at(file, 0, 88)
    if head.startswith(jpeg.SIGNATURE):
        yield from _in_jpeg(file, 2)
    elif head.startswith(b"FUJIFILMCCD-RAW"):
        yield from _in_jpeg(file, int.from_bytes(head[84:88]) + 2)
    elif head.startswith(b"\x89PNG"):
        yield from _in_png(file)
    elif head[8:12] == b"WEBP":
        yield from _in_webp(file)
    elif head[4:8] in (b"ftyp", b"jP  "):
        yield from _in_boxes(file)
    elif head.startswith(b"GIF8"):
        packet = read_at(file, 0, MAX_BLOCK_BYTES).partition(b"\x0bXMP DataXMP")[2]
        if packet:
            yield "xmp", packet.partition(b"\x01\xff\xfe")[0]


def heif_content(file: BinaryIO) -> Iterator[bytes]:
    """Each item of a HEIC file, such as a tile or a gain map, and the boxes beside the items."""
    for kind, start, end in _boxes(file, 0, file.seek(0, 2)):
        if kind == b"meta":
            boxes = {box[0]: box[1:] for box in _boxes(file, start + 4, end)}
            for _, is_inline, extents in _item_places(file, boxes[b"iloc"][0]):
                base = boxes[b"idat"][0] if is_inline else 0
                yield b"".join(read_at(file, base + at, size) for at, size in extents)
        elif kind != b"mdat":
            yield read_at(file, start, end - start)


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    """At most `size` bytes from `offset`; both come from the file, so either may be invalid."""
    file.seek(min(offset, 2**40))
    return file.read(max(0, min(size, MAX_BLOCK_BYTES)))


def _in_jpeg(file: BinaryIO, offset: int) -> Iterator[Block]:
    continued: dict[Kind, list[bytes]] = {"xmp": [], "iptc": []}
    while len(head := read_at(file, offset, 4)) == 4 and head[:2] != b"\xff\xda":
        if head[0] != 0xFF or head[1] == 0xFF:  # Padding between segments, or damage.
            marker = _JPEG_MARKER.search(read_at(file, offset, 4096))
            offset += marker.start() if marker else 4095
            continue
        length = int.from_bytes(head[2:])
        if head[1] in (0xE1, 0xED):
            body = read_at(file, offset + 4, length - 2)
            if body.startswith(_JPEG_MORE_XMP):
                continued["xmp"].append(body[len(_JPEG_MORE_XMP) + 40 :])
            for prefix, kind in _JPEG_SEGMENTS.items():
                if body.startswith(prefix) and kind == "iptc":
                    continued["iptc"].append(body.removeprefix(prefix))
                elif body.startswith(prefix):
                    yield kind, body.removeprefix(prefix)
        offset += 2 + length
    yield from ((kind, b"".join(parts)) for kind, parts in continued.items() if parts)


def _in_png(file: BinaryIO) -> Iterator[Block]:
    offset = 8
    while len(head := read_at(file, offset, 8)) == 8 and head[4:] != b"IEND":
        length, kind = struct.unpack(">I4s", head)
        if kind == b"eXIf":
            yield "exif", read_at(file, offset + 8, length)
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            name, _, body = read_at(file, offset + 8, length).partition(b"\0")
            if name == b"XML:com.adobe.xmp":
                yield "xmp", _png_text(kind, body)
            elif name in _PNG_PROFILES:
                # A line with a name, a line with a length, then hexadecimal.
                digits = _png_text(kind, body).split(b"\n", 3)[-1]
                yield _PNG_PROFILES[name], bytes.fromhex(digits.decode("ascii"))
        offset += 12 + length


def _png_text(kind: bytes, body: bytes) -> bytes:
    if kind == b"tEXt":
        return body
    text = body[1:] if kind == b"zTXt" else body[2:].split(b"\0", 2)[-1]
    is_compressed = kind == b"zTXt" or body.startswith(b"\1")
    return zlib.decompressobj().decompress(text, MAX_BLOCK_BYTES) if is_compressed else text


def _in_webp(file: BinaryIO) -> Iterator[Block]:
    offset = 12
    while len(head := read_at(file, offset, 8)) == 8:
        kind, length = struct.unpack("<4sI", head)
        if kind in (b"XMP ", b"EXIF"):
            yield "xmp" if kind == b"XMP " else "exif", read_at(file, offset + 8, length)
        offset += 8 + length + length % 2


def _in_boxes(file: BinaryIO) -> Iterator[Block]:
    """HEIC and AVIF list their metadata as items; CR3 and JPEG 2000 have a box for XMP."""
    for kind, start, end in _boxes(file, 0, file.seek(0, 2)):
        if kind == b"uuid" and read_at(file, start, 16) == _XMP_UUID:
            yield "xmp", read_at(file, start + 16, end - start - 16)
        elif kind == b"meta":
            yield from _in_items(file, {box[0]: box[1:] for box in _boxes(file, start + 4, end)})


def _boxes(file: BinaryIO, offset: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The type of each box, and where its content starts and ends."""
    while offset + 8 <= end:
        length, kind = struct.unpack(">I4s", read_at(file, offset, 8))
        start = offset + 8
        if length == 1:
            length, start = int.from_bytes(read_at(file, start, 8)), start + 8
        offset = offset + length if length else end
        yield kind, start, offset


def _in_items(file: BinaryIO, boxes: dict[bytes, tuple[int, int]]) -> Iterator[Block]:
    start, end = boxes[b"iinf"]
    start += 8 if read_at(file, start, 1)[0] else 6
    types = {}
    for _, first, last in _boxes(file, start, end):
        entry = read_at(file, first, last - first)
        id_end = 8 if entry[0] > 2 else 6
        if entry[id_end + 2 :].startswith(b"Exif") or b"application/rdf+xml" in entry:
            types[int.from_bytes(entry[4:id_end])] = entry[id_end + 2 : id_end + 6]
    for item, is_inline, extents in _item_places(file, boxes[b"iloc"][0]):
        if item in types:
            base = boxes[b"idat"][0] if is_inline else 0
            data = b"".join(read_at(file, base + at, size) for at, size in extents[:8])
            if types[item] == b"Exif":
                yield "exif", data[4 + int.from_bytes(data[:4]) :]
            else:
                yield "xmp", data


def _item_places(file: BinaryIO, start: int) -> list[tuple[int, bool, list[tuple[int, int]]]]:
    """The `iloc` box: each item, whether it lies in `idat`, and its offsets and lengths."""

    def number(size: int) -> int:
        if len(data := file.read(size)) < size:
            raise ValueError("the file ends inside a box")
        return int.from_bytes(data)

    file.seek(start)
    version = number(4) >> 24
    offset_size, length_size = divmod(number(1), 16)
    base_size, index_size = divmod(number(1), 16)
    id_size = 4 if version > 1 else 2
    places = []
    for _ in range(number(id_size) if length_size else 0):
        item = number(id_size)
        is_inline = version > 0 and number(2) & 15 == 1
        number(2)
        base = number(base_size)
        extents = []
        for _ in range(number(2)):
            number(index_size if version else 0)
            extents.append((base + number(offset_size), number(length_size)))
        places.append((item, is_inline, extents))
    return places
