import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from fewtag.core.errors import InputError
from fewtag.learn.evaluation.metrics import measure


@pytest.fixture
def run():
    rng = np.random.default_rng(0)
    probabilities = rng.random((200, 8)).round(1)
    return (rng.random((200, 8)) < probabilities).astype(np.int8), probabilities


def test_equals_scikit_learn_with_tied_scores(run):
    truth, probabilities = run
    given = probabilities > 0.6
    measures = measure(truth, probabilities, given)
    assert measures.map == pytest.approx(average_precision_score(truth, probabilities))
    assert measures.macro_f1 == pytest.approx(f1_score(truth, given, average="macro"))
    assert measures.micro_f1 == pytest.approx(f1_score(truth, given, average="micro"))


def test_unknowns_are_left_out(run):
    truth, probabilities = run
    masked = truth.copy()
    masked[120:] = -1
    kept = probabilities[:120]
    assert measure(masked, probabilities, probabilities > 0.5) == measure(
        truth[:120], kept, kept > 0.5
    )


def test_a_worked_example():
    truth = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]])
    probabilities = np.array([[0.9, 0.1, 0.9], [0.7, 0.5, 0.1], [0.1, 0.1, 0.1]])
    measures = measure(truth, probabilities, probabilities >= 0.6)
    assert measures.annotation_f1 == pytest.approx(0.25)
    assert measures.f1_at_5 == pytest.approx(2 / 3)
    assert measures.calibration_error == pytest.approx((0.1 + 0.7 + 0.5) / 3)
    # The third tag is true of nothing, and its one wrong guess counts.
    assert measures.micro_f1 == pytest.approx(1 / 3)
    every = measure(truth, probabilities, probabilities >= 0.6, every_tag=True)
    assert (measures.macro_f1, every.macro_f1) == pytest.approx((1 / 4, 1 / 6))
    assert [(tag.precision, tag.recall) for tag in measures.tags] == [
        (0.5, 0.5),
        (None, 0),
        (0, None),
    ]


def test_no_true_tag_is_refused():
    with pytest.raises(InputError, match="nothing to score"):
        measure(np.zeros((2, 2)), np.zeros((2, 2)), np.zeros((2, 2)))
