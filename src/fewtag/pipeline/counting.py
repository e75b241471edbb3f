"""How many items have each tag, in the whole collection and in each folder."""

from typing import NamedTuple

import numpy as np

from fewtag.core.sites import site_of
from fewtag.core.tags import tag_key
from fewtag.labels.boxes import whole_image_lines
from fewtag.learn.counting.counts import Counts, estimate_counts, with_total
from fewtag.learn.counting.sampling import ELSEWHERE, MUCH_EASIER, Sampling, best_sample
from fewtag.learn.counting.shares import Folders
from fewtag.learn.evaluation.reference import FEWEST_LABELS, Reference
from fewtag.pipeline.drift import find_drift
from fewtag.pipeline.model import Model
from fewtag.pipeline.predicting import Predictions, in_chunks
from fewtag.pipeline.promising import reference_for

WHOLE, TOP = "", "."
_PLOTTED_TAGS, _PLOTTED_FOLDERS = 30, 24
_NARROWER = "Labels drawn at random (fewtag suggest --random) would narrow them."
_LABEL_SOME = "Label some at random: see fewtag suggest --random."
_DRIFTED = (
    "These images are unlike those that the model was fitted on, so do not rely on the counts or "
    f"their intervals. {_LABEL_SOME}"
)
_UNFIT = (
    "The tags' names say little about these pictures, so do not rely on the counts or their "
    f"intervals. {_LABEL_SOME}"
)


class Count(NamedTuple):
    """One tag in one folder. With regions it counts boxes, and so can exceed `images`."""

    folder: str
    """Empty for the whole collection, and "." for the files at the top."""
    tag: str
    images: int
    count: float  # type: ignore[assignment]
    low: int
    high: int


class TagCounts(NamedTuple):
    folders: list[list[Count]]
    """The whole collection, then each folder by name, unless all images lie at the top."""
    basis: str
    """A sentence on what the intervals rest on."""

    @property
    def rows(self) -> list[Count]:
        return [row for rows in self.folders for row in rows]


def count_tags(predictions: Predictions, most_tags: int | None = None) -> TagCounts:
    """Thresholds play no part: the counts come from the probabilities and people's answers."""
    model, table, labels = predictions.model, predictions.table, predictions.labels
    unboxed = list(whole_image_lines(labels.answers, table))
    paths = [*table.line_paths, *(item.path for item in unboxed)]
    names, places = np.unique([site_of(path) or TOP for path in paths], return_inverse=True)
    images = np.bincount(list(dict(zip(paths, places.tolist(), strict=True)).values()))

    scored, rest = np.split(places, [len(table.line_rows)])
    found = np.zeros((3, 1 + len(names), len(model.tags)))
    columns, basis = np.arange(len(model.tags))[:most_tags], "No image has a box."
    if len(scored):
        sizes, order = np.bincount(scored, minlength=len(names)), np.argsort(scored, kind="stable")
        found[:, np.append(True, sizes > 0)], columns, basis = _count_rows(
            predictions, table.line_rows[order], Folders(sizes[sizes > 0]), most_tags
        )
    for place, item in zip(rest.tolist(), unboxed, strict=True):
        for tag in item.tags:
            found[:, [0, 1 + place], labels.column(tag.name)] += 1

    folders = [(WHOLE, int(images.sum())), *zip(names.tolist(), images.tolist(), strict=True)]
    tags = [model.names[column] for column in columns]
    cells = np.moveaxis(found[..., columns], 0, -1).tolist()
    rows = [
        [
            Count(folder, tag, size, round(count, 1), int(low), int(high))
            for tag, (count, low, high) in zip(tags, its_cells, strict=True)
        ]
        for (folder, size), its_cells in zip(folders, cells, strict=True)
    ]
    return TagCounts(rows[:1] if names.tolist() == [TOP] else rows, basis)


def counts_to_plot(predictions: Predictions) -> TagCounts:
    """As many as the report and the page can show, with the commonest tags first."""
    (whole, *folders), basis = count_tags(predictions, _PLOTTED_TAGS)
    if len(whole) < len(predictions.model.tags) or len(folders) > _PLOTTED_FOLDERS:
        basis += " These are the commonest tags and the largest folders: the export has all."
    largest = sorted(sorted(folders, key=lambda rows: -rows[0].images)[:_PLOTTED_FOLDERS])
    order = sorted(range(len(whole)), key=lambda tag: -whole[tag].count)
    shown = [whole, *largest] if len(folders) > 1 else [whole]
    return TagCounts([[rows[tag] for tag in order] for rows in shown], basis)


