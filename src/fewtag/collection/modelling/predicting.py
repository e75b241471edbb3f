"""Scoring a collection, a chunk at a time, with people's answers laid over the model's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels.answers import AnswerTable
from fewtag.collection.modelling.fitting import match_answers
from fewtag.collection.modelling.model import Model
from fewtag.core.records import Box, GivenTag, TaggedItem
from fewtag.learn.records import UNKNOWN

_SCORES_PER_CHUNK = 1_000_000
_ROWS_PER_CHUNK = 8_192


@dataclass(frozen=True)
class Predictions:
    """A model applied to a table of items. `answers` has the model's tags."""

    table: ItemTable
    model: Model
    answers: AnswerTable

    def answers_at(self, rows: np.ndarray) -> np.ndarray:
        """(rows, tags): 1, 0 or UNKNOWN."""
        places = self._answer_rows[rows]
        values = np.full((len(rows), len(self.model.tags)), UNKNOWN, np.int8)
        values[places >= 0] = self.answers.values[places[places >= 0]]
        return values

    def decide(self, probabilities: np.ndarray, answers: np.ndarray | None = None) -> np.ndarray:
        """Which tags are given: by threshold, unless a person has answered."""
        given = probabilities >= self.model.thresholds
        if answers is not None:
            given = np.where(answers == UNKNOWN, given, answers == 1)
        for child, parent in self.model.lines:
            given[:, parent] |= given[:, child]
        return given

    def scores(self) -> Iterator[tuple[list[tuple[str, Box | None]], np.ndarray]]:
        """Chunks of (path, box) pairs, with the model's probabilities for them."""
        for paths, rows, probabilities in self._chunks():
            boxes = (self.table.items[row].box for row in rows.tolist())
            yield list(zip(paths, boxes, strict=True)), probabilities

    def tagged(self) -> Iterator[TaggedItem]:
        """Every file or region by path, with its tags, likeliest first."""
        names = self.model.names
        for paths, rows, probabilities in self._chunks():
            answers = self.answers_at(rows)
            lines, columns = np.nonzero(self.decide(probabilities, answers))
            order = np.lexsort((-probabilities[lines, columns], lines))
            lines, columns = lines[order], columns[order]
            tags = list(
                map(
                    GivenTag,
                    [names[column] for column in columns.tolist()],
                    probabilities[lines, columns].tolist(),
                    (answers[lines, columns] == 1).tolist(),
                )
            )
            ends = np.searchsorted(lines, np.arange(len(rows) + 1)).tolist()
            for line, (path, row) in enumerate(zip(paths, rows.tolist(), strict=True)):
                file, its_tags = self.table.files[row], tuple(tags[ends[line] : ends[line + 1]])
                yield TaggedItem(
                    path, self.table.items[row].box, (file.width, file.height), its_tags
                )

    @cached_property
    def _answer_rows(self) -> np.ndarray:
        places = np.full(len(self.table.items), -1)
        rows, answer_rows = match_answers(self.table, self.answers)
        places[rows] = answer_rows
        return places

    def _chunks(self) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        table = self.table
        step = min(_ROWS_PER_CHUNK, _SCORES_PER_CHUNK // len(self.model.tags))
        for start in range(0, len(table.line_rows), step):
            rows = table.line_rows[start : start + step]
            probabilities = self.model.probabilities(table.vectors[rows])
            yield table.line_paths[start : start + step], rows, probabilities
