"""A Camtrap DP 1.0 package: made from a folder, or an existing one with observations added."""

import csv
import hashlib
import json
import mimetypes
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, Self

from fewtag.core.errors import InputError
from fewtag.core.records import GivenTag
from fewtag.core.tags import leaf
from fewtag.formats.read.refusals import naming
from fewtag.formats.read.tabular.cells import guard
from fewtag.formats.read.tabular.headings import heading
from fewtag.formats.read.tabular.sheets import sheet_from_text
from fewtag.formats.read.text import decode_text, read_bytes
from fewtag.formats.write.camtrap_descriptor import (
    SOURCE,
    checked,
    describe,
    lacking_keys,
    position,
)
from fewtag.formats.write.events import EMPTY, Capture, TrapEvent
from fewtag.formats.write.megadetector import kind_of
from fewtag.formats.write.outputs import open_output
from fewtag.images import kinds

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
_NEEDED = {"deployments": "deploymentID", "media": "mediaID", "observations": "observationLevel"}
_DESCRIPTOR = "datapackage.json"
PACKAGE_FILES = (*(f"{name}.csv" for name in _COLUMNS), _DESCRIPTOR)
_MISSING = ("NA", "NaN", "nan")
_OWN_ID = "fewtag-"
_MEDIA_TYPES = mimetypes.MimeTypes()
"""Python's own table, which is the same on every machine."""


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
        return SOURCE in self.descriptor.get("sources", ())

    def list_media(self, captures: Sequence[Capture]) -> dict[str, str]:
        """Describe these files, and give their ids. What a person has filled in stays."""
        spans = _spans(captures)
        known = {
            row["deploymentID"]: row
            for row in self.tables["deployments"]
            if row["deploymentID"] in spans or not _is_untouched(row)
        }
        for site, (start, end) in spans.items():
            row = known.setdefault(site, {"deploymentID": site, "locationName": site})
            stated = [_moment(row[x]) for x in ("deploymentStart", "deploymentEnd") if row.get(x)]
            row["deploymentStart"] = _text(min([start, *stated]))
            row["deploymentEnd"] = _text(max([end, *stated]))
            for name, degrees in zip(("longitude", "latitude"), position(row) or (), strict=False):
                row[name] = f"{degrees:.12g}"
        earlier = {row["filePath"]: row for row in self.tables["media"]}
        media = [{"filePublic": "false"} | earlier.get(x.path, {}) | _medium(x) for x in captures]
        ids = {"", *(row["mediaID"] for row in media)}
        observations = [
            row
            for row in self.tables["observations"]
            if row["mediaID"] in ids and row["deploymentID"] in known
        ]
        self.tables.update(deployments=list(known.values()), media=media, observations=observations)
        return {row["filePath"]: row["mediaID"] for row in media}

    def listed_media(self) -> Iterable[tuple[str, Capture]]:
        """Each medium's id and capture. One that is published at a URL goes by its name."""
        for row in self.tables["media"]:
            path, moment = row["filePath"], _moment(row["timestamp"])
            path = row["fileName"] or path if "://" in path else path
            yield row["mediaID"], Capture(path, row["deploymentID"], moment, moment)

    def observe(
        self,
        events: Iterable[TrapEvent],
        findings_of: Callable[[str], list[GivenTag]],
        id_of: dict[str, str],
    ) -> None:
        """Add what the package lacks, in place of its unclassified rows and of fewtag's own."""
        earlier = {row["observationID"]: row for row in self.tables["observations"]}
        rows = [
            x for x in self.tables["observations"] if not x["observationID"].startswith(_OWN_ID)
        ]
        of_medium: dict[str, list[Entry]] = defaultdict(list)
        of_site: dict[str, list[tuple[datetime, datetime, Entry]]] = defaultdict(list)
        for row in (row for row in rows if row["observationType"] != "unclassified"):
            if row["observationLevel"] == "media":
                of_medium[row["mediaID"]].append(row)
            else:
                span = _moment(row["eventStart"]), _moment(row["eventEnd"])
                of_site[row["deploymentID"]].append((*span, row))
        added, replaced, spans = [], set(), defaultdict(list)
        for event in events:
            site, event_id = event.captures[0].site, _id(event.captures[0].site, _text(event.start))
            around = [x for x in of_site[site] if x[0] <= event.end and event.start <= x[1]]
            # Observations of events must not overlap, or animals would be counted twice.
            if not around:
                place = _place(site, "", event_id, event.start, event.end)
                added += [_observation(place, finding) for finding in event.findings]
                spans[site].append((event.start, event.end))
            for capture in event.captures:
                medium = id_of[capture.path]
                known = [row for start, end, row in around if start <= capture.start <= end]
                its_event = known[0]["eventID"] if known else event_id
                place = _place(site, medium, its_event, capture.start, capture.end)
                new = [_observation(place, finding) for finding in findings_of(capture.path)]
                added += [row for row in new if _is_news(row, [*known, *of_medium[medium]])]
                replaced.add(medium)

        def is_replaced(row: Entry) -> bool:
            if row["observationType"] != "unclassified" or row["cameraSetupType"]:
                return False
            if row["observationLevel"] == "media":
                return row["mediaID"] in replaced
            first, last = _moment(row["eventStart"]), _moment(row["eventEnd"])
            return any(start <= last and first <= end for start, end in spans[row["deploymentID"]])

        # A person may have given one of fewtag's own a count, or the like.
        added = [earlier.get(row["observationID"], {}) | row for row in added]
        self.tables["observations"] = [*(row for row in rows if not is_replaced(row)), *added]

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        # First, so that a package whose writing was interrupted is known as fewtag's.
        descriptor = describe(self.descriptor, self.tables)
        with open_output(folder / _DESCRIPTOR) as file:
            file.write(json.dumps(descriptor, indent=2, ensure_ascii=False) + "\n")
        for resource in descriptor["resources"]:
            name = str(resource.get("path"))
            is_extra = (
                name not in PACKAGE_FILES and is_allowed_path(name) and Path(name).name == name
            )
            if is_extra and (self.folder / name).is_file() and not (folder / name).exists():
                shutil.copyfile(self.folder / name, folder / name)
        for name, rows in self.tables.items():
            columns = dict.fromkeys(chain(_COLUMNS[name].split(), *rows))
            with open_output(folder / f"{name}.csv") as file:
                table = csv.DictWriter(file, list(columns), lineterminator="\n")
                table.writeheader()
                table.writerows(rows)

    def lacking(self) -> list[str]:
        """What the standard requires, and only a person knows."""
        lacks = []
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
        rows = [zip(titles, map(str.strip, cells), strict=False) for _, cells in sheet.rows()]
    blank = dict.fromkeys(columns.values(), "")
    return [blank | {key: "" if x in _MISSING else x for key, x in row if key} for row in rows]


