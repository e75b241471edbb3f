"""The files of a package: three tables and a descriptor."""

import csv
import hashlib
import json
import shutil
from collections.abc import Container, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

from fewtag.core.errors import InputError
from fewtag.formats.read.annotations.camtrap import OWN_ID
from fewtag.formats.read.refusals import naming
from fewtag.formats.read.tabular.headings import heading
from fewtag.formats.read.tabular.sheets import sheet_from_text
from fewtag.formats.read.text import decode_text, read_bytes
from fewtag.formats.write.camtrap.descriptor import (
    SOURCE,
    checked,
    describe,
    lacking_keys,
    position,
)
from fewtag.formats.write.outputs import open_output
from fewtag.images.zones import has_zone, without_zone

Entry = dict[str, str]

_COLUMNS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight
        cameraDepth cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType
        habitat deploymentGroups deploymentTags deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName
        fileMediatype exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd
        observationLevel observationType cameraSetupType scientificName count lifeStage sex behavior
        individualID individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY
        bboxWidth bboxHeight classificationMethod classifiedBy classificationTimestamp
        classificationProbability observationTags observationComments""",
}
ID_COLUMNS = {"deployments": "deploymentID", "media": "mediaID", "observations": "observationID"}
_NEEDED = ID_COLUMNS | {"observations": "observationLevel"}
RECORD = ".fewtag-record.json"
_DESCRIPTOR = "datapackage.json"
PACKAGE_FILES = (*(f"{name}.csv" for name in _COLUMNS), _DESCRIPTOR)
_MISSING = ("NA", "NaN", "nan")


@dataclass
class DataPackage:
    descriptor: dict[str, Any]
    tables: dict[str, list[Entry]]
    folder: Path
    """Where it was read from."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        """A file that is missing counts as empty."""
        tables = {name: _read_table(folder / f"{name}.csv") for name in _COLUMNS}
        if not (folder / _DESCRIPTOR).exists():
            return cls({}, tables, folder)
        try:
            descriptor = checked(json.loads(decode_text(read_bytes(folder / _DESCRIPTOR), None)))
        except ValueError as error:
            raise InputError(f"{folder / _DESCRIPTOR} cannot be read: {error}") from None
        return cls(descriptor, tables, folder)

    @property
    def is_fewtags(self) -> bool:
        has_record = bool(self.descriptor) and (self.folder / RECORD).exists()
        return has_record or SOURCE in self.descriptor.get("sources", ())

    def write(self, folder: Path, record: Mapping[str, Any]) -> None:
        """No file is replaced until all have been drafted, so that `record` fits the tables."""
        folder.mkdir(exist_ok=True)
        descriptor = describe(self.descriptor, self.tables)
        for resource in descriptor["resources"]:
            name = str(resource.get("path"))
            is_extra = (
                name not in PACKAGE_FILES and is_allowed_path(name) and Path(name).name == name
            )
            if is_extra and (self.folder / name).is_file() and not (folder / name).exists():
                shutil.copyfile(self.folder / name, folder / name)
        with ExitStack() as drafts:
            file = drafts.enter_context(open_output(folder / RECORD))
            file.write(json.dumps(record, separators=(",", ":")))
            for name, rows in self.tables.items():
                columns = dict.fromkeys(chain(_COLUMNS[name].split(), *rows))
                file = drafts.enter_context(open_output(folder / f"{name}.csv"))
                table = csv.DictWriter(file, list(columns), lineterminator="\n")
                table.writeheader()
                table.writerows(rows)
            # The last draft is put in place first, and marks the folder as fewtag's.
            file = drafts.enter_context(open_output(folder / _DESCRIPTOR))
            file.write(json.dumps(descriptor, indent=2, ensure_ascii=False) + "\n")

    def lacking(self) -> list[str]:
        """What the standard requires, and only a person knows."""
        lacks = []
        if not all(has_zone(parse_time(row["timestamp"])) for row in self.tables["media"]):
            lacks.append("the cameras' time zone, with --timezone")
        if not all(map(position, self.tables["deployments"])):
            lacks.append("each camera's latitude and longitude in deployments.csv")
        if keys := lacking_keys(self.descriptor):
            lacks.append(f"{', '.join(keys)} in {_DESCRIPTOR}")
        return lacks


def is_allowed_path(path: str) -> bool:
    """As a `filePath`. The standard forbids whatever might lead out of the package."""
    return not path.startswith((".", "~")) and ".." not in path


def _read_table(path: Path) -> list[Entry]:
    """With every column of the standard."""
    if not path.exists():
        return []
    columns = {heading(name): name for name in _COLUMNS[path.stem].split()}
    needed = _NEEDED[path.stem]
    with naming(path):
        sheet = sheet_from_text(decode_text(read_bytes(path), None), [*columns.values()])
        titles = [columns.get(heading(title), title.strip()) for title in sheet.header.cells]
        if needed not in titles:
            raise InputError(f"it has no column {needed}, as it would in Camtrap DP 1.0")
        rows = [[cell.strip() for cell in cells] for _, cells in sheet.rows()]
    # Cells under no heading, or under a repeated one, are a person's too.
    titles += [""] * (max(map(len, rows), default=0) - len(titles))
    used = [n for n, title in enumerate(titles) if title or any(any(x[n : n + 1]) for x in rows)]
    names = {n: titles[n] if titles[n] not in ("", *titles[:n]) else f"column{n + 1}" for n in used}
    blank = blank_row(path.stem)
    return [
        blank
        | {
            names[n]: "" if cell in _MISSING and names[n] in blank else cell
            for n, cell in enumerate(cells)
            if n in names
        }
        for cells in rows
    ]


def blank_row(table: str) -> Entry:
    return dict.fromkeys(_COLUMNS[table].split(), "")


def own_id(*parts: str) -> str:
    """The same in every export."""
    return OWN_ID + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def unused(name: str, taken: Container[str]) -> str:
    """`name`, or else `name-2` and so on."""
    return next(x for x in chain([name], (f"{name}-{n}" for n in count(2))) if x not in taken)


def time_text(moment: datetime) -> str:
    """The standard requires an offset. Where none is known, none is invented."""
    moment = moment if has_zone(moment) else moment.replace(tzinfo=None)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"the Camtrap DP package has '{text}', which is no ISO 8601 time"
        ) from None
    return moment if moment.tzinfo else without_zone(moment)
