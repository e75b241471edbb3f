"""The contact sheet of `discover`: each cluster's most and least typical pictures."""

from collections.abc import Sequence
from pathlib import Path

from fewtag.core.records import Problem
from fewtag.pipeline.discovering import Member
from fewtag.project.workspace import Workspace
from fewtag.report.writing import small_pictures, write_page

_TYPICAL, _UNTYPICAL = 16, 8
_MOST_PICTURES = 2400


def write_contact_sheet(
    workspace: Workspace, clusters: Sequence[list[Member]], skipped: Sequence[Problem], path: Path
) -> None:
    each = max(_MOST_PICTURES // max(len(clusters), 1), 1)
    shown = [(x, x[:_TYPICAL][:each], x[_TYPICAL:][-_UNTYPICAL:][:each]) for x in clusters]
    wanted = {(x.path, x.box, None) for _, first, last in shown for x in (*first, *last)}
    values = {"total": sum(map(len, clusters)), "pictures": small_pictures(workspace, wanted)}
    write_page(workspace, "clusters.html", path, clusters=shown, skipped=skipped, **values)
