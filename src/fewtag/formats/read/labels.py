"""Any source of labels, recognised by its content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.records import LabelSet, Problem
from fewtag.formats.read.annotations import camtrap
from fewtag.formats.read.annotations.apascal import is_apascal, read_apascal
from fewtag.formats.read.annotations.json_labels import read_json
from fewtag.formats.read.annotations.json_values import is_json
from fewtag.formats.read.annotations.voc import read_voc_file, read_voc_folder
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.bulk import collector_paused
from fewtag.formats.read.refusals import naming
from fewtag.formats.read.tabular.sheets import sheet_from_text
from fewtag.formats.read.tabular.tables import read_tables
from fewtag.formats.read.tabular.workbooks import is_workbook, sheets_from_workbook
from fewtag.formats.read.text import decode_text, read_bytes

_XML = re.compile(r"\s*<(\?xml|!|annotation)")


def read_labels(
    source: Path,
    *,
    regions: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    tag_names: Sequence[str] = (),
) -> LabelSet:
    """The labelled items of a file, a folder of VOC files or a Camtrap DP package.

    With `regions`, COCO, VOC and Label Studio label their boxes instead of whole images.
    `tag_names` are the tags known beforehand. Raises InputError if nothing can be read.
    """
    return _Reading(LabelSetBuilder(tag_names), regions, encoding, separator).read(source)


def read_regions(source: Path, *, encoding: str | None = None) -> LabelSet:
    """Every row of a source that has a box, labelled or not."""
    found = _Reading(LabelSetBuilder(keep_unlabelled=True), True, encoding, None).read(source)
    found.problems += [
        Problem(row.path, f"{row.place}: it has no box") for row in found.rows if row.box is None
    ]
    found.rows = [row for row in found.rows if row.box is not None]
    if not found.rows:
        cause = next((p.reason for p in found.problems if "no box" not in p.reason), None)
        hint = cause or "a table needs the columns xmin, ymin, xmax and ymax"
        raise InputError(f"{source}: there is no box in it ({hint})")
    return found


@dataclass
class _Reading:
    builder: LabelSetBuilder
    regions: bool
    encoding: str | None
    separator: str | None

    @collector_paused()
    def read(self, source: Path) -> LabelSet:
        package = source.parent if source.name == camtrap.DESCRIPTOR else source
        if (package / camtrap.OBSERVATIONS).is_file():
            source = package / camtrap.OBSERVATIONS
        with naming(source):
            if source.is_dir():
                read_voc_folder(source, self.builder, regions=self.regions)
            else:
                self._read_file(read_bytes(source), source)
        return self.builder.finish(source.name)

    def _read_file(self, data: bytes, path: Path) -> None:
        if is_workbook(data):
            read_tables(sheets_from_workbook(data), self.builder, self.separator)
            return
        text = decode_text(data, self.encoding)
        if not text or text.isspace():
            raise InputError("the file is empty")
        if is_json(text) or path.suffix.lower() in (".json", ".jsonl"):
            read_json(text, self.builder, regions=self.regions, separator=self.separator)
        elif _XML.match(text):
            read_voc_file(data, path, self.builder, regions=self.regions)
        elif is_apascal(text):
            read_apascal(text, self.builder)
        elif camtrap.is_observations(sheet := sheet_from_text(text)):
            camtrap.read_camtrap(sheet, path.parent, self.builder, self.encoding)
        else:
            read_tables([sheet], self.builder, self.separator)
