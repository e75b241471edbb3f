"""Pages of images for one tag."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Literal

import numpy as np
from scipy.special import expit

from fewtag.core.records import Item
from fewtag.learn.active.selection import pick_for_tag, pick_varied
from fewtag.learn.odds import log_odds
from fewtag.learn.records import UNKNOWN
from fewtag.pipeline.predicting import Predictions, in_chunks
from fewtag.review.live.answers import SECOND_LOOK
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.index.shortlists import SAMPLE, Shortlist
from fewtag.review.live.session import Session, View

Kind = Literal["teach", "confident", "borderline", "answered", "mistakes", "listed"]
_EXAMPLES = 500


@dataclass(frozen=True)
class Grid:
    stacks: list[list[Card]]
    """Each holds one image, or the frames of a burst that share a guess."""
    basis: Literal["answers", "name", "unfit name", "nothing", "waiting"]
    """What the guesses rest on."""
    check: Literal["done", "waiting", "too few"]
    """How far the search for likely mistakes has come."""
    answers: int
    answers_skipped: int
    """How many items have an answer for the tag, and how many of those were to be skipped."""


def grid(
    session: Session, tag: str, kind: Kind, n: int, skip: Sequence[Item], listed: Sequence[Item]
) -> Grid:
    """Up to n stacks, the most wanted first, without the items in `skip`.

    The kind "listed" gives the latest guesses for the `listed` items, each in a stack of its own.
    """
    view, seed = session.view_for(tag), session.workspace.options.seed
    predictions = view.predictions if view.has_guesses(tag) else None
    page = _Page(view, tag, predictions, view.index.rows(skip))
    if kind == "listed":
        stacks = [[card] for card in page.cards(view.index.rows(listed).tolist())]
    elif kind == "answered":
        stacks = page.stacked(page.answered(), n, answered=True)
    elif kind == "mistakes":
        stacks = [page.cards([row]) for row in islice(page.suspects(), n)]
    elif predictions is None:
        stacks = page.stacked(page.varied(n, seed), n)
    else:
        stacks = page.stacked(page.unanswered(predictions, kind, n, seed), n)
    answered = view.labels.rows[view.labels.values[:, page.column] != UNKNOWN]
    facts = _check(view), len(answered), int(np.isin(answered, page.skipped).sum())
    if predictions is None:
        return Grid(stacks, "waiting" if view.can_guess(tag) else "nothing", *facts)
    cards = iter(view.with_evidence([card for stack in stacks for card in stack], tag))
    stacks = [list(islice(cards, len(stack))) for stack in stacks]
    if len(view.labels.saying(tag, 1)):
        return Grid(stacks, "answers", *facts)
    is_unfit = predictions.labels.column(tag) in predictions.model.unfit_names
    return Grid(stacks, "unfit name" if is_unfit else "name", *facts)


def _check(view: View) -> Literal["done", "waiting", "too few"]:
    snapshot = view.snapshot
    if not view.is_fitted or (snapshot.fitted and not snapshot.validated):
        return "waiting"
    return "too few" if snapshot.suspects is None else "done"


@lru_cache(maxsize=1)
def shortlist_for(view: View, predictions: Predictions, tag: str) -> Shortlist:
    """The tag's shortlist, with the probabilities of the view's model."""
    column, kept = predictions.labels.column(tag), view.snapshot.shortlists.get(tag)
    if kept and view.fitted is view.snapshot.fitted:
        return kept

    def score(rows: np.ndarray) -> np.ndarray:
        parts = map(predictions.probabilities, in_chunks(rows, len(predictions.model.tags)))
        return np.concatenate([part[:, column] for part in parts])

    if kept:
        is_open = view.labels.at(kept.rows, view.labels.column(tag)) == UNKNOWN
        rows = kept.in_reach(is_open, predictions.model.borders[column])
        return Shortlist(rows, score(rows)) if len(rows) else kept
    # Until the background has scored every row for a new tag.
    scan = view.index.scan(lambda rows: log_odds(score(rows)))
    scan.step()
    return Shortlist(scan.rows, expit(scan.scores))


@dataclass(frozen=True)
class _Page:
    view: View
    tag: str
    predictions: Predictions | None
    skipped: np.ndarray

    @property
    def column(self) -> int:
        """In the view's labels. The model's columns differ until it is refitted."""
        return self.view.labels.column(self.tag)

    def is_open(self, rows: np.ndarray) -> np.ndarray:
        return (self.view.labels.at(rows, self.column) == UNKNOWN) & ~np.isin(rows, self.skipped)

    def unanswered(self, predictions: Predictions, kind: Kind, n: int, seed: int) -> np.ndarray:
        shortlist = shortlist_for(self.view, predictions, self.tag)
        points = self.view.index.points
        is_open = self.is_open(shortlist.rows)
        rows, chances = shortlist.rows[is_open], shortlist.probabilities[is_open]
        yes, no = (self.view.labels.saying(self.tag, value)[:_EXAMPLES] for value in (1, 0))
        if kind == "borderline":
            threshold = predictions.model.borders[predictions.labels.column(self.tag)]
            return rows[np.argsort(np.abs(chances - threshold), kind="stable")]
        if kind == "confident" or not len(yes) or not len(rows):
            return rows[np.argsort(-chances, kind="stable")]
        probabilities = np.zeros(len(points), np.float32)
        probabilities[rows] = chances
        picked = pick_for_tag(points, rows, probabilities, n, yes_rows=yes, no_rows=no, seed=seed)
        # Picks from one burst share a stack, so further rows follow to fill the page.
        return np.concatenate([picked, rows[np.argsort(np.abs(chances - 0.5), kind="stable")]])

    def varied(self, n: int, seed: int) -> np.ndarray:
        index = self.view.index
        rows = index.shuffled[: SAMPLE + len(self.view.labels.rows) + len(self.skipped)]
        rows = rows[self.is_open(rows)]
        return np.concatenate([pick_varied(index.points, rows, n, seed=seed), rows])

    def answered(self) -> np.ndarray:
        """The yeses, then the noes, each with the newest first."""
        labels = self.view.labels
        values = labels.values[:, self.column]
        order = np.lexsort((-labels.answers.strength[labels.places, self.column], -values))
        rows = labels.rows[order[values[order] != UNKNOWN]]
        return rows[~np.isin(rows, self.skipped)]

    def suspects(self) -> Iterator[int]:
        """Those that still have the answer in doubt, and have not had a second look."""
        view, labels, skipped = self.view, self.view.labels, set(self.skipped.tolist())
        for item, value in (view.snapshot.suspects or {}).get(self.tag, ()):
            row = view.index.table.row_of.get(item)
            if row is None or row in skipped or labels.at(np.array([row]), self.column) != value:
                continue
            place = labels.places[np.searchsorted(labels.rows, row)]
            if not labels.answers.action_of(place, self.column).note.startswith(SECOND_LOOK):
                yield row

    def stacked(self, rows: Iterable[int], n: int, *, answered: bool = False) -> list[list[Card]]:
        """Group bursts. A frame with another guess or answer than the first gets its own stack."""
        bursts, shown = self.view.index.bursts, set(self.skipped.tolist())
        stacks: list[list[int]] = []
        for row in map(int, rows):
            if len(stacks) == n:
                break
            if row in shown:
                continue
            near = bursts.candidates.get(row, ()) if bursts else ()
            others = [other for other in near if other != row and other not in shown]
            if bursts and others:
                lead, *frames = self.cards([row, *others])
                others = [
                    other
                    for other, frame in zip(others, frames, strict=True)
                    if frame.answer == lead.answer
                    and (answered or frame.guess == lead.guess)
                    and bursts.belong_together(row, other)
                ]
            stacks.append([row, *others])
            shown.update(stacks[-1])
        cards = iter(self.cards([row for stack in stacks for row in stack]))
        return [list(islice(cards, len(stack))) for stack in stacks]

    def cards(self, rows: list[int]) -> list[Card]:
        table, where = self.view.index.table, np.array(rows, int)
        answers = self.view.labels.at(where, self.column).tolist()
        chances, guesses = [None] * len(rows), [False] * len(rows)
        if self.predictions and rows:
            column = self.predictions.labels.column(self.tag)
            chances, guesses = (x[:, column].tolist() for x in self.predictions.guesses(where))
        said = [None if answer == UNKNOWN else bool(answer) for answer in answers]
        return [
            replace(card_at(table, row), probability=chance, guess=guess, answer=answer)
            for row, chance, guess, answer in zip(rows, chances, guesses, said, strict=True)
        ]
