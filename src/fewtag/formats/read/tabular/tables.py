"""Label tables: lists of tags, a row for each image and tag, or a column for each tag or group."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice
from statistics import mode

from fewtag.core.errors import InputError
from fewtag.core.records import UNSURE, Area, Box, LabelRow
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.formats.read.boxes import box_from_corners
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ReadOptions
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular import ambiguities, headings
from fewtag.formats.read.tabular.cells import (
    ANSWER_WORDS,
    MACHINES,
    NO_SPECIES,
    UNKNOWN_SPECIES,
    TagSplitter,
    answer_word,
    as_answer,
    as_vector,
    is_epithet,
    parse_digest,
    unguard,
)
from fewtag.formats.read.tabular.column_roles import find_layout
from fewtag.formats.read.tabular.columns import Column
from fewtag.formats.read.tabular.layout import flag_for, titles
from fewtag.formats.read.tabular.sheets import Sheet, no_header_error

Answers = dict[str, bool | None]

_SAMPLE_ROWS = 200
_NO_CLASS = {"-1", "-1.0", "#N/A", "#NV", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}
"""scikit-learn's mark of an unlabelled row, and what a spreadsheet's failed look-up leaves."""
_RECORDS = re.compile(r'\[\s*"?\{')
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")


def read_tables(sheets: Sequence[Sheet], builder: LabelSetBuilder, options: ReadOptions) -> None:
    """Read the tables of one file. Of several sheets, those without labels are passed over."""
    readers, refusals = [], {}
    for sheet in sheets:
        try:
            readers.append(_TableReader(sheet, builder, options))
        except InputError as error:
            refusals[sheet.name] = error
    if not readers:
        raise next(iter(refusals.values()))
    builder.remarks += [f"sheet {name} is not read: {error}" for name, error in refusals.items()]
    for reader in readers:
        reader.read()


class _TableReader:
    def __init__(self, sheet: Sheet, builder: LabelSetBuilder, options: ReadOptions) -> None:
        self._sheet, self._builder, self._options = sheet, builder, options
        self._layout = layout = find_layout(sheet, options.roles, builder)
        self._width = len(sheet.header.cells)
        self._split = lru_cache(4096)(TagSplitter(options.separator, builder.familiar_keys).split)
        # Cells past the header's end are more tags, as when a list was typed without quotes.
        self._overflow = bool(layout.lists) and not any(
            map(str.strip, sheet.header.cells[layout.lists[-1].index + 1 :])
        )
        if layout.lists and not sheet.header.evidence and "tags" in options.roles:
            self._overflow = layout.lists[-1].index + 1 == self._width
        self._species_word = lru_cache(4096)(self._no_species)
        self._bits: list[str] = []
        self._numbered = False
        self._marks: list[tuple[Column, str, bool]] = []
        self._group_tags: dict[Column, list[str]] = {}
        if layout.lists:
            self._settle_lists()
        self._species = [headings.is_species(column.title) for column in layout.lists]
        # In fewtag's own exports, the confidence is the model's, also in a person's tag.
        self._is_export = bool(layout.given_by and layout.given_by.name == headings.GIVEN_BY)
        is_models = self._is_export or any(headings.is_prediction(c.title) for c in layout.unused)
        self._zero_is_no = None if is_models else layout.confidence
        answering = [*layout.marks, *filter(None, [layout.answer])]
        self._minus_one_is_no = not any(column.says(False) for column in answering)
        self._has_minus_one = any(column.words["-1"] for column in answering)

    def _settle_lists(self) -> None:
        """Read lists as what their cells show them to be, or refuse."""
        layout, familiar = self._layout, self._builder.familiar_keys
        first = layout.lists[0]
        if any(map(_RECORDS.match, first.filled)):
            raise InputError(
                f"{titles([first])} holds records, not tags; pass the JSON file itself"
            )
        foreign = not any(tag_key(unguard(cell)) in familiar for cell in first.filled)
        alone = len(layout.lists) == 1 and not (layout.answer or layout.given_by)
        if alone and foreign and self._take_vectors():
            return
        is_question = set(first.values) <= ANSWER_WORDS.keys() - {"0"} and first.says(True)
        is_question &= alone and foreign and (first.says(False) or first.words["-1"] > 0)
        header = self._sheet.header
        if header.evidence == 0 and is_question:
            raise no_header_error()
        # Without a header, a number is a class only if nothing follows it.
        others = [column for column in layout.unused if column.filled]
        has_numbers = others and any(column.numbers for column in (first, *others))
        if header.evidence == 0 and has_numbers and not self._options.roles:
            raise InputError(
                f"it needs a header to say which of its {header.width} columns holds the "
                f"tags; or name that by its number, as in --columns tags={header.width}"
            )
        if is_question:
            layout.marks, layout.lists = [*layout.marks, first], []
            return
        self._numbered = all(column.numbers or not column.filled for column in layout.lists)
        if "tags" not in self._options.roles:
            ambiguities.check_qualifiers(self._sheet, layout)
        for column in layout.lists if not self._options.separator else ():
            if column.holds_sentences and foreign and "tags" not in self._options.roles:
                raise InputError(
                    f"{titles([column])} holds sentences, such as {quoted(column.filled[0])}. "
                    f"To take them as tags all the same, pass {flag_for('tags', [column])}"
                )
            ambiguities.check_separator(column, familiar)

    def _take_vectors(self) -> bool:
        """Whether the rows are like `1,0,0`: an answer for each of the listed tags, in order."""
        cells = (self._list_cells(row) for _, row in islice(self._sheet.rows(), _SAMPLE_ROWS))
        texts = [text for row in cells if (text := " ".join(row).strip())]
        vectors = list(filter(None, map(as_vector, texts)))
        # Of numbered classes, a few rows can be `0 1`, but not nearly all.
        if not vectors or len(vectors) < 0.8 * len(texts):
            return False
        length = mode(map(len, vectors))
        if any(word not in ANSWER_WORDS for vector in vectors for word in vector):
            raise InputError(f"{quoted(texts[0])} are probabilities, and guesses are no labels")
        names = self._builder.tag_names
        if length != len(names):
            raise InputError(
                f"{quoted(texts[0])} answers for {length} tags, so it needs a header with "
                f"their names, or --tags with as many in their order; it names {len(names)}"
            )
        self._bits = list(names)
        return True

    def read(self) -> None:
        layout, builder = self._layout, self._builder
        self._describe()
        if layout.answer:
            builder.take_explicit_answers()
        elif self._is_export:
            builder.take_yeses_alone(exported=True)
        builder.whole_vocabulary |= any(self._species)
        if layout.lists or layout.marks:
            builder.headings = tuple(column.name for column in (layout.path, *layout.lists))
        self._bits = [builder.cover(name, "--tags") for name in self._bits]
        self._marks = [
            (column, builder.cover(column.title, "the header"), self._holds_only_yeses(column))
            for column in layout.marks
        ]
        for column in layout.groups:
            self._cover_group(column)
        for number, cells in self._sheet.rows():
            if len(cells) < self._width:
                cells = cells + [""] * (self._width - len(cells))
            path, place = self._path(cells), self._sheet.place(number)
            try:
                self._read_row(cells, path, place)
            except RowError as error:
                builder.leave_out(path, place, error)

    def _describe(self) -> None:
        layout, notes = self._layout, []
        if self._bits:
            notes.append("each cell answers for the tags of --tags, in their order")
        if self._has_minus_one:
            notes.append(f"-1 is {'no' if self._minus_one_is_no else 'unknown, since 0 is no'}")
        if any(column.words["-1"] for column in layout.lists):
            notes.append("the class -1 is unlabelled")
        if any(column.holds_counts for column in [*layout.marks, *filter(None, [layout.answer])]):
            notes.append("a count above 0 is yes")
        sheet = f"in sheet {self._sheet.name}, " if self._sheet.name else ""
        self._builder.describe(sheet + "; ".join([layout.describe(), *notes]))

    def _holds_only_yeses(self, column: Column) -> bool:
        """Then an empty cell is no; otherwise it is unknown."""
        said = {as_answer(word) for word in column.words if word in ANSWER_WORDS and word}
        return said <= {True} and bool(column.values)

    def _cover_group(self, column: Column) -> None:
        cells = [self._group_cell(column, cell, "the header")[0] for cell in column.filled]
        parent = self._builder.cover(column.title, "the header")
        prefix = tag_key(parent) + LEVEL_SEPARATOR
        listed = (name for name in self._builder.tag_names if tag_key(name).startswith(prefix))
        members = self._builder.yeses(chain(*cells, listed), "the header")
        self._group_tags[column] = [parent, *members]
        if any(len(cell) > 1 for cell in cells):
            self._builder.any_of.append(parent)
        elif any(cells):
            self._builder.one_of.append(parent)

    def _read_row(self, cells: list[str], path: str, place: str) -> None:
        layout, builder = self._layout, self._builder
        if not path:
            raise RowError("the row names no image")
        if not self._overflow and any(map(str.strip, cells[self._width :])):
            raise RowError("the row has more cells than the header; put quotes round a list")
        box = self._box(cells)
        if builder.keep_unlabelled:
            if self._is_confident(cells):
                builder.add(LabelRow(path, {}, box, place))
            else:
                builder.add_blank(LabelRow(path, {}, None, place))
            return
        if self._is_guess(cells):
            builder.skip_predictions()
            return
        answers, none_apply, is_unsure = self._listed(cells, path, place)
        labelled = none_apply or any(value is not None for value in answers.values())
        if layout.groups:
            labelled |= self._add_groups(answers, cells, place)
        if layout.marks:
            labelled |= self._add_marks(answers, cells, path, place)
        pointers: dict[str, tuple[Area, ...]] = {}
        if box and layout.corners[0].name == "bboxleft" and not self._options.regions:
            # A detector's table, like COCO, labels whole images unless regions are asked for.
            pointers, box = {tag: (box,) for tag in answers if answers[tag]}, None
        row = LabelRow(
            path,
            answers if labelled else {},
            box,
            place,
            none_apply=none_apply,
            random=_says_yes(cells, layout.random),
            partial=is_unsure or _says_yes(cells, layout.partial),
            chosen=_says_yes(cells, layout.chosen),
            pointers=pointers,
            digest=parse_digest(cells[layout.digest.index]) if layout.digest else None,
        )
        if labelled:
            builder.add(row)
        elif headings.is_image_name_and_more(path):
            raise RowError("the path and the tags are in one cell; give each its own")
        else:
            builder.add_unlabelled(row)

    def _path(self, cells: list[str]) -> str:
        name = unguard(cells[self._layout.path.index])
        if name and self._layout.folder:
            folder = unguard(cells[self._layout.folder.index]).rstrip("/\\")
            if folder.endswith((f"/{name}", f"\\{name}")):
                return folder
            return f"{folder}/{name}" if folder else name
        return name

    def _box(self, cells: list[str]) -> Box | None:
        if not self._layout.corners:
            return None
        corners = [unguard(cells[column.index]) for column in self._layout.corners]
        return None if all(map(_is_missing, corners)) else box_from_corners(corners)

    def _is_confident(self, cells: list[str]) -> bool:
        column, least = self._layout.confidence, self._options.min_confidence
        if least is None or not column or _says_yes(cells, self._layout.verified):
            return True
        word = answer_word(cells[column.index])
        if word not in column.values:
            return True
        return float(word.strip("'%").replace(",", ".")) / (100 if "%" in word else 1) >= least

    def _is_guess(self, cells: list[str]) -> bool:
        layout = self._layout
        if layout.verified:
            return not _says_yes(cells, layout.verified)
        return bool(layout.given_by and answer_word(cells[layout.given_by.index]) in MACHINES)

    def _list_cells(self, cells: list[str]) -> list[str]:
        lists = self._layout.lists
        more = cells[lists[-1].index + 1 :] if self._overflow else []
        return [cells[column.index] for column in lists if column.index < len(cells)] + more

    def _listed(self, cells: list[str], path: str, place: str) -> tuple[Answers, bool, bool]:
        """The answers in the row's lists, whether none apply, and whether more may apply."""
        layout, answers = self._layout, Answers()
        none_apply, is_unsure = _says_yes(cells, layout.nothing_in_it), False
        if not layout.lists:
            return answers, none_apply, False
        lists = self._list_cells(cells)
        if self._bits:
            return self._vector(" ".join(lists).strip()), False, False
        if layout.genus:
            genus, species = (
                "" if _is_missing(cell) else cell.strip()
                for cell in (cells[layout.genus.index], lists[0])
            )
            is_half = is_epithet(species) and species not in NO_SPECIES
            lists[0] = f"{genus} {species}" if is_half else species or genus
        for number, cell in enumerate(lists):
            tags, says_none = self._split(self._class(cell))
            if self._species[min(number, len(self._species) - 1)]:
                words = {tag: self._species_word(tag) for tag in tags}
                tags = [tag for tag in tags if not words[tag]]
                says_none |= not NO_SPECIES.isdisjoint(words.values())
                is_unsure |= number == 0 and not UNKNOWN_SPECIES.isdisjoint(words.values())
            answers.update(self._builder.yeses(tags, place))
            none_apply |= says_none
            is_unsure |= not tags and cell.strip() == UNSURE
        none_apply &= not answers
        if none_apply and layout.answer:
            none_apply = as_answer(answer_word(cells[layout.answer.index])) is not False
        if layout.answer and answers:
            word = answer_word(cells[layout.answer.index])
            if word not in ANSWER_WORDS and not word.isdecimal():
                raise RowError(f"{quoted(cells[layout.answer.index])} is neither yes nor no")
            if not word:
                self._builder.leave_out(path, place, "its answer is empty")
            value = self._value(word)
            answers = {} if value is None else dict.fromkeys(answers, value)
        elif self._zero_is_no and answer_word(cells[self._zero_is_no.index]) == "0":
            answers = dict.fromkeys(answers, False)
        return answers, none_apply, is_unsure

    def _no_species(self, name: str) -> str:
        """The word that says that there is no species, or none known, unless `--tags` lists it."""
        word = tag_key(name.replace("_", " ").rstrip("."))
        is_word = word in NO_SPECIES or word in UNKNOWN_SPECIES
        return word if is_word and tag_key(name) not in self._builder.known_keys else ""

    def _class(self, cell: str) -> str:
        """A cell of a list, or "" if it is unlabelled. pandas writes 3 as 3.0 beside a gap."""
        text = cell.strip()
        if text in _NO_CLASS:
            return ""
        if not self._numbered or tag_key(text) in self._builder.familiar_keys:
            return cell
        if whole := _WHOLE_NUMBER.fullmatch(text):
            return whole[1]
        return "" if _is_missing(text) else cell

    def _vector(self, text: str) -> Answers:
        words = as_vector(text)
        if text and (len(words) != len(self._bits) or not set(words) <= ANSWER_WORDS.keys()):
            raise RowError(f"{quoted(text)} is not {len(self._bits)} ones and zeros")
        unknown = "0" in words
        values = (None if unknown and word == "-1" else word in ("1", "true") for word in words)
        return dict(zip(self._bits, values, strict=False))

    def _group_cell(self, column: Column, cell: str, place: str) -> tuple[list[str], bool]:
        if _is_missing(cell) or cell.strip() in _NO_CLASS:
            return [], False
        names, says_none = self._split(answer_word(cell) if column.numbers else cell)
        nested = (f"{column.title}{LEVEL_SEPARATOR}{name}" for name in names)
        return list(self._builder.yeses(nested, place)), says_none

    def _add_groups(self, answers: Answers, cells: list[str], place: str) -> bool:
        """Add each group's tags. A blank leaves all of its group unknown. Returns whether any."""
        labelled = False
        for column, members in self._group_tags.items():
            tags, says_none = self._group_cell(column, cells[column.index], place)
            labelled |= says_none or bool(tags)
            answers.update(
                dict.fromkeys(tags, True) if tags or says_none else dict.fromkeys(members)
            )
        return labelled

    def _add_marks(self, answers: Answers, cells: list[str], path: str, place: str) -> bool:
        """Add the answers of the columns for one tag each. Returns whether there is any."""
        labelled = False
        for column, tag, only_yeses in self._marks:
            word = answer_word(cells[column.index])
            if not word and only_yeses:
                labelled = True  # an implied no, which --partial can turn off
                continue
            value = self._value(word)
            if value is None and word not in ANSWER_WORDS:
                reason = f"{quoted(word)} under {quoted(tag)} is neither yes nor no"
                self._builder.leave_out(path, place, f"{reason}, so it stays unknown")
            if tag and answers.get(tag) is None:
                answers[tag] = value
            labelled |= value is not None
        return labelled

    def _value(self, word: str) -> bool | None:
        return False if word == "-1" and self._minus_one_is_no else as_answer(word)


def _says_yes(cells: list[str], column: Column | None) -> bool:
    return column is not None and ANSWER_WORDS.get(answer_word(cells[column.index])) is True


def _is_missing(cell: str) -> bool:
    """Whether a cell is blank, or says `NA` or the like."""
    return ANSWER_WORDS.get(answer_word(cell), True) is None
