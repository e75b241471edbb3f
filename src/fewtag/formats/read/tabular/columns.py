"""What each column of a table holds, from one pass over its cells."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest

from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import ANSWER_WORDS, answer_word, unguard
from fewtag.formats.read.tabular.sheets import Sheet

_CELLS_AT_ONCE = 100_000
_MOST_DISTINCT = 2_000
_LETTERS = {"t", "f", "y", "n"}
_LARGEST_COUNT = 999
_NUMBER = re.compile(r"'?[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?%?", re.I)
_NO_WORD = re.compile(r"^\d+[-/.:]\d+[-/.:]\d|^\d+:\d\d|://|\\|^/|^[\[{]")
_SENTENCE = re.compile(r"([^\s,;|]+ ){5}[^\s,;|]")


@dataclass(eq=False)
class Column:
    index: int
    title: str
    cells: Counter[str]
    """How often each cell occurs. Counting ends once there are thousands of different ones."""

    @cached_property
    def name(self) -> str:
        return headings.heading(self.title)

    @cached_property
    def filled(self) -> list[str]:
        """The different cells that are not blank."""
        return list(dict.fromkeys(text for cell in self.cells if (text := cell.strip())))

    @cached_property
    def words(self) -> Counter[str]:
        """The cells as answers are looked up. Blank ones are the word ""."""
        words: Counter[str] = Counter()
        for cell, count in self.cells.items():
            words[answer_word(cell)] += count
        return words

    @cached_property
    def values(self) -> list[str]:
        """The words that are neither blank nor stand for "unknown"."""
        return [w for w in self.words if w == "-1" or ANSWER_WORDS.get(w, True) is not None]

    @cached_property
    def numbers(self) -> list[float]:
        """The different values, if all are numbers."""
        if not all(map(_NUMBER.fullmatch, self.values)):
            return []
        return [float(word.strip("'%").replace(",", ".")) for word in self.values]

    @cached_property
    def holds_answers(self) -> bool:
        """Whether half of its values or more say yes or no. F beside M is no "false"."""
        answers = {word for word in self.values if word in ANSWER_WORDS}
        others = set(self.values) - answers
        if any(len(word) == 1 and word.isalpha() for word in others):
            answers -= _LETTERS
        total = sum(self.words[word] for word in self.values)
        return bool(answers) and 2 * sum(self.words[word] for word in answers) >= total

    @cached_property
    def holds_probabilities(self) -> bool:
        """A sure model's are mostly 0 or 1, and a person's marks can have a stray 0.5."""
        fractions = [number for number in self.numbers if number % 1 and number != 0.5]
        return bool(fractions) and 0 <= min(self.numbers) <= max(self.numbers) <= 1

    @cached_property
    def holds_counts(self) -> bool:
        """Small whole numbers, some above 1: counts of things, or else numbered classes."""
        whole = all(word.isdecimal() or word == "-1" for word in self.values)
        return whole and 1 < max(self.numbers, default=0) <= _LARGEST_COUNT

    @property
    def share_above_zero(self) -> float:
        above = sum(n for word, n in self.words.items() if word.isdecimal() and word.strip("0"))
        return above / self.words.total()

    @cached_property
    def holds_images(self) -> bool:
        return any(map(headings.is_image_name, self.filled))

    @cached_property
    def holds_sentences(self) -> bool:
        return 2 * sum(bool(_SENTENCE.search(cell)) for cell in self.filled) > len(self.filled)

    @cached_property
    def holds_words(self) -> bool:
        """Names that recur, and no numbers, dates, paths, prose or ids."""
        if self.numbers or self.holds_answers or self.holds_images or self.holds_sentences:
            return False
        rows = sum(self.words[word] for word in self.values)
        recur = len(self.values) <= max(0.8 * rows, 12) and len(self.cells) <= _MOST_DISTINCT
        return rows > 0 and recur and not any(map(_NO_WORD.search, self.filled))

    def says(self, answer: bool) -> bool:
        return any(ANSWER_WORDS.get(word) is answer for word in self.words)


def profile_columns(sheet: Sheet) -> list[Column]:
    columns = [Column(i, unguard(cell), Counter()) for i, cell in enumerate(sheet.header.cells)]
    rows, step = (cells for _, cells in sheet.rows()), max(_CELLS_AT_ONCE // len(columns), 1)
    while chunk := list(islice(rows, min(step, _MOST_DISTINCT))):
        # The header is put first, so that columns which every row leaves out count as blank.
        transposed = zip_longest(sheet.header.cells, *chunk, fillvalue="")
        for column, cells in zip(columns, transposed, strict=False):
            if len(column.cells) <= _MOST_DISTINCT:
                column.cells.update(cells[1:])
        if all(len(column.cells) > _MOST_DISTINCT for column in columns):
            break
    return columns
