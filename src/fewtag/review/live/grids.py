"""Pages of images for one tag."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from fewtag.core.records import Item
from fewtag.learn.active.selection import pick_for_tag, pick_varied
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.predictors import Predictor
from fewtag.review.live.saving import SECOND_LOOK
from fewtag.review.live.session import Session, View
from fewtag.review.live.shortlists import SAMPLE

Kind = Literal["teach", "confident", "borderline", "answered", "mistakes"]
_EXAMPLES = 500


@dataclass(frozen=True)
class Grid:
    stacks: list[list[Card]]
    """Each holds one image, or the frames of a burst that share a guess."""
    basis: Literal["answers", "name", "nothing", "waiting"]
    """What the guesses rest on."""


def grid(session: Session, tag: str, kind: Kind, n: int, skip: Sequence[Item] = ()) -> Grid:
    """Up to n stacks, the most wanted first, without the items in `skip`."""
    view = session.view()
    column = view.standing.column(tag)
    predictor = session.predictor(view, column)
    row_of = view.index.row_of
    page = _Page(view, column, predictor, np.array([row_of[x] for x in skip if x in row_of], int))
    if kind == "answered":
        stacks = page.stacked(page.answered(), n, answered=True)
    elif kind == "mistakes":
        stacks = [page.cards([row]) for row in islice(page.suspects(), n)]
    elif predictor is None:
        stacks = page.stacked(page.varied(n, session.workspace.options.seed), n)
    else:
        stacks = page.stacked(
            page.unanswered(predictor, kind, n, session.workspace.options.seed), n
        )
    if predictor is None:
        return Grid(stacks, "nothing" if view.index.summary else "waiting")
    return Grid(stacks, "answers" if len(view.standing.saying(column, 1)) else "name")


@dataclass(frozen=True)
class _Page:
    view: View
    column: int
    predictor: Predictor | None
    skipped: np.ndarray

    @property
    def threshold(self) -> float:
        own = self.view.tags[self.column].threshold
        return own if own is not None else self.predictor.threshold if self.predictor else 1

    def is_open(self, rows: np.ndarray) -> np.ndarray:
        return (self.view.standing.at(rows, self.column) == UNKNOWN) & ~np.isin(rows, self.skipped)

    def unanswered(self, predictor: Predictor, kind: Kind, n: int, seed: int) -> np.ndarray:
        standing, vectors = self.view.standing, self.view.index.table.vectors
        is_open = self.is_open(predictor.shortlist.rows)
        rows, chances = (
            predictor.shortlist.rows[is_open],
            predictor.shortlist.probabilities[is_open],
        )
        yes, no = (standing.saying(self.column, value)[:_EXAMPLES] for value in (1, 0))
        if kind == "borderline":
            return rows[np.argsort(np.abs(chances - self.threshold), kind="stable")]
        if kind == "confident" or not len(yes) or not len(rows):
            return rows[np.argsort(-chances, kind="stable")]
        probabilities, examples = np.zeros(len(vectors), np.float32), np.concatenate([yes, no])
        probabilities[rows], probabilities[examples] = chances, predictor.score(vectors[examples])
        picked = pick_for_tag(vectors, rows, probabilities, n, yes_rows=yes, no_rows=no, seed=seed)
        # Picks from one burst end up in one stack, and leave room.
        return np.concatenate([picked, rows[np.argsort(np.abs(chances - 0.5), kind="stable")]])

    def varied(self, n: int, seed: int) -> np.ndarray:
        index = self.view.index
        rows = index.shuffled[: SAMPLE + len(self.view.standing.rows) + len(self.skipped)]
        rows = rows[self.is_open(rows)]
        return np.concatenate([pick_varied(index.table.vectors, rows, n, seed=seed), rows])

    def answered(self) -> np.ndarray:
        """The yeses, then the noes, each with the newest first."""
        standing = self.view.standing
        values = standing.values[:, self.column]
        order = np.lexsort((-standing.answers.strength[standing.places, self.column], -values))
        rows = standing.rows[order[values[order] != UNKNOWN]]
        return rows[~np.isin(rows, self.skipped)]

    def suspects(self) -> Iterator[int]:
        """Those that still have the answer in doubt, and have not had a second look."""
        view, standing, skipped = self.view, self.view.standing, set(self.skipped.tolist())
        actions = standing.answers.actions
        for item, value in view.snapshot.suspects.get(view.tags[self.column].name, ()):
            row = view.index.row_of.get(item)
            if row is None or row in skipped or standing.at(np.array([row]), self.column) != value:
                continue
            place = standing.places[np.searchsorted(standing.rows, row)]
            action = actions[standing.answers.strength[place, self.column] % len(actions)]
            if not action.note.startswith(SECOND_LOOK):
                yield row

    def stacked(self, rows: Iterable[int], n: int, *, answered: bool = False) -> list[list[Card]]:
        """A frame that is guessed or answered otherwise than its burst is never hidden in it."""
        bursts, shown = self.view.index.bursts, set(self.skipped.tolist())
        stacks: list[list[int]] = []
        for row in map(int, rows):
            if len(stacks) == n:
                break
            if row in shown:
                continue
            others = [other for other in bursts.get(row, ()) if other != row and other not in shown]
            if others:
                lead, *frames = self.cards([row, *others])
                others = [
                    other
                    for other, frame in zip(others, frames, strict=True)
                    if frame.answer == lead.answer and (answered or frame.guess == lead.guess)
                ]
            stacks.append([row, *others])
            shown.update(stacks[-1])
        cards = iter(self.cards([row for stack in stacks for row in stack]))
        return [list(islice(cards, len(stack))) for stack in stacks]

    def cards(self, rows: list[int]) -> list[Card]:
        table, where = self.view.index.table, np.array(rows, int)
        answers = self.view.standing.at(where, self.column).tolist()
        chances = [None] * len(rows)
        if self.predictor and rows:
            chances = self.predictor.score(table.vectors[where]).tolist()
        return [
            replace(
                card_at(table, row),
                probability=chance,
                guess=chance is not None and chance >= self.threshold,
                answer=None if answer == UNKNOWN else bool(answer),
            )
            for row, chance, answer in zip(rows, chances, answers, strict=True)
        ]
