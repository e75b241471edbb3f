"""Scoring the model against a truth file, from which it does not learn."""

from dataclasses import dataclass

import numpy as np

from fewtag.collection.labels.answers import clipped_item, column_finder
from fewtag.collection.labels.importing import Imported
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.hierarchy import nearest_ancestor
from fewtag.core.records import Item, Problem
from fewtag.learn.evaluation.metrics import Measures, measure
from fewtag.learn.records import UNKNOWN


@dataclass(frozen=True)
class Evaluation:
    items: int
    labelled: int
    """Items of the truth that the model has answers for. Those answers are not scored."""
    tags: list[str]
    measures: Measures
    unknown_tags: list[str]
    """Tags of the truth that are not in the vocabulary."""
    unmatched: list[Problem]


def evaluate(workspace: Workspace, predictions: Predictions, truth: Imported) -> Evaluation:
    model, table = predictions.model, predictions.table
    column_of = column_finder(workspace, model.names)
    columns = {name: column_of(name) for name in truth.labels.tags}
    parents = {name: nearest_ancestor(name, column_of) for name in columns}
    covered = sorted(c for c in {*columns.values(), *parents.values()} if c is not None)
    if not covered:
        raise InputError(f"{truth.source} has none of the model's tags")

    unmatched, answers = list(truth.unmatched), dict[int, np.ndarray]()
    for path, row in truth.matched:
        item = clipped_item(workspace, Item(workspace.catalogue.photo_at(path), row.box))
        if item not in table.row_of:
            unmatched.append(Problem(path, f"{row.place}: it is not among the tagged items"))
            continue
        values = np.full(len(model.tags), UNKNOWN, np.int8)
        if truth.labels.implies_no:
            values[slice(None) if row.none_apply else covered] = 0
        for name, value in row.answers.items():
            if (column := columns.get(name)) is not None:
                values[column] = UNKNOWN if value is None else value
        above = (parents.get(name) for name, value in row.answers.items() if value)
        values[[column for column in above if column is not None]] = 1
        place = table.row_of[item]
        answers[place] = np.maximum(values, answers.get(place, values))
    if not answers:
        raise InputError(f"none of the images in {truth.source} has been tagged")

    rows, values = np.array(list(answers)), np.array(list(answers.values()))
    model.hierarchy.raise_parents(values)
    taught = predictions.labels.at(rows) != UNKNOWN
    values[taught] = UNKNOWN
    scored = (values != UNKNOWN).any(axis=1)
    if not scored.any():
        raise InputError(
            f"every image in {truth.source} is labelled already: "
            "a fair score needs images that the model has not learned from"
        )
    probabilities = predictions.probabilities(rows[scored])
    return Evaluation(
        items=int(scored.sum()),
        labelled=int(taught.any(axis=1).sum()),
        tags=model.names,
        measures=measure(values[scored], probabilities, predictions.decide(probabilities)),
        unknown_tags=[name for name, column in columns.items() if column is None],
        unmatched=unmatched,
    )
