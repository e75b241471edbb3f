"""What patches, tiles and pointing add, and how often the evidence lies on the thing.

python -m benchmarks.accuracy.patches [--details whole patches tiles]
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.accuracy.cases import Case, case_of, print_header, print_row
from benchmarks.common import read_rows
from fewtag.learn.records import Evidence

LABELS = 45
Boxes = dict[tuple[int, int], list[np.ndarray]]


def true_boxes(case: Case) -> Boxes:
    """By row and tag, in shares of the image."""
    data, boxes = case.data, defaultdict(list)
    for record in read_rows(data.folder / "boxes.csv"):
        row, corners = data.paths.index(record["path"]), ("xmin", "ymin", "xmax", "ymax")
        box = np.array([float(record[corner]) for corner in corners]) / np.tile(data.sizes[row], 2)
        boxes[row, data.tags.index(record["tag"])].append(box)
    return boxes


def pointed(case: Case, boxes: Boxes, *, click: bool) -> list[Evidence]:
    """The draws, with every box of each yes or with a click in the middle of its largest."""

    def areas(its: list[np.ndarray]) -> list:
        largest = max(its, key=lambda box: np.prod(box[2:] - box[:2]))
        return [np.tile((largest[:2] + largest[2:]) / 2, 2)] if click else its

    labels = []
    for rows in case.data.draws(LABELS):
        places = {row: place for place, row in enumerate(rows.tolist())}
        pointers = {
            (places[row], tag): areas(its) for (row, tag), its in boxes.items() if row in places
        }
        labels.append(replace(case.evidence(rows), pointers=pointers))
    return labels


def share_on_the_thing(case: Case, boxes: Boxes) -> float:
    """Of the tags rightly given to test rows, those whose evidence has its centre in a true box."""
    test, hits = np.flatnonzero(case.data.is_test), []
    for evidence in case.labels(LABELS):
        fit = case.fit(evidence, case.names)
        items, tags = np.nonzero(case.tag(fit)[1] & case.test_truth)
        found = fit.scorer.evidence(case.test_features, items, tags)
        for row, tag, (area, _) in zip(test[items], tags, found, strict=True):
            centre = np.reshape(area, (2, 2)).mean(0)
            hits.append(any(((b[:2] <= centre) & (centre <= b[2:])).all() for b in boxes[row, tag]))
    return 100 * float(np.mean(hits))


def with_private_names(case: Case, labels: list[Evidence]) -> float:
    """The mean AP of every tenth tag with two yeses or more, if those tags are named by codes."""
    precisions = []
    for evidence in labels:
        private = np.flatnonzero(((evidence.answers == 1).sum(0) > 1) & case.test_truth.any(0))[
            ::10
        ]
        names = [f"sp_{at:03}" if at in private else tag for at, tag in enumerate(case.data.tags)]
        scores = case.tag(case.fit(evidence, case.named(names)))[0]
        precisions += [
            average_precision_score(case.test_truth[:, x], scores[:, x]) for x in private
        ]
    return 100 * float(np.mean(precisions))


def species_first(case: Case) -> int:
    """How many images have a true tag as their likeliest, from names alone."""
    data, (nothing,) = case.data, case.labels(0)
    probabilities = case.fit(nothing, case.names).scorer.probabilities(data.features)
    return int(data.truth[np.arange(len(data.truth)), probabilities.argmax(1)].sum())


def column(detail: str) -> dict[str, str]:
    case, cells = case_of("coco256", detail=detail), {}
    boxes = true_boxes(case)
    draws = {"No labels": case.labels(0), f"{LABELS} labels": case.labels(LABELS)}
    if case.summary.patches:
        draws["with a click on each yes"] = pointed(case, boxes, click=True)
        draws["with the true boxes"] = pointed(case, boxes, click=False)
    for names, note in (case.names, ""), (None, ", no names"):
        for title, labels in draws.items():
            if names or len(labels[0].answers):
                cells[title + note] = "{:.1f} / {:.1f}".format(*case.run(labels, names))
    for title, labels in list(draws.items())[1:3]:
        cells[f"{title}, a few private names"] = f"{with_private_names(case, labels):.1f}"
    if case.summary.patches:
        cells["Evidence on the thing, %"] = f"{share_on_the_thing(case, boxes):.0f}"
    cells["traps21: right species first"] = str(species_first(case_of("traps21", detail=detail)))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--details", nargs="+", default=["whole", "patches", "tiles"])
    columns = {detail: column(detail) for detail in parser.parse_args().details}
    print_header("coco256", *columns)
    for title in max(columns.values(), key=len):
        print_row(title, *(cells.get(title, "–") for cells in columns.values()))


if __name__ == "__main__":
    main()
