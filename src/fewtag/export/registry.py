"""The export formats. The command, Python, the page and `--watch` all take their lists from here.

A format names its functions as text, so that `fewtag --help` loads no numerical library.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fewtag.core.errors import InputError


class ExportFormat(NamedTuple):
    name: str
    title: str
    """One sentence, for the help and the page's menu."""
    default_output: str | None
    writer: str
    """`module:function` in this package. It takes an `ExportJob` and the options by keyword."""
    options: tuple[str, ...] = ()
    kind: Literal["file", "folder", "keywords"] = "file"
    """Keywords go beside or into the images, and can be written for a few images at a time."""
    check: str | None = None
    """A function of the workspace, the output and the options, to refuse them before slow work."""
    is_download: bool = True
    """Whether the page offers it as a download. If not, the page writes it in place."""


XMP = "xmp"
FORMATS = {
    format.name: format
    for format in (
        ExportFormat(
            "csv",
            "A row for each tag given, with its confidence and who gave it.",
            "export.csv",
            "annotations:export_csv",
            ("bom",),
        ),
        ExportFormat(
            "jsonl",
            "JSON Lines: each image's tags, and where the model saw them.",
            "export.jsonl",
            "annotations:export_jsonl",
        ),
        ExportFormat("coco", "COCO annotations.", "export-coco.json", "annotations:export_coco"),
        ExportFormat(
            "labelstudio",
            "Tasks for Label Studio.",
            "export-labelstudio.json",
            "annotations:export_label_studio",
        ),
        ExportFormat(
            "counts",
            "How many of each tag each folder holds, with a 95% interval.",
            "counts.csv",
            "counts:export_counts",
            ("bom",),
        ),
        ExportFormat(
            "events",
            "Camera-trap events: which species was at which site, and when.",
            "events.csv",
            "surveys:export_events",
            ("bom", "gap", "timezone", "clock"),
        ),
        ExportFormat(
            "megadetector",
            "MegaDetector's format, for Timelapse and AddaxAI.",
            "export-megadetector.json",
            "surveys:export_megadetector",
        ),
        ExportFormat(
            "camtrap-dp",
            "A Camtrap DP package, for publishing a camera-trap survey.",
            "camtrap-dp",
            "camtrap:export_package",
            ("gap", "timezone", "clock"),
            kind="folder",
            check="camtrap:check_package",
        ),
        ExportFormat(
            "folders",
            "A folder for each tag, with links to its images.",
            "by-tag",
            "folders:export_folders",
            ("copy",),
            kind="folder",
            check="folders:check_folders",
            is_download=False,
        ),
        ExportFormat(
            XMP,
            "Keywords for Lightroom, digiKam, darktable or Immich.",
            None,
            "keywords:write_xmp",
            ("application", "include", "embed", "under", "exclude_tags"),
            kind="keywords",
            check="keywords:check_xmp",
        ),
    )
}


def find_format(name: str) -> ExportFormat:
    if name not in FORMATS:
        raise InputError(f"there is no format '{name}': use {', '.join(FORMATS)}")
    return FORMATS[name]


def refuse_foreign_options(format: str, options: Iterable[str]) -> None:
    """Raise if one of these options, which a person gave for this export, is another format's."""
    # Every format leaves out excluded tags, and a byte-order mark is harmless where it is unused.
    for option in sorted(set(options) - {*find_format(format).options, "bom", "exclude_tags"}):
        if takers := [name for name, other in FORMATS.items() if option in other.options]:
            flag = "exclude-tag" if option == "exclude_tags" else option.replace("_", "-")
            raise InputError(f"--{flag} goes with --format {' or '.join(takers)}")
