"""Thresholds for `min_precision` and `min_recall`, and what they promise, in figures and words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fewtag.core.exclusion import TagGroups
from fewtag.core.hierarchy import Hierarchy
from fewtag.learn.evaluation.bounds import (
    Bound,
    precision_bound,
    recall_bound,
    yeses_for_own_recall,
)
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.records import UNKNOWN

_NAMED, _FEWEST_EMPTY, _FIRST_STEP = 5, 10, 200
_DRAW = "drawn at random (fewtag suggest --random)"


@dataclass(frozen=True)
class Promise:
    """What the thresholds hold on new images, over all tags together."""

    min_precision: float | None
    """Of the tags that are given."""
    min_recall: float | None
    """Of the tags that are given or unsure."""
    is_proven: bool
    more_labels: int | None
    """About how many random labels a proof still needs. None if the model is too weak for any."""
    false_alarms: float | None
    """With `min_recall`, the wrong tags for each image, given or unsure."""
    statements: list[str]
    """The same in sentences."""
    more_yeses: dict[str, int] = field(default_factory=dict)
    """What each rare tag lacks for `min_recall` to hold for it alone."""

    def but(self, statement: str) -> "Promise":
        """With a caveat, unless it has that one already."""
        if statement in self.statements:
            return self
        return replace(self, statements=[*self.statements, statement])


class Promised(NamedTuple):
    thresholds: np.ndarray
    unsure_from: np.ndarray
    promise: Promise


def promised_thresholds(
    usual: np.ndarray,
    sample: np.ndarray,
    reference: Reference,
    tags: Sequence[str],
    groups: TagGroups,
    *,
    min_precision: float | None = None,
    min_recall: float | None = None,
) -> Promised:
    """From the `usual` thresholds, and the probabilities of a sample of the collection.

    All probabilities must obey the groups and the nesting.
    """
    offered, reference = reference.samples()[-1], reference.without_untypical(sample)
    # A parent such as `animal` is easy, and must not make up for mistakes among its children.
    implied = Hierarchy(tags).implied(reference.answers == 1)
    reference = replace(reference, answers=np.where(implied, UNKNOWN, reference.answers))
    thresholds, unsure_from, bounds, statements = usual.copy(), usual.copy(), [], []
    false_alarms, more_yeses = None, {}
    if min_precision:
        scored = replace(reference, probabilities=_if_likeliest(reference.probabilities, groups))
        bounds.append(precision_bound(min_precision, _if_likeliest(sample, groups), sample, scored))
        thresholds = bounds[-1].cuts
        statements.append(_on_precision(min_precision, bounds[-1], reference))
    if min_recall:
        scored = replace(reference, probabilities=_or_likeliest(reference.probabilities, groups))
        bounds.append(recall_bound(min_recall, _or_likeliest(sample, groups), sample, scored))
        unsure_from, checked = bounds[-1].cuts, bounds[-1].checked_on
        # Where the usual threshold meets all that was asked for, it stays.
        lowered = np.minimum(usual, unsure_from)
        thresholds = np.maximum(thresholds, lowered) if min_precision else lowered
        cuts = np.where(thresholds > 0, np.minimum(thresholds, unsure_from), unsure_from)
        false_alarms, cost = _cost(cuts, usual, sample, checked, groups)
        more_yeses = _more_yeses(min_recall, checked, tags, implied.sum(0) > 0)
        has_band = bool(min_precision or groups)
        statements += [_on_recall(min_recall, bounds[-1], has_band), cost, *_on_rare(more_yeses)]
    is_proven = all(bound.is_proven for bound in bounds)
    if not is_proven and (unused := len(reference) - len(reference.samples()[-1])):
        was_picked = len(offered) == len(reference.samples()[-1])
        why = "a model picked them" if was_picked else "they are unlike the rest of the collection"
        statements.append(f"The proof leaves out {unused:,} of the labelled images, since {why}.")
    needs = [bound.more_labels for bound in bounds]
    promise = Promise(
        min_precision,
        min_recall,
        is_proven=is_proven,
        more_labels=None if None in needs else max(filter(None, needs), default=0),
        false_alarms=false_alarms,
        statements=statements,
        more_yeses=more_yeses,
    )
    return Promised(thresholds, unsure_from, promise)


def _if_likeliest(probabilities: np.ndarray, groups: TagGroups) -> np.ndarray:
    """0 for a class that is not its group's likeliest, since no threshold would give it."""
    return probabilities * groups.decide(probabilities, np.zeros(probabilities.shape[1]))


