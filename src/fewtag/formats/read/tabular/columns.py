"""Which column of a table holds what, and so which of the three shapes the table has."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import islice

from fewtag.core.errors import InputError
from fewtag.core.records import Box
from fewtag.core.tags import tag_key
from fewtag.formats.read.refusals import quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import ANSWER_WORDS, NONE_OF_THE_TAGS, answer_word, unguard
from fewtag.formats.read.tabular.sheets import Sheet, no_header_error

_SAMPLE_ROWS = 200


@dataclass
class TagColumn:
    """A column that answers for one tag."""

    index: int
    tag: str
    only_yeses: bool
    """Then an empty cell is no; otherwise it is unknown."""
    counts: bool
    """Whether a number above 1 is a yes, as in a count of animals."""


@dataclass
class Columns:
    """Positions of the columns, by their role."""

    path: int
    folder: int | None = None
    corners: list[int] = field(default_factory=list)
    lists: list[int] = field(default_factory=list)
    """Columns that list tags."""
    overflow: bool = False
    """Whether cells past the header's end are more tags, as when they were typed unquoted."""
    per_tag: list[TagColumn] = field(default_factory=list)
    answer: int | None = None
    nothing_in_it: int | None = None
    given_by: int | None = None
    random: int | None = None
    partial: int | None = None
    chosen: int | None = None
    doubtful: list[int] = field(default_factory=list)
    """Columns that are left out, and that a person may have meant as labels."""


def find_columns(sheet: Sheet, known_keys: Container[str]) -> Columns:
    """The role of each column, from its name and its cells. `known_keys` are surely tags."""
    survey = _Survey(sheet, known_keys)
    if headings.is_label_studio_summary(survey.names):
        raise InputError("this is Label Studio's CSV; export as JSON instead")
    path = survey.take_path()
    columns = Columns(path, survey.take_folder(path), survey.take_corners())
    columns.lists = survey.take_lists()
    if columns.lists:
        columns.answer = survey.take(headings.ANSWER, holding_answers=True)
        columns.given_by = survey.take([headings.GIVEN_BY])
        if columns.answer is not None:
            columns.random = survey.take([headings.RANDOM])
            columns.partial = survey.take([headings.PARTIAL], holding_answers=True)
            columns.chosen = survey.take([headings.CHOSEN], holding_answers=True)
        columns.per_tag = survey.take_tag_columns(only_known=not survey.lists_no_tag(columns.lists))
        columns.nothing_in_it = survey.take(headings.NOTHING_IN_IT, holding_answers=True)
    else:
        columns.doubtful = survey.take_count_of_names()
        columns.per_tag = survey.take_tag_columns(only_known=False)
        if not columns.per_tag:
            columns.lists = survey.take_only_other_column()
    columns.overflow = bool(columns.lists) and not any(survey.names[columns.lists[-1] + 1 :])
    columns.doubtful += survey.doubtful(columns)
    return columns


def doubt(sheet: Sheet, columns: Columns) -> str:
    used = sorted([*columns.lists, *(column.index for column in columns.per_tag)])

    def titles(indexes: list[int]) -> str:
        more = f" and {len(indexes) - 3:,} more" if len(indexes) > 3 else ""
        return ", ".join(quoted(sheet.header.cells[index]) for index in indexes[:3]) + more

    return (
        f"the tags come from {titles(used)}, and not from {titles(columns.doubtful)}. To use a "
        "column, call it 'tags' or 'answer' or, if it is one tag's own, name that tag in --tags"
    )


def no_tags_error(sheet: Sheet) -> InputError:
    if sheet.header.evidence == 0:
        return no_header_error()
    titles = ", ".join(map(quoted, sheet.header.cells[:8]))
    return InputError(
        f"{sheet.place(sheet.header.number)}: cannot tell which of the columns {titles} "
        "holds the tags; call it 'tags', or give each tag a column of yes and no"
    )


