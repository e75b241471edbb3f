"""Label tables: a list of tags a row, a row for each image and tag, or a column for each tag."""

from collections.abc import Sequence
from functools import lru_cache

from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.boxes import box_from_corners
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular.cells import ANSWER_WORDS, MODEL, TagSplitter, answer_word, unguard
from fewtag.formats.read.tabular.columns import doubt, find_columns, no_tags_error
from fewtag.formats.read.tabular.headings import is_image_name_and_more
from fewtag.formats.read.tabular.sheets import Sheet

Answers = dict[str, bool | None]


def read_tables(sheets: Sequence[Sheet], builder: LabelSetBuilder, separator: str | None) -> None:
    """Read the tables of one file. Of several sheets, those without labels are passed over."""
    readers = [_TableReader(sheet, builder, separator) for sheet in sheets]
    useful = [reader for reader in readers if reader.has_tags or builder.keep_unlabelled]
    if not useful:
        raise no_tags_error(sheets[0])
    for reader in useful:
        reader.read()


class _TableReader:
    def __init__(self, sheet: Sheet, builder: LabelSetBuilder, separator: str | None) -> None:
        self._sheet = sheet
        self._builder = builder
        self._columns = find_columns(sheet, builder.known_keys)
        self._width = len(sheet.header.cells)
        self._split = lru_cache(4096)(TagSplitter(separator, builder.known_keys).split)
        self.has_tags = bool(self._columns.lists or self._columns.per_tag)

    def read(self) -> None:
        columns, builder = self._columns, self._builder
        if columns.answer is not None:
            builder.take_answers_from(self._sheet.header.cells[columns.answer])
        elif columns.given_by is not None:
            builder.take_yeses_alone()
        if columns.doubtful:
            builder.remarks.append(doubt(self._sheet, columns))
        for column in columns.per_tag:
            column.tag = builder.cover(column.tag, "the header")
        for number, cells in self._sheet.rows():
            if len(cells) < self._width:
                cells = cells + [""] * (self._width - len(cells))
            path, place = self._path(cells), self._sheet.place(number)
            try:
                self._read_row(cells, path, place)
            except RowError as error:
                builder.leave_out(path, place, error)

    def _read_row(self, cells: list[str], path: str, place: str) -> None:
        columns = self._columns
        if not path:
            raise RowError("the row names no image")
        if not columns.overflow and any(map(str.strip, cells[self._width :])):
            raise RowError("the row has more cells than the header; put quotes round a list")
        box = self._box(cells)
        if columns.given_by is not None and cells[columns.given_by].strip().casefold() == MODEL:
            self._builder.skip_predictions()
            self._builder.add_unlabelled(LabelRow(path, {}, box, place))
            return
        answers, none_apply = self._listed(cells, place)
        labelled = none_apply or bool(answers)
        if columns.per_tag:
            labelled |= self._add_marks(answers, cells, path, place)
        random, partial = _says_yes(cells, columns.random), _says_yes(cells, columns.partial)
        chosen = _says_yes(cells, columns.chosen)
        row = LabelRow(path, answers, box, place, None, none_apply, random, partial, chosen)
        if labelled:
            self._builder.add(row)
        elif is_image_name_and_more(path):
            raise RowError("the path and the tags are in one cell; give each its own")
        else:
            self._builder.add_unlabelled(row)

    def _path(self, cells: list[str]) -> str:
        name = unguard(cells[self._columns.path])
        if name and self._columns.folder is not None:
            folder = unguard(cells[self._columns.folder]).rstrip("/\\")
            if folder.endswith((f"/{name}", f"\\{name}")):
                return folder
            return f"{folder}/{name}" if folder else name
        return name

    def _box(self, cells: list[str]) -> Box | None:
        if not self._columns.corners:
            return None
        corners = [unguard(cells[index]) for index in self._columns.corners]
        return box_from_corners(corners) if any(corners) else None

    def _listed(self, cells: list[str], place: str) -> tuple[Answers, bool]:
        """The answers in the columns that list tags, and whether the row says that none apply."""
        columns = self._columns
        lists = [cells[index] for index in columns.lists]
        if columns.overflow:
            lists += cells[columns.lists[-1] + 1 :]
        answers: Answers = {}
        none_apply = _says_yes(cells, columns.nothing_in_it)
        for cell in lists:
            tags, says_none = self._split(cell)
            answers.update(self._builder.yeses(tags, place))
            none_apply |= says_none
        none_apply &= not answers
        if columns.answer is not None and answers:
            word = answer_word(cells[columns.answer])
            if word not in ANSWER_WORDS:
                raise RowError(f"{quoted(cells[columns.answer])} is neither yes nor no")
            if not word:
                raise RowError("its answer is empty")
            value = ANSWER_WORDS[word]
            answers = {} if value is None else dict.fromkeys(answers, value)
        return answers, none_apply

    def _add_marks(self, answers: Answers, cells: list[str], path: str, place: str) -> bool:
        """Add the answers of the columns for one tag each. Returns whether there is any."""
        labelled = False
        for column in self._columns.per_tag:
            word = answer_word(cells[column.index])
            if not word and column.only_yeses:
                labelled = True  # an implied no, which --partial can turn off
                continue
            value = ANSWER_WORDS.get(word)
            if column.counts and word.isdecimal():
                value = bool(word.strip("0"))
            elif word not in ANSWER_WORDS:
                reason = f"{quoted(word)} under {quoted(column.tag)} is neither yes nor no"
                self._builder.leave_out(path, place, f"{reason}, so it stays unknown")
            if column.tag and answers.get(column.tag) is None:
                answers[column.tag] = value
            labelled |= value is not None
        return labelled


def _says_yes(cells: list[str], index: int | None) -> bool:
    return index is not None and ANSWER_WORDS.get(answer_word(cells[index])) is True
