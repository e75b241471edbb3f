"""A model's figures: estimates for the tags that it really gives, from its held-out answers."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from fewtag.core.hierarchy import Hierarchy
from fewtag.core.records import Box, Item, Tag
from fewtag.core.sites import site_of
from fewtag.core.tags import leaf
from fewtag.index.items import ItemTable
from fewtag.labels.current import CurrentLabels
from fewtag.learn.evaluation.confusion import Confusion, confusions
from fewtag.learn.evaluation.fair_sample import (
    ENOUGH_IMAGES,
    NEARLY_ALL,
    Draws,
    Population,
    fair_sample,
)
from fewtag.learn.evaluation.groups import group_near_copies, join_groups
from fewtag.learn.evaluation.held_out import HeldOut
from fewtag.learn.evaluation.quality import find_skills, measure_quality
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import held_out_thresholds
from fewtag.learn.records import Fit, Quality, TagQuality
from fewtag.pipeline.model import Model
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.promising import with_promise
from fewtag.pipeline.rounds import note_round
from fewtag.project.workspace import Workspace

_SAMPLE = 2_000
"""The first rows of the table, whose order is random. A fit has already scored their patches."""
_DRAWS = "random_draws"
_latest: WeakKeyDictionary[HeldOut, tuple[bytes, HeldOut, Quality]] = WeakKeyDictionary()
"""The figures at the last thresholds that a person set. The page asks for them at every request."""


def tags_without_evidence(tags: Sequence[Tag], answers: np.ndarray, *, named: bool) -> list[int]:
    """The tags that have neither a yes nor a usable name. A bare number is not usable."""
    texts = (tag.description or leaf(tag.name) for tag in tags)
    is_read = [named and bool(text.strip("0123456789 #._-")) for text in texts]
    has_evidence = ((answers == 1).any(axis=0) | is_read)[None]
    Hierarchy([tag.name for tag in tags]).raise_parents(has_evidence)
    return np.flatnonzero(~has_evidence).tolist()


def with_estimates(
    workspace: Workspace, predictions: Predictions, fit: Fit, expected: np.ndarray
) -> Model:
    """The model with its figures and any promise. `expected` are a sample's probabilities.

    It also notes the round of labelling that led to it.
    """
    model, labels, table = predictions.model, predictions.labels, predictions.table
    output, evidence = np.unique(table.line_rows), labels.evidence
    sample, rest = output[:_SAMPLE], np.setdiff1d(output, labels.rows)
    photos = np.array([item.photo for item in table.items])
    population = Population(
        includes=np.isin(labels.rows, output),
        labelled_photos=photos[labels.rows],
        unlabelled_photos=photos[rest],
        probabilities=predictions.probabilities(sample),
        is_labelled=np.isin(sample, labels.rows),
    )
    if fit.held_out is None or not len(labels.rows):
        why = "too few labels to validate the model" if len(labels.rows) else "there are no labels"
        unknown = [TagQuality()] * len(model.tags)
        quality = Quality(None, f"No estimate: {why}.", unknown, random_needed=ENOUGH_IMAGES)
        model = replace(model, quality=quality)
    else:
        reference = Reference.of(evidence, model.constrained(fit.held_out.copy()))
        fair = fair_sample(reference, population, _draws(workspace, labels, len(output)))
        thresholds = held_out_thresholds(fit, evidence, model.thresholds, model.groups)
        thresholds[:, model.no_evidence] = model.thresholds[model.no_evidence]
        held_out = HeldOut.keeping(reference, thresholds, fair, len(rest))
        model = _measured(model, held_out, find_skills(evidence, reference.probabilities))
    # A promise's thresholds move with the number of labels, and would hide the trend.
    note_round(workspace, Predictions(model, labels), sample, population.probabilities)
    reference = model.held_out or Reference.of(evidence, None)
    model = with_promise(model, workspace.options, expected, reference)
    if model.promise and model.held_out:
        return _measured(
            model, model.held_out.with_thresholds(model.thresholds), model.quality.tags
        )
    return model


def _measured(model: Model, held_out: HeldOut, skills: Sequence[TagQuality]) -> Model:
    quality = measure_quality(held_out, _given(model, held_out), skills)
    return replace(model, quality=quality, held_out=held_out)


def note_draw(workspace: Workspace, table: ItemTable, rows: np.ndarray) -> None:
    """Keep a list of suggestions that were drawn at random, in order, and the collection's size."""
    draw = [len(np.unique(table.line_rows)), [table.items[row] for row in rows.tolist()]]
    workspace.database.remember(_DRAWS, [*workspace.database.setting(_DRAWS, []), draw])


