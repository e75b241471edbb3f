"""Which file names are images. What a file really holds is told from its bytes when it is read."""

from fewtag.core.errors import needs_extra

JPEG = frozenset({"jpg", "jpeg", "jpe", "jfif", "mpo"})
HEIF = frozenset({"heic", "heif", "hif"})
RAW = frozenset(
    {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw"}
    | {"nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f"}
)
OTHER = frozenset({"png", "webp", "avif", "tif", "tiff", "gif", "bmp", "jp2", "ppm", "pgm", "pbm"})
UNREAD = frozenset({"jxl", "psd", "psb", "xcf", "exr"})
"""Pictures that fewtag cannot decode: reported, so that nobody takes them for tagged."""
CLIPS = frozenset({"mp4", "m4v", "mov", "3gp", "avi", "mkv", "webm", "mts", "m2ts", "asf", "wmv"})
IMAGES = JPEG | HEIF | RAW | OTHER | UNREAD | CLIPS
CLIPS_NEED_EXTRA = needs_extra("Reading clips", "video")


def extension(name: str) -> str:
    """`a/b.JPG` gives `jpg`."""
    _, dot, end = name.rpartition(".")
    return end.lower() if dot else ""


def is_clip(name: str) -> bool:
    return extension(name) in CLIPS


def without_extension(path: str) -> str:
    """`a/b.JPG` gives `a/b`."""
    return path.rpartition(".")[0]
