"""The status that a page polls, to learn whether anything has changed."""

from dataclasses import dataclass
from statistics import fmean

from fewtag.core.features import PATCHES
from fewtag.review.live.activity import Task
from fewtag.review.live.background_fitter import current_mark
from fewtag.review.live.cards import card_at
from fewtag.review.live.index.items import ItemIndex
from fewtag.review.live.session import Session
from fewtag.store.history import History

_MEASURED = 100
_WIDEST = 2.4


@dataclass(frozen=True)
class PageStatus:
    version: str
    """Changes with the answers, the vocabulary, the model and the images."""
    answers_version: str
    """Changes with the answers and the vocabulary alone."""
    items: int
    lines: int
    """In a download, where each exact copy has its own."""
    copies: int
    """The lines that repeat another's image."""
    skipped: int
    """Files that were left out."""
    nothing_readable: bool
    aspect: float
    """The images' usual width over their height, from which a page knows how many to ask for."""
    regions: bool
    reads_text: bool
    has_patches: bool
    encoding: Task | None
    other_work: Task | None
    idle: bool
    problem: str | None
    last_save: int | None
    last_change: str
    """What the newest entry of the history says."""


def page_status(session: Session) -> PageStatus:
    workspace, fitter, encoder = session.workspace, session.fitter, session.encoder
    idle, version, snapshot = session.is_idle, fitter.version, fitter.snapshot
    tasks = session.activity.tasks.copy()
    error, last = encoder.error or fitter.error, History(workspace.database).next_to_undo()
    answers_version = f"{History(workspace.database).turn}:{hash(current_mark(workspace))}"
    return PageStatus(
        version=f"{version}:{answers_version}",
        answers_version=answers_version,
        items=len(snapshot.index.shuffled) if snapshot else 0,
        lines=len(snapshot.index.table.line_rows) if snapshot else 0,
        copies=snapshot.index.copies if snapshot else 0,
        skipped=len(session.skipped),
        nothing_readable=snapshot is None and encoder.error is not None,
        aspect=_usual_aspect(snapshot.index) if snapshot else 1,
        regions=workspace.options.regions,
        # Asking for the encoder before it is open would download it a second time.
        reads_text=snapshot is not None and workspace.encoder.reads_text,
        has_patches=snapshot is not None and PATCHES in snapshot.index.table.features,
        encoding=tasks.pop(encoder.name, None),
        other_work=next(iter(tasks.values()), None),
        idle=idle,
        problem=str(error) if error else None,
        last_save=last.id if last else None,
        last_change=f"{last.note}. {last.remarks}".strip() if last else "",
    )


def _usual_aspect(index: ItemIndex) -> float:
    cards = (card_at(index.table, row) for row in index.shuffled[:_MEASURED].tolist())
    return fmean(min(card.width / card.height, _WIDEST) for card in cards)
