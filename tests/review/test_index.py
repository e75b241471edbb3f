"""What is worked out ahead must give the answers of a walk over everything."""

from dataclasses import replace

import numpy as np
import pytest

from fewtag import Tag
from fewtag.core.exclusion import TagGroups
from fewtag.learn.active.best_first import STEP, BestFirstScan
from fewtag.pipeline.model import Model
from fewtag.review.live.index.paths import PathSearch
from fewtag.review.live.index.threshold_counts import EACH_SIDE, STEPS, ThresholdCounter

NAMES = ["a", "a|x", "a|y", "a|y|deep", "a|z", "b", "b|x", "c"]


def with_threshold(model, column, value):
    return replace(
        model, thresholds=np.where(np.arange(len(NAMES)) == column, value, model.thresholds)
    )


@pytest.mark.parametrize("parents", [[], ["a"], ["", *NAMES]])
def test_counts_and_neighbours_are_those_of_deciding_every_row(parents):
    rng, rows = np.random.default_rng(0), np.arange(3000)
    thresholds = np.array([0.5, 0.2, 0.1, 0.3, 2, 0.9, 0.6, 0.4])
    tags, groups = list(map(Tag, NAMES)), TagGroups.under(NAMES, parents)
    model = Model("", "", 0, {}, "", {}, tags, None, thresholds, None, groups=groups)
    chances = model.constrained(rng.random((len(rows), len(NAMES)), np.float32))
    answers = rng.choice(np.array([-1, 0, 1], np.int8), chances.shape, p=[0.9, 0.05, 0.05])
    lines = rng.integers(1, 4, len(rows))
    counter = ThresholdCounter(model, {column: [x] for column, x in enumerate(thresholds)})
    for part in np.array_split(rng.permutation(rows), 5):
        counter.add(part, chances[part], answers[part], lines[part])

    for column, counts in enumerate(counter.by_tag.values()):
        for threshold in [*STEPS[45:80:5], min(thresholds[column], STEPS[-1])]:
            given, most, least = (
                with_threshold(model, column, x).decide(chances, answers)[:, column]
                for x in (threshold, 0, np.inf)
            )
            assert counts.given_at([threshold]) == [lines[given].sum()]
            above, below = (np.sort(chances[x, column]) for x in (given & ~least, most & ~given))
            at = np.searchsorted(counts.probabilities, threshold)
            assert list(counts.probabilities[at:][:EACH_SIDE]) == list(above[:EACH_SIDE])
            assert list(counts.probabilities[:at][-EACH_SIDE:]) == list(below[-EACH_SIDE:])
        assert (chances[counts.rows, column] == counts.probabilities).all()

    def serves(changed, threshold=0.5, n=EACH_SIDE):
        later = with_threshold(model, NAMES.index(changed), 0.77)
        return counter.by_tag["a|y"].serves(later, threshold, n)

    assert serves("a|y") and serves("b") and serves("a|x")
    assert not any([serves("a"), serves("a|y|deep"), serves("b", 0.123), serves("b", n=50)])
    assert serves("a|z") == (not parents)


def test_a_scan_finds_the_best_rows_in_its_first_step_and_scores_each_once():
    rng, scored = np.random.default_rng(0), []
    components = rng.standard_normal((30_000, 8), np.float32)
    scores = components @ rng.standard_normal(8) + rng.normal(0, 0.5, 30_000)
    scores[-1] = 100  # Nothing in the components foretells this one.
    components[-1] = 0
    scan = BestFirstScan(components, lambda rows: scored.extend(rows) or scores[rows])
    scan.step()
    assert len(scored) == STEP and list(scan.best(50)) == list(np.argsort(-scores)[1:51])
    while len(scan.rows) < len(scores):
        scan.step()
    scan.step()
    assert sorted(scored) == list(range(30_000))
    assert list(scan.best(40_000)) == list(np.argsort(-scores))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("sea", [4, 5, 3, 2, 0, 1]),
        ("sea.png", [5, 2]),
        ("SÉA.jpg", [4]),
        ("sea\\b", [1]),
        ("a/b.j", [1]),
        ('"C:\\photos\\x\\sea.png"', [5]),
        ("'/home/me/x/sea.png'", [5]),
        ("“oversea.png”", [2]),
        ("file:///home/my%20photos/x/S%C3%A9a.JPG", [4]),
        ("/home/my\\ photos/x/seal.jpg", [3]),
        ("jpg x", []),
        ("", [0, 1, 2, 3, 4, 5]),
    ],
)
def test_paths_are_found_by_the_whole_name_its_start_a_part_and_the_folder(query, expected):
    paths = ["Sea/a.jpg", "Sea/b.jpg", "x/oversea.png", "x/seal.jpg", "x/Séa.JPG", "x/sea.png"]
    assert list(dict.fromkeys(PathSearch(paths).matching(query))) == expected
