"""Every option of every command, each declared once.

`Options` are remembered by the collection. A `Request` holds those of one command.
"""

# ruff: noqa: RUF009 (`option` makes a dataclass field)

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fewtag.core.errors import InputError
from fewtag.core.tags import clean_tag
from fewtag.images.choices import as_text, parse_bands, parse_window
from fewtag.images.zones import parse_clock, parse_zone
from fewtag.project.declaration import Lifetime, Option, declared_in, did_you_mean, option

# The headings of --help, in their order.
GROUPS = LABELS, IMAGES, LEARNING, OUTPUT, KEYWORDS, ENCODER, RUNNING = (
    "Labels and tags",
    "Images",
    "Learning",
    "Output",
    "Keywords (--format xmp)",
    "Encoder",
    "Running",
)
_REMEMBERED, _TRIAL = Lifetime.REMEMBERED, Lifetime.TRIAL
_ON_A_FOLDER = "tag suggest review export labels evaluate search status unusual discover"
_SOURCES_BY_WORD = ("keywords", "folders")


def _encoder_name(name: str) -> str:
    # The next command may run in another directory.
    source = name.removeprefix("hf:")
    return f"hf:{_absolute(source)}" if source not in (name, "") and Path(source).is_dir() else name


def _absolute(path: str) -> str:
    return str(Path(path).resolve())


def _share(value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"a precision or a recall lies between 0 and 1, not at {value}")
    return value


def _confidence(value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"a confidence lies between 0 and 1, not at {value}")
    return value


def _seed(value: int) -> int:
    if not 0 <= value < 2**32:
        raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {value}")
    return value


def _zone(text: str) -> str:
    parse_zone(text)
    return text.strip()


def _clock(text: str) -> str:
    return f"{parse_clock(text)[0].removesuffix('/') or '.'}={text.rpartition('=')[2].strip()}"


def _port(value: int) -> int:
    if not 0 <= value < 2**16:
        raise InputError(f"a port lies between 0 and 65535, not at {value}")
    return value


