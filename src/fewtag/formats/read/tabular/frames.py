"""Labels that a program holds, as a DataFrame or a dict, laid out as a table's rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw

from fewtag.core.errors import InputError
from fewtag.formats.read.tabular import headings

Table = tuple[Sequence[object], Iterable[Sequence[object]]]
"""A header, and rows."""


def table_of(labels: Any) -> Table:
    """What the labels would be as a CSV file."""
    if isinstance(labels, Mapping):
        return _of_columns(labels) if _holds_columns(labels) else _of_images(labels)
    try:
        frame = nw.from_native(labels, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("two columns of the table have the same name") from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"labels are a file, a DataFrame or a dict, and not a {type(labels).__name__}"
        )
    index = nw.maybe_get_index(frame)
    if index is not None and index.dtype.kind not in "iu":
        names = [name or "" for name in index.names]
        keys = (key if isinstance(key, tuple) else (key,) for key in index)
        rows = [(*key, *row) for key, row in zip(keys, frame.rows(), strict=True)]
        return [*names, *frame.columns], rows
    return frame.columns, frame.rows()


def _holds_columns(labels: Mapping[Any, Any]) -> bool:
    """Whether the keys are headings, as in `{"path": [...], "tags": [...]}`, and not images."""
    if any(isinstance(x, str | Mapping) or not isinstance(x, Collection) for x in labels.values()):
        return False
    return any(
        headings.heading(str(key)) in headings.PATH + headings.VAGUE_PATH
        or any(headings.is_image_name(str(cell)) for cell in list(column)[:1])
        for key, column in labels.items()
    )


def _of_columns(columns: Mapping[Any, Any]) -> Table:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{key} has {len(column)}" for key, column in columns.items())
        raise InputError(f"the columns differ in length: {lengths}")
    return list(columns), zip(*columns.values(), strict=True)


def _of_images(labels: Mapping[Any, Any]) -> Table:
    """Each image has its tags, or else a dict of yeses and noes."""
    answering = [isinstance(value, Mapping) for value in labels.values()]
    if not any(answering):
        return ["path", "tags"], labels.items()
    if not all(answering):
        raise InputError("give every image a list of tags, or every image a dict of answers")
    return ["path", "tag", "answer"], [
        (path, [tag], "unknown" if answer is None else answer)
        for path, answers in labels.items()
        for tag, answer in answers.items()
    ]