def _count_rows(
    predictions: Predictions, rows: np.ndarray, folders: Folders, most_tags: int | None
) -> tuple[Counts, np.ndarray, str]:
    """The counts, the columns of the tags that were counted, and the basis."""
    model, answers = predictions.model, predictions.labels.at(rows)
    probabilities = np.vstack([*map(predictions.probabilities, in_chunks(rows, len(model.tags)))])
    columns = np.sort(np.argsort(-probabilities.sum(0), kind="stable")[:most_tags])
    reference, sampling, basis = _calibration(predictions, probabilities, answers)
    counts = estimate_counts(
        probabilities, answers, folders, reference, sampling, model.groups, columns
    )
    yeses, most = (with_total(folders.sums(x)) for x in (answers == 1, answers != 0))
    return _consistent(model, counts, yeses, most), columns, basis


def _calibration(
    predictions: Predictions, probabilities: np.ndarray, answers: np.ndarray
) -> tuple[Reference, Sampling, str]:
    model, is_local, has_gaps = predictions.model, True, False
    if model.held_out is None or model.is_from_file:
        reference, is_local = reference_for(model, predictions.labels)
    else:
        reference, has_gaps = model.held_out, model.held_out.missing > 0
    reference, sampling = best_sample(reference, probabilities, answers, has_gaps=has_gaps)
    labelled = f"{len(reference):,} labelled images"
    is_checked_here = is_local and len(reference) >= FEWEST_LABELS
    if not is_checked_here and find_drift(model, predictions.table):
        return reference, ELSEWHERE, _DRIFTED
    if not len(reference) and model.unfit_names:
        return reference, sampling, _UNFIT
    if not len(reference):
        basis = "No labels with noes check the probabilities, so the intervals may not hold."
        return reference, sampling, f"{basis} {_LABEL_SOME}"
    if not is_local:
        basis = f"The intervals rest on {labelled} from where the model was fitted."
        return reference, ELSEWHERE, f"{basis} {_NARROWER}"
    if sampling.is_random:
        return reference, sampling, f"The intervals rest on {labelled} drawn at random."
    if sampling.unchecked > MUCH_EASIER:
        basis = f"The intervals are wide, since the {labelled} are easier than the rest."
    elif not sampling.is_typical:
        basis = f"The intervals are wide, since {labelled} are no fair sample of the collection."
    else:
        basis = f"The intervals rest on {labelled}, and allow for a bias in how those were picked."
    return reference, sampling, f"{basis} {_NARROWER}"


def _consistent(model: Model, counts: Counts, yeses: np.ndarray, most: np.ndarray) -> Counts:
    """Make the counts obey the nesting, and say that a tag without evidence could be anywhere."""
    expected, low, high = counts
    unknown = model.no_evidence
    expected[:, unknown] = low[:, unknown] = yeses[:, unknown]
    high[:, unknown] = most[:, unknown]
    column_of = {tag_key(name): column for column, name in enumerate(model.names)}
    grouped = set(model.groups.columns)
    for group in model.groups:
        if (parent := column_of.get(tag_key(group.parent))) is None:
            continue
        own, said = expected[:, group.columns], yeses[:, group.columns]
        if parent in grouped:
            # The parent's own group must still add up, so its children share out its count.
            room = np.maximum(expected[:, parent] - said.sum(1), 0)
            factor = room / np.maximum((own - said).sum(1), 1e-9)
            factor = np.minimum(factor, 1) if group.allows_none else factor
            expected[:, group.columns] = said + (own - said) * factor[:, None]
        else:
            expected[:, parent] = np.maximum(expected[:, parent], own.sum(1))
    for values in expected, low, high:
        model.hierarchy.raise_parents(values)
    expected[0] = expected[1:].sum(0)
    rounded = expected.round(1)
    return Counts(expected, np.minimum(low, np.floor(rounded)), np.maximum(high, np.ceil(rounded)))
