"""Labels in JSON: a tool's own format, or a record an image, in a list or one to a line."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from fewtag.core.errors import InputError
from fewtag.core.records import Box, LabelRow
from fewtag.core.wording import listed
from fewtag.formats.read.annotations import json_images, label_studio, label_studio_rows
from fewtag.formats.read.annotations.coco import is_coco, read_coco
from fewtag.formats.read.annotations.json_values import (
    Record,
    as_list,
    as_record,
    as_text,
    is_json_lines,
    numbered_lines,
    parse_json,
)
from fewtag.formats.read.annotations.megadetector import is_megadetector, read_megadetector
from fewtag.formats.read.annotations.objects import is_a_guess
from fewtag.formats.read.boxes import box_from_corners, stated_size
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ReadOptions
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import (
    ANSWER_WORDS,
    MODEL,
    TagSplitter,
    answer_word,
    without_markers,
)
from fewtag.formats.read.tabular.sheets import sheet_from_rows
from fewtag.formats.read.tabular.tables import read_tables

Records = list[tuple[str, Record]]

_heading = lru_cache(256)(headings.heading)
_PATH_KEYS, _TAG_KEYS = headings.PATH + headings.VAGUE_PATH, headings.TAGS + headings.VAGUE_TAGS
_UNKNOWN_FORMAT = "JSON, but not COCO or another known format, nor records with 'path' and 'tags'"


def read_json(text: str, builder: LabelSetBuilder, options: ReadOptions) -> None:
    if is_json_lines(text):
        _read_records(_parsed_lines(text, builder), builder, options)
        return
    document = parse_json(text)
    try:
        if is_megadetector(document):
            read_megadetector(document, builder, options)
        elif is_coco(document):
            read_coco(document, builder, regions=options.regions)
        elif json_images.is_fiftyone(document):
            json_images.read_fiftyone(document, builder, regions=options.regions)
        else:
            entries = enumerate(_entries(document), 1)
            _read_records(((f"record {n}", entry) for n, entry in entries), builder, options)
    except RowError as error:
        raise InputError(str(error)) from error


def read_summary(rows: Records, builder: LabelSetBuilder, options: ReadOptions) -> None:
    """Label Studio's CSV or JSON-MIN."""
    tasks, controls = label_studio_rows.tasks_of_rows(rows, options.roles)
    builder.describe(
        f"Label Studio, with tags in {listed(list(map(quoted, controls))) or 'no field'}"
    )
    label_studio.read_tasks(tasks, builder, regions=options.regions)


def _entries(document: object) -> list[object]:
    if isinstance(document, dict) and document and all(map(headings.is_image_name, document)):
        return [{"path": path, "tags": tags} for path, tags in document.items()]
    return document if isinstance(document, list) else [document]


def _parsed_lines(text: str, builder: LabelSetBuilder) -> Iterator[tuple[str, object]]:
    for number, line in numbered_lines(text):
        try:
            record = parse_json(line)
        except InputError as error:
            builder.leave_out("", f"line {number}", error)
        else:
            yield f"line {number}", record


def _read_records(
    entries: Iterable[tuple[str, object]], builder: LabelSetBuilder, options: ReadOptions
) -> None:
    records: Records = []
    for place, entry in entries:
        try:
            records.append((place, as_record(entry, "it")))
        except RowError as error:
            builder.leave_out("", place, error)
    if any(label_studio.is_task(record) for _, record in records):
        builder.describe("Label Studio")
        label_studio.read_tasks(records, builder, regions=options.regions)
    elif any(label_studio_rows.is_summary(record) for _, record in records[:100]):
        read_summary(records, builder, options)
    elif any(json_images.has_create_ml_objects(record) for _, record in records):
        json_images.read_create_ml(records, builder, regions=options.regions)
    elif any(_has_nested_tags(record) for _, record in records):
        builder.describe("a record for each image")
        _NestedReader(builder, options.separator).read(records)
    else:
        _read_as_table(records, builder, options)


def _has_nested_tags(record: Record) -> bool:
    """Whether it holds what no table's cell can: answers by tag, or tags with who gave them."""
    tags = _first({_heading(key): value for key, value in record.items()}, _TAG_KEYS)
    nested = tags if isinstance(tags, list) else [tags]
    return any(isinstance(x, dict) for x in nested) or (
        record.get("partial") is True and "answer" not in record
    )


