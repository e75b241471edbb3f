"""Labels in JSON: COCO, Label Studio, or a record an image, in a list or one to a line."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from fewtag.core.errors import InputError
from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.annotations import label_studio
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
from fewtag.formats.read.boxes import box_from_corners, stated_size
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import ANSWER_WORDS, MODEL, TagSplitter, answer_word

_heading = lru_cache(256)(headings.heading)


def read_json(text: str, builder: LabelSetBuilder, *, regions: bool, separator: str | None) -> None:
    records: Iterable[tuple[str, object]]
    if is_json_lines(text):
        records = _parsed_lines(text, builder)
    else:
        document = parse_json(text)
        if is_coco(document):
            read_coco(document, builder, regions=regions)
            return
        entries = document if isinstance(document, list) else [document]
        records = ((f"record {number}", entry) for number, entry in enumerate(entries, 1))
    _RecordReader(builder, regions, separator).read(records)


def _parsed_lines(text: str, builder: LabelSetBuilder) -> Iterator[tuple[str, object]]:
    for number, line in numbered_lines(text):
        try:
            record = parse_json(line)
        except InputError as error:
            builder.leave_out("", f"line {number}", error)
        else:
            yield f"line {number}", record


class _RecordReader:
    def __init__(self, builder: LabelSetBuilder, regions: bool, separator: str | None) -> None:
        self._builder = builder
        self._regions = regions
        self._splitter = TagSplitter(separator, builder.known_keys)
        self._recognised = False

    def read(self, records: Iterable[tuple[str, object]]) -> None:
        for place, entry in records:
            path = ""
            try:
                record = as_record(entry, "it")
                if label_studio.is_task(record):
                    self._recognised = True
                    path = label_studio.image_of(record)
                    label_studio.read_task(
                        record, path, place, self._builder, regions=self._regions
                    )
                elif headings.is_label_studio_summary(map(_heading, record)):
                    raise InputError("this is Label Studio's JSON-MIN; export as JSON instead")
                else:
                    fields = {_heading(key): value for key, value in record.items()}
                    keys = headings.PATH + headings.VAGUE_PATH
                    path = as_text(_first(fields, keys), "its 'path'")
                    self._read_record(fields, path, place)
            except RowError as error:
                self._builder.leave_out(path, place, error)
        if not self._recognised:
            raise InputError(
                "JSON, but not COCO, a Label Studio export, or records with 'path' and 'tags'"
            )

    def _read_record(self, fields: Record, path: str, place: str) -> None:
        keys = headings.TAGS + headings.VAGUE_TAGS
        box = _box(fields)
        self._recognised |= box is not None or any(key in fields for key in keys)
        if fields.get("partial") is True:
            self._builder.take_yeses_alone()
        tags = _first(fields, keys)
        if fields.get(headings.GIVEN_BY) == MODEL:
            self._builder.skip_predictions()
            tags = None
        answers, none_apply = self._answers(tags, place)
        if answers and isinstance(tags, str) and (key := _answer_key(fields)):
            if fields[key] in (None, ""):
                raise RowError("its answer is empty")
            answers = {tag: _answer(fields[key], tag) for tag in answers}
            self._builder.take_answers_from(key)
        size = stated_size(fields["width"], fields.get("height")) if "width" in fields else None
        row = LabelRow(path, answers, box, place, size, none_apply)
        if none_apply or tags == [] or any(value is not None for value in answers.values()):
            self._builder.add(row)
        else:
            self._builder.add_unlabelled(row)

    def _answers(self, tags: object, place: str) -> tuple[dict[str, bool | None], bool]:
        """From a list, from an object of yes and no, or from text as in a table's cell."""
        if isinstance(tags, dict):
            spelled = {self._builder.cover(as_text(t, "a tag"), place): tags[t] for t in tags}
            return {tag: _answer(value, tag) for tag, value in spelled.items() if tag}, False
        if isinstance(tags, str | int | float):
            names, says_none = self._splitter.split(as_text(tags, "'tags'"))
            return self._builder.yeses(names, place), says_none and not names
        names = []
        for tag in as_list(tags, "'tags'"):
            if not isinstance(tag, dict):
                names.append(as_text(tag, "a tag"))
            elif tag.get("given_by") == MODEL:
                self._builder.skip_predictions()
            else:
                names.append(as_text(tag.get("name"), "a tag's name"))
        return self._builder.yeses(names, place), False


def _first(fields: Record, keys: Iterable[str]) -> object:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _answer_key(fields: Record) -> str | None:
    """The key that answers for the record's tag. A vaguely named one must hold yes or no."""
    keys = (key for key in headings.ANSWER if key in fields)
    return next(
        (k for k in keys if k == "answer" or answer_word(str(fields[k])) in ANSWER_WORDS), None
    )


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
