"""The table of camera-trap events."""

import csv
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fewtag.core.records import UNSURE, GivenTag
from fewtag.formats.read.tabular.cells import MODEL, PERSON, guard, join_tags
from fewtag.formats.write.outputs import open_table

EMPTY = ""
"""The name of the one finding of an image or event in which there is nothing."""


class Capture(NamedTuple):
    """A photo or a clip, with where and when it was taken."""

    path: str
    site: str
    start: datetime
    end: datetime


class TrapEvent(NamedTuple):
    captures: list[Capture]
    """Of one site, in the order of time."""
    findings: list[GivenTag]

    @property
    def start(self) -> datetime:
        return self.captures[0].start

    @property
    def end(self) -> datetime:
        return max(capture.end for capture in self.captures)


def write_events(path: Path, events: Iterable[TrapEvent]) -> None:
    """Times are those of the local clock, without their zone."""
    with open_table(path) as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["site", "event", "start", "end", "files", "tag", "confidence", "given_by"])
        for number, event in enumerate(events, 1):
            times = [f"{moment:%Y-%m-%dT%H:%M:%S}" for moment in (event.start, event.end)]
            shared = [guard(event.captures[0].site), number, *times, len(event.captures)]
            for name, confidence, by_person in event.findings:
                tag = UNSURE if name == UNSURE else join_tags([name])
                table.writerow([*shared, tag, f"{confidence:.6g}", PERSON if by_person else MODEL])