# fmt: off
@dataclass(frozen=True)
class Options:
    """The choices that hold, for every command, until they are changed or cleared."""

    exclude: tuple[str, ...] = option(
        (), "Leave out the files and folders that match.", "tag suggest review unusual discover",
        IMAGES, metavar="GLOB")
    region_confidence: float | None = option(
        None, "Leave out a detector's boxes below this confidence, when --regions is read. For "
        "MegaDetector the default is the cut that its file states, or 0.2.", "tag review", IMAGES,
        metavar="P", check=_confidence)
    bands: str | None = option(
        None, "The bands or channels of TIFFs and other deep files to show as red, green and blue, "
        "counted from 1. A single one is shown as grey.", "tag suggest review unusual discover",
        IMAGES, metavar="N,N,N", check=lambda text: as_text(parse_bands(text)))
    window: str | None = option(
        None, "The values to show as black and as white, in files of more than 8 bits. By default "
        "they are taken from a sample of the files.", "tag suggest review unusual discover", IMAGES,
        metavar="LOW,HIGH", check=lambda text: as_text(parse_window(text)))
    timezone: str | None = option(
        None, "The zone of the cameras' clocks, such as Europe/Madrid or +02:00, for files that "
        "state none.", "tag export", IMAGES, metavar="ZONE", check=_zone)
    clock: tuple[str, ...] = option(
        (), "Mend a camera's clock: north=+1h adds an hour to the times in that subfolder. The "
        "units are y, d, h, m and s.", "tag export", IMAGES, metavar="SUBFOLDER=SHIFT",
        check=_clock, keyed=True)
    method: Literal["auto", "multitask", "rsslda"] = option(
        "auto", "The default model, that of Loeff et al., or that of Zhuang et al.", "tag",
        LEARNING, shapes_model=True)
    names: bool = option(
        True, "Whether the meaning of a tag's name counts as evidence.", "tag", LEARNING,
        opposite="no-names", shapes_model=True)
    min_precision: float | None = option(
        None, "Set the thresholds so that at least this share of the given tags is right, such as "
        "0.9. Guesses that fall short are unsure.", "tag", LEARNING, metavar="P", check=_share,
        shapes_model=True)
    min_recall: float | None = option(
        None, "Set the thresholds so that at least this share of the true tags is found. With "
        "--min-precision, or among classes, unsure ones count as found.", "tag", LEARNING,
        metavar="R", check=_share, shapes_model=True)
    seed: int = option(
        0, "The seed of every random choice.", "tag", LEARNING, metavar="N", check=_seed,
        shapes_model=True)
    bom: bool | None = option(
        None, "Whether CSV files start with a byte-order mark, without which Excel garbles "
        "accents. By default, those that are not plain ASCII do.", "tag suggest export labels",
        OUTPUT, opposite="no-bom")
    exclude_tags: tuple[str, ...] = option(
        (), "Leave this tag, and those below it, out of exports.", "export", OUTPUT,
        key="exclude-tag", metavar="TAG")
    gap: float | None = option(
        None, "A longer pause than this ends an event. The default is 60.", "export", OUTPUT,
        metavar="SECONDS", least=0)
    copy: bool = option(
        False, "Whether --format folders makes copies, even where it could make links.", "export",
        OUTPUT, opposite="no-copy")
    application: Literal["digikam", "darktable", "immich", "lightroom"] = option(
        "digikam", "Name new sidecars as this program does.", "export", KEYWORDS)
    embed: bool = option(
        False, "Whether keywords go into JPEG, TIFF, PNG, HEIC and DNG files, with exiftool, "
        "instead of sidecars.", "export", KEYWORDS, opposite="no-embed")
    under: str | None = option(
        None, "File the guesses beneath this new keyword.", "export", KEYWORDS, metavar="KEYWORD",
        check=lambda keyword: clean_tag(keyword) or None)
    include: tuple[str, ...] = option(
        (), "Write the guesses at this tag, although they would be withheld.", "export", KEYWORDS,
        metavar="TAG")
    encoder: str = option(
        "siglip2", "What describes the images: siglip2, siglip2-fast, dinov2, siglip2+dinov2, "
        "picsom, attributes, sift, sift-keypoints or hf:MODEL.",
        "tag suggest review search unusual discover", ENCODER, metavar="NAME", check=_encoder_name,
        variants={"search": {
            "help": "Search with this encoder. The folder is still tagged with its own.",
            "default": None, "lifetime": Lifetime.RUN}})
    # None in a collection from before there were patches: whole, though nobody chose that.
    detail: Literal["quick", "whole", "patches", "tiles"] | None = option(
        "patches", "How closely to look. With patches, small things are found; tiles also encodes "
        "crops, at five times the cost; quick is for great numbers of small crops.",
        "tag suggest review unusual discover", ENCODER)
    # None in a collection from before there were layers: off, though nobody chose that.
    layers: bool | None = option(
        True, "Whether the encoder's middle layers are kept. They tell apart pictures that no name "
        "describes.", "tag suggest review unusual discover", ENCODER, opposite="no-layers")
    dtype: Literal["auto", "float32"] = option(
        "auto", "With float32, the plain and slower encoder is used.", "tag", ENCODER)
    model_folder: str | None = option(
        None, "A copy of the encoder's published files, for a machine that cannot reach the hub.",
        "tag predict", ENCODER, metavar="DIR", is_path=True, check=_absolute,
        variants={"predict": {"lifetime": Lifetime.RUN}})

    # These follow from what a command did. No flag sets them directly.
    limit: int | None = None
    """During a trial only."""
    regions: bool = False
    """Whether the items are boxes, rather than whole images."""
    fixed_model: bool = False
    """The model came from a file: new answers override its tags, but do not refit it."""
    earlier_model: str | None = None
    """The digest of a model from a file, from which every fit starts."""
    model_file: str | None = None
    """Where either of those was loaded from."""


