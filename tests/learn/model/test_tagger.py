import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewtag import FewShotTagger
from tests.learn.worlds import make_world
from tests.support import write_labels


@parametrize_with_checks(
    [FewShotTagger()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means unknown"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_is_the_model_of_a_collection(collection, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(20)))
    table = collection.pipeline.table
    answers = {(answer.path, answer.tag): answer.value for answer in collection.labels()}
    y = [[answers.get((file.path, tag), -1) for tag in collection.tags] for file in table.files]
    tagger = FewShotTagger(standardise=True).fit(table.vectors, y)
    ((_, probabilities),) = collection.scores()
    np.testing.assert_allclose(
        tagger.predict_proba(collection.vectors()[1]), probabilities, atol=1e-3
    )
    np.testing.assert_allclose(
        tagger.thresholds_, collection.pipeline.model().thresholds, atol=1e-3
    )


def test_names_alone_are_enough_for_a_tag_matrix():
    world = make_world()
    tagger = FewShotTagger(world.names.vectors, background_vectors=world.names.background)
    tagger.fit(world.vectors, np.full(world.truth.shape, -1))
    assert tagger.score(world.vectors, world.truth) > 0.75
    with pytest.raises(ValueError, match="a row per tag"):
        tagger.fit(world.vectors, world.truth[:, :3])


@pytest.mark.parametrize("missing", [None, pd.NA, np.nan, -1, "-1"])
def test_any_missing_value_among_class_names_is_unknown(missing):
    world = make_world(120, 3, noise=0.15, one_each=True)
    classes = np.array(["fox", "deer", "boar"], object)[world.truth.argmax(1)]
    y = pd.Series([*classes[:15], *[missing] * 105], dtype=object)
    tagger = FewShotTagger().fit(world.vectors, y)
    assert tagger.classes_.tolist() == ["boar", "deer", "fox"]
    assert tagger.score(world.vectors, classes) > 0.95
