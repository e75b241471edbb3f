"""Scoring a collection, a chunk at a time, with people's answers overriding the model's."""

import heapq
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fewtag.core.records import Box, GivenTag, LocatedTag, Place, TaggedItem
from fewtag.index.items import ItemTable
from fewtag.labels.boxes import whole_image_lines
from fewtag.labels.current import CurrentLabels
from fewtag.learn.records import UNKNOWN
from fewtag.pipeline.model import Model
from fewtag.store.catalogue import FileEntry

_SCORES_PER_CHUNK = 1_000_000
_ROWS_PER_CHUNK = 8_192
_ROWS_PER_THREAD = 1_024
_LOCATED_AT_ONCE = 128


def in_chunks(rows: np.ndarray, tags: int) -> Iterator[np.ndarray]:
    """The rows, in parts whose scores fit in little memory."""
    step = min(_ROWS_PER_CHUNK, _SCORES_PER_CHUNK // tags)
    return (rows[start : start + step] for start in range(0, len(rows), step))


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model applied to a table of items. `labels` has the model's tags."""

    model: Model
    labels: CurrentLabels
    threads: int = 1
    """They share the scoring, to the same result."""

    @property
    def table(self) -> ItemTable:
        return self.labels.table

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """(rows, tags). Every output and every view of the page scores its items here."""
        parts = np.array_split(rows, 1 + len(rows) // _ROWS_PER_THREAD)
        if min(self.threads, len(parts)) == 1:
            return np.vstack([*map(self._score, parts)])
        with ThreadPoolExecutor(self.threads) as pool:
            return np.vstack([*pool.map(self._score, parts)])

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return self.model.probabilities(self.table.features.take(rows))

    def evidence(self, rows: np.ndarray, columns: np.ndarray) -> list[Place | None]:
        """Where the evidence lies for each pair of row and tag; None if the model cannot say."""
        scorer, features, places = self.model.scorer, self.table.features, list[Place | None]()
        rows, columns = np.asarray(rows, int), np.asarray(columns, int)
        for start in range(0, len(rows), _LOCATED_AT_ONCE):
            part = slice(start, start + _LOCATED_AT_ONCE)
            distinct, items = np.unique(rows[part], return_inverse=True)
            found = scorer.evidence(features.take(distinct), items, columns[part])
            for row, peak in zip(rows[part].tolist(), found, strict=True):
                places.append(peak and Place(self.table.box_of(row, peak[0]), peak[1]))
        return places

    def decide(self, probabilities: np.ndarray, answers: np.ndarray | None = None) -> np.ndarray:
        return self.model.decide(probabilities, answers)

    def guesses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and guesses. A guess for an unanswered tag is what the outputs give."""
        probabilities, answers = self.probabilities(rows), self.labels.at(rows)
        given, alone = self.decide(probabilities, answers), self.decide(probabilities)
        return probabilities, np.where(answers == UNKNOWN, given, alone)

    def scores(self) -> Iterator[tuple[list[tuple[str, Box | None]], np.ndarray]]:
        """Chunks of (path, box) pairs, with the model's probabilities for them."""
        for paths, rows, probabilities in self._chunks():
            boxes = (self.table.items[row].box for row in rows.tolist())
            yield list(zip(paths, boxes, strict=True)), probabilities

    def tagged(self, *, evidence: bool = False) -> Iterator[TaggedItem]:
        """Every file or region by path, with its tags, likeliest first, and located if asked."""
        others = whole_image_lines(self.labels.answers, self.table)
        return heapq.merge(others, self._tagged_items(evidence), key=lambda item: item.path)

    def _tagged_items(self, evidence: bool) -> Iterator[TaggedItem]:
        names = self.model.names
        for paths, rows, probabilities in self._chunks():
            answers = self.labels.at(rows)
            lines, columns = np.nonzero(self.decide(probabilities, answers))
            order = np.lexsort((-probabilities[lines, columns], lines))
            lines, columns = lines[order], columns[order]
            tags: Sequence[GivenTag | LocatedTag] = list(
                map(
                    GivenTag,
                    [names[column] for column in columns.tolist()],
                    probabilities[lines, columns].tolist(),
                    (answers[lines, columns] == 1).tolist(),
                )
            )
            if evidence:
                places = self.evidence(rows[lines], columns)
                files = (self.table.files[row] for row in rows[lines].tolist())
                tags = list(map(_located, tags, places, files))
            unsure = self._unsure(probabilities, answers)
            ends = np.searchsorted(lines, np.arange(len(rows) + 1)).tolist()
            for line, (path, row) in enumerate(zip(paths, rows.tolist(), strict=True)):
                file, its_tags = self.table.files[row], tuple(tags[ends[line] : ends[line + 1]])
                box, size = self.table.items[row].box, (file.width, file.height)
                yield TaggedItem(path, box, size, its_tags, tuple(unsure.get(line, ())))

    def _unsure(self, probabilities: np.ndarray, answers: np.ndarray) -> dict[int, list[GivenTag]]:
        """By line, the guesses that a strict threshold holds back, likeliest first."""
        pairs = np.argwhere(self.model.unsure(probabilities, answers))
        found: dict[int, list[GivenTag]] = {}
        for line, column in pairs[np.argsort(-probabilities[*pairs.T], kind="stable")].tolist():
            tag = GivenTag(self.model.names[column], float(probabilities[line, column]), False)
            found.setdefault(line, []).append(tag)
        return found

    def _chunks(self) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        paths = iter(self.table.line_paths)
        for rows in in_chunks(self.table.line_rows, len(self.model.tags)):
            yield list(islice(paths, len(rows))), rows, self.probabilities(rows)


def _located(tag: GivenTag | LocatedTag, place: Place | None, file: FileEntry) -> LocatedTag:
    if place is None or tag.by_person:
        return LocatedTag(*tag[:3])
    return LocatedTag(*tag[:3], *place.in_file(file.pages))
