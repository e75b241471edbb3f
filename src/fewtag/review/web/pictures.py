"""Pictures for the page, by catalogue id. Small ones are kept in the cache folder."""

import hashlib
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

import joblib

from fewtag.core.errors import UnreadableImageError
from fewtag.core.files import cache_folder, replacing
from fewtag.core.records import Area, Box, Item
from fewtag.images.pictures.thumbnails import thumbnail
from fewtag.review.live.index.items import ItemIndex

Size = Literal["small", "large", "whole"]
"""`whole` is the large picture of the photo that a region is cut from."""

SMALL_SIDE, LARGE_SIDE = 512, 2048
_decoding = threading.Semaphore(joblib.cpu_count())


def picture(
    folder: Path, index: ItemIndex, item: Item, size: Size, area: Area | None, time: float
) -> bytes:
    """With an `area`, that part of the item, decoded from the file as sharply as it allows."""
    row = index.row(item)
    file, rendering = index.table.files[row], index.table.rendering
    path = folder / file.path
    box = index.table.box_of(row, area) if area else item.box
    if size != "small":
        with _decoding:
            return thumbnail(path, LARGE_SIDE, box if size == "large" else None, time, rendering)
    kept = _cache_path(path, box, time, rendering.key(file.kind))
    with suppress(OSError):
        return kept.read_bytes()
    with _decoding:
        jpeg = thumbnail(path, SMALL_SIDE, box, time, rendering)
    with suppress(OSError):  # On a full disk, the thumbnail is served without being cached.
        kept.parent.mkdir(parents=True, exist_ok=True)
        with replacing(kept) as draft:
            draft.write_bytes(jpeg)
    return jpeg


def _cache_path(path: Path, box: Box | None, time: float, shown: bytes) -> Path:
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None
    key = repr((str(path), status.st_size, status.st_mtime_ns, box, time, shown, SMALL_SIDE))
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    return cache_folder() / "thumbnails" / name[:2] / f"{name[2:]}.jpg"
