"""The Unusual view. A ranking stays as it is while someone scrolls and answers."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from fewtag.core.records import Item
from fewtag.pipeline.evidence import on_picture
from fewtag.pipeline.unusual import UnusualRows
from fewtag.review.live.browsing import Found, found_at
from fewtag.review.live.session import NotReadyError, Session

_latest = WeakKeyDictionary[Session, tuple[int, UnusualRows]]()
"""With the revision of the answers that it rests on."""
_ranking = threading.Lock()


@dataclass(frozen=True)
class Ranked:
    basis: str
    labelled: int
    unlabelled: int
    revision: str
    """Differs between rankings that rest on other answers or images."""


def rank_again(session: Session) -> Ranked:
    """Take in the answers and the images that have come since the last ranking."""
    with _ranking:
        view, (revision, ranked) = session.view(), _latest.get(session, (None, None))
        if view.index.summary is None:
            raise NotReadyError("the images are still being related to each other")
        if not (ranked and ranked.table is view.index.table and revision == view.labels.revision):
            ranked = UnusualRows.of(session.workspace, view.labels, view.index.summary)
            _latest[session] = view.labels.revision, ranked
    made_from = f"{view.labels.revision}:{id(ranked.table)}"
    return Ranked(ranked.ranking.basis, ranked.labelled, len(ranked.rows), made_from)


def most_unusual(session: Session, n: int, skip: Sequence[Item]) -> list[Found]:
    """From the last ranking, with the oddest part of each image that is odder than average."""
    if session not in _latest:
        rank_again(session)
    view, ranked, shown = session.view(), _latest[session][1], set(skip)
    # Files can have come or gone since, so that the two tables number their rows differently.
    items, row_of = ranked.table.items, view.index.table.row_of
    left = (row for row in ranked.rows if items[row] not in shown and items[row] in row_of)
    rows = np.array([row for row, _ in zip(left, range(n), strict=False)], int)
    found = found_at(view, view.index.rows([items[row] for row in rows]))
    scores = ranked.ranking.scores[rows]
    return [
        replace(one, card=replace(one.card, where=on_picture(peak[0]), when=peak[1]))
        if peak and score > 0
        else one
        for one, peak, score in zip(found, ranked.peaks(rows), scores, strict=True)
    ]
