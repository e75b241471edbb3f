"""How each tag is doing, and which needs attention next."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fewtag.labels.grouping import groups_of
from fewtag.learn.records import Interval, TagQuality
from fewtag.pipeline.rounds import in_words, rounds_of
from fewtag.review.live.browsing import drawn_and_answered
from fewtag.review.live.session import Session

FEW_ANSWERS = 5
SEARCHED_ENOUGH = 48
GOOD_RATE = 0.7


class Advice(StrEnum):
    """Most urgent first."""

    UNFIT_NAME = "Its name says little"
    NO_YES = "No yes yet"
    FEW = "Few answers"
    IMPRECISE = "Often wrong"
    INCOMPLETE = "Misses many"
    UNPROVEN = "Skill not yet shown"
    NO_SKILL = "No better than chance"
    UNMEASURED = "Not measured"
    NOT_FOUND = "No example found"
    GOOD = "Good"


_CALM = (Advice.UNMEASURED, Advice.NOT_FOUND, Advice.GOOD)


@dataclass(frozen=True)
class TagRow:
    id: int
    """A rename does not change it."""
    name: str
    description: str
    group: str | None
    """The parent of the tags that it excludes, which is "" at the top."""
    given: int | None
    """The lines of a download that have the tag. None until it has been fitted."""
    yes: int
    no: int
    precision: Interval | None
    recall: Interval | None
    agreed_precision: float | None
    agreed_recall: float | None
    lacking: str
    threshold: float | None
    own_threshold: bool
    advice: Advice
    needs_attention: bool


@dataclass(frozen=True)
class Overview:
    tags: list[TagRow]
    """Most in need of attention first."""
    labelled: int
    random: int
    """Items drawn at random and answered for every tag."""
    random_unfinished: int
    """Those that were drawn at random and lack an answer, as they do for a new tag."""
    deleted: list[str]
    """The tags that can be brought back."""
    unsure: int
    promise: list[str]
    """What the thresholds hold, if they were set for a precision or a recall."""
    estimate: Interval | None
    basis: str
    agreement: float | None
    rounds: list[dict[str, Any]]
    last_round: list[str]


def overview(session: Session) -> Overview:
    view = session.view()
    model, values = view.predictions.model if view.predictions else None, view.labels.values
    columns = {name: column for column, name in enumerate(model.names)} if model else {}
    yeses, noes = ((values == value).sum(axis=0).tolist() for value in (1, 0))
    groups = groups_of(session.workspace, view.labels.answers.tags).by_parent()
    parents, rows = {name: parent for parent, names in groups.items() for name in names}, []
    for tag, yes, no in zip(view.tags, yeses, noes, strict=True):
        quality, threshold = TagQuality(), tag.threshold
        if model and (column := columns.get(tag.name)) is not None:
            quality = model.quality.tags[column]
            threshold = float(model.thresholds[column]) if threshold is None else threshold
        is_unfit = model is not None and columns.get(tag.name) in model.unfit_names
        advice = Advice.UNFIT_NAME if is_unfit and not yes else advise(yes, no, quality)
        rows.append(
            TagRow(
                id=tag.id,
                name=tag.name,
                description=tag.description,
                group=parents.get(tag.name),
                given=view.snapshot.given.get(tag.name),
                yes=yes,
                no=no,
                precision=quality.precision,
                recall=quality.recall,
                agreed_precision=quality.agreed_precision,
                agreed_recall=quality.agreed_recall,
                lacking=quality.lacking,
                threshold=threshold,
                own_threshold=tag.threshold is not None,
                advice=advice,
                # A group's parent is answered through its classes.
                needs_attention=advice not in _CALM and tag.name not in groups,
            )
        )
    urgency = list(Advice).index
    # Among equals, the tag with the most guesses for each answer has the most to gain.
    rows.sort(key=lambda row: (urgency(row.advice), -(row.given or 0) / (1 + row.yes + row.no)))
    finished, rounds = len(drawn_and_answered(view)), rounds_of(session.workspace)
    return Overview(
        tags=rows,
        labelled=len(values),
        random=finished,
        random_unfinished=int(view.labels.answers.random[view.labels.places].sum()) - finished,
        deleted=[tag.name for tag in session.workspace.vocabulary.deleted()],
        unsure=len(view.snapshot.unsure),
        promise=model.promise.statements if model and model.promise else [],
        estimate=model.quality.micro_f1 if model else None,
        basis=model.quality.basis if model else "No estimate: there are no labels.",
        agreement=model.quality.agreement if model else None,
        rounds=[each._asdict() for each in rounds],
        last_round=in_words(rounds),
    )


def advise(yes: int, no: int, quality: TagQuality) -> Advice:
    precision, recall = quality.precision, quality.recall
    if yes == 0:
        return Advice.NO_YES if no < SEARCHED_ENOUGH else Advice.NOT_FOUND
    if min(yes, no) < FEW_ANSWERS:
        return Advice.FEW
    if quality.has_skill is False:
        return Advice.NO_SKILL
    if quality.is_unproven:
        return Advice.UNPROVEN
    for advice, estimate, agreed in (
        (Advice.IMPRECISE, precision, quality.agreed_precision),
        (Advice.INCOMPLETE, recall, quality.agreed_recall),
    ):
        rate = estimate.value if estimate else None if quality.is_harsh else agreed
        if rate is not None and rate < GOOD_RATE:
            return advice
    return Advice.GOOD if precision and recall else Advice.UNMEASURED