@dataclass(frozen=True)
class Request:
    """What one command is asked to do. Some of that changes the answers or the tags for good."""

    labels: tuple[str, ...] = option(
        (), "A file of labels, 'keywords' for those of the images, or 'folders' for their folders' "
        "names.", "tag", LABELS, metavar="SOURCE", is_path=True, words=_SOURCES_BY_WORD,
        lifetime=_REMEMBERED, cleared_by="fewtag labels --forget")
    tags: Path | None = option(
        None, "Add these tags: one a line, each with an optional description after a tab.",
        "tag suggest review", LABELS, metavar="FILE", lifetime=_REMEMBERED)
    only_tags: bool | None = option(
        None, "Whether only the tags in --tags are learned. The others keep their answers.", "tag",
        LABELS, opposite="all-tags", lifetime=_REMEMBERED)
    partial: bool | None = option(
        None, "Whether, for each of these sources, a tag that it leaves out of an image is unknown "
        "rather than a no.", "tag", LABELS, opposite="no-partial", lifetime=_REMEMBERED)
    all_rows: bool | None = option(
        None, "Whether every row of a label file counts, or only those that differ from the "
        "tags.csv that it was made from.", "tag", LABELS, opposite="changed-rows", in_config=False)
    on_purpose: bool | None = option(
        None, "Whether the missing guesses that --labels keywords has asked about were deleted by "
        "you, or are to be written again.", "tag", LABELS, opposite="by-accident", in_config=False)
    single_label: bool | None = option(
        None, "Whether an image has one class, so that all tags exclude each other.", "tag", LABELS,
        opposite="no-single-label", lifetime=_REMEMBERED)
    one_of: tuple[str, ...] = option(
        (), "Make this tag's children exclude each other.", "tag", LABELS, metavar="PARENT",
        lifetime=_REMEMBERED, cleared_by="--any-of")
    any_of: tuple[str, ...] = option(
        (), "Make this tag's children independent again.", "tag", LABELS, metavar="PARENT",
        lifetime=_REMEMBERED, cleared_by="--one-of")
    truth: Path | None = option(
        None, "The labels to score against, in any form that --labels takes. Required.", "evaluate",
        LABELS, metavar="FILE")
    scored_tags: tuple[str, ...] = option(
        (), "Score only this tag.", "evaluate", LABELS, key="tag", metavar="TAG")
    encoding: str | None = option(
        None, "The encoding of text files that are not UTF-8, UTF-16 or cp1252.",
        "tag suggest review evaluate", LABELS, metavar="NAME")
    separator: str | None = option(
        None, "What parts the tags in a cell, if not a semicolon or a comma.", "tag evaluate",
        LABELS, metavar="TEXT")
    columns: str | None = option(
        None, "The columns that serve as path, folder, tags or grades (which may repeat), answer, "
        "xmin, ymin, xmax and ymax.", "tag evaluate", LABELS, metavar="ROLE=HEADING,...")
    suspect: bool = option(
        False, "Rank the answers by how likely they are wrong.", "labels", LABELS)
    forget: str | None = option(
        None, "Withdraw the answers from this source.", "labels", LABELS, metavar="SOURCE",
        in_config=False)
    regions: Path | None = option(
        None, "Describe the boxes in this file instead of whole images.", "tag review", IMAGES,
        metavar="FILE", lifetime=_REMEMBERED, cleared_by="--clear regions")
    limit: int | None = option(
        None, "Try the run on this many images: the labelled ones, then a random sample.", "tag",
        IMAGES, metavar="N", least=1, lifetime=_TRIAL)
    like: Path | None = option(
        None, "Search by this example, which may lie inside FOLDER or not.", "search", IMAGES,
        metavar="IMAGE")
    random: bool = option(
        False, "Draw them all at random, to measure the quality.", "suggest", IMAGES)
    model: Path | None = option(
        None, "Tag with a saved model: its encoder, tags and thresholds.", "tag", LEARNING,
        metavar="FILE", lifetime=_TRIAL)
    keep_learning: bool | None = option(
        None, "Whether every fit starts from --model, so that this folder's labels correct it.",
        "tag", LEARNING, opposite="no-keep-learning", lifetime=_REMEMBERED)
    format: str | None = option(
        None, "What to write. Required.", "export", OUTPUT, metavar="FORMAT")
    output: Path | None = option(
        None, "The file or folder to write. Each format has its default.",
        "export tag suggest labels unusual discover", OUTPUT, short="-o", metavar="FILE",
        variants={
            "tag": {"help": "The table of each image's tags.", "default": Path("tags.csv")},
            "suggest": {"help": "The table to fill in.", "default": Path("next.csv")},
            "unusual": {"help": "The table of scores.", "default": Path("unusual.csv")},
            "discover": {
                "help": "The table of each image's cluster.", "default": Path("clusters.csv")},
            "labels": {"help": "The file to write, instead of stdout."}})
    n: int | None = option(
        None, "List only this many of --suspect.", "labels suggest search unusual discover", OUTPUT,
        metavar="N", least=1,
        variants={
            "suggest": {"help": "How many images to choose.", "default": 50},
            "unusual": {"help": "List only this many images."},
            "discover": {"help": "How many clusters to make. By default the images decide."},
            "search": {"help": "How many images to list.", "default": 20}})
    scores: Path | None = option(
        None, "A table of every tag's probability for every image.", "tag", OUTPUT, metavar="FILE")
    unsure: Path | None = option(
        None, "A table of the images that a person should look at, to fill in for --labels.", "tag",
        OUTPUT, metavar="FILE")
    report: Path | None = option(
        None, "An HTML page on each tag's quality, with pictures.", "tag discover", OUTPUT,
        metavar="FILE", variants={"discover": {"help": "An HTML contact sheet of the clusters."}})
    save_model: Path | None = option(
        None, "Save the model, for --model and predict.", "tag", OUTPUT, metavar="FILE")
    by_folder: bool = option(False, "Score each folder too.", "evaluate", OUTPUT)
    dry_run: bool = option(
        False, "Whether to show what would change, and neither write nor remember anything.",
        "export", OUTPUT, opposite="no-dry-run")
    json: bool = option(
        False, "Print one JSON object on stdout.",
        "tag demo predict evaluate search status unusual discover", OUTPUT)
    undo: bool = option(
        False, "Take fewtag's keywords back out of sidecars and images.", "export", KEYWORDS,
        in_config=False)
    device: Literal["auto", "cpu", "cuda", "mps"] = option(
        "auto", "Where the encoder runs. A GPU needs the torch extra. With auto, a collection "
        "stays on the device that made its vectors.", "tag suggest review predict unusual discover",
        ENCODER, lifetime=_REMEMBERED, variants={"predict": {"lifetime": Lifetime.RUN}})
    state: Path | None = option(
        None, "Where the answers and the model are kept, instead of FOLDER/.fewtag.",
        f"{_ON_A_FOLDER} demo", RUNNING, metavar="DIR")
    clear: tuple[str, ...] = option(
        (), "Set a remembered option, such as exclude or min-precision, back to its default. "
        "With tag, this can also be model, regions, device or exclude-check.",
        "tag export", RUNNING, metavar="OPTION", in_config=False)
    watch: bool = option(
        False, "Whether to go on until Ctrl-C, tagging files as they arrive and exporting as "
        "fewtag.toml says.", "tag", RUNNING, opposite="no-watch")
    jobs: int | None = option(
        None, "How many processes or threads work side by side. The default is one for each core.",
        "tag suggest review predict unusual discover", RUNNING, metavar="N", least=1)
    scheduler: str | None = option(
        None, "Encode on this Dask cluster.", "tag", RUNNING, metavar="ADDRESS")
    port: int | None = option(
        None, "The page's port, on loopback. The default is a free one.", "review", RUNNING,
        metavar="N", check=_port)
    no_browser: bool = option(False, "Only print the page's address.", "review", RUNNING)