def _read_as_table(records: Records, builder: LabelSetBuilder, options: ReadOptions) -> None:
    """Flat records follow every rule for tables, with their keys as headings."""
    rows = [_flat(record) for _, record in records]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    texts = (value for row in rows[:100] for value in row.values() if isinstance(value, str))
    names_images = any(_heading(key) in _PATH_KEYS for key in keys) or options.roles
    if not keys or not (names_images or any(map(headings.is_image_name, texts))):
        raise InputError(_UNKNOWN_FORMAT)
    cells = ([row.get(key) for key in keys] for row in rows)
    read_tables([sheet_from_rows(keys, cells, lambda n: records[n - 1][0])], builder, options)


def _flat(record: Record) -> Record:
    # Hugging Face nests a detection's classes in `objects`.
    objects = record.get("objects")
    inner = objects if isinstance(objects, dict) else {}
    row = {**record, **{key: inner[key] for key in inner if _heading(key) in _TAG_KEYS}}
    # Only a record about one tag can have an answer beside it.
    has_list = any(isinstance(row[key], list) for key in row if _heading(key) in _TAG_KEYS)
    return {
        key: value
        for key, value in row.items()
        if not (has_list and _heading(key) in headings.ANSWER[1:])
        if not any(isinstance(x, dict | list) for x in (value if isinstance(value, list) else ()))
        if not isinstance(value, dict)
    }


class _NestedReader:
    def __init__(self, builder: LabelSetBuilder, separator: str | None) -> None:
        self._builder = builder
        self._splitter = TagSplitter(separator, builder.familiar_keys)

    def read(self, records: Records) -> None:
        for place, record in records:
            path, fields = "", {_heading(key): value for key, value in record.items()}
            try:
                path = as_text(_first(fields, _PATH_KEYS), "its 'path'")
                self._read_record(fields, path, place)
            except RowError as error:
                self._builder.leave_out(path, place, error)

    def _read_record(self, fields: Record, path: str, place: str) -> None:
        if fields.get("partial") is True:
            self._builder.take_yeses_alone()
        tags = _first(fields, _TAG_KEYS)
        if fields.get(headings.GIVEN_BY) == MODEL:
            self._builder.skip_predictions()
            tags = None
        answers, none_apply = self._answers(tags, place)
        size = stated_size(fields["width"], fields.get("height")) if "width" in fields else None
        row = LabelRow(path, answers, _box(fields), place, size, none_apply)
        if none_apply or tags == [] or any(value is not None for value in answers.values()):
            self._builder.add(row)
        else:
            self._builder.add_unlabelled(row)

    def _answers(self, tags: object, place: str) -> tuple[dict[str, bool | None], bool]:
        """From a list, from an object of yes and no, or from text as in a table's cell."""
        if isinstance(tags, dict):
            answers = {as_text(tag, "a tag"): _answer(tags[tag], tag) for tag in tags}
            names, _ = without_markers(answers)
            spelled = {self._builder.cover(name, place): answers[name] for name in names}
            _, says_none = without_markers(tag for tag, value in answers.items() if value)
            spelled.pop("", None)
            return spelled, says_none and not any(spelled.values())
        if isinstance(tags, str | int | float):
            names, says_none = self._splitter.split(as_text(tags, "'tags'"))
            return self._builder.yeses(names, place), says_none and not names
        entries = as_list(tags, "'tags'")
        texts = (as_text(tag, "a tag") for tag in entries if not isinstance(tag, dict))
        names, says_none = without_markers(texts)
        for tag in (tag for tag in entries if isinstance(tag, dict)):
            if "given_by" in tag:
                self._builder.take_yeses_alone(exported=True)
            if _is_guess(tag):
                self._builder.skip_predictions()
            else:
                names.append(as_text(tag.get("name", tag.get("label")), "a tag's name"))
        return self._builder.yeses(names, place), says_none and not names


def _is_guess(tag: Record) -> bool:
    if "given_by" in tag:
        return tag["given_by"] == MODEL
    return is_a_guess(_first(tag, headings.CONFIDENCE))


def _first(fields: Record, keys: Iterable[str]) -> object:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _box(fields: Record) -> Box | None:
    for names in headings.CORNERS:
        corners = [fields.get(name) for name in names]
        if None not in corners or (names == Box._fields and corners != [None] * 4):
            return box_from_corners(corners)
    return None


def _answer(value: object, tag: str) -> bool | None:
    word = "" if value is None else answer_word(str(value))
    if word not in ANSWER_WORDS:
        raise RowError(f"{quoted(value)} for {quoted(tag)} is neither yes nor no")
    return ANSWER_WORDS[word]
