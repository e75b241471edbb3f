"""Which file names are images. What a file really holds is told from its bytes when it is read."""

import os
from contextlib import suppress
from pathlib import Path

from fewtag.core.errors import needs_extra

JPEG = frozenset({"jpg", "jpeg", "jpe", "jfif", "mpo"})
HEIF = frozenset({"heic", "heif", "hif"})
RAW = frozenset(
    {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw"}
    | {"nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f"}
)
OTHER = frozenset({"png", "webp", "avif", "gif", "bmp", "jp2", "ppm", "pgm", "pbm"})
TIFF = frozenset(
    {"tif", "tiff", "btf", "tf2", "tf8", "ptif", "gtif", "geotiff", "lsm", "stk"}
    | {"svs", "ndpi", "scn", "bif", "qptiff"}
)
DICOM = frozenset({"dcm", "dicom", "ima"})
UNREAD = frozenset({"jxl", "psd", "psb", "xcf", "exr"})
"""Pictures that fewtag cannot decode: reported, so that nobody takes them for tagged."""
FOREIGN = frozenset(
    {"czi", "nd2", "lif", "oib", "oif", "oir", "vsi", "ims", "zvi", "mrxs", "vms", "isyntax"}
    | {"dm3", "dm4", "mrc", "nii", "nii.gz", "nrrd", "mha", "mhd", "fits", "fit", "fts"}
    | {"ecw", "sid", "ntf", "nitf", "bil", "bip", "bsq", "hdr", "j2k", "jpx", "jpf", "jxr"}
    | {"svg", "eps", "djvu", "tga", "pcx", "dds", "pfm", "pnm", "pct", "pict", "kra", "gpr"}
    | {"mpg", "mpeg", "flv", "ogv", "mxf", "vob"}
)
"""The same for formats that no photo manager keeps beside photos. They are not even catalogued."""
CLIPS = frozenset({"mp4", "m4v", "mov", "3gp", "avi", "mkv", "webm", "mts", "m2ts", "asf", "wmv"})
IMAGES = JPEG | HEIF | RAW | OTHER | TIFF | DICOM | {"pdf"} | UNREAD | CLIPS
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
CLIPS_NEED_EXTRA = needs_extra("Reading clips", "video")


def extension(name: str) -> str:
    """`a/b.JPG` gives `jpg`."""
    _, dot, end = name.rpartition(".")
    return end.lower() if dot else ""


def why_unread(name: str) -> str | None:
    """The reason, if the name is that of a picture in a format that fewtag does not read."""
    end = extension(name)
    end = f"{extension(name[:-3])}.gz" if end == "gz" else end
    return f"fewtag does not read .{end} files" if end in UNREAD or end in FOREIGN else None


def is_image(path: Path | str) -> bool:
    """By its extension. Scanners write DICOM files with none, or with a number for one."""
    name = os.path.basename(path)  # noqa: PTH119 (a Path for each file would slow the walk)
    if (end := extension(name)) in IMAGES:
        return True
    if (end and not end.isdecimal()) or name.upper() == "DICOMDIR":
        return False
    with suppress(OSError):
        if (file := Path(path)).is_file():
            with file.open("rb") as stream:
                return has_dicom_mark(stream.read(132))
    return False


def has_dicom_mark(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def is_clip(name: str) -> bool:
    return extension(name) in CLIPS


def yields_to_photos(name: str) -> bool:
    """Beside a photo of the same name, `a` in a table and `a.xmp` are the photo's and not its."""
    return is_clip(name) or extension(name) in (*DICOM, "pdf")


def without_extension(path: str) -> str:
    """`a/b.JPG` gives `a/b`."""
    return path.rpartition(".")[0]