def _draws(workspace: Workspace, labels: CurrentLabels, size: int) -> list[Draws]:
    """All the random labels and, if the collection has grown, those that were drawn since."""
    row_of, labelled = labels.table.row_of, set(labels.rows.tolist())
    skipped, recent, has_grown, grown = set[int](), set[int](), False, 0.0
    for size_then, items in workspace.database.setting(_DRAWS, []):
        drawn = (Item(photo, box and Box(*box)) for photo, box in items)
        rows = [row_of[item] for item in drawn if item in row_of]
        # A list may be left unfinished, so only the blanks above its last label were skipped.
        end = max((at for at, row in enumerate(rows) if row in labelled), default=0)
        skipped |= set(rows[:end]) - labelled
        if size_then < NEARLY_ALL * size:
            has_grown = True
        else:
            recent.update(rows)
            grown = max(grown, 1 - size_then / size)
    random = labels.evidence.random
    since = Draws(random & np.isin(labels.rows, list(recent)), len(skipped & recent), grown)
    return (
        [Draws(random, len(skipped)), since] if has_grown else [Draws(random, len(skipped), grown)]
    )


def with_thresholds(model: Model, own: np.ndarray) -> Model:
    """The model and its figures at these (m,) thresholds. Where they are NaN, its own stay."""
    if np.isnan(own).all():
        return model
    thresholds = np.where(np.isnan(own), model.thresholds, own)
    model = replace(model, thresholds=thresholds, unsure_from=model.lenient_thresholds)
    if (kept := model.held_out) is None or model.is_from_file:
        reason = "No estimate until the next fit: a threshold was changed."
        basis = reason if model.quality.micro_f1 else model.quality.basis
        model = without_estimates(model, basis, ~np.isnan(own))
    else:
        if (latest := _latest.get(kept)) is None or latest[0] != own.tobytes():
            held_out = kept.with_thresholds(own)
            quality = measure_quality(held_out, _given(model, held_out), model.quality.tags)
            latest = _latest[kept] = own.tobytes(), held_out, quality
        model = replace(model, held_out=latest[1], quality=latest[2])
    by_hand = {model.names[tag]: float(own[tag]) for tag in np.flatnonzero(~np.isnan(own))}
    return replace(model, quality=replace(model.quality, own_thresholds=by_hand))


def without_estimates(model: Model, basis: str, changed: np.ndarray | bool = True) -> Model:
    """The model without figures that no longer describe it. Its tags' skill stays."""
    tags = [
        TagQuality(has_skill=tag.has_skill, is_unproven=tag.is_unproven, lacking="a fit here")
        if is_changed
        else tag
        for tag, is_changed in zip(
            model.quality.tags, np.broadcast_to(changed, len(model.tags)), strict=True
        )
    ]
    return replace(model, quality=Quality(None, basis, tags))


def held_out_confusions(model: Model) -> list[Confusion]:
    """A matrix for each group of classes, over the labelled items, each tagged while held out."""
    if model.held_out is None or model.is_from_file:
        return []
    given = _given(model, model.held_out)
    return confusions(model.groups, model.names, model.held_out.answers, given)


def groups_at(table: ItemTable, rows: np.ndarray) -> np.ndarray:
    """Numbers that are equal for copies, for bursts, and for the boxes of one photo."""
    times = np.array([table.files[row].taken_at for row in rows], float)
    groups = group_near_copies(table.vectors[rows], times)
    photos = np.array([table.items[row].photo for row in rows])
    return join_groups(groups, photos) if len(rows) else groups


def folders_at(table: ItemTable, rows: np.ndarray) -> np.ndarray:
    return np.array([site_of(table.files[row].path) for row in rows], str)


def _given(model: Model, held_out: HeldOut) -> np.ndarray:
    """By the outputs' own rule, with a row of thresholds for each item."""
    thresholds = held_out.thresholds[held_out.folds]
    return replace(model, thresholds=thresholds).decide(held_out.probabilities)