def _or_likeliest(probabilities: np.ndarray, groups: TagGroups) -> np.ndarray:
    """1 for a group's likeliest class, which is given or unsure at any threshold."""
    thresholds = np.ones(probabilities.shape[1])
    thresholds[groups.columns] = 0
    return np.maximum(probabilities, groups.decide(probabilities, thresholds))


def _cost(
    cuts: np.ndarray, usual: np.ndarray, sample: np.ndarray, checked: Reference, groups: TagGroups
) -> tuple[float, str]:
    """False alarms for each image: counted, or for a tag without noes, as the model expects."""
    checked = checked[~checked.partial]
    noes, usual = checked.answers == 0, np.where(usual > 0, usual, 1)
    answered, scores = (checked.answers != UNKNOWN).sum(0), _or_likeliest(sample, groups)

    def alarms(at: np.ndarray) -> float:
        counted = ((checked.probabilities >= at) & noes).sum(0) / np.maximum(answered, 1)
        expected = ((scores >= at) * (1 - sample)).mean(0)
        return float(np.where(noes.any(0), counted, expected).sum())

    text = (
        f"That costs about {100 * alarms(cuts):,.0f} false alarms in 100 images, "
        f"against {100 * alarms(usual):,.0f} at the usual thresholds."
    )
    if (empty := noes.all(1)).sum() >= _FEWEST_EMPTY:
        share = (checked.probabilities[empty] >= cuts).any(1).mean()
        text += f" Of the images with no true tag, {share:.0%} raise one."
    return alarms(cuts), text


def _more_yeses(
    level: float, checked: Reference, tags: Sequence[str], is_parent: np.ndarray
) -> dict[str, int]:
    lacking = np.ceil(yeses_for_own_recall(level) - checked.weights @ (checked.answers == 1) - 1e-6)
    rare = np.flatnonzero((lacking > 0) & ~is_parent)
    return {tags[tag]: int(lacking[tag]) for tag in rare[np.argsort(lacking[rare], kind="stable")]}


def _on_precision(level: float, bound: Bound, reference: Reference) -> str:
    wanted = f"{100 * level:g}%"
    if bound.is_proven:
        return f"At least {wanted} of the given tags are right, {_basis(bound)}."
    action = "no guess is given" if (bound.cuts > 1).all() else "only the surest guesses are given"
    text = f"A precision of {wanted} is not proven, so {action}."
    if len(reference) and not (reference.answers[~reference.partial] == 0).any():
        text += " It needs noes: yeses alone, as keywords are, cannot show that a guess is wrong."
        amount = f"about {bound.more_labels:,}" if bound.more_labels else "some"
        return f"{text} Give all the tags of {amount} images {_DRAW}."
    if bound.more_labels is None:
        return f"{text} The model is not that precise at any threshold yet: it needs more examples."
    if bound.more_labels > (step := max(_FIRST_STEP, len(reference))):
        return (
            f"{text} At the model's present accuracy it takes about {bound.more_labels:,} more "
            f"labels, but labels also improve it: start with {step:,} images {_DRAW}."
        )
    return f"{text} Label about {bound.more_labels:,} more images, {_DRAW}."


def _on_recall(level: float, bound: Bound, has_band: bool) -> str:
    wanted, how = f"{100 * level:g}%", "given or unsure" if has_band else "given"
    if bound.is_proven:
        return f"At least {wanted} of the true tags are {how}, {_basis(bound)}."
    amount = f"about {bound.more_labels:,}" if bound.more_labels else "many"
    return (
        f"A recall of {wanted} is not proven, and rests on the model's own probabilities. "
        f"Label {amount} more images, {_DRAW}."
    )


def _basis(bound: Bound) -> str:
    checked = bound.checked_on
    if checked.random.all():
        return f"by a bound on {len(checked):,} images drawn at random"
    return f"if new images are like the {len(checked):,} labelled ones"


def _on_rare(more_yeses: dict[str, int]) -> Iterator[str]:
    if more_yeses:
        named = [f"{tag} {count:,}" for tag, count in list(more_yeses.items())[:_NAMED]]
        others = f", and {len(more_yeses) - _NAMED:,} other tags" * (len(more_yeses) > _NAMED)
        yield (
            "A rare tag may be missed more often. For a recall of their own, these need more "
            f"yeses: {', '.join(named)}{others}."
        )
