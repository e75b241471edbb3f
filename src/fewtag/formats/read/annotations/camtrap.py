"""Camtrap DP: observations.csv, joined to the media.csv beside it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.core.tags import tag_key
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, naming, quoted
from fewtag.formats.read.tabular.cells import NO_SPECIES, unguard
from fewtag.formats.read.tabular.headings import heading
from fewtag.formats.read.tabular.sheets import Sheet, sheet_from_text
from fewtag.formats.read.text import decode_text, read_bytes

FILES = OBSERVATIONS, MEDIA, DESCRIPTOR = "observations.csv", "media.csv", "datapackage.json"
OWN_ID = "fewtag-"
"""Starts the id of every row that fewtag writes."""

Fields = defaultdict[str, str]


class _Medium(NamedTuple):
    path: str
    deployment: str
    timestamp: str
    sequence: str
    """Before version 1.0, events were sequences, and `media.csv` named each image's."""


def is_observations(sheet: Sheet) -> bool:
    names = set(map(heading, sheet.header.cells))
    return "observationtype" in names and not names.isdisjoint(("mediaid", "sequenceid"))


def read_camtrap(
    sheet: Sheet, folder: Path, builder: LabelSetBuilder, encoding: str | None
) -> None:
    """An image takes its own observations or, if it has none, those of its event."""
    builder.describe("Camtrap DP, with tags in 'scientificName'")
    builder.whole_vocabulary = True
    media = _read_media(folder / MEDIA, encoding)
    shared_paths = {path for path, n in Counter(m.path for m in media.values()).items() if n > 1}
    observed = {x["mediaid"] for _, x in sheet.records() if not _is_guess(x)}
    others = [medium for key, medium in media.items() if key not in observed]
    sequences = defaultdict(list)
    for medium in others:
        sequences[medium.sequence].append(medium.path)
    timelines = _timelines([medium for medium in others if not medium.sequence])
    for place, fields in sheet.records():
        if _is_guess(fields):
            builder.skip_predictions()
            continue
        key, sequence = fields["mediaid"], fields["sequenceid"]
        # fewtag's own event rows only repeat its image rows, so they are skipped. The exception
        # is a guess (it has a probability) that a person has since marked as their own.
        if _is_fewtags(fields) and not key and not fields["classificationprobability"]:
            continue
        path = media[key].path if key in media else ""
        try:
            if key and not path:
                raise RowError(f"{MEDIA} has no file for its mediaID {quoted(key)}")
            tags = _tags(fields, builder.familiar_keys)
            if key or sequence:
                paths = [path] if key else sequences[sequence]
            else:
                paths = _images_of_event(fields, timelines)
            if not paths:
                raise RowError(
                    "every image of this event has observations of its own, or it has none"
                )
        except RowError as error:
            builder.leave_out(path or f"event {fields['eventid'] or sequence}", place, error)
            if path:
                builder.add_blank(LabelRow(path, {}, place=place))
            continue
        for path in paths:
            if path in shared_paths:
                builder.leave_out(path, place, f"{MEDIA} has several images of this name")
            else:
                row = LabelRow(path, builder.yeses(tags, place), None, place, none_apply=not tags)
                if _is_fewtags(fields):
                    # Like every export of fewtag's, it holds a person's yeses without the noes.
                    is_answer = not fields["classificationprobability"]
                    row = replace(row, partial=bool(tags), exported=is_answer)
                builder.add(row)


def _read_media(path: Path, encoding: str | None) -> dict[str, _Medium]:
    if not path.is_file():
        raise InputError(f"these Camtrap DP observations need their {MEDIA} beside them")
    with naming(Path(MEDIA)):
        records = sheet_from_text(decode_text(read_bytes(path), encoding)).records()
        return {
            fields["mediaid"]: _Medium(
                _path(fields), fields["deploymentid"], fields["timestamp"], fields["sequenceid"]
            )
            for _, fields in records
            if _path(fields)
        }


def _path(fields: Fields) -> str:
    """A file that is published at a URL is looked for under its name."""
    path = fields["filepath"]
    return fields["filename"] or path if "://" in path or not path else path


def _is_guess(fields: Fields) -> bool:
    """A row that fewtag wrote counts as a guess unless its method is still "human"."""
    method = fields["classificationmethod"].casefold()
    return method == "machine" or (_is_fewtags(fields) and method != "human")


def _is_fewtags(fields: Fields) -> bool:
    return fields["observationid"].startswith(OWN_ID)


def _tags(fields: Fields, familiar: set[str]) -> list[str]:
    """No tag for a blank image, which is a negative."""
    kind, name = fields["observationtype"].casefold(), unguard(fields["scientificname"])
    if kind == "blank" or tag_key(name) in NO_SPECIES:
        return []
    if kind == "human" and tag_key(name) not in familiar:
        name = next((word for word in ("human", "person") if word in familiar), name)
    if kind in ("animal", "human", "vehicle") and name:
        return [name]
    if kind in ("human", "vehicle"):
        return [kind]
    raise RowError(f"an observation of type {quoted(kind)} without a species is no label")


def _timelines(media: list[_Medium]) -> dict[str, list[tuple[datetime, str]]]:
    timelines = defaultdict(list)
    for medium in media:
        try:
            timelines[medium.deployment].append((_moment(medium.timestamp), medium.path))
        except RowError as error:
            raise InputError(f"{MEDIA}: {medium.path}: {error}") from error
    return {deployment: sorted(timeline) for deployment, timeline in timelines.items()}


def _images_of_event(fields: Fields, timelines: dict[str, list[tuple[datetime, str]]]) -> list[str]:
    timeline = timelines.get(fields["deploymentid"], [])
    first = bisect_left(timeline, _moment(fields["eventstart"]), key=lambda entry: entry[0])
    end = bisect_right(timeline, _moment(fields["eventend"]), key=lambda entry: entry[0])
    return [path for _, path in timeline[first:end]]


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise RowError(f"{quoted(text)} is not an ISO 8601 time") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
