"""Rebuilding Label Studio's tasks from its CSV, TSV or JSON-MIN, which have a row an annotation."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from fewtag.core.errors import InputError
from fewtag.core.wording import listed
from fewtag.formats.read.annotations.json_values import Record
from fewtag.formats.read.annotations.label_studio import GIVEN
from fewtag.formats.read.options import columns_flag
from fewtag.formats.read.refusals import MissingColumnError, quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import ANSWER_WORDS

_OWN_FIELDS = {
    *("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"),
    *("history", "reviews", "comments", "comment_count", "unsure", GIVEN),
}


def is_summary(names: Iterable[str]) -> bool:
    return {"annotationid", "leadtime"} <= set(map(headings.heading, names))


def tasks_of_rows(
    rows: Sequence[tuple[str, Record]], roles: Mapping[str, Sequence[str]]
) -> tuple[list[tuple[str, object]], list[str]]:
    """The tasks with their places, and the fields that hold annotations."""
    rows = [(place, {k: _decoded(v) for k, v in row.items() if v != ""}) for place, row in rows]
    controls = list(roles.get("tags") or _controls([row for _, row in rows]))
    fields = {key for _, row in rows for key in row}
    if missing := [key for key in (*controls, *roles.get("path", ())) if key not in fields]:
        raise MissingColumnError(f"--columns names {quoted(missing[0])}, which no row fills")
    tasks: dict[str, tuple[str, Record]] = {}
    for place, row in rows:
        data = {key: value for key, value in row.items() if key not in controls}
        if "path" in roles:
            data["image"] = row.get(roles["path"][0])
        task: Record = {"data": data, "annotations": []}
        task = tasks.setdefault(str(row.get("id", place)), (place, task))[1]
        if row.get("annotation_id"):
            results = [result for key in controls for result in _results(key, row.get(key))]
            task["annotations"].append({"result": results, "lead_time": row.get("lead_time")})
    return list(tasks.values()), controls


def _controls(rows: list[Record]) -> list[str]:
    """The fields that hold annotations. A single choice is plain text, and so looks like data."""
    data = {key for row in rows if not row.get("annotation_id") for key in row}
    values: dict[str, list[object]] = {}
    for row in rows:
        for key in row.keys() - _OWN_FIELDS - data:
            values.setdefault(key, []).append(row[key])
    sure, possible = list[str](), list[str]()
    for key in sorted(values):
        texts = [value for value in values[key] if isinstance(value, str)]
        if any(map(headings.is_image_name, texts)) or headings.heading(key) in headings.PATH:
            continue
        is_question = bool(texts) and all(text.casefold() in ANSWER_WORDS for text in texts)
        if is_question or any(isinstance(value, dict | list) for value in values[key]):
            sure.append(key)
        elif texts and not headings.is_bookkeeping(key):
            (sure if headings.ends_like_tags(key) or "choice" in key else possible).append(key)
    if possible and len(sure + possible) > 1:
        raise InputError(
            f"{listed(list(map(quoted, possible)))} may be choices, or the tasks' own data; name "
            f"the choices, as in {columns_flag(*(('tags', key) for key in sure + possible))}"
        )
    return sure + possible


def _decoded(value: object) -> object:
    if isinstance(value, str) and value[:1] in "[{":
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _results(control: str, cell: object) -> list[Record]:
    entries = cell if isinstance(cell, list) else [] if cell is None else [cell]
    values = (entry if isinstance(entry, dict) else {"choices": [entry]} for entry in entries)
    sizes = ("original_width", "original_height")
    return [
        {"from_name": control, "value": value, **{key: value.get(key) for key in sizes}}
        for value in values
    ]
