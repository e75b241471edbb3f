from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fewtag.core.errors import InputError
from fewtag.learn.papers.zhuang.topic_tagger import TopicScorer, fit_topic_tagger
from fewtag.learn.records import Evidence
from tests.learn.worlds import of_vectors

pytestmark = pytest.mark.filterwarnings("error")
ROWS = np.arange(0, 150, 3)


@pytest.fixture(scope="module")
def collection():
    """Counts and three tags, each of which adds words of its own."""
    random = np.random.default_rng(0)
    truth = random.random((150, 3)) < [0.5, 0.3, 0.15]
    topics = random.dirichlet(np.full(50, 0.2), 4)
    counts = random.poisson(100 * np.c_[truth, np.ones(150)] @ topics)
    return counts.astype(np.float16), truth


def fit(vectors, answers, rows=ROWS, **changes):
    no = np.zeros(len(rows), bool)
    evidence = Evidence(
        of_vectors(vectors[rows].astype(np.float32)), answers.astype(np.int8), rows, no, no, no
    )
    return fit_topic_tagger(replace(evidence, **changes), vectors, rows, seed=0, jobs=1)


def test_learns_each_tag_through_unknowns_and_survives_saving(collection):
    vectors, truth = collection
    unknown = np.random.default_rng(1).random((50, 3)) < 0.2
    result = fit(vectors, np.where(unknown, -1, truth[ROWS]))
    probabilities = result.scorer.probabilities(of_vectors(vectors))
    assert ((probabilities > 0.5) == truth).mean() > 0.98
    assert roc_auc_score(truth[ROWS], result.held_out) > 0.98
    assert result.scorer.topic_shares(of_vectors(vectors)).sum(axis=1) == pytest.approx(1, abs=1e-5)
    loaded = TopicScorer.from_arrays(result.scorer.to_arrays())
    assert loaded.probabilities(of_vectors(vectors[:7])) == pytest.approx(
        probabilities[:7], abs=1e-4
    )


def test_held_out_scores_find_no_skill_in_random_answers(collection):
    answers = np.random.default_rng(2).random((50, 20)) < 0.5
    result = fit(collection[0], answers)
    assert roc_auc_score(answers, result.held_out) < 0.56
    assert np.abs(result.held_out - 0.5).mean() < 0.1


def test_yeses_alone_are_enough_from_a_partial_source(collection):
    vectors, truth = collection
    result = fit(vectors, np.where(truth[ROWS], 1, -1), partial=np.ones(50, bool))
    assert ((result.scorer.probabilities(of_vectors(vectors)) > 0.5) == truth).mean() > 0.98


def test_tags_with_one_kind_of_answer_or_none(collection):
    vectors = collection[0].copy()
    vectors[:2] = 0
    probabilities = fit(vectors, np.tile([1, 0, -1], (50, 1))).scorer.probabilities(
        of_vectors(vectors)
    )
    assert probabilities[:, 0].min() > 0.9
    assert probabilities[:, 1:].max() < 1e-6


def test_one_image_has_nothing_to_hold_out(collection):
    result = fit(collection[0][:1], np.array([[1]]), np.array([0]))
    assert result.held_out is None
    assert np.isfinite(result.scorer.probabilities(of_vectors(collection[0]))).all()


def test_needs_counts_and_labels(collection):
    vectors, truth = collection
    with pytest.raises(InputError, match="takes counts"):
        fit(vectors - 1, truth[ROWS])
    with pytest.raises(InputError, match="needs labelled images"):
        fit(vectors, truth[:0], ROWS[:0])
