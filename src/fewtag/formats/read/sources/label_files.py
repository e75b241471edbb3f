"""Any source of labels, recognised by its content."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.garbage_collection import collector_paused
from fewtag.core.records import LabelSet
from fewtag.formats.read.annotations import camtrap, ecotaxa, wildlife_insights, yolo
from fewtag.formats.read.annotations.apascal import is_apascal, read_apascal
from fewtag.formats.read.annotations.cvat import is_cvat, read_cvat
from fewtag.formats.read.annotations.files_by_image import files_under, image_of_file, parsed_files
from fewtag.formats.read.annotations.json_labels import read_json, read_summary
from fewtag.formats.read.annotations.json_values import is_json
from fewtag.formats.read.annotations.label_studio_rows import is_summary
from fewtag.formats.read.annotations.voc import add_voc_files, parse_voc
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ColumnRoles, ReadOptions, parse_roles
from fewtag.formats.read.refusals import naming
from fewtag.formats.read.sources.captions import read_captions
from fewtag.formats.read.tabular.headings import heading
from fewtag.formats.read.tabular.sheets import Sheet, sheet_from_rows, sheet_from_text
from fewtag.formats.read.tabular.tables import read_tables
from fewtag.formats.read.tabular.workbooks import is_workbook, sheets_from_workbook
from fewtag.formats.read.text import decode_text, read_bytes
from fewtag.formats.xml import parse_xml

_XML = re.compile(r"\s*<(\?xml|!|annotation)")
_TABLES_OF_TOTALS = {
    "events": {"event", "start", "end", "files", "tag"},
    "counts": {"folder", "tag", "images", "count", "low", "high"},
}
_CLUSTER_HEADINGS = {"path", "cluster", "name"}
_FILES_OF_A_FOLDER = (
    *(camtrap.OBSERVATIONS, "metadata.jsonl", "metadata.csv", "annotations.xml"),
    *("annotations.json", "labels.json", "result.json", "_annotations.coco.json", "images.csv"),
)
"""What tools call the one file that describes the folder that it lies in."""


def read_labels(
    source: Path,
    *,
    regions: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    columns: ColumnRoles | None = None,
    tag_names: Sequence[str] = (),
    vocabulary: Iterable[str] = (),
    declared: Iterable[str] = (),
) -> LabelSet:
    """The labelled items of a file, or of a folder of files. Raises InputError if there are none.

    With `regions`, annotated objects label their boxes instead of whole images. `tag_names` are the
    tags that the user lists, `vocabulary` those in use already, and `declared` those listed before.
    """
    options = ReadOptions(regions, encoding, separator, parse_roles(columns))
    return _Reading(LabelSetBuilder(tag_names, vocabulary, declared), options).read(source)


def labels_from_rows(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    *,
    name: str = "the table",
    regions: bool = False,
    separator: str | None = None,
    columns: ColumnRoles | None = None,
    tag_names: Sequence[str] = (),
    vocabulary: Iterable[str] = (),
    declared: Iterable[str] = (),
) -> LabelSet:
    """As `read_labels`, from a table in memory. Cells can be numbers, lists, None or NaN."""
    options = ReadOptions(regions, separator=separator, roles=parse_roles(columns))
    reading = _Reading(LabelSetBuilder(tag_names, vocabulary, declared), options)
    with naming(name), collector_paused():
        reading.read_sheets([sheet_from_rows(header, rows)], None)
    return reading.builder.finish(name)


def read_regions(
    source: Path,
    *,
    encoding: str | None = None,
    columns: ColumnRoles | None = None,
    min_confidence: float | None = None,
) -> LabelSet:
    """Every row of a source that has a box, labelled or not. `blanks` are the images with none."""
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise InputError(f"a confidence lies between 0 and 1, not at {min_confidence}")
    options = ReadOptions(True, encoding, None, parse_roles(columns), min_confidence)
    found = _Reading(LabelSetBuilder(keep_unlabelled=True), options).read(source)
    boxes = [row for row in found.rows if row.box or row.area]
    if not boxes:
        cause = next((p.reason for p in found.problems if "no box" not in p.reason), None)
        cause = cause or (f"read as {found.reading}" if found.blanks else None)
        hint = cause or "a table needs the columns xmin, ymin, xmax and ymax"
        raise InputError(f"{source}: there is no box in it ({hint})")
    # An image whose box cannot be read is not known to be empty.
    taken = {row.path for row in boxes} | {problem.path for problem in found.problems}
    blanks = {row.path: row for row in (*found.rows, *found.blanks) if row.path not in taken}
    return replace(found, rows=boxes, blanks=list(blanks.values()))


def unvalidated_images(folder: Path) -> set[str]:
    """Of an export from EcoTaxa, which also sorts predicted images into their taxon's folder."""
    reading, tables = _Reading(LabelSetBuilder(), ReadOptions()), folder.glob("*.tsv")
    # Any bytes will do, since only the paths and the statuses matter.
    reading.read_archive(folder, sorted(filter(ecotaxa.is_table, tables)), "latin_1")
    return {row.path for row in reading.builder.finish("").blanks}


def is_part_of(source: Path, file: Path) -> bool:
    """Whether reading the source can read this file, other than by its own name."""
    folder = source if source.is_dir() else source.parent
    if file.name in camtrap.FILES and (source.is_dir() or source.name in camtrap.FILES):
        return file.parent == folder
    is_tree = source.is_dir() or source.suffix.lower() in yolo.DESCRIPTIONS
    is_read = file.suffix.lower() in (".xml", ".txt") or file.name in _FILES_OF_A_FOLDER
    is_read |= ecotaxa.is_table(file)
    return is_tree and is_read and file.is_relative_to(folder)


