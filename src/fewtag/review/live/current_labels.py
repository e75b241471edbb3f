"""The answers as they stand at one revision, by row of a index."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels.answers import AnswerTable
from fewtag.collection.modelling.fitting import match_answers
from fewtag.core.errors import InputError
from fewtag.learn.records import UNKNOWN


@dataclass(frozen=True, eq=False)
class CurrentLabels:
    answers: AnswerTable
    rows: np.ndarray
    """The rows that have an answer, ascending."""
    places: np.ndarray
    """Where those lie in `answers`."""
    values: np.ndarray
    """(rows, tags)."""

    @classmethod
    def of(cls, table: ItemTable, answers: AnswerTable) -> Self:
        rows, places = match_answers(table, answers)
        return cls(answers, rows, places, answers.values[places])

    def column(self, tag: str) -> int:
        if tag not in self.answers.tags:
            raise InputError(f"there is no tag '{tag}'")
        return self.answers.tags.index(tag)

    def at(self, rows: np.ndarray, columns: int | slice = slice(None)) -> np.ndarray:
        """The answers of any rows: 1, 0 or UNKNOWN."""
        known = self.values[:, columns]
        values = np.full((len(rows), *known.shape[1:]), UNKNOWN, np.int8)
        found = np.isin(rows, self.rows)
        values[found] = known[np.searchsorted(self.rows, rows[found])]
        return values

    def saying(self, column: int, value: int) -> np.ndarray:
        return self.rows[self.values[:, column] == value]

    def digest(self, column: int) -> bytes:
        """Changes with the answers for one tag."""
        yes, no = self.saying(column, 1), self.saying(column, 0)
        return hashlib.sha256(yes.tobytes() + b"|" + no.tobytes()).digest()
