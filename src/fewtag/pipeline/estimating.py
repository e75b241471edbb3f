"""A model's figures: estimates for the tags that it really gives, from its held-out answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from fewtag.core.hierarchy import Hierarchy
from fewtag.core.records import Tag
from fewtag.core.sites import site_of
from fewtag.core.tags import leaf
from fewtag.index.items import ItemTable
from fewtag.labels.current import CurrentLabels
from fewtag.learn.evaluation.confusion import Confusion, confusions
from fewtag.learn.evaluation.groups import group_near_copies, join_groups
from fewtag.learn.evaluation.held_out import HeldOut, hold_out
from fewtag.learn.evaluation.quality import estimate_quality, find_skills
from fewtag.learn.evaluation.shift import MOST_ROWS, Scored
from fewtag.learn.records import Quality, Split, TagQuality
from fewtag.pipeline.model import Model
from fewtag.pipeline.predicting import Predictions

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
    predictions: Predictions,
    probabilities: np.ndarray | None,
    thresholds: np.ndarray,
    refit: Callable[[CurrentLabels], Model],
    seed: int,
) -> Model:
    """The model with its figures, from the labelled items' held-out probabilities and thresholds.

    `refit` makes a model like it from some of the labels.
    """
    model, labels, table = predictions.model, predictions.labels, predictions.table
    if probabilities is None or not len(labels.rows):
        reason = (
            "too few labels to validate the model" if len(labels.rows) else "there are no labels"
        )
        unknown = [TagQuality(None, None, None)] * len(model.tags)
        return replace(model, quality=Quality(None, f"No estimate: {reason}.", unknown))

    def decided(chances: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cuts = np.broadcast_to(cuts, chances.shape).copy()
        cuts[:, model.no_evidence] = model.thresholds[model.no_evidence]
        return chances, cuts, _decide(model, chances, cuts)

    def without(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        part = refit(_some_of(labels, split[0]))
        chances = Predictions(part, labels).probabilities(labels.rows[split[1]])
        return decided(chances, part.thresholds)

    evidence, output = labels.evidence, np.unique(table.line_rows)
    rest = np.setdiff1d(output, labels.rows)
    drawn = np.sort(np.random.default_rng(seed).permutation(rest)[:MOST_ROWS])
    chances = predictions.probabilities(drawn)
    unlabelled = Scored(
        table.vectors[drawn],
        chances,
        predictions.decide(chances),
        groups_at(table, drawn),
        folders_at(table, drawn),
    )
    probabilities, thresholds, given = decided(model.constrained(probabilities.copy()), thresholds)
    kinds = {table.items[row].box is None for row in output.tolist()}
    held_out = hold_out(
        evidence,
        Scored(
            evidence.vectors, probabilities, given, evidence.groups, folders_at(table, labels.rows)
        ),
        thresholds,
        unlabelled,
        unlabelled_count=len(rest),
        refit=without,
        seed=seed,
        like_output=np.array([(table.items[row].box is None) in kinds for row in labels.rows]),
    )
    skills = find_skills(evidence, probabilities)
    quality = estimate_quality(held_out, _given(model, held_out), skills)
    return replace(model, quality=quality, held_out=held_out)


def with_thresholds(model: Model, own: np.ndarray) -> Model:
    """The model and its figures at these (m,) thresholds. Where they are NaN, its own stay."""
    if np.isnan(own).all():
        return model
    thresholds = np.where(np.isnan(own), model.thresholds, own)
    model = replace(model, thresholds=thresholds, unsure_from=model.lenient_thresholds)
    if (kept := model.held_out) is None:
        reason = "No estimate until the next fit: a threshold was changed."
        basis = reason if model.quality.micro_f1 else model.quality.basis
        return without_estimates(model, basis, ~np.isnan(own))
    if (latest := _latest.get(kept)) is None or latest[0] != own.tobytes():
        held_out, skills = kept.with_thresholds(own), [x.has_skill for x in model.quality.tags]
        quality = estimate_quality(held_out, _given(model, held_out), skills)
        latest = _latest[kept] = own.tobytes(), held_out, quality
    return replace(model, held_out=latest[1], quality=latest[2])


def without_estimates(model: Model, basis: str, changed: np.ndarray | bool = True) -> Model:
    """The model without figures that no longer describe it. Its tags' skill stays."""
    tags = [
        TagQuality(None, None, tag.has_skill) if is_changed else tag
        for tag, is_changed in zip(
            model.quality.tags, np.broadcast_to(changed, len(model.tags)), strict=True
        )
    ]
    return replace(model, quality=Quality(None, basis, tags), held_out=None)


def held_out_confusions(model: Model) -> list[Confusion]:
    """A matrix for each group of classes, over the labelled items, each tagged while held out."""
    if model.held_out is None:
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
    return _decide(model, held_out.probabilities, held_out.thresholds[held_out.folds])


def _decide(model: Model, probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """By the outputs' own rule, with a row of thresholds for each item."""
    return replace(model, thresholds=thresholds).decide(probabilities)


def _some_of(labels: CurrentLabels, kept: np.ndarray) -> CurrentLabels:
    place = {old: new for new, old in enumerate(kept.tolist())}
    return replace(
        labels,
        rows=labels.rows[kept],
        places=labels.places[kept],
        values=labels.values[kept],
        pointers={(place[r], tag): x for (r, tag), x in labels.pointers.items() if r in place},
    )