def _is_untouched(deployment: Entry) -> bool:
    """Whether it holds only what `list_media` wrote, and so can go when its folder does."""
    written = ("deploymentID", "locationName", "deploymentStart", "deploymentEnd")
    return not any(cell for name, cell in deployment.items() if name not in written)


def _spans(captures: Iterable[Capture]) -> dict[str, tuple[datetime, datetime]]:
    spans: dict[str, tuple[datetime, datetime]] = {}
    for _, site, start, end in captures:
        first, last = spans.get(site, (start, end))
        spans[site] = min(first, start), max(last, end)
    return spans


def _medium(capture: Capture) -> Entry:
    path = capture.path
    kind = "video" if kinds.is_clip(path) else "image"
    known = _MEDIA_TYPES.guess_type(f"file.{kinds.extension(path)}")[0] or ""
    return {
        "mediaID": _id(path),
        "deploymentID": capture.site,
        "timestamp": _text(capture.start),
        "filePath": path,
        "fileName": guard(PurePosixPath(path).name),
        "fileMediatype": known if known.startswith(kind) else f"{kind}/{kinds.extension(path)}",
    }


def _place(site: str, medium: str, event: str, start: datetime, end: datetime) -> Entry:
    return {
        "deploymentID": site,
        "mediaID": medium,
        "eventID": event,
        "eventStart": _text(start),
        "eventEnd": _text(end),
        "observationLevel": "media" if medium else "event",
    }


def _observation(place: Entry, finding: GivenTag) -> Entry:
    name, confidence, by_person = finding
    kind = "blank" if name == EMPTY else kind_of(name)
    return {
        **place,
        "observationID": _id(place["mediaID"] or place["eventID"], name),
        "observationType": kind,
        "scientificName": {"animal": guard(leaf(name)), "human": "Homo sapiens"}.get(kind, ""),
        "classificationMethod": "human" if by_person else "machine",
        "classifiedBy": "" if by_person else "fewtag",
        "classificationProbability": "" if by_person else f"{confidence:.6g}",
    }


def _is_news(row: Entry, known: Sequence[Entry]) -> bool:
    """A guess is news where nothing is known, and a person's answer where it is not."""
    if row["classificationMethod"] == "machine":
        return not known
    same = [x for x in known if x["observationType"] == row["observationType"]]
    if row["observationType"] == "animal":
        same = [x for x in same if x["scientificName"].lower() == row["scientificName"].lower()]
    return all(x["classificationMethod"] == "machine" for x in same)


def _id(*parts: str) -> str:
    """The same in every export."""
    return _OWN_ID + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"the Camtrap DP package has '{text}', which is no ISO 8601 time"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
