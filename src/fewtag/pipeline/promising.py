"""A model's thresholds for `--min-precision` and `--min-recall`."""

from dataclasses import replace

import numpy as np

from fewtag.labels.current import CurrentLabels
from fewtag.learn.evaluation.promise import promised_thresholds
from fewtag.learn.evaluation.reference import FEWEST_LABELS, Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.pipeline.model import Model
from fewtag.project.options import Options

CHECKED_ELSEWHERE = "That rests on labels from where the model was fitted, for images like those."
_SAMPLE_ROWS = 2000


def with_promise(model: Model, options: Options, sample: np.ndarray, reference: Reference) -> Model:
    """The model must have its usual thresholds. `sample` holds some items' probabilities."""
    if not (options.min_precision or options.min_recall):
        return model
    thresholds, unsure_from, promise = promised_thresholds(
        model.thresholds,
        sample,
        reference,
        model.names,
        model.groups,
        min_precision=options.min_precision,
        min_recall=options.min_recall,
    )
    unknown = model.no_evidence
    thresholds[unknown] = unsure_from[unknown] = model.thresholds[unknown]
    return replace(model, thresholds=thresholds, unsure_from=unsure_from, promise=promise)


def for_this_folder(model: Model, options: Options, labels: CurrentLabels) -> Model:
    """A saved model with new thresholds. A level that it was saved with stays, unless it is set."""
    sample = model.probabilities(labels.table.features.take(slice(_SAMPLE_ROWS)))
    usual = model.lenient_thresholds
    if saved := model.promise:
        options = replace(
            options,
            min_precision=options.min_precision or saved.min_precision,
            min_recall=options.min_recall or saved.min_recall,
        )
        if saved.min_recall:
            usual = choose_thresholds(sample, model.groups)
            usual[model.no_evidence] = model.thresholds[model.no_evidence]
    reference, is_local = reference_for(model, labels)
    model = with_promise(replace(model, thresholds=usual), options, sample, reference)
    assert model.promise
    return model if is_local else replace(model, promise=model.promise.but(CHECKED_ELSEWHERE))


def reference_for(model: Model, labels: CurrentLabels) -> tuple[Reference, bool]:
    """The answers that check a saved model, and whether they are this folder's.

    Those serve if enough of them are new to the model. Otherwise its own held-out answers do.
    """
    scored = model.probabilities(labels.evidence.features) if len(labels.rows) else None
    is_new = ~np.isin(labels.table.fingerprints[labels.rows], model.learned_from)
    local = Reference.of(labels.evidence, scored)[is_new]
    if model.held_out and len(local.samples()[-1]) < FEWEST_LABELS:
        return model.held_out, False
    return local, True