@dataclass
class _Reading:
    builder: LabelSetBuilder
    options: ReadOptions

    @collector_paused()
    def read(self, source: Path) -> LabelSet:
        if source.name == camtrap.DESCRIPTOR and source.with_name(camtrap.OBSERVATIONS).is_file():
            source = source.with_name(camtrap.OBSERVATIONS)
        if inner := next(filter(Path.is_file, (source / x for x in _FILES_OF_A_FOLDER)), None):
            source = inner
            self.builder.describe(f"its {inner.name}")
        with naming(source):
            if source.is_dir():
                self._read_folder(source)
            else:
                self._read_file(read_bytes(source), source)
        return self.builder.finish(source.name)

    def read_sheets(self, sheets: list[Sheet], folder: Path | None) -> None:
        """A tool's own table, unless the user says what its columns are."""
        builder, options, first = self.builder, self.options, sheets[0]
        headings = set(map(heading, first.header.cells))
        totals = [kind for kind, its in _TABLES_OF_TOTALS.items() if its <= headings]
        if is_summary(first.header.cells):
            titles = first.header.cells
            rows = [(first.place(n), dict(zip(titles, x, strict=False))) for n, x in first.rows()]
            read_summary(rows, builder, options)
        elif totals and "path" not in options.roles:
            raise InputError(f"a table of {totals[0]} names no images, so it labels none")
        elif ecotaxa.is_ecotaxa(first):
            ecotaxa.read_ecotaxa(first, builder, options, ecotaxa.homonyms([first]))
        elif "tags" in options.roles:
            read_tables(sheets, builder, options)
        elif headings >= _CLUSTER_HEADINGS and not builder.keep_unlabelled:
            if "tags" not in headings:
                raise InputError(
                    "the names of clusters are fewtag's proposals, which are no labels. Put your "
                    "own in a new column 'tags' or, if you have checked every row, pass "
                    "--columns tags=name"
                )
            read_tables(
                sheets, builder, replace(options, roles={**options.roles, "tags": ["tags"]})
            )
        elif folder and camtrap.is_observations(first):
            camtrap.read_camtrap(first, folder, builder, options.encoding)
        elif wildlife_insights.is_wildlife_insights(first):
            wildlife_insights.read_wildlife_insights(first, builder)
        else:
            read_tables(sheets, builder, options)

    def read_archive(self, folder: Path, tables: list[Path], encoding: str | None) -> None:
        """EcoTaxa's tables, in or below the folder."""

        def sheet_of(table: Path) -> Sheet:
            return sheet_from_text(decode_text(read_bytes(folder / table), encoding))

        tables, shared = [table.relative_to(folder) for table in tables], set[str]()
        with suppress(InputError):  # It is raised below, with the table's name.
            shared = ecotaxa.homonyms(map(sheet_of, tables))
        for table in tables:
            with naming(table):
                subfolder = "/".join(table.parts[:-1])
                ecotaxa.read_ecotaxa(sheet_of(table), self.builder, self.options, shared, subfolder)

    def _read_folder(self, folder: Path) -> None:
        builder, options = self.builder, self.options
        if tables := list(filter(ecotaxa.is_table, files_under(folder, ".tsv"))):
            self.read_archive(folder, tables, options.encoding)
            return
        voc = list(parsed_files(files_under(folder, ".xml"), folder, parse_voc, builder))
        texts = [] if voc else yolo.label_files(folder)
        filled = [read_bytes(path) for path in islice((p for p in texts if p.stat().st_size), 20)]
        if voc:
            add_voc_files(voc, builder, regions=options.regions)
        elif texts and 2 * sum(map(yolo.is_yolo, filled)) >= len(filled):
            yolo.read_yolo(texts, folder, builder, options)
        elif texts:
            read_captions(texts, folder, builder, options)
        else:
            inner = [x for name in _FILES_OF_A_FOLDER for x in sorted(folder.glob(f"*/{name}"))]
            hint = "to take tags from the names of folders, use --labels folders"
            hint = f"name each one, as in --labels {inner[0]}" if inner else hint
            hint = next(map(": ".join, builder.finish("").problems), hint)
            raise InputError(f"no VOC, YOLO, caption or EcoTaxa file in this folder ({hint})")

    def _read_file(self, data: bytes, path: Path) -> None:
        builder, options = self.builder, self.options
        named = [title for role in ("path", "tags") for title in options.roles.get(role, ())]
        if is_workbook(data):
            self.read_sheets(sheets_from_workbook(data, named), path.parent)
            return
        text = decode_text(data, options.encoding)
        if not text or text.isspace():
            raise InputError("the file is empty")
        if not (options.encoding or text.isascii()) and len(text) == len(data):
            builder.remarks.append("it is read as cp1252; if names look wrong, pass --encoding")
        if path.suffix.lower() in yolo.DESCRIPTIONS:
            yolo.read_yolo(yolo.label_files(path.parent), path.parent, builder, options, path)
        elif is_json(text) or path.suffix.lower() in (".json", ".jsonl"):
            read_json(text, builder, options)
        elif _XML.match(text) and is_cvat(root := parse_xml(data)):
            read_cvat(root, builder, regions=options.regions)
        elif _XML.match(text):
            file = image_of_file(path, path.parent), parse_voc(data, path.name)
            add_voc_files([file], builder, regions=options.regions)
        elif is_apascal(text):
            read_apascal(text, builder)
        elif yolo.is_yolo(data[:10_000]):
            yolo.read_yolo([path], path.parent, builder, options)
        else:
            self.read_sheets([sheet_from_text(text, named)], path.parent)
