import numpy as np
import pandas as pd
import pytest

from fewtag import FewShotTagger, GraphPropagation, MultiTaskTagger, SemiSupervisedLDA
from tests.learn.worlds import make_world

X = np.random.default_rng(0).poisson(3, (40, 8)).astype(float)
SIGNS = np.where(X[:, :2] > 3, 1, -1)


@pytest.mark.parametrize(
    "estimator", [FewShotTagger(), MultiTaskTagger(), GraphPropagation(), SemiSupervisedLDA()]
)
@pytest.mark.parametrize("y", [SIGNS[:, 0], SIGNS[:, 0].tolist(), SIGNS, pd.DataFrame(SIGNS * 1.0)])
def test_plus_and_minus_one_are_refused_with_the_way_to_write_them(estimator, y):
    with pytest.raises(ValueError, match=r"only \+1 and -1.*Write no as 0"):
        estimator.fit(X, y)


def test_a_lone_class_is_refused():
    with pytest.raises(ValueError, match="only one class"):
        FewShotTagger().fit(X, np.where(SIGNS[:, 0] > 0, "fox", "-1"))


def test_yeses_alone_are_written_with_nan_and_never_scored_as_signs():
    world = make_world(200, 2, noise=0.15)
    tagger = FewShotTagger().fit(world.vectors, np.where(world.truth, 1, np.nan))
    assert tagger.score(world.vectors, world.truth) > 0.9
    with pytest.raises(ValueError, match=r"only \+1 and -1"):
        tagger.score(world.vectors, np.where(world.truth, 1, -1))


@pytest.mark.parametrize("estimator", [FewShotTagger(), MultiTaskTagger()])
def test_score_finds_a_data_frames_columns_by_name(estimator):
    world = make_world(200, 3, noise=0.15)
    y = pd.DataFrame(world.truth.astype(int), columns=["a", "b", "c"])
    expected = estimator.fit(world.vectors, y).score(world.vectors, y)
    assert expected > 0.9
    assert estimator.score(world.vectors, y[["c", "a", "b"]]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="other"):
        estimator.score(world.vectors, y.rename(columns={"a": "other"}))


def test_a_topic_model_refuses_rows_that_were_scaled_to_sum_to_one():
    with pytest.raises(ValueError, match="pass counts"):
        SemiSupervisedLDA().fit(X / X.sum(1, keepdims=True), SIGNS[:, 0] > 0)