class _Survey:
    """Assigns roles to a table's columns, one role at a time."""

    def __init__(self, sheet: Sheet, known_keys: Container[str]) -> None:
        self._sheet = sheet
        self._titles = [unguard(cell) for cell in sheet.header.cells]
        self.names = [headings.heading(title) for title in self._titles]
        self._known = [tag_key(title) in known_keys for title in self._titles]
        self._free = dict.fromkeys(range(len(self.names)))
        rows = [cells for _, cells in islice(sheet.rows(), _SAMPLE_ROWS)]
        self._samples = [
            [cells[index] for cells in rows if index < len(cells) and cells[index].strip()]
            for index in self._free
        ]

    def take(self, names: Iterable[str], *, holding_answers: bool = False) -> int | None:
        for index in self._named(names):
            if not holding_answers or self._holds_answers(index) or not self._samples[index]:
                return self._take([index])[0]
        return None

    def take_path(self) -> int:
        # By their cells first: a tag can be called "path" or "image".
        named = self._named(headings.PATH + headings.VAGUE_PATH)
        with_images = [index for index in [*named, *self._free] if self._holds_images(index)]
        with_text = [i for i in named if self._samples[i] and not self._holds_answers(i)]
        # Of a folder and a name without an extension, the name is the one to start from.
        with_text.sort(
            key=lambda i: (self.names[i] in headings.VAGUE_PATH, self.names[i] in headings.FOLDER)
        )
        usual = [i for i in with_text if self.names[i] in headings.PATH]
        choices = [i for i in with_images if i in named] or usual or with_images or with_text
        if not (choices or named):
            raise InputError("no column names the images; call it 'path'")
        return self._take((choices or named)[:1])[0]

    def take_folder(self, path: int) -> int | None:
        if any("/" in cell or "\\" in cell for cell in self._samples[path]):
            return None
        for index in self._named(headings.FOLDER):
            # A camera's folder can be called 1, but hardly 0 or x.
            numbered = self.names[index] != "path" and all(
                cell.strip().isdecimal() and cell.strip("0 ") for cell in self._samples[index]
            )
            if numbered or not (self._holds_answers(index) or self._holds_images(index)):
                return self._take([index])[0]
        return None

    def take_corners(self) -> list[int]:
        for names in headings.CORNERS:
            found = [self._named([name])[:1] for name in names]
            # "left" and "top" can be tags; "xmin" cannot.
            if all(found) and (names == Box._fields or not self._holds_answers(found[-1][0])):
                return self._take([index for (index,) in found])
        missing = [name for name in Box._fields if name not in self.names]
        if 0 < len(missing) < 3:
            place = self._sheet.place(self._sheet.header.number)
            raise InputError(f"{place}: the boxes lack the column {' and '.join(missing)}")
        return []

    def take_lists(self) -> list[int]:
        usual = [i for i in self._free if headings.unnumbered(self.names[i]) in headings.TAGS]
        found = usual or self._named(headings.VAGUE_TAGS)[:1]
        of_long_form = self._named([*headings.ANSWER, headings.PARTIAL, headings.CHOSEN])
        others = (i for i in self._free if i not in found + of_long_form and self._may_be_a_tag(i))
        # Among columns of yes and no, one more that is called "label" is a tag of that name.
        # An empty column of lists is left over, as when such columns were added to next.csv.
        if any(map(self._holds_answers, others)) and all(
            self._holds_answers(index) or self._is_empty(index) for index in found
        ):
            return []
        return self._take(found)

    def take_tag_columns(self, *, only_known: bool) -> list[TagColumn]:
        """The columns in which at least half of the cells that are filled say yes or no."""
        words: dict[int, Counter[str]] = {
            index: Counter()
            for index in self._free
            if self._may_be_a_tag(index)
            and (not only_known or (self._known[index] and not self._is_bookkeeping(index)))
        }
        for _, cells in self._sheet.rows() if words else ():
            for index, counter in words.items():
                if index < len(cells):
                    counter[self._word(cells[index], index)] += 1
        found = []
        for index, counter in words.items():
            del counter[""]
            if _mostly_answers(counter) or (self._known[index] and not counter and not only_known):
                only_yeses = {ANSWER_WORDS[w] for w in counter if w in ANSWER_WORDS} == {True}
                found.append(TagColumn(index, self._titles[index], only_yeses, self._known[index]))
        self._take([column.index for column in found])
        return found

    def lists_no_tag(self, lists: list[int]) -> bool:
        """As when columns for each tag were added to next.csv, and its own has only `(none)`."""
        cells = (row[i] for _, row in self._sheet.rows() for i in lists if i < len(row))
        return all(cell.strip().casefold() in ("", NONE_OF_THE_TAGS) for cell in cells)

    def take_count_of_names(self) -> list[int]:
        """Beside one column of names, one of numbers that are no marks counts what is named."""
        others = [i for i in self._free if self._may_be_a_tag(i) and self._samples[i]]
        counts = [i for i in others if not self._known[i] and self._is_count(i)]
        names = [i for i in others if i not in counts]
        if not len(counts) == len(names) == 1 or self._holds_answers(names[0]):
            return []
        # Only names such as "empty" count 0. If any name can, these are sites or cameras.
        named: dict[bool, set[str]] = {False: set(), True: set()}
        for _, row in self._sheet.rows():
            if max(*counts, *names) < len(row):
                named[answer_word(row[counts[0]]) == "0"].add(tag_key(row[names[0]]))
        return [] if (named[False] & named[True]) - {""} else self._take(counts)

    def doubtful(self, columns: Columns) -> list[int]:
        """Beside lists, other columns of yes and no, or of tags. Beside those, any other."""
        left = [i for i in self._free if self._samples[i] and not self._is_bookkeeping(i)]
        if not columns.lists:
            return left if columns.per_tag else []
        return [i for i in left if self._holds_answers(i) or self.names[i] in headings.VAGUE_TAGS]

    def take_only_other_column(self) -> list[int]:
        """Whatever its name, the one column beside the paths holds the tags, unless numbers."""
        unnamed = len(self._titles) == 2 and not self._titles[1]
        others = [i for i in self._free if (unnamed or self._may_be_a_tag(i)) and self._samples[i]]
        if len(others) == 1 and not all(map(_is_number, self._samples[others[0]])):
            return self._take(others)
        return []

    def _take(self, indexes: list[int]) -> list[int]:
        for index in indexes:
            del self._free[index]
        return indexes

    def _named(self, names: Iterable[str]) -> list[int]:
        return [index for name in names for index in self._free if self.names[index] == name]

    def _may_be_a_tag(self, index: int) -> bool:
        return self._known[index] or not self._is_bookkeeping(index)

    def _is_bookkeeping(self, index: int) -> bool:
        title = self._titles[index]
        return (
            not title or self.names[index] in headings.BOOKKEEPING or title.startswith("Unnamed:")
        )

    def _word(self, cell: str, index: int) -> str:
        """As `answer_word`, but all other text is one word, so that counting it takes no room."""
        word = answer_word(cell)
        if word in ANSWER_WORDS:
            return word
        return "1" if self._known[index] and word.isdecimal() else "other"

    def _holds_answers(self, index: int) -> bool:
        return _mostly_answers(Counter(map(answer_word, self._samples[index])))

    def _is_count(self, index: int) -> bool:
        cells = (row[index] if index < len(row) else "" for _, row in self._sheet.rows())
        words = Counter(map(answer_word, cells))
        several = sum(n for word, n in words.items() if word.isdecimal() and word not in ("0", "1"))
        # All ones would be useless as marks, so they are counts. A rare 11 among marks is a typo.
        return words.keys() == {"1"} or several > (words["0"] + words["1"]) / 20

    def _is_empty(self, index: int) -> bool:
        return not any(index < len(row) and row[index].strip() for _, row in self._sheet.rows())

    def _holds_images(self, index: int) -> bool:
        return any(map(headings.is_image_name, self._samples[index]))


def _mostly_answers(words: Counter[str]) -> bool:
    answers = sum(count for word, count in words.items() if ANSWER_WORDS.get(word) is not None)
    others = sum(count for word, count in words.items() if word not in ANSWER_WORDS)
    return answers >= max(others, 1)


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True
