"""A new export over an earlier one: a three-way merge, in which a person's edits win.

Beside its tables, a package has a record with a checksum of each cell that fewtag made. A cell
that differs was edited, a row that is not recorded was added, and a recorded row that is missing
was deleted. The record holds no text of the tables, so what a person deletes is gone.
"""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from fewtag.formats.read.annotations.camtrap import OWN_ID
from fewtag.formats.write.camtrap.descriptor import with_changes
from fewtag.formats.write.camtrap.package import (
    ID_COLUMNS,
    RECORD,
    DataPackage,
    Entry,
    blank_row,
    parse_time,
)
from fewtag.formats.write.events import Capture

_LEFT_BLANK = {
    "media": ("captureMethod", "exifData", "favorite", "mediaComments"),
    "observations": (
        *("cameraSetupType", "count", "lifeStage", "sex", "behavior", "individualID"),
        *("individualPositionRadius", "individualPositionAngle", "individualSpeed"),
        *("bboxX", "bboxY", "bboxWidth", "bboxHeight", "classificationTimestamp"),
        *("observationTags", "observationComments"),
    ),
}
"""The standard's columns that fewtag never fills."""
_TIMES = ("deploymentStart", "deploymentEnd", "timestamp", "eventStart", "eventEnd")


class Row(NamedTuple):
    """A row of the earlier export, as it is now."""

    cells: Entry
    edits: Entry
    """The cells that a person changed. Of an added row, all that are filled."""
    is_added: bool = False

    @property
    def unedited(self) -> Entry:
        return self.cells | dict.fromkeys(self.edits, "")


class Revision:
    """The package in `folder`, table by table on its way to the next version."""

    def __init__(self, folder: Path, source: DataPackage | None = None) -> None:
        self.source, self._old = source, DataPackage.read(folder)
        self._record: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._record = dict(json.loads((folder / RECORD).read_bytes()))
        self.pictures: dict[str, str] = self._record.get("pictures", {})
        """The digest of each medium's pixels, by which it is known after a rename."""
        self.at_risk = {x for x in ID_COLUMNS if self._old.tables[x] and not self._record}
        """The tables with edits that the next version may lack, and that so need a backup."""
        self.earlier = {table: dict(self._compared(table)) for table in ID_COLUMNS}
        self.tables: dict[str, list[Entry]] = {}
        self._made: dict[str, Any] = {}

    @property
    def has_record(self) -> bool:
        return bool(self._record)

    def merge(self, table: str, made: Iterable[Entry]) -> list[Entry]:
        """The rows that fewtag makes now, with a person's edits, in the person's order."""
        new = dict(_keyed(table, made))
        columns = list(dict.fromkeys(chain(*new.values())))
        sums = {key: [_checksum(row.get(x, "")) for x in columns] for key, row in new.items()}
        self._made[table] = {"columns": columns, "rows": sums}
        rows, blank = [], blank_row(table)
        for key, row in self.earlier[table].items():
            if key in new or row.is_added:
                rows.append(dict.fromkeys(row.cells, "") | new.pop(key, {}) | row.edits)
            elif row.edits:
                self.at_risk.add(table)
        # An emptied or missing file is made afresh.
        deleted = self._record.get(table, {}).get("rows", ()) if self.earlier[table] else ()
        self.tables[table] = rows + [blank | row for key, row in new.items() if key not in deleted]
        return self.tables[table]

    def captures(self) -> Iterator[tuple[str, Capture]]:
        """Each medium's id and capture. One that is published at a URL goes by its name."""
        for row in self.tables["media"]:
            path, moment = row["filePath"], parse_time(row["timestamp"])
            path = row["fileName"] or path if "://" in path else path
            yield row["mediaID"], Capture(path, row["deploymentID"], moment, moment)

    def package(self) -> DataPackage:
        stated = self._old.descriptor
        if self.source:
            stated = with_changes(stated, self._record.get("source", {}), self.source.descriptor)
        before, now = (
            {row["scientificName"] for row in tables["observations"]}
            for tables in (self._old.tables, self.tables)
        )
        # A taxon that is only a name goes with its last observation.
        gone = [{"scientificName": name} for name in before - now]
        stated = stated | {"taxonomic": [x for x in stated.get("taxonomic", ()) if x not in gone]}
        tables = {table: self.tables[table] for table in ID_COLUMNS}
        return DataPackage(stated, tables, (self.source or self._old).folder)

    def record(self) -> dict[str, Any]:
        source = self.source.descriptor if self.source else {}
        return {"pictures": self.pictures, "source": source, **self._made}

    def _compared(self, table: str) -> Iterator[tuple[str, Row]]:
        recorded = self._record.get(table, {"columns": (), "rows": {}})
        times = set() if self._record else _observed_times(self._old)
        for key, cells in _keyed(table, self._old.tables[table]):
            if key in recorded["rows"]:
                sums = dict(zip(recorded["columns"], recorded["rows"][key], strict=False))
                edits = {x: cell for x, cell in cells.items() if _checksum(cell) != sums.get(x, 0)}
                # A time such as 6/5/2024 is a spreadsheet's doing, and ambiguous.
                for column in [x for x in _TIMES if x in edits and not _iso_time(edits[x])]:
                    del edits[column]
                    self.at_risk.add(table)
                yield key, Row(cells, edits)
            elif not self._record and (table == "deployments" or _is_own(key)):
                yield key, Row(cells, _likely_edits(table, cells, times))
            else:
                yield key, Row(cells, {x: cell for x, cell in cells.items() if cell}, True)


def _keyed(table: str, rows: Iterable[Entry]) -> Iterator[tuple[str, Entry]]:
    """Rows by their id. A row that a person copied, id and all, gets a key of its own."""
    seen = Counter[str]()
    for row in rows:
        seen[name := row[ID_COLUMNS[table]]] += 1
        yield name if seen[name] == 1 else f"{name}\n{seen[name]}", row


def _is_own(key: str) -> bool:
    return key.startswith(OWN_ID) and "\n" not in key


def _checksum(cell: str) -> int:
    """It is the same after a spreadsheet has respelled `true`, `0.5` or a time. A blank gives 0."""
    if cell[:1].isdigit():
        try:
            cell = repr(float(cell.replace(",", ".")))
        except ValueError:
            cell = _iso_time(cell) or cell
    return zlib.crc32((cell.lower() if cell in ("TRUE", "FALSE") else cell).encode())


def _iso_time(cell: str) -> str:
    with suppress(ValueError):
        return datetime.fromisoformat(cell).isoformat()
    return ""


def _observed_times(package: DataPackage) -> set[str]:
    return {row[x] for row in package.tables["observations"] for x in ("eventStart", "eventEnd")}


def _likely_edits(table: str, cells: Entry, times: set[str]) -> Entry:
    """Without a record, as in a package of fewtag 0.1: the cells that fewtag would not write."""
    if table == "deployments":
        own = {"", cells["deploymentID"], *times}
        return {x: cell for x, cell in cells.items() if cell not in own}
    own = blank_row(table).keys() - _LEFT_BLANK[table] - {"filePublic"}
    return {x: cell for x, cell in cells.items() if x not in own and cell not in ("", "false")}