# fmt: on

    @property
    def outputs(self) -> list[Path]:
        paths = self.output, self.scores, self.unsure, self.report, self.save_model
        return [path for path in paths if path]

    @property
    def inputs(self) -> list[Path]:
        files = [Path(source) for source in self.labels if source not in _SOURCES_BY_WORD]
        return [*files, *filter(None, (self.tags, self.regions, self.model))]

    @property
    def changes_groups(self) -> bool:
        return bool(self.single_label is not None or self.one_of or self.any_of)

    @property
    def is_trial(self) -> bool:
        return self.limit is not None or (self.model is not None and not self.keep_learning)


REMEMBERED = declared_in(Options, Lifetime.REMEMBERED)
REQUESTED = declared_in(Request, Lifetime.RUN)
DECLARED = REQUESTED | REMEMBERED
LOADED = ("model", "regions", "device", "exclude-check")
"""What `--clear` ends besides: the state keeps these apart from `Options`."""
COMMANDS = _ON_A_FOLDER.split()
"""Those that take a folder, and so read its fewtag.toml."""


def options_of(command: str) -> list[Option]:
    """As that command has them, in the order of its help."""
    taken = [each.of(command) for each in DECLARED.values() if command in each.commands]
    return sorted(taken, key=lambda each: GROUPS.index(each.group))


def parsed(given: Mapping[str, Any]) -> dict[str, Any]:
    """Checked values by name, without those that are None."""
    return {name: DECLARED[name].parse(x) for name, x in given.items() if x is not None}


def as_flags(values: Mapping[str, Any]) -> list[str]:
    """The words of a command line that give these values, but for those that are None."""
    return [y for name, x in values.items() if x is not None for y in DECLARED[name].as_flags(x)]


def request_for(command: str, *layers: Mapping[str, Any]) -> Request:
    """From parsed values, of which later layers win."""
    values = {each.name: each.default for each in options_of(command)}
    for layer in layers:
        values |= layer
    return Request(**{name: value for name, value in values.items() if name in REQUESTED})


def remembered_named(key: str) -> Option:
    """The option that `--clear` means by a flag, a key or a keyword."""
    known = {each.key: each for each in REMEMBERED.values()}
    name = key.removeprefix("--").replace("_", "-")
    for each in known.values():
        if name in (each.key, each.opposite, each.name.replace("_", "-")):
            return each
    for each in REQUESTED.values():
        if name == each.key and each.lifetime is _REMEMBERED and (each.cleared_by or each.opposite):
            raise InputError(f"{each.flag} is ended by {each.cleared_by or f'--{each.opposite}'}")
    keys = [*known, *LOADED]
    hint = did_you_mean(name, keys) or f": use {', '.join(keys)}"
    raise InputError(f"there is no remembered option '{key}'{hint}")
