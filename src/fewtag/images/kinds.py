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
    | {"svs", "ndpi", "scn", "bif", "qptiff", "flex"}
)
DICOM = frozenset({"dcm", "dicom", "diconde", "ima"})
UNREAD = frozenset({"jxl", "psd", "psb", "xcf", "exr"})
"""Pictures that fewtag cannot decode: reported, so that nobody takes them for tagged."""
FOREIGN = frozenset(
    {"czi", "nd2", "lif", "oib", "oif", "oir", "vsi", "ims", "zvi", "mrxs", "vms", "isyntax"}
    | {"dv", "sldy", "svslide", "vmu", "c01", "emd", "ser", "spe", "sif", "dm3", "dm4", "mrc"}
    | {"nii", "nrrd", "mha", "mhd", "fits", "fit", "fts", "img", "raw", "npy", "zarr"}
    | {"ecw", "sid", "ntf", "nitf", "bil", "bip", "bsq", "hdr", "hdf", "hdf5", "h5", "nc"}
    | {"j2k", "j2c", "jpc", "jpx", "jpf", "jls", "jxr", "wdp", "apng", "dib", "qoi", "sgi"}
    | {"svg", "eps", "djvu", "tga", "pcx", "dds", "pfm", "pnm", "pam", "pct", "pict", "kra", "gpr"}
    | {"mpg", "mpeg", "flv", "ogv", "mxf", "vob", "tlv", "h264", "dav", "cine", "seq"}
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
    if end == "gz" and ((inner := extension(name[:-3])) in IMAGES or inner in FOREIGN):
        return f"fewtag does not read .{inner}.gz files"
    return f"fewtag does not read .{end} files" if end in UNREAD or end in FOREIGN else None


def why_no_image(path: Path | str) -> str | None:
    """What to say of a file for which `is_image` is false, if it holds a picture all the same."""
    if _head_if_unnamed(path).startswith((b"\xff\xd8\xff", b"\x89PNG", *TIFF_SIGNATURES)):
        return "a picture whose name has no extension: rename it"
    return why_unread(_name(path))


def is_image(path: Path | str) -> bool:
    """By its extension. Scanners write DICOM files with none, or with a number for one."""
    return extension(_name(path)) in IMAGES or has_dicom_mark(_head_if_unnamed(path))


def _head_if_unnamed(path: Path | str) -> bytes:
    """The start of a file whose name does not say what it holds."""
    end = extension(name := _name(path))
    if (not end or end.isdecimal()) and name.upper() != "DICOMDIR":
        with suppress(OSError):
            if (file := Path(path)).is_file():
                with file.open("rb") as stream:
                    return stream.read(132)
    return b""


def _name(path: Path | str) -> str:
    return os.path.basename(path)  # noqa: PTH119 (a Path for each file would slow the walk)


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
